//go:build linux

// Package devfs is the file system of devices. It has one: /dev/null.
package devfs

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The inodes. Programs see no device numbers, so these are far from the packed files'.
const (
	null vfs.InodeID = math.MaxUint64 - iota
	root
)

const nullName = "null"

type fs struct{}

// Mount mounts the devices at /dev. If the image has a directory of that name, as when a
// program is run from /dev/shm, it stays, and the devices are mounted in it one by one.
func Mount(ns *vfs.Namespace) {
	if dir, err := ns.Walk(ns.Root(), "/dev/"); err == 0 {
		ns.Mount(dir, nullName, fs{}, null)
	} else {
		ns.Mount(ns.Root(), "dev", fs{}, root)
	}
}

func (fs) Lookup(dir vfs.InodeID, name string) (vfs.InodeID, unix.Errno) {
	switch {
	case dir != root:
		return 0, unix.ENOTDIR
	case name == "." || name == "..":
		return root, 0
	case name == nullName:
		return null, 0
	}
	return 0, unix.ENOENT
}

func (fs) Path(id vfs.InodeID) string {
	if id == root {
		return ""
	}
	return nullName
}

func (fs) Stat(id vfs.InodeID) vfs.Stat {
	if id == root {
		return vfs.Stat{ID: id, Mode: unix.S_IFDIR | 0o555}
	}
	return vfs.Stat{ID: id, Mode: unix.S_IFCHR | 0o666}
}

func (f fs) NextEntry(_ vfs.InodeID, offset int64) (vfs.DirEntry, bool) {
	return vfs.DirEntry{Name: nullName, ID: null, Mode: f.Stat(null).Mode, Next: 1}, offset == 0
}

func (fs) ReadAt(vfs.InodeID, vm.Buffer, int64) (uintptr, unix.Errno)        { return 0, 0 }
func (fs) WriteAt(_ vfs.InodeID, b vm.Buffer, _ int64) (uintptr, unix.Errno) { return b.Len, 0 }
func (fs) Backing(vfs.InodeID) vm.Backing                                    { return vm.Backing{} }
