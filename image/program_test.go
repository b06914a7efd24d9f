package image

import (
	"bytes"
	"debug/buildinfo"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// inModule moves the test to a new module with the given files.
func inModule(t *testing.T, files map[string]string) {
	tree := fstest.MapFS{"go.mod": {Data: []byte("module example.com/app\ngo 1.26\n")}}
	for path, text := range files {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
	}
	t.Chdir(t.TempDir())
	must(t, os.CopyFS(".", tree))
}

const emptyMain = "package main\nfunc main() {}\n"

func TestUsersSettingsApplyExceptTheTarget(t *testing.T) {
	inModule(t, map[string]string{"main.go": "//go:build mine\n\n" + emptyMain})
	t.Setenv("GOFLAGS", "-tags=mine")
	t.Setenv("GOOS", "windows")
	t.Setenv("GOARCH", "386")
	t.Setenv("CGO_ENABLED", "1")
	file, err := BuildProgram(t.Context(), ARM64, nil, ".")
	must(t, err)
	info, err := buildinfo.Read(bytes.NewReader(file))
	must(t, err)
	for _, want := range []string{"-tags=mine", "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0"} {
		if !strings.Contains(info.String(), want) {
			t.Errorf("no %s in %v", want, info)
		}
	}
}

func TestEditedProgramIsRebuilt(t *testing.T) {
	inModule(t, nil)
	for _, word := range []string{"first edition", "second edition"} {
		must(t, os.WriteFile("main.go", []byte(`package main; func main() { println("`+word+`") }`), 0o666))
		if file, err := BuildProgram(t.Context(), AMD64, nil, "."); !bytes.Contains(file, []byte(word)) {
			t.Errorf("the program lacks %q: %v", word, err)
		}
	}
}

func TestBadPackagesAreRefusedWithTheCause(t *testing.T) {
	inModule(t, map[string]string{
		"broken/main.go":  "package main\nfunc main() { missing() }\n",
		"library/l.go":    "package library\n",
		"binding/c.go":    "package binding\nimport \"C\"\nfunc F() {}\n",
		"binding/doc.go":  "package binding\n",
		"indirect/use.go": "package main\nimport \"example.com/app/binding\"\nfunc main() { binding.F() }\n",
		"direct/main.go":  "package main\nimport \"C\"\nfunc main() {}\n",
	})
	for pkg, want := range map[string]string{
		"./broken":   "main.go:2:15: undefined: missing",
		"./library":  "./library is not a main package",
		"./direct":   "cannot run cgo, which is used by example.com/app/direct;",
		"./indirect": "cannot run cgo, which is used by example.com/app/binding;",
	} {
		_, err := BuildProgram(t.Context(), AMD64, nil, pkg)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "cgo") != strings.Contains(want, "cgo") {
			t.Errorf("%s: got %v, want %q", pkg, err, want)
		}
	}
}

func TestBadExecutablesAreRefusedWithTheFix(t *testing.T) {
	inModule(t, map[string]string{"main.go": emptyMain})
	good, err := BuildProgram(t.Context(), AMD64, nil, ".")
	must(t, err)
	must(t, CheckExecutable(good, AMD64))
	const typeOffset, machineOffset, shared, riscv = 16, 18, 3, 243
	with := func(offset int, b byte) []byte { return slices.Replace(slices.Clone(good), offset, offset+1, b) }
	for _, test := range []struct {
		name string
		file []byte
		arch Arch
		want string
	}{
		{"empty", nil, AMD64, "not an ELF file; name a Go package"},
		{"a script", []byte("#!/bin/sh\n"), AMD64, "not an ELF file; name a Go package"},
		{"cut in the header", good[:20], AMD64, "truncated; copy or build it again"},
		{"cut in the code", good[:len(good)/4], AMD64, "truncated; copy or build it again"},
		{"cut at the very end", good[:len(good)-1], AMD64, "truncated; copy or build it again"},
		{"position-independent", with(typeOffset, shared), AMD64, "must be static; build it with CGO_ENABLED=0"},
		{"for RISC-V", with(machineOffset, riscv), AMD64, "another architecture; build it with GOARCH=amd64 or"},
		{"for the other port", good, ARM64, "for amd64 and the machine is arm64; use -arch amd64, or build it with GOARCH=arm64"},
		{"for another system", bytes.ReplaceAll(good, []byte("GOOS=linux"), []byte("GOOS=plan9")), AMD64, "for plan9; build it with GOOS=linux"},
	} {
		if err := CheckExecutable(test.file, test.arch); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}
