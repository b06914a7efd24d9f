//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Namespace is file systems joined into one tree. They are all mounted before the first
// program starts, so it needs no lock.
type Namespace struct {
	mounts [4]mount // the first is the root
	count  int
}

// Files is the machine's one Namespace.
var Files Namespace

// A mount gives an inode of one file system a name in a directory of another.
type mount struct {
	fs   FileSystem
	root InodeID
	dir  Inode // for the root, itself
	name string
}

// MountRoot makes a directory of fs the root of an empty namespace.
func (ns *Namespace) MountRoot(fs FileSystem, root InodeID) {
	ns.Mount(Inode{&ns.mounts[0], root}, "", fs, root)
}

// Mount makes a name in dir lead to an inode of fs. It hides whatever dir has by
// that name, if anything, but does not add the name to dir's listing.
func (ns *Namespace) Mount(dir Inode, name string, fs FileSystem, root InodeID) {
	ns.mounts[ns.count] = mount{fs, root, dir, name}
	ns.count++
}

// Root returns the directory "/".
func (ns *Namespace) Root() Inode { return ns.mounts[0].dir }

// Walk follows a path, name by name. If it is relative, it starts at the directory from.
func (ns *Namespace) Walk(from Inode, path string) (at Inode, err unix.Errno) {
	if path == "" {
		return Inode{}, unix.ENOENT
	}
	at = from
	if path[0] == '/' {
		at = ns.Root()
	}
	for start, end := 0, 0; end <= len(path) && err == 0; end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		if end > start {
			at, err = ns.step(at, path[start:end])
		} else if end == len(path) {
			at, err = ns.step(at, ".") // only a directory may have a slash after it
		}
		start = end + 1
	}
	return at, err
}

// step finds one name in a directory, and crosses into or out of a mount.
func (ns *Namespace) step(dir Inode, name string) (Inode, unix.Errno) {
	for i := 1; i < ns.count; i++ {
		if m := &ns.mounts[i]; m.dir == dir && m.name == name {
			return Inode{m, m.root}, 0
		}
	}
	m := dir.mount
	if name == ".." && dir.id == m.root {
		_, err := m.fs.Lookup(dir.id, ".") // only for its ENOTDIR, if what is mounted is a file
		return m.dir, err
	}
	id, err := m.fs.Lookup(dir.id, borrowed(name))
	return Inode{m, id}, err
}

// borrowed hides from the compiler where s points. It would otherwise move the path to
// the heap, not knowing that FileSystem.Lookup keeps no name.
func borrowed(s string) string {
	address := uintptr(unsafe.Pointer(unsafe.StringData(s)))
	return unsafe.String(*(**byte)(unsafe.Pointer(&address)), len(s))
}

// AppendPath adds n's absolute path to p, which has room for abi.MaxPath more bytes.
// For the root it adds nothing.
func (n Inode) AppendPath(p []byte) []byte {
	m := n.mount
	if m.dir.mount != m {
		p = append(append(m.dir.AppendPath(p), '/'), m.name...)
	}
	if n.id != m.root {
		p = append(append(p, '/'), m.fs.Path(n.id)...)
	}
	return p
}
