//go:build linux

package ninep

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/ninep/protocol"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file is what the guest remembers of the host's files. It neither locks, allocates nor
// talks to the host: its caller holds the FS's lock, and drops the references that it gives back.

// A table has the inodes that are in use, and the fids. Nothing stays in it once it is not.
type table struct {
	inodes  tree.Tree[inode] // by id
	fids    tree.Tree[fid]   // by number
	lastFid protocol.Fid
	writes  uint64 // counts those that have finished
}

// An inode is one of the host's, whichever of its names it was found by.
type inode struct {
	fs   *FS
	id   vfs.InodeID
	kind vfs.Mode
	refs atomic.Int32 // its users, its mappings, and the inodes whose dir it is. It reaches 0 only under the FS's lock

	// Guarded by the FS's lock.
	node    tree.Node[inode] // in no tree once the host may have given its id to another
	path    *fid             // to where it was last found
	dir     *inode           // and that place as the guest sees it. A root has none
	name    vfs.Name
	removed bool     // the guest has removed that name
	known   vfs.Stat // what the host last said, and what the guest has done since
	// Open files, once it has been mapped: see mapped.go. A read-only mapping gives no writer.
	reader, writer *fid
	toldOfLoss     bool // of dirty pages

	writeLock kernel.Mutex // keeps apart whatever changes a regular file's contents, or its cache
	cache     vm.PageCache
}

// A fid is a protocol.Fid with a count, so that it can be replaced while others use it.
type fid struct {
	number protocol.Fid
	refs   atomic.Int32
	node   tree.Node[fid] // guarded by the FS's lock
}

// ref allows a nil f.
func (f *fid) ref() *fid {
	if f != nil {
		f.refs.Add(1)
	}
	return f
}

// addFid gives f a number. They go round, so one is used again only long after its clunk.
func (t *table) addFid(f *fid) {
	for taken := true; taken; {
		t.lastFid++
		next := t.fids.Search(func(f *fid) bool { return f.number >= t.lastFid })
		taken = t.lastFid == protocol.NoFid || next != nil && next.number == t.lastFid
	}
	f.number = t.lastFid
	t.fids.Insert(f, &f.node, func(a, b *fid) bool { return a.number < b.number })
}

// from returns the inode with the first id from the given one on, or nil.
func (t *table) from(id vfs.InodeID) *inode {
	return t.inodes.Search(func(n *inode) bool { return n.id >= id })
}

// intern returns a reference to the inode that has spare's id and kind. That is spare, unless there is one already.
func (t *table) intern(spare *inode) *inode {
	n := t.from(spare.id)
	if n != nil && n.id == spare.id && n.kind != spare.kind {
		t.forget(n) // the host has removed it, and used its number again
	}
	if n == nil || n.id != spare.id || n.kind != spare.kind {
		n = spare
		n.known = vfs.Stat{ID: n.id, Mode: n.kind}
		t.inodes.Insert(n, &n.node, func(a, b *inode) bool { return a.id < b.id })
	}
	n.refs.Add(1)
	return n
}

func (t *table) forget(n *inode) {
	if n.node.Listed() {
		t.inodes.Remove(&n.node)
	}
}

// place says where n is now, and returns a reference to the directory that it was in, or nil. It leaves
// a directory where it is rather than put it beneath itself, as a bind mount on the host would have it.
func (n *inode) place(dir *inode, name string) (left *inode, placed bool) {
	if n.path != nil && n.dir != dir && n.mayHold(dir) {
		return nil, false
	}
	dir.refs.Add(1)
	left, n.dir, n.removed = n.dir, dir, false
	n.name.Set(name)
	return left, true
}

// mayHold reports whether other is n, lies beneath it, or is too deep to tell.
func (n *inode) mayHold(other *inode) bool {
	for depth := 0; n.kind.IsDir() && other != nil; other, depth = other.dir, depth+1 {
		if other == n || depth == abi.MaxRenameDepth {
			return true
		}
	}
	return false
}

// unlink follows the guest's removal of one of n's names.
func (t *table) unlink(n, dir *inode, name string) {
	if n.dir == dir && n.name.String() == name {
		n.removed = true
	}
	if n.kind == unix.S_IFDIR || n.known.Links <= 1 {
		n.known.Links, n.removed = 0, true
		t.forget(n)
	} else {
		n.known.Links--
	}
}

// remember keeps what the host has said of n. The question was asked when so many writes had
// finished. If more have since, the answer may be older than the size that they left.
func (t *table) remember(n *inode, s vfs.Stat, writes uint64) {
	if writes != t.writes {
		s.Size = max(s.Size, n.known.Size)
	}
	n.known = s
}

// wrote follows a write to n that ended at an offset.
func (t *table) wrote(n *inode, end int64) {
	t.writes++
	n.known.Size = max(n.known.Size, end)
}
