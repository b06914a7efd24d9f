package image

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Snapshot is a copy of Lagom's source code in memory, without its tests:
// the content of each file, by its path in the module.
type Snapshot map[string][]byte

// ReadSnapshot copies the files of tree.
func ReadSnapshot(tree fs.FS) (Snapshot, error) {
	s := Snapshot{}
	return s, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasSuffix(name, "_test.go"):
			s[name], err = fs.ReadFile(tree, name)
		}
		return err
	})
}

// Hash is different for every different snapshot.
func (s Snapshot) Hash() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(sum, "%q %d\n%s", name, len(s[name]), s[name])
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// Edited returns the path of a file in which a checkout differs from s, or "" if
// the two would build the same. Tests, docs and editors' backups do not count.
// Nor does a new directory, which matters only once an edited file imports it.
func (s Snapshot) Edited(checkout fs.FS) string {
	packages := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !isBuildInput(name) {
			continue
		}
		content, err := fs.ReadFile(checkout, name)
		if err != nil || !bytes.Equal(content, s[name]) {
			return name
		}
		packages[path.Dir(name)] = true
	}
	delete(packages, ".") // of the root, s has only go.mod and go.sum
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		entries, _ := fs.ReadDir(checkout, dir) // a file in it has just been read
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if _, known := s[name]; !known && isBuildInput(name) {
				return name
			}
		}
	}
	return ""
}

// isBuildInput reports whether go build reads a file of this name.
func isBuildInput(name string) bool {
	base := path.Base(name)
	if strings.HasPrefix(base, ".") || strings.HasPrefix(base, "_") || strings.HasSuffix(base, "_test.go") {
		return false
	}
	return slices.Contains([]string{".go", ".s", ".h", ".mod", ".sum"}, path.Ext(base))
}

// Unpack returns a directory in the user's cache that holds exactly s. It
// checks an earlier copy every time, and replaces one that has been changed.
func (s Snapshot) Unpack() (dir string, err error) {
	parent, err := cacheDir("source")
	if err != nil {
		return "", err
	}
	dir = filepath.Join(parent, s.Hash())
	if s.isIn(dir) {
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // at worst it is unpacked again some day
		return dir, nil
	}
	removeUnused(parent)
	if err := s.replace(dir); err != nil && !s.isIn(dir) { // another process may have come first
		return "", fmt.Errorf("unpacking Lagom's source code: %w", err)
	}
	return dir, nil
}

// isIn reports whether dir holds s and nothing else. Even an empty directory
// can change a build, if it is named vendor.
func (s Snapshot) isIn(dir string) bool {
	directories := map[string]bool{".": true}
	for name := range s {
		for parent := path.Dir(name); !directories[parent]; parent = path.Dir(parent) {
			directories[parent] = true
		}
	}
	tree, intact := os.DirFS(dir), 0
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && directories[name] {
			return err
		}
		want, belongs := s[name]
		if !belongs || !entry.Type().IsRegular() {
			return fs.ErrInvalid
		}
		got, err := fs.ReadFile(tree, name)
		if err == nil && bytes.Equal(got, want) {
			intact++
		}
		return err
	})
	return err == nil && intact == len(s)
}

// replace writes s to dir, which appears whole or not at all.
func (s Snapshot) replace(dir string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "*.tmp")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	fresh := filepath.Join(scratch, "fresh")
	for name, content := range s {
		file := filepath.Join(fresh, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, content, 0o444)); err != nil {
			return err
		}
	}
	if os.Rename(fresh, dir) == nil || s.isIn(dir) {
		return nil
	}
	// Moving a directory to another parent would take permission to write to it.
	damaged := scratch + ".damaged"
	defer os.RemoveAll(damaged)
	return errors.Join(os.Rename(dir, damaged), os.Rename(fresh, dir))
}

// removeUnused ignores errors: other processes remove too.
func removeUnused(parent string) {
	const life = 5 * 24 * time.Hour // as in Go's build cache
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
			os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}
