//go:build linux

package vfs

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// Advisory locks come in three kinds:
//
//	flock's    cover the whole file, and last as long as the open file
//	OFD locks  cover stretches, and last as long as the open file
//	POSIX's    cover stretches, belong to the program, and end when it closes any descriptor for the inode
//
// They hold only within the machine. Nothing looks for deadlocks, but a signal ends the wait.

// ToTheEnd is the End of a lock that covers the file however it grows.
const ToTheEnd = math.MaxInt64

var (
	heldLocks mem.Cache[heldLock]
	lockWait  = kernel.Reason{Name: "file-lock", State: abi.Sleeping}
)

// Flock is flock(2).
func (f *File) Flock(kind LockType, waits bool, tier mem.Tier) unix.Errno {
	if !f.inode.Exists() {
		return unix.EINVAL
	}
	f.locked.Store(true)
	request := Lock{Type: kind, End: ToTheEnd, owner: lockOwner(unsafe.Pointer(f)), whole: true}
	err := f.inode.lock(request, false, tier)
	if err != unix.EAGAIN {
		return err
	}
	// As on Linux, a lock that cannot be converted is given up. Two that both waited would never get it.
	request.Type = unix.F_UNLCK
	f.inode.lock(request, false, tier)
	request.Type = kind
	return f.inode.lock(request, waits, tier)
}

// recordOwner completes a request for a record lock. It is a POSIX one if there is a Table.
func (f *File) recordOwner(request *Lock, t *Table) {
	request.owner = lockOwner(unsafe.Pointer(t))
	if t == nil {
		request.owner, request.Holder = lockOwner(unsafe.Pointer(f)), -1
	}
}

// TestLock returns a record lock that stands in the way of a request, or one of type F_UNLCK.
func (f *File) TestLock(request Lock, t *Table) Lock {
	f.recordOwner(&request, t)
	if f.inode.Exists() {
		useLock.Lock()
		defer useLock.Unlock()
		if u := f.inode.findUse(); u != nil && u.locks.conflict(&request) != nil {
			return u.locks.conflict(&request).Lock
		}
	}
	return Lock{Type: unix.F_UNLCK}
}

// SetLock takes or gives up a record lock. For a POSIX one, t is the program's table and fd is f's place in it.
func (f *File) SetLock(request Lock, t *Table, fd FD, waits bool, tier mem.Tier) unix.Errno {
	switch {
	case !f.inode.Exists():
		return unix.EINVAL
	case request.Type == unix.F_RDLCK && !f.reads(), request.Type == unix.F_WRLCK && !f.writes():
		return unix.EBADF
	case t == nil:
		f.locked.Store(true)
	default:
		t.locked.Store(true)
	}
	f.recordOwner(&request, t)
	err := f.inode.lock(request, waits, tier)
	if err == 0 && t != nil && !t.holds(fd, f) { // another thread has closed it, so nothing would end the lock
		f.inode.unlockAll(request.owner)
		return unix.EBADF
	}
	return err
}

func (n Inode) lock(request Lock, waits bool, tier mem.Tier) (err unix.Errno) {
	var spare lockList
	defer spare.free()
	for range 2 {
		held := heldLocks.New(tier)
		if held == nil {
			return unix.ENOLCK
		}
		spare.Append(held, &held.link)
	}
	u := n.refUse(tier)
	if u == nil {
		return unix.ENOLCK
	}
	defer u.unref()

	try := func() (over bool) {
		useLock.Lock()
		defer useLock.Unlock()
		if u.locks.conflict(&request) != nil {
			err = unix.EAGAIN
			return !waits
		}
		err = u.locks.apply(request, &spare)
		return true
	}
	if stopped := kernel.Interruptibly(func() kernel.Outcome { return u.changed.Await(kernel.AnyEvent, &lockWait, abi.Never, try) }); stopped != 0 {
		return stopped
	}
	if err == 0 && request.Type != unix.F_WRLCK {
		u.changed.Notify(kernel.AnyEvent)
	}
	return err
}

func (ls *lockList) free() {
	for held := range ls.All() {
		ls.Remove(&held.link)
		heldLocks.Delete(held)
	}
}

// unlockAll ends every lock that an owner has on n.
func (n Inode) unlockAll(owner lockOwner) {
	var ended lockList
	useLock.Lock()
	u := n.findUse()
	if u != nil {
		u.refs++
		for held := range u.locks.All() {
			if held.owner == owner {
				u.locks.Remove(&held.link)
				ended.Append(held, &held.link)
			}
		}
	}
	useLock.Unlock()
	if u != nil {
		u.changed.Notify(kernel.AnyEvent)
		u.unref()
	}
	ended.free()
}
