package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

// isTest reports whether p is a test binary, by the name that go test gives them.
func (p program) isTest() bool { return p.elf != nil && strings.HasSuffix(p.name, ".test") }

// addTestFiles packs what the tests of the package in dir may expect to read.
// The user has not named these files, so those that cannot be packed are left out.
func (c *cargo) addTestFiles(ctx context.Context, dir string) error {
	paths := packageFiles(dir)
	// Past a link there are two ways up: a test may open "../testdata", or take a name off its directory.
	for _, up := range []func(string) string{filepath.Dir, func(dir string) string { return absolute(dir + "/..") }} {
		for below, at := "", dir; at != below; below, at = at, up(at) {
			paths = append(paths, filepath.Join(at, "testdata"), filepath.Join(at, "go.mod"))
		}
	}
	// The standard library's tests read it.
	if zones, err := image.ZoneArchive(ctx); err == nil {
		paths = append(paths, zones)
	}
	for _, path := range paths {
		if path == c.first.origin {
			continue
		}
		if err := c.addTree(ctx, path, skipUnpackable); err != nil {
			return fmt.Errorf("packing the test's files: %w", err)
		}
	}
	return nil
}

func skipUnpackable(error) error { return nil }

// spareRoom is for a package's directories other than testdata. They may hold
// fixtures, or a great many other packages.
const spareRoom = 16 * qemu.MiB

// packageFiles lists the files in dir, and its directories from the smallest up
// as far as spareRoom goes. It lists nothing unless dir has tests: a test
// binary may be run from anywhere.
func packageFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), "_test.go") }) {
		return nil
	}
	var dirs []string
	sizes := map[string]qemu.Size{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			paths = append(paths, path)
		} else if entry.Name() != "testdata" && entry.Name() != ".git" {
			dirs, sizes[path] = append(dirs, path), treeSize(path, spareRoom)
		}
	}
	slices.SortStableFunc(dirs, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	room := spareRoom
	for _, path := range dirs {
		room -= sizes[path]
		if room >= 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// treeSize returns the size of a tree, or something over limit. Like a disk it
// counts a block more for each entry, which bounds the time that it takes.
func treeSize(path string, limit qemu.Size) (size qemu.Size) {
	tooLarge := errors.New("too large")
	_ = walk(path, skipUnpackable, func(_ string, info fs.FileInfo) error {
		size += qemu.Size(info.Size()) + 4*qemu.KiB
		if size > limit {
			return tooLarge
		}
		return nil
	})
	return size
}

// testTimeout returns a limit for the machine that runs a test binary with these
// arguments. A test that can reports its own time-out first, and the go command
// waits a minute longer before it kills lagom.
func testTimeout(args []string) (limit time.Duration) {
	const grace = 30 * time.Second
	for _, arg := range args {
		if text, ok := strings.CutPrefix(arg, "-test.timeout="); ok {
			limit, _ = time.ParseDuration(text) // the test complains of a bad one
		} else if strings.HasPrefix(arg, "-test.bench=") {
			return 0 // benchmarks have no time-out
		}
	}
	if limit <= 0 {
		return 0
	}
	return limit + grace
}
