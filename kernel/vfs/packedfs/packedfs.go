//go:build linux

// Package packedfs is the read-only file system of the files that are packed in the image.
package packedfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/archive"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// An FS serves an archive in place. It implements vfs.FileSystem.
type FS struct {
	archive archive.Archive
	index   archive.Index
	pager   vm.ImagePager
}

// Root is the top directory, for which the archive has no entry. Every other inode's
// number is made from the offset of its entry.
const Root vfs.InodeID = 1

func idOf(e *archive.Entry) vfs.InodeID { return Root + 1 + vfs.InodeID(e.Offset) }

func (fs *FS) entry(id vfs.InodeID) archive.Entry {
	if id == Root {
		return archive.Entry{Mode: unix.S_IFDIR | 0o555}
	}
	e, _ := fs.archive.At(int(id - Root - 1))
	return e
}

// Init readies fs. The room, for its index, must have a place for each of the archive's entries.
func (fs *FS) Init(a archive.Archive, room []uint32) {
	fs.archive, fs.index, fs.pager.Store = a, a.Index(room), a
}

// Lookup implements vfs.FileSystem.
func (fs *FS) Lookup(id vfs.InodeID, name string) (vfs.InodeID, unix.Errno) {
	dir := fs.entry(id)
	switch {
	case !vfs.Mode(dir.Mode).IsDir():
		return 0, unix.ENOTDIR
	case name == ".":
		return id, 0
	case name == "..":
		return fs.find("", parentOf(&dir))
	case len("/")+len(dir.Name)+min(len(dir.Name), len("/"))+len(name) > abi.MaxPath:
		return 0, unix.ENAMETOOLONG
	}
	return fs.find(dir.Name, name)
}

// parentOf returns the name of the entry that ".." leads to. A directory that was a link
// on the host has its parent elsewhere, and holds that one's absolute path as its data.
func parentOf(dir *archive.Entry) string {
	if len(dir.Data) > 0 {
		return unsafe.String(&dir.Data[0], len(dir.Data))[1:]
	}
	return dir.Name[:max(lastSlash(dir.Name), 0)]
}

// lastSlash returns -1 if s has none.
func lastSlash(s string) int {
	i := len(s) - 1
	for i >= 0 && s[i] != '/' {
		i--
	}
	return i
}

func (fs *FS) find(dir, name string) (vfs.InodeID, unix.Errno) {
	if name == "" {
		return Root, 0
	}
	e, found := fs.index.Find(dir, name)
	if !found {
		return 0, unix.ENOENT
	}
	return idOf(&e), 0
}

// Path implements vfs.FileSystem.
func (fs *FS) Path(id vfs.InodeID) string { return fs.entry(id).Name }

// Stat implements vfs.FileSystem.
func (fs *FS) Stat(id vfs.InodeID) vfs.Stat {
	e := fs.entry(id)
	return vfs.Stat{ID: id, Mode: vfs.Mode(e.Mode), Size: int64(len(e.Data)), ModTime: e.ModTime}
}

// NextEntry implements vfs.FileSystem. An offset is a place in the archive.
func (fs *FS) NextEntry(dir vfs.InodeID, offset int64) (vfs.DirEntry, bool) {
	e, found := fs.index.NextIn(fs.Path(dir), int(offset))
	return vfs.DirEntry{Name: e.Name[lastSlash(e.Name)+1:], ID: idOf(&e), Mode: vfs.Mode(e.Mode), Next: int64(e.Next)}, found
}

// ReadAt implements vfs.FileSystem.
func (fs *FS) ReadAt(id vfs.InodeID, b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	data := fs.Backing(id).Slice(uintptr(offset), b.Len).Bytes()
	if err := b.Put(data); err != 0 {
		return 0, err
	}
	return uintptr(len(data)), 0
}

// WriteAt implements vfs.FileSystem.
func (fs *FS) WriteAt(vfs.InodeID, vm.Buffer, int64) (uintptr, unix.Errno) { return 0, unix.EROFS }

// Backing implements vfs.FileSystem.
func (fs *FS) Backing(id vfs.InodeID) vm.Backing {
	e := fs.entry(id)
	return fs.pager.All().Slice(uintptr(e.DataOffset), uintptr(len(e.Data)))
}
