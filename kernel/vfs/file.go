//go:build linux

// Package vfs is files: open files and descriptors, pipes and epoll, and the paths that
// lead through mounted file systems to inodes.
//
//	a Table       maps one program's descriptors to Files
//	a File        is something open. Its Operations are a pipe's, an inode's, and so on
//	an Inode      is a file or directory of a FileSystem, each of which is a sub-package
//	a Namespace   holds the mounts, and walks Paths
//
// A read or write gets the program's own vm.Buffer, and copies to or from it once. Each
// File has a wait queue, where blocked readers and writers sleep and where epoll watches.
//
// The package knows tasks, but not processes: a caller passes in the table or the
// working directory.
package vfs

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A File is something open. Each descriptor for it holds a reference, as does each call
// that is using it. Every kind of file embeds one.
type File struct {
	ops    Operations
	refs   atomic.Int32
	access int          // O_RDONLY, O_WRONLY, O_RDWR or O_PATH
	status atomic.Int32 // its statusFlags

	inode Inode // if it was opened by a path
	// Otherwise, what fstat says of it.
	id   InodeID
	mode Mode

	queue    *kernel.WaitQueue // ownQueue, unless it shares one with other files
	ownQueue kernel.WaitQueue
	watches  list.List[watch] // those of it; guarded by watchLock
	locked   atomic.Bool      // it has been used to lock its inode
}

const (
	settableFlags = unix.O_NONBLOCK | unix.O_APPEND
	statusFlags   = settableFlags | unix.O_SYNC
)

// Operations are what one kind of file does.
type Operations interface {
	// Read and Write move some of b, which is not empty, and return how much. They return
	// EAGAIN instead of waiting for the file to become ready.
	Read(b vm.Buffer) (uintptr, unix.Errno)
	Write(b vm.Buffer) (uintptr, unix.Errno)
	// Poll returns the events that hold now. It may be called under a spin lock.
	Poll() kernel.Events
	// Memory returns about how many bytes Release would free. It is called under a Table's lock.
	Memory() uint64
	// Release frees the file, once its last reference has gone.
	Release()
}

// A file's events are epoll's.
const (
	Readable kernel.Events = unix.EPOLLIN
	Writable kernel.Events = unix.EPOLLOUT
	Failed   kernel.Events = unix.EPOLLERR
	HungUp   kernel.Events = unix.EPOLLHUP

	alwaysReported = Failed | HungUp
)

func eventsIf(holds bool, events kernel.Events) kernel.Events {
	if holds {
		return events
	}
	return 0
}

var lastFileID atomic.Uint64

// init readies f, with the flags of open(2) and one reference.
func (f *File) init(ops Operations, flags int) {
	f.ops, f.access, f.queue = ops, flags&(unix.O_ACCMODE|unix.O_PATH), &f.ownQueue
	f.id, f.mode = InodeID(lastFileID.Add(1)), unix.S_IFIFO|0o600
	f.status.Store(int32(flags & statusFlags))
	f.refs.Store(1)
}

func (f *File) reads() bool  { return f.access == unix.O_RDONLY || f.access == unix.O_RDWR }
func (f *File) writes() bool { return f.access == unix.O_WRONLY || f.access == unix.O_RDWR }

// Ref adds a reference to f, and returns f.
func (f *File) Ref() *File {
	f.refs.Add(1)
	return f
}

// Unref drops a reference, and with the last one closes f. It may sleep.
func (f *File) Unref() {
	if f.refs.Add(-1) == 0 {
		f.close()
	}
}

func (f *File) close() {
	n := f.inode
	endWatches(&f.watches)
	if f.locked.Load() {
		n.unlockAll(lockOwner(unsafe.Pointer(f)))
	}
	f.ops.Release()
	n.Unref()
}

// PathOnly reports whether f was opened with O_PATH, and so only stands for its inode.
func (f *File) PathOnly() bool { return f.access == unix.O_PATH }

// Flags returns f's access mode and its status flags, such as O_NONBLOCK.
func (f *File) Flags() int { return f.access | int(f.status.Load()) }

// SetFlags sets O_NONBLOCK and O_APPEND as they are in flags.
func (f *File) SetFlags(flags int) {
	f.status.Store(f.status.Load()&^settableFlags | int32(flags&settableFlags))
}

var (
	readWait  = kernel.Reason{Name: "read", State: abi.Sleeping}
	writeWait = kernel.Reason{Name: "write", State: abi.Sleeping}
)

// await is Await, if f's flags allow that.
func (f *File) await(events kernel.Events, reason *kernel.Reason) unix.Errno {
	if f.status.Load()&unix.O_NONBLOCK != 0 {
		return unix.EAGAIN
	}
	return f.Await(events, reason, abi.Never)
}

// check says why b cannot be moved, given whether f was opened for that.
func (f *File) check(b vm.Buffer, allowed bool) unix.Errno {
	switch {
	case !allowed:
		return unix.EBADF
	case !b.Possible():
		return unix.EFAULT
	}
	return 0
}

// Read fills b with what is there, and waits only if nothing is.
func (f *File) Read(b vm.Buffer) (uintptr, unix.Errno) {
	err := f.check(b, f.reads())
	for err == 0 && b.Len > 0 {
		if n, err := f.ops.Read(b); err != unix.EAGAIN {
			return n, err
		}
		err = f.await(Readable, &readWait)
	}
	return 0, err
}

// ReadReady is Read, but never waits.
func (f *File) ReadReady(b vm.Buffer) (uintptr, unix.Errno) {
	if err := f.check(b, f.reads()); err != 0 || b.Len == 0 {
		return 0, err
	}
	return f.ops.Read(b)
}

// Write writes all of b, unless a signal, an error or O_NONBLOCK cuts it short. It then
// returns both how much it wrote and why it stopped.
func (f *File) Write(b vm.Buffer) (written uintptr, err unix.Errno) {
	err = f.check(b, f.writes())
	for err == 0 && written < b.Len {
		var n uintptr
		n, err = f.ops.Write(b.After(written))
		written += n
		if err == unix.EAGAIN {
			err = f.await(Writable, &writeWait)
		}
	}
	return written, err
}

// WriteSome writes as much of b as f takes at once. It waits, if it may, only if that is nothing.
func (f *File) WriteSome(b vm.Buffer, waits bool) (written uintptr, err unix.Errno) {
	err = f.check(b, f.writes())
	for err == 0 && written < b.Len {
		var n uintptr
		n, err = f.ops.Write(b.After(written))
		written += n
		if err == unix.EAGAIN && waits && written == 0 {
			err = f.await(Writable, &writeWait)
		}
	}
	return written, err
}

// IsRegular reports whether f is an open regular file.
func (f *File) IsRegular() bool { return f.inode.kind.IsRegular() }

// SameInode reports whether two files that were opened by paths are of one inode.
func (f *File) SameInode(other *File) bool { return f.inode.Is(other.inode) }
