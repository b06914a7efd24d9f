package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lagom-os/lagom/internal/elf"
	"github.com/lagom-os/lagom/qemu"
)

// A tree is files' contents by their paths. "-> TARGET" is a symbolic link, and "|" a pipe.
type tree map[string]string

func makeTree(t *testing.T, files tree) (root string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for name, text := range files {
		path := filepath.Join(root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		switch target, isLink := strings.CutPrefix(text, "-> "); {
		case isLink:
			check(t, os.Symlink(target, path))
		case text == "|":
			check(t, syscall.Mkfifo(path, 0o666))
		case strings.HasSuffix(name, ".o"):
			check(t, os.WriteFile(path, []byte(text), 0o666))
		default:
			check(t, os.WriteFile(path, []byte(text), 0o777))
		}
	}
	return root
}

// executable returns the smallest file that the kernel would load.
func executable(machine elf.Machine) string {
	const address, headerSize = 0x10000, 64
	file, _ := binary.Append([]byte("\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00"), binary.LittleEndian, []uint64{
		2 | uint64(machine)<<16 | 1<<32, // an executable, of version 1
		address, headerSize, 0,          // its entry, program headers and section headers
		headerSize<<32 | elf.HeaderSize<<48, 1, // the headers' sizes, and one program header:
		1 | 5<<32, 0, address, 0, 8, 8, 0, // load 8 bytes, to read and execute
	})
	return string(file)
}

// listing returns c's programs and then its files, the latter relative to root.
func listing(c *cargo, root string) string {
	var names []string
	for _, p := range c.programs {
		names = append(names, p.path())
	}
	for _, f := range c.files {
		if name, inside := strings.CutPrefix(f.Path, root+"/"); inside && !f.Mode.IsDir() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

const mainPackage = "package main\nfunc main() {}\n"

func TestAddTellsProgramsFromData(t *testing.T) {
	root := makeTree(t, tree{
		"app/go.mod": "module example.com/app", "app/main.go": mainPackage,
		"app/cmd/tool/main.go": mainPackage, "app/cmd/tool/v2/main.go": mainPackage, "app/cmd/shell/main.go": mainPackage,
		"app/lib/lib.go": "package lib", "app/lib/gen.go": "//go:build ignore\n\n" + mainPackage,
		"app/data/a": "a", "app/data/deep/b": "b", "app/data/link": "-> ../../outside", "outside/c": "c",
		"app/bin/tool": executable(elf.AMD64), "app/bin/script": "#!/bin/sh",
		"app/bin/cut": executable(elf.AMD64)[:70], "app/bin/cut.o": executable(elf.AMD64)[:70],
		"app/dangling/link": "-> nowhere", "app/loop/in/link": "-> ..", "app/special/pipe": "|",
		"app/large/1": strings.Repeat("x", 600<<10), "app/large/2": strings.Repeat("x", 600<<10),
	})
	t.Chdir(root + "/app")
	for _, test := range []struct{ name, paths, want, failure string }{
		{"a file", "data/a", "app/data/a", ""},
		{"a tree, through links", "data", "app/data/a app/data/deep/b app/data/link/c", ""},
		{"a path that leads up", "../outside", "outside/c", ""},
		{"a file twice", "large/1 ./large/1", "app/large/1", ""},
		{"a main package", "cmd/tool", "/bin/tool", ""},
		{"a main package twice", "./cmd/tool/ cmd/tool", "/bin/tool", ""},
		{"the working directory's package", ".", "/bin/app", ""},
		{"an import path with a version", "example.com/app/cmd/tool/v2", "/bin/tool", ""},
		{"a main package as data", "cmd/shell/.", "app/cmd/shell/main.go", ""},
		{"a library with a generator", "lib", "app/lib/gen.go app/lib/lib.go", ""},
		{"an executable", "bin/tool", "/bin/tool", ""},
		{"what is no program", "bin/script bin/cut.o main.go", "app/bin/cut.o app/bin/script app/main.go", ""},

		{"a broken executable", "bin/cut", "", "truncated"},
		{"two programs of one name", "cmd/tool bin/tool", "", "would both be /bin/tool"},
		{"a second shell", "cmd/shell", "", "/bin/shell is Lagom's shell"},
		{"nothing", "missing.txt", "", "no such file or directory"},
		{"a link to nothing", "dangling", "", "dangling/link is a link to nowhere"},
		{"a loop", "loop", "", "loop/in/link leads back"},
		{"a pipe", "special", "", "special/pipe is a device, pipe or socket"},
		{"more than the memory", "large", "", "exceed the machine's 1M of memory; raise -mem"},
	} {
		c := newCargo(root+"/app", qemu.MiB, nil)
		var err error
		for path := range strings.FieldsSeq(test.paths) {
			err = c.add(t.Context(), path)
		}
		if test.failure != "" {
			if err == nil || !strings.Contains(err.Error(), test.failure) {
				t.Errorf("%s: got %v, want %q", test.name, err, test.failure)
			}
		} else if got := listing(c, root); err != nil || got != test.want {
			t.Errorf("%s: got %q, %v; want %q", test.name, got, err, test.want)
		}
	}
}

func TestTestsGetTheirFiles(t *testing.T) {
	root := makeTree(t, tree{
		"testdata/top": "", "m/go.mod": "module m", "m/README": "", "m/testdata/shared": "", "m/sibling/s.go": "",
		"m/p/p_test.go": "", "m/p/p.test": executable(elf.AMD64), "m/p/testdata/own": "", "m/p/fixtures/f": "",
		"m/p/.git/HEAD": "", "m/p/huge/blob": "", "m/p/pipe": "|", "m/p/testdata/dangling": "-> nowhere",
	})
	check(t, os.Truncate(root+"/m/p/huge/blob", int64(spareRoom)))
	p, _, err := findProgram([]string{root + "/m/p/p.test"})
	check(t, err)
	for dir, want := range map[string]string{
		"/m/p":       "/bin/p.test m/go.mod m/p/fixtures/f m/p/p_test.go m/p/testdata/own m/testdata/shared testdata/top",
		"/m/sibling": "/bin/p.test m/go.mod m/testdata/shared testdata/top", // no tests' directory
	} {
		c := newCargo(root+dir, qemu.DefaultMemory, &p)
		check(t, c.addTestFiles(t.Context(), root+dir))
		if got := listing(c, root); got != want {
			t.Errorf("in %s: got %q\nwant %q", dir, got, want)
		}
	}
}
