package image

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"testing"
)

// damages are what may befall a file in the cache.
var damages = map[string]func(path string) error{
	"removed":         os.RemoveAll,
	"emptied":         rewriting(func(b []byte) []byte { return nil }),
	"cut in half":     rewriting(func(b []byte) []byte { return b[:len(b)/2] }),
	"one byte short":  rewriting(func(b []byte) []byte { return b[:len(b)-1] }),
	"one byte longer": rewriting(func(b []byte) []byte { return append(b, 0) }),
	"one bit flipped": rewriting(func(b []byte) []byte { b[len(b)/4] ^= 1; return b }),
	"zeroed in part":  rewriting(func(b []byte) []byte { clear(b[len(b)/4 : len(b)/2]); return b }),
	"a directory":     replacing(func(path string) error { return os.MkdirAll(filepath.Join(path, "inner"), 0o777) }),
	"a pipe":          replacing(func(path string) error { return syscall.Mkfifo(path, 0o666) }),
	"a broken link":   replacing(func(path string) error { return os.Symlink("nowhere", path) }),
	"unreadable":      func(path string) error { return os.Chmod(path, 0) },
}

func replacing(create func(path string) error) func(string) error {
	return func(path string) error { return errors.Join(os.RemoveAll(path), create(path)) }
}

func rewriting(change func([]byte) []byte) func(string) error {
	return func(path string) error {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return errors.Join(os.Remove(path), os.WriteFile(path, change(content), 0o666))
	}
}

func TestDamagedEntryCountsAsMissingAndIsReplaced(t *testing.T) {
	content := []byte("the content of an entry")
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			c := cache{t.TempDir(), 1 << 20}
			must(t, c.put("entry", content))
			path, err := c.publish("file", content)
			must(t, errors.Join(err, damage(c.path("entry")), damage(path)))

			if got, ok := c.get("entry"); ok && !bytes.Equal(got, content) { // root can read the unreadable
				t.Errorf("the damaged entry gave %q", got)
			}
			must(t, c.put("entry", content))
			if got, _ := c.get("entry"); !bytes.Equal(got, content) {
				t.Errorf("the replaced entry gave %q", got)
			}
			_, err = c.publish("file", content)
			must(t, err)
			if got, err := os.ReadFile(path); !bytes.Equal(got, content) {
				t.Errorf("the published file holds %q (%v)", got, err)
			}
		})
	}
}

func TestOneEntryCannotPassForAnother(t *testing.T) {
	c := cache{t.TempDir(), 1 << 20}
	must(t, c.put("a", []byte("a's")))
	must(t, os.Rename(c.path("a"), c.path("b")))
	if got, ok := c.get("b"); ok {
		t.Errorf("b holds %q", got)
	}
}

// The go command would trust a damaged executable, and gob a damaged kernel.
func TestKernelIsRebuiltFromADamagedCache(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		t.Parallel()
		c := cache{t.TempDir(), 1 << 30}
		for _, name := range []string{"removed", "cut in half", "zeroed in part"} {
			entries, _ := filepath.Glob(c.path("*"))
			for _, path := range entries {
				must(t, damages[name](path))
			}
			k, err := source.kernel(t.Context(), c, arch, fixtures+"accepted", fixtureHandlers)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			linked, err := os.ReadFile(k.ELF())
			if !bytes.Equal(linked, linkFixture(t, arch, "accepted")) || !reflect.DeepEqual(k.prepared, acceptedKernel(t, arch).prepared) {
				t.Errorf("%s: got another kernel (%v)", name, err)
			}
		}
	})
}

func TestUnpackMendsItsCopy(t *testing.T) {
	type mishap struct {
		path   string // in the copy
		damage func(string) error
	}
	aFile := replacing(func(path string) error { return os.WriteFile(path, nil, 0o666) })
	mishaps := map[string]mishap{
		"a file added":                    {"kernel/task.s", aFile},
		"an empty directory added":        {"vendor", func(path string) error { return os.Mkdir(path, 0o777) }},
		"a package is a file":             {"kernel", aFile},
		"the copy is a file":              {".", aFile},
		"the copy is a broken link":       {".", damages["a broken link"]},
		"the copies' parent is a file":    {"..", aFile},
		"the copies' parent is a link":    {"..", damages["a broken link"]},
		"the copies' parent is not there": {"..", os.RemoveAll},
	}
	for name, damage := range damages {
		mishaps["a file "+name] = mishap{"kernel/task.go", damage}
	}
	for name, m := range mishaps {
		t.Run(name, func(t *testing.T) {
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			t.Setenv("HOME", t.TempDir())
			dir, err := sampleSnapshot().Unpack()
			must(t, err)
			must(t, m.damage(filepath.Join(dir, m.path)))
			dir, err = sampleSnapshot().Unpack()
			must(t, err)
			found, err := ReadSnapshot(os.DirFS(dir))
			top, _ := fs.Glob(os.DirFS(dir), "*")
			if err != nil || !maps.EqualFunc(found, sampleSnapshot(), bytes.Equal) || !slices.Equal(top, []string{"go.mod", "kernel"}) {
				t.Errorf("got %q in %q, %v", found, top, err)
			}
		})
	}
}
