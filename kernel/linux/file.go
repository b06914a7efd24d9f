//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A file is something open. Descriptors refer to it, as do calls under way.
type file struct {
	object   object // which embeds it
	holds    atomic.Int32
	access   int // O_RDONLY, O_WRONLY or O_RDWR
	nonblock atomic.Bool

	changed kernel.Event     // object.poll may have changed
	watches list.List[watch] // guarded by epollLock
}

// An object is one kind of file.
type object interface {
	// read and write move some of b, whose length is not 0, and return how
	// much. Either may return EAGAIN if poll says that it would have to wait.
	read(t *thread, b vm.Buffer) (uintptr, errno)
	write(t *thread, b vm.Buffer) (uintptr, errno)
	// poll returns the EPOLL events that hold now. It must not sleep.
	poll() uint32
	// release frees it, once nothing holds its file.
	release()
}

func (f *file) open(o object, flags int) {
	f.object, f.access = o, flags&unix.O_ACCMODE
	f.nonblock.Store(flags&unix.O_NONBLOCK != 0)
	f.holds.Store(1)
}

func (f *file) hold() { f.holds.Add(1) }

func (f *file) drop() {
	if f.holds.Add(-1) == 0 {
		f.unwatch()
		f.object.release()
	}
}

// notify tells waiting threads and epolls that f's events may have changed. It
// may be called from an interrupt handler, but not under a lock that poll takes.
func (f *file) notify() {
	f.changed.Signal()
	f.notifyWatches()
}

var (
	readWait  = kernel.Reason{Name: "read", State: abi.Sleeping}
	writeWait = kernel.Reason{Name: "write", State: abi.Sleeping}
)

// awaitFile waits until f has one of the events, or has hung up or failed.
func (t *thread) awaitFile(f *file, reason *kernel.Reason, events uint32) errno {
	if f.nonblock.Load() {
		return unix.EAGAIN
	}
	return t.await(func() kernel.Outcome {
		return f.changed.Await(reason, abi.Never, func() bool { return f.object.poll()&(events|alwaysReported) != 0 })
	})
}

// fileFor returns, held, the file for a read or write of b, unless it was
// opened only for the other.
func (t *thread) fileFor(fd int, b vm.Buffer, wrongAccess int) (*file, errno) {
	f := t.process.files.get(fd)
	switch {
	case f == nil:
		return nil, unix.EBADF
	case f.access == wrongAccess:
		f.drop()
		return nil, unix.EBADF
	case !arch.IsUser(b.Address, b.Len):
		f.drop()
		return nil, unix.EFAULT
	}
	return f, 0
}

// read(fd, buffer, length) returns what is there, waiting only if nothing is.
func (t *thread) read(a *args) (n uintptr, err errno) {
	b := vm.Buffer{Address: a[1], Len: a[2]}
	f, err := t.fileFor(a.int(0), b, unix.O_WRONLY)
	if err != 0 {
		return 0, err
	}
	defer f.drop()
	for err == 0 && b.Len > 0 {
		if n, err = f.object.read(t, b); err != unix.EAGAIN {
			break
		}
		err = t.awaitFile(f, &readWait, unix.EPOLLIN)
	}
	return n, err
}

// write(fd, buffer, length) writes all of it, unless a signal, an error or
// O_NONBLOCK cuts it short.
func (t *thread) write(a *args) (uintptr, errno) {
	b := vm.Buffer{Address: a[1], Len: a[2]}
	f, err := t.fileFor(a.int(0), b, unix.O_RDONLY)
	if err != 0 {
		return 0, err
	}
	defer f.drop()
	for err == 0 && b.Len > 0 {
		var n uintptr
		if n, err = f.object.write(t, b); err == unix.EAGAIN {
			err = t.awaitFile(f, &writeWait, unix.EPOLLOUT)
		}
		b.Address, b.Len = b.Address+n, b.Len-n
	}
	if written := a[2] - b.Len; written > 0 {
		return written, 0
	}
	return 0, err
}
