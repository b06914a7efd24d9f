//go:build linux

package memfs

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file is the tree of names. It neither locks nor allocates: its caller holds the
// FS's lock, brings any entry that is needed, and afterwards frees what a leftover names.

// An inode is a file, a directory, a symbolic link, a FIFO or a socket.
type inode struct {
	fs   *FS
	refs atomic.Int32 // its users, its names, and the entries in it

	// Guarded by the FS's lock.
	stat     vfs.Stat         // but for a regular file's Size and Used
	names    list.List[entry] // once it has lost them all, the last one stays for Locate
	linkable bool             // it was made without a name

	// A directory's, and guarded likewise.
	byName, byOffset tree.Tree[entry]
	lastOffset       int64

	// A regular file's.
	writeLock kernel.Mutex // keeps its writers apart. Readers need none
	contents  vm.PageCache

	target *vfs.PathRoom // a link's, of stat.Size bytes
}

// An entry is a name in a directory.
type entry struct {
	dir, inode *inode
	offset     int64 // its place in a listing, which no other change moves
	name       vfs.Name

	inNames, inOffsets tree.Node[entry] // in neither once it has been removed
	inInode            list.Link[entry]
}

// A leftover is what a change has finished with. Any of it may be nil.
type leftover struct {
	entry      *entry
	dir, inode *inode // each has a reference to drop
}

func (n *inode) isDir() bool   { return n.stat.Mode.IsDir() }
func (n *inode) removed() bool { return n.stat.Links == 0 }

// parent returns the directory that the directory n is in, or last was in. For a root it returns nil.
func (n *inode) parent() *inode {
	if e := n.names.First(); e != nil {
		return e.dir
	}
	return nil
}

func (dir *inode) find(name string) *entry {
	return dir.byName.Find(func(e *entry) int { return e.name.Compare(name) })
}

// entryFrom returns the first entry at an offset or after it, or nil.
func (dir *inode) entryFrom(offset int64) *entry {
	return dir.byOffset.Search(func(e *entry) bool { return e.offset >= offset })
}

// list puts e in a directory.
func (dir *inode) list(e *entry, name string, now unix.Timespec) {
	dir.refs.Add(1)
	dir.lastOffset++
	e.dir, e.offset = dir, dir.lastOffset
	e.name.Set(name)
	dir.byName.Insert(e, &e.inNames, func(a, b *entry) bool { return a.name.Compare(b.name.String()) < 0 })
	dir.byOffset.Insert(e, &e.inOffsets, func(a, b *entry) bool { return a.offset < b.offset })
	dir.note(e, +1, now)
}

// unlist takes e out of its directory, to which it keeps its reference.
func (e *entry) unlist(now unix.Timespec) {
	e.dir.byName.Remove(&e.inNames)
	e.dir.byOffset.Remove(&e.inOffsets)
	e.dir.note(e, -1, now)
}

// note follows the coming or going of an entry.
func (dir *inode) note(e *entry, change int64, now unix.Timespec) {
	if e.inode.isDir() {
		dir.stat.Links += uint32(change) // its ".."
	}
	dir.stat.Size += change * entrySize
	dir.stat.Modified, dir.stat.Changed, e.inode.stat.Changed = now, now, now
}

// link uses e to give n a name.
func (dir *inode) link(e *entry, name string, n *inode, now unix.Timespec) unix.Errno {
	switch {
	case dir.find(name) != nil:
		return unix.EEXIST
	case dir.removed(), n.removed() && !n.linkable:
		return unix.ENOENT
	}
	n.refs.Add(1)
	n.stat.Links++
	if n.isDir() {
		n.stat.Links++ // its "."
	}
	e.inode, n.linkable = n, false
	n.names.Append(e, &e.inInode)
	dir.list(e, name, now)
	return 0
}

// refuseRemoval says why e cannot go, if it is taken for a directory's or for another's.
func (e *entry) refuseRemoval(asDir bool) unix.Errno {
	switch n := e.inode; {
	case asDir && !n.isDir():
		return unix.ENOTDIR
	case !asDir && n.isDir():
		return unix.EISDIR
	case !n.byName.Empty():
		return unix.ENOTEMPTY
	}
	return 0
}

func (e *entry) unlink(now unix.Timespec) leftover {
	n := e.inode
	e.unlist(now)
	n.stat.Links--
	if n.isDir() {
		n.stat.Links = 0
	}
	if n.removed() {
		return leftover{inode: n}
	}
	n.names.Remove(&e.inInode)
	return leftover{e, e.dir, n}
}

func (dir *inode) remove(name string, asDir bool, now unix.Timespec) (leftover, unix.Errno) {
	e := dir.find(name)
	if e == nil {
		return leftover{}, unix.ENOENT
	}
	if err := e.refuseRemoval(asDir); err != 0 {
		return leftover{}, err
	}
	return e.unlink(now), 0
}

// holds reports whether other is n, or lies beneath it. It gives up if other is too deep.
func (n *inode) holds(other *inode) (holds, known bool) {
	for depth := 0; n.isDir() && other != nil; other, depth = other.parent(), depth+1 {
		if other == n || depth == abi.MaxRenameDepth {
			return other == n, other == n
		}
	}
	return false, true
}

// rename returns what is left of the name that it replaced, and of the old one.
func (dir *inode) rename(from string, toDir *inode, to string, replaces bool, now unix.Timespec) (left [2]leftover, err unix.Errno) {
	e, taken := dir.find(from), toDir.find(to)
	if e == nil || toDir.removed() {
		return left, unix.ENOENT
	}
	if taken != nil && !replaces {
		return left, unix.EEXIST
	}
	if dir != toDir {
		if loops, known := e.inode.holds(toDir); loops {
			return left, unix.EINVAL
		} else if !known {
			return left, unix.ENAMETOOLONG
		}
	}
	if taken != nil {
		if above, _ := taken.inode.holds(dir); above {
			return left, unix.ENOTEMPTY
		}
		if taken.inode == e.inode {
			return left, 0
		}
		if err := taken.refuseRemoval(e.inode.isDir()); err != 0 {
			return left, err
		}
		left[0] = taken.unlink(now)
	}
	e.unlist(now)
	toDir.list(e, to, now)
	left[1].dir = dir
	return left, 0
}
