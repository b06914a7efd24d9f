package image

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A cache is a directory of files that can be made again. A file appears whole
// or not at all, so processes share it without locks.
type cache struct {
	dir   string
	limit int64 // in bytes; beyond it the least recently used files go
}

func userCache() (cache, error) {
	// Room for some dozens of kernels and programs.
	const limit = 256 << 20

	dir, err := cacheDir("image")
	return cache{dir, limit}, err
}

// cacheDir makes one of Lagom's directories in the user's cache.
func cacheDir(name string) (string, error) {
	dir, err := os.UserCacheDir()
	if err == nil {
		dir = filepath.Join(dir, "lagom", name)
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return "", fmt.Errorf("no cache directory to build in: %w", err)
	}
	return dir, nil
}

// digest names a file for the content that it derives from.
func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%x", sum[:16])
}

func (c cache) path(name string) string { return filepath.Join(c.dir, name) }

// use marks a file as recently used, and reports whether it exists.
func (c cache) use(name string) bool {
	return os.Chtimes(c.path(name), time.Time{}, time.Now()) == nil
}

// get returns a file's content, or nil.
func (c cache) get(name string) []byte {
	content, err := os.ReadFile(c.path(name))
	if err != nil {
		return nil
	}
	c.use(name)
	return content
}

func (c cache) put(name string, content []byte) error {
	path, err := c.scratch(content)
	if err != nil {
		return err
	}
	c.trim()
	return os.Rename(path, c.path(name))
}

// scratch writes a file that no other process knows, and returns its path.
// One that is left behind ages out like any other.
func (c cache) scratch(content []byte) (string, error) {
	f, err := os.CreateTemp(c.dir, "*.tmp")
	if err != nil {
		return "", err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Close()); err != nil {
		os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

// trim enforces the limit. It ignores errors: other processes trim too.
func (c cache) trim() {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, f := range files {
		if total += f.Size(); total > c.limit {
			os.Remove(c.path(f.Name()))
		}
	}
}
