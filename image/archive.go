package image

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/u-root/u-root/pkg/cpio"

	"github.com/lagom-os/lagom/internal/abi"
)

// A File is a regular file, a directory or a symbolic link in an image. The
// directories above it are implied.
type File struct {
	Path    string // absolute in the guest, such as /bin/shell
	Mode    fs.FileMode
	ModTime time.Time
	Data    []byte // a link's is its target

	// Parent is the clean, absolute path that ".." leads to from a directory that is a
	// link on the host, or else "". The archive holds it as the directory's data.
	Parent string
}

// archive returns files as a cpio "newc" archive, sorted by name, which puts
// each directory before its contents.
func archive(files []File) ([]byte, error) {
	tree, err := fileTree(files)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := cpio.Newc.Writer(&out)
	for i, name := range slices.Sorted(maps.Keys(tree)) {
		f := tree[name]
		kind := uint64(cpio.S_IFREG)
		switch f.Mode.Type() {
		case fs.ModeDir:
			kind, f.Data = cpio.S_IFDIR, []byte(f.Parent)
		case fs.ModeSymlink:
			kind = cpio.S_IFLNK
		}
		err := w.WriteRecord(cpio.StaticRecord(f.Data, cpio.Info{
			Name:  padded(strings.TrimPrefix(name, "/"), out.Len(), f),
			Ino:   uint64(i + 1),
			Mode:  kind | uint64(f.Mode.Perm()),
			NLink: 1,
			MTime: uint64(min(max(f.ModTime.Unix(), 0), math.MaxUint32)),
		}))
		if err != nil {
			return nil, fmt.Errorf("packing %s: %w", name, err)
		}
	}
	if err := cpio.WriteTrailer(w); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// padded adds NULs to the name of an entry that will lie at an offset, so that an
// executable's data starts on a page. The kernel can then map it without a copy.
func padded(name string, offset int, f File) string {
	const headerSize, alignment = 110, 4
	if f.Mode&0o100 == 0 || len(f.Data) < pageSize {
		return name
	}
	end := (offset+alignment-1)&^(alignment-1) + headerSize + len(name) + 1
	return name + strings.Repeat("\x00", -end&(pageSize-1))
}

// fileTree returns files and the directories above them by their clean paths,
// less the root.
func fileTree(files []File) (map[string]File, error) {
	tree := map[string]File{"/": {Mode: fs.ModeDir}}
	for _, f := range files {
		if err := f.validate(); err != nil {
			return nil, err
		}
		name := path.Clean(f.Path)
		if other, taken := tree[name]; !taken {
			tree[name] = f
		} else if !f.sameAs(other) {
			return nil, fmt.Errorf("two different files claim the path %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if parent, taken := tree[dir]; !taken {
				tree[dir] = File{Mode: fs.ModeDir | 0o755}
			} else if !parent.Mode.IsDir() {
				return nil, fmt.Errorf("%s is a file, but %s needs it to be a directory", dir, name)
			}
		}
	}
	delete(tree, "/")
	if len(tree) > abi.MaxPackedFiles {
		return nil, fmt.Errorf("there are %d files and directories, and an image can hold %d", len(tree), abi.MaxPackedFiles)
	}
	return tree, nil
}

func (f File) validate() error {
	var problem string
	switch name := path.Clean(f.Path); {
	case !path.IsAbs(name):
		problem = "the path is not absolute"
	case max(len(name), len(f.Parent)) > abi.MaxPath:
		problem = fmt.Sprintf("the path is longer than %d bytes", abi.MaxPath)
	case strings.ContainsRune(name, 0):
		problem = "the path holds a NUL byte"
	case strings.HasPrefix(name+"/", "/"+cpio.Trailer+"/"):
		problem = "that name marks the end of an archive"
	case !f.Mode.IsRegular() && !f.Mode.IsDir() && f.Mode.Type() != fs.ModeSymlink:
		problem = "it is not a regular file, a directory or a link"
	case f.Mode.Type() == fs.ModeSymlink && (len(f.Data) == 0 || len(f.Data) > abi.MaxPath):
		problem = fmt.Sprintf("a link's target must have 1 to %d bytes", abi.MaxPath)
	case f.Mode.IsDir() && len(f.Data) > 0:
		problem = "a directory cannot hold data"
	default:
		return nil
	}
	return fmt.Errorf("cannot pack %q: %s", f.Path, problem)
}

// sameAs reports whether one entry can serve for both f and g.
func (f File) sameAs(g File) bool {
	return f.Mode.IsDir() && g.Mode.IsDir() || f.Mode == g.Mode && bytes.Equal(f.Data, g.Data)
}
