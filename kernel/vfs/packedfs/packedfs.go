//go:build linux

// Package packedfs is the read-only file system of the files that are packed in the image.
package packedfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/archive"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// An FS serves an archive in place. It implements vfs.FileSystem.
type FS struct {
	vfs.Defaults
	archive archive.Archive
	index   archive.Index
}

// Root is the top directory, for which the archive has no entry. Every other inode's
// handle, which is its number too, is made from the offset of its entry.
const Root vfs.Handle = 1

func handleOf(e *archive.Entry) vfs.Handle { return Root + 1 + vfs.Handle(e.Offset) }

func (fs *FS) entry(h vfs.Handle) archive.Entry {
	if h == Root {
		return archive.Entry{Mode: unix.S_IFDIR | 0o555}
	}
	e, _ := fs.archive.At(int(h - Root - 1))
	return e
}

// Init readies fs. The room, for its index, must have a place for each of the archive's entries.
func (fs *FS) Init(a archive.Archive, room []uint32) { fs.archive, fs.index = a, a.Index(room) }

// Lookup implements vfs.FileSystem.
func (fs *FS) Lookup(h vfs.Handle, name string) (vfs.Handle, vfs.Mode, unix.Errno) {
	dir := fs.entry(h)
	if name == ".." {
		return fs.find("", parentOf(&dir))
	}
	return fs.find(dir.Name, name)
}

// parentOf returns the name of the entry that ".." leads to. A directory that was a link
// on the host has its parent elsewhere, and holds that one's absolute path as its data.
func parentOf(dir *archive.Entry) string {
	if len(dir.Data) > 0 {
		return unsafe.String(&dir.Data[0], len(dir.Data))[1:]
	}
	above, _ := split(dir.Name)
	return above
}

// split cuts a path at its last slash, if it has one.
func split(path string) (dir, name string) {
	i := len(path) - 1
	for i >= 0 && path[i] != '/' {
		i--
	}
	return path[:max(i, 0)], path[i+1:]
}

func (fs *FS) find(dir, name string) (vfs.Handle, vfs.Mode, unix.Errno) {
	if name == "" {
		return Root, unix.S_IFDIR, 0
	}
	e, found := fs.index.Find(dir, name)
	if !found {
		return 0, 0, unix.ENOENT
	}
	return handleOf(&e), vfs.Mode(e.Mode), 0
}

// Locate implements vfs.FileSystem.
func (fs *FS) Locate(h vfs.Handle) vfs.Location {
	above, name := split(fs.entry(h).Name)
	dir, _, _ := fs.find("", above)
	return vfs.Location{Dir: dir, Name: vfs.NameOf(name)}
}

// ReadLink implements vfs.FileSystem.
func (fs *FS) ReadLink(link vfs.Handle, p []byte) (int, unix.Errno) {
	return copy(p, fs.entry(link).Data), 0
}

// Stat implements vfs.FileSystem.
func (fs *FS) Stat(o vfs.Opened) (vfs.Stat, unix.Errno) {
	e := fs.entry(o.Inode)
	size, at := int64(len(e.Data)), unix.Timespec{Sec: e.ModTime}
	return vfs.Stat{ID: vfs.InodeID(o.Inode), Mode: vfs.Mode(e.Mode), Links: 1, Size: size, Used: size, Accessed: at, Modified: at, Changed: at}, 0
}

// Space implements vfs.FileSystem.
func (fs *FS) Space() (vfs.Space, unix.Errno) {
	return vfs.Space{Magic: unix.RAMFS_MAGIC, Bytes: uint64(len(fs.archive))}, 0
}

// NextEntry implements vfs.FileSystem. An offset is a place in the archive.
func (fs *FS) NextEntry(dir vfs.Opened, offset int64) (vfs.DirEntry, unix.Errno) {
	e, found := fs.index.NextIn(fs.entry(dir.Inode).Name, int(offset))
	if !found {
		return vfs.DirEntry{}, 0
	}
	_, name := split(e.Name)
	return vfs.DirEntry{Name: vfs.NameOf(name), ID: vfs.InodeID(handleOf(&e)), Mode: vfs.Mode(e.Mode), Next: int64(e.Next)}, 0
}

// ReadAt implements vfs.FileSystem.
func (fs *FS) ReadAt(o vfs.Opened, b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	data := vm.InImage(fs.entry(o.Inode).Data).Slice(uintptr(offset), b.Len).Bytes()
	if err := b.Put(data); err != 0 {
		return 0, err
	}
	return uintptr(len(data)), 0
}

// Backing implements vfs.FileSystem.
func (fs *FS) Backing(o vfs.Opened) (vm.Backing, unix.Errno) {
	return vm.InImage(fs.entry(o.Inode).Data), 0
}
