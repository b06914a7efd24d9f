package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGeneratedFilesAreUpToDate(t *testing.T) {
	t.Chdir("../../kernel/linux")
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(name); err != nil || string(got) != want {
			t.Errorf("%s is missing or out of date: run go generate ./kernel/linux", filepath.Join("kernel/linux", name))
		}
	}
}

// pageOf returns the page for a package of one file, where arm64 has only the
// calls getuid, getgid and read.
func pageOf(t *testing.T, code string) (string, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "calls.go"), []byte("package linux\n"+code), 0o666); err != nil {
		t.Fatal(err)
	}
	sections, err := readTable(dir)
	if err != nil {
		return "", err
	}
	return page(sections, []string{"getuid", "getgid", "read"})
}

func TestPageFollowsTheTable(t *testing.T) {
	got, err := pageOf(t, `
var calls = [...]handler{
	// Programs.
	unix.SYS_GETUID: getuid, // no heading
	unix.SYS_ARCH_PRCTL:          archPrctl,
	unix.SYS_GETGID: getuid,

	// Files.
	unix.SYS_READ: read,
}
// getuid() returns 0.
func getuid() {}
// arch_prctl(A, b) takes A|B,
// over two lines.
func archPrctl() {}
// read(fd) reads.
func read() {}
// read is another type's.
func (p *pipe) read() {}
`)
	want := strings.ReplaceAll(`
## Programs

| Call | What it does |
|---|---|
| 'getuid()', 'getgid' | Returns 0. |
| 'arch_prctl(A, b)' (amd64 only) | Takes A\|B, over two lines. |

## Files

| Call | What it does |
|---|---|
| 'read(fd)' | Reads. |
`, "'", "`")
	if err != nil || !strings.HasSuffix(got, want) || !strings.Contains(got, " 4 Linux system calls") {
		t.Errorf("got %v and\n%s\nwant 4 calls and\n%s", err, got, want)
	}
}

func TestBadTableIsRefused(t *testing.T) {
	const table, needsSignature = "var calls = [...]handler{\n// Files.\nunix.SYS_READ: read,\n}\n", `comment on read must begin with its call's signature`
	for name, test := range map[string]struct{ code, want string }{
		"no comment":               {table + "func read() {}", needsSignature},
		"no signature":             {table + "// read reads.\nfunc read() {}", needsSignature},
		"only a signature":         {table + "// read(fd)\nfunc read() {}", needsSignature},
		"another call's signature": {table + "// write(fd) writes.\nfunc read() {}", needsSignature},
		"no table":                 {"", "no table"},
		"no heading":               {"var calls = [...]handler{unix.SYS_READ: read}", "calls.go:2:26: read has no comment above it"},
		"a bare number":            {"var calls = [...]handler{\n// Files.\n0: read}", "calls.go:4:1: the entry's key"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := pageOf(t, test.code); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}
