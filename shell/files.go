package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

var errNoFile = errors.New("no such file; ls lists them, and lagom run -add packs more")

func (sh *shell) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(sh.kernel.Dir(), name)
}

// locate returns a file's name in the kernel's Files.
func (sh *shell) locate(name string) string { return cmp.Or(sh.absolute(name)[1:], ".") }

// A packedFile is a file of the image, but not a directory.
type packedFile struct {
	path string
	fs.FileInfo
}

// filesUnder returns root if it is a file, or else all the files beneath it.
// Their paths begin as root does.
func (sh *shell) filesUnder(root string) ([]packedFile, error) {
	var files []packedFile
	top := sh.locate(root)
	err := fs.WalkDir(sh.kernel.Files(), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if top != "." {
			name = strings.TrimPrefix(name, top)
		}
		info, err := entry.Info()
		files = append(files, packedFile{path.Join(root, name), info})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%q: %w", root, errNoFile)
	}
	return files, err
}

// paths returns the files under root for Tab, which has nowhere to report an error.
func (sh *shell) paths(root string) []string {
	files, _ := sh.filesUnder(root)
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.path
	}
	return paths
}
