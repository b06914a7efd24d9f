package image

import (
	"bytes"
	"debug/buildinfo"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	gomodule "golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"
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

// The module comes from a proxy that is a directory.
func TestPackageWithAVersionIsBuiltWithTheFlags(t *testing.T) {
	tool := gomodule.Version{Path: "example.com/tool", Version: "v1.2.0"}
	const goMod = "module example.com/tool\ngo 1.26\n"
	inModule(t, map[string]string{
		"tool/go.mod":                           goMod,
		"tool/main.go":                          "package main\nvar word string\nfunc main() { println(word) }\n",
		"proxy/example.com/tool/@v/list":        "v1.2.0\n",
		"proxy/example.com/tool/@v/v1.2.0.info": `{"Version": "v1.2.0"}`,
		"proxy/example.com/tool/@v/v1.2.0.mod":  goMod,
	})
	var zipped bytes.Buffer
	must(t, modzip.CreateFromDir(&zipped, tool, "tool"))
	must(t, os.WriteFile("proxy/example.com/tool/@v/v1.2.0.zip", zipped.Bytes(), 0o666))
	dir, err := os.Getwd()
	must(t, err)
	t.Setenv("GOPROXY", "file://"+dir+"/proxy")
	t.Setenv("GONOSUMDB", "example.com")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw")

	file, err := BuildProgram(t.Context(), ARM64, []string{"-ldflags=-X main.word=stamped-by-the-linker"}, "example.com/tool@latest")
	must(t, err)
	info, err := buildinfo.Read(bytes.NewReader(file))
	must(t, err)
	if n := bytes.Count(file, []byte("stamped-by-the-linker")) - bytes.Count(file, []byte("word=stamped")); info.Main.Version != tool.Version || n != 1 {
		t.Errorf("the word is there %d times, in %v", n, info)
	}
	if _, err := BuildProgram(t.Context(), ARM64, nil, "example.com/tool@v9.0.0"); err == nil || !strings.Contains(err.Error(), "v9.0.0") {
		t.Errorf("a version that does not exist gives %v", err)
	}
}
