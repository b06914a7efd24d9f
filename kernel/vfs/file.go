//go:build linux

// Package vfs is files: open files and descriptors, pipes and epoll, and the paths that
// lead through mounted file systems to inodes.
//
//	a Table       maps one program's descriptors to Files
//	a File        is something open. Its Operations are a pipe's, an inode's, and so on
//	an Inode      is a file or directory of a FileSystem, each of which is a sub-package
//	a Namespace   holds the mounts, and walks paths
//
// A read or write gets the program's own vm.Buffer, and copies to or from it once. Each
// File has a wait queue, where blocked readers and writers sleep and where epoll watches.
//
// The package knows tasks, but not processes: a caller passes in the table or the
// working directory.
package vfs

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A File is something open. Each descriptor for it holds a reference, as does each call
// that is using it. Every kind of file embeds one.
type File struct {
	ops      Operations
	refs     atomic.Int32
	access   int // O_RDONLY, O_WRONLY or O_RDWR
	nonblock atomic.Bool
	node     *inodeFile // nil unless it was opened by a path

	queue   kernel.WaitQueue
	watches list.List[watch] // those of it; guarded by watchLock
}

// Operations are what one kind of file does.
type Operations interface {
	// Read and Write move some of b, which is not empty, and return how much. They return
	// EAGAIN instead of waiting for the file to become ready.
	Read(b vm.Buffer) (uintptr, unix.Errno)
	Write(b vm.Buffer) (uintptr, unix.Errno)
	// Poll returns the events that hold now. It may be called under a spin lock.
	Poll() kernel.Events
	// Memory returns about how many bytes Release would free.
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

// init readies f, with the flags of open(2) and one reference.
func (f *File) init(ops Operations, flags int) {
	f.ops, f.access = ops, flags&unix.O_ACCMODE
	f.nonblock.Store(flags&unix.O_NONBLOCK != 0)
	f.refs.Store(1)
}

// Ref adds a reference to f, and returns f.
func (f *File) Ref() *File {
	f.refs.Add(1)
	return f
}

// Unref drops a reference, and with the last one closes f.
func (f *File) Unref() {
	if f.refs.Add(-1) == 0 {
		endWatches(&f.watches)
		f.ops.Release()
	}
}

// Flags returns f's access mode and O_NONBLOCK.
func (f *File) Flags() int {
	if f.nonblock.Load() {
		return f.access | unix.O_NONBLOCK
	}
	return f.access
}

// SetNonblock sets or clears O_NONBLOCK.
func (f *File) SetNonblock(on bool) { f.nonblock.Store(on) }

var (
	readWait  = kernel.Reason{Name: "read", State: abi.Sleeping}
	writeWait = kernel.Reason{Name: "write", State: abi.Sleeping}
)

// await sleeps until f has one of the events, or has hung up or failed.
func (f *File) await(events kernel.Events, reason *kernel.Reason) unix.Errno {
	if f.nonblock.Load() {
		return unix.EAGAIN
	}
	events |= alwaysReported
	return kernel.Interruptibly(func() kernel.Outcome {
		return f.queue.Await(events, reason, abi.Never, func() bool { return f.ops.Poll()&events != 0 })
	})
}

// check says why b cannot be moved, given the access mode that forbids that.
func (f *File) check(b vm.Buffer, wrongAccess int) unix.Errno {
	switch {
	case f.access == wrongAccess:
		return unix.EBADF
	case !arch.IsUser(b.Address, b.Len):
		return unix.EFAULT
	}
	return 0
}

// Read fills b with what is there, and waits only if nothing is.
func (f *File) Read(b vm.Buffer) (uintptr, unix.Errno) {
	err := f.check(b, unix.O_WRONLY)
	for err == 0 && b.Len > 0 {
		if n, err := f.ops.Read(b); err != unix.EAGAIN {
			return n, err
		}
		err = f.await(Readable, &readWait)
	}
	return 0, err
}

// Write writes all of b, unless a signal, an error or O_NONBLOCK cuts it short. It then
// returns both how much it wrote and why it stopped.
func (f *File) Write(b vm.Buffer) (written uintptr, err unix.Errno) {
	err = f.check(b, unix.O_RDONLY)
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
