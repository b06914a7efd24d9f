package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/shell/internal/table"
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

func lsCommand() *command {
	return &command{
		name: "ls", args: "[PATH...]", max: math.MaxInt,
		flags:   []flag{jsonFlag},
		summary: "list the packed programs and files",
		detail: `List the files in the image, or those at or beneath each PATH, with their sizes
in bytes. They are read-only. A program in /bin starts by its name alone.`,
		choices: func(sh *shell, _ []string) []string { return sh.paths("/") },
		run:     ls,
	}
}

func ls(c *call) error {
	roots := c.args
	if len(roots) == 0 {
		roots = []string{"/"}
	}
	var rows []packedFile
	for _, root := range roots {
		files, err := c.filesUnder(root)
		if err != nil {
			return err
		}
		rows = append(rows, files...)
	}
	return newTable(c, []table.Column[packedFile]{
		{Key: "path", Heading: "PATH", Left: true, Cell: func(f packedFile) table.Cell { return table.String(f.path) }},
		{Key: "name", Cell: func(f packedFile) table.Cell { return table.String(f.Name()) }},
		{Key: "size_bytes", Heading: "SIZE", Cell: func(f packedFile) table.Cell { return table.Int(f.Size()) }},
		{Key: "program", Heading: "PROGRAM", Left: true, Cell: func(f packedFile) table.Cell { return table.Bool(f.Mode()&0o100 != 0) }},
	}).Print(rows...)
}
