//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A use is what programs share through an inode, whatever its file system: its locks, a FIFO's
// pipe, and whether it is running. Few inodes have one. Whoever holds a reference to
// a use holds one to its inode too, if only through an open file.
type use struct {
	inode   Inode
	changed kernel.WaitQueue // a lock has been given up

	// Guarded by useLock.
	node    tree.Node[use]
	refs    int // it also stays while it has locks
	running int
	pipe    *pipe
	locks   lockList
}

var (
	useLock  kernel.Lock
	uses     tree.Tree[use] // by inode
	useCache mem.Cache[use]
)

// findUse returns n's use, or nil. useLock is held.
func (n Inode) findUse() *use {
	u := uses.Search(func(u *use) bool { return !u.inode.Before(n) })
	if u == nil || !u.inode.Is(n) {
		return nil
	}
	return u
}

// refUse returns a reference to n's use, which it makes if need be, or nil.
func (n Inode) refUse(tier mem.Tier) *use {
	useLock.Lock()
	defer useLock.Unlock()
	u := n.findUse()
	if u == nil {
		u = useCache.New(tier)
		if u == nil {
			return nil
		}
		u.inode = n
		uses.Insert(u, &u.node, func(a, b *use) bool { return a.inode.Before(b.inode) })
	}
	u.refs++
	return u
}

func (u *use) unref() {
	useLock.Lock()
	defer useLock.Unlock()
	u.refs--
	if u.refs == 0 && u.locks.Len() == 0 {
		uses.Remove(&u.node)
		useCache.Delete(u)
	}
}

// An Executable is a file that a program is running. While it is, it cannot be opened for writing.
type Executable struct{ use *use }

// Run returns n as an Executable, with a reference of its own.
func (n Inode) Run(tier mem.Tier) (Executable, unix.Errno) {
	u := n.refUse(tier)
	if u == nil {
		return Executable{}, unix.ENOMEM
	}
	e := Executable{u}.Ref()
	u.unref()
	return e, 0
}

// Ref adds a reference to e, and returns e. It may be called under a spin lock.
func (e Executable) Ref() Executable {
	e.use.inode.Ref()
	useLock.Lock()
	e.use.refs++
	e.use.running++
	useLock.Unlock()
	return e
}

// Unref drops one. It may sleep.
func (e Executable) Unref() {
	n := e.use.inode
	useLock.Lock()
	e.use.running--
	useLock.Unlock()
	e.use.unref()
	n.Unref()
}

// Inode returns a reference to e's. It may be called under a spin lock.
func (e Executable) Inode() Inode { return e.use.inode.Ref() }

func (n Inode) isRunning() bool {
	useLock.Lock()
	defer useLock.Unlock()
	u := n.findUse()
	return u != nil && u.running > 0
}
