package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// walk visits a file, or a directory and all that is in it, following symbolic
// links. What is neither goes to unpackable, which may forgive it by returning nil.
func walk(root string, unpackable func(error) error, visit func(string, fs.FileInfo) error) error {
	var descend func(string, []fs.FileInfo) error
	descend = func(path string, above []fs.FileInfo) error {
		info, entries, err := examine(path, above)
		if err != nil {
			return unpackable(err)
		}
		if err := visit(path, info); err != nil {
			return err
		}
		for _, entry := range entries {
			// Join would clean away a ".." that follows a link.
			if err := descend(path+string(filepath.Separator)+entry.Name(), append(above, info)); err != nil {
				return err
			}
		}
		return nil
	}
	return descend(root, nil)
}

// examine describes the file or directory at path, below the given directories.
func examine(path string, above []fs.FileInfo) (fs.FileInfo, []fs.DirEntry, error) {
	info, err := os.Stat(path)
	name := func() string { return filepath.Clean(unambiguous(path)) }
	switch {
	case err != nil:
		if target, notLink := os.Readlink(path); notLink == nil {
			err = fmt.Errorf("%s is a link to %s: %w", name(), target, errors.Unwrap(err))
		}
		return nil, nil, err
	case info.Mode().IsRegular():
		return info, nil, nil
	case !info.IsDir():
		return nil, nil, fmt.Errorf("%s is a device, pipe or socket; only files and directories can be packed", name())
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return nil, nil, fmt.Errorf("%s leads back to a directory that holds it", name())
	}
	entries, err := os.ReadDir(path)
	return info, entries, err
}
