package interp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// ErrNoFile says that a path is not in the image.
var ErrNoFile = errors.New("no such file; ls lists them, and lagom run -add packs more")

func (sh *Shell) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(sh.Kernel.Dir(), name)
}

// locate returns a file's name in the kernel's Files.
func (sh *Shell) locate(name string) string { return cmp.Or(sh.absolute(name)[1:], ".") }

// A PackedFile is a file of the image, but not a directory.
type PackedFile struct {
	Path string
	fs.FileInfo
}

// FilesUnder returns root if it is a file, or else all the files beneath it.
// Their paths begin as root does.
func (sh *Shell) FilesUnder(root string) ([]PackedFile, error) {
	var files []PackedFile
	top := sh.locate(root)
	err := fs.WalkDir(sh.Kernel.Files(), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if top != "." {
			name = strings.TrimPrefix(name, top)
		}
		info, err := entry.Info()
		files = append(files, PackedFile{path.Join(root, name), info})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%q: %w", root, ErrNoFile)
	}
	return files, err
}

// Paths returns the files under root for Tab, which has nowhere to report an error.
func (sh *Shell) Paths(root string) []string {
	files, _ := sh.FilesUnder(root)
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}
