//go:build linux

package linux

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// descriptors is a program's table of open files. Each entry holds its file.
type descriptors struct {
	lock  kernel.Lock
	files [abi.MaxFiles]*file
	open  [abi.MaxFiles / 64]uint64 // a bit for each, so that a free one is soon found
	// There is no exec, so this is only kept to be read back.
	closeOnExec [abi.MaxFiles]bool
}

func validFD(fd int) bool { return 0 <= fd && fd < abi.MaxFiles }

// get returns a descriptor's file, held, or nil.
func (d *descriptors) get(fd int) *file {
	d.lock.Lock()
	defer d.lock.Unlock()
	if !validFD(fd) || d.files[fd] == nil {
		return nil
	}
	d.files[fd].hold()
	return d.files[fd]
}

// add gives f the lowest free descriptor from lowest on. It takes over the
// caller's hold on f, even if it fails.
func (d *descriptors) add(f *file, lowest int, closeOnExec bool) (uintptr, errno) {
	d.lock.Lock()
	if fd := d.next(lowest, false); fd < abi.MaxFiles {
		d.set(fd, f, closeOnExec)
		d.lock.Unlock()
		return uintptr(fd), 0
	}
	d.lock.Unlock()
	f.drop()
	explain(tooManyFiles)
	return 0, unix.EMFILE
}

// next returns the lowest descriptor from fd on that is open, or that is not. Past the last it is abi.MaxFiles.
func (d *descriptors) next(fd int, open bool) int {
	for ; fd < abi.MaxFiles; fd = fd&^63 + 64 {
		word := d.open[fd/64]
		if !open {
			word = ^word
		}
		if word >>= fd % 64; word != 0 {
			return fd + bits.TrailingZeros64(word)
		}
	}
	return abi.MaxFiles
}

func (d *descriptors) nextOpen(fd int) int {
	d.lock.Lock()
	defer d.lock.Unlock()
	return d.next(fd, true)
}

func (d *descriptors) set(fd int, f *file, closeOnExec bool) {
	d.files[fd], d.closeOnExec[fd] = f, closeOnExec
	if d.open[fd/64] &^= 1 << (fd % 64); f != nil {
		d.open[fd/64] |= 1 << (fd % 64)
	}
}

// replace makes a valid descriptor refer to f, or to nothing if f is nil, and
// reports whether it was open.
func (d *descriptors) replace(fd int, f *file, closeOnExec bool) bool {
	d.lock.Lock()
	old := d.files[fd]
	d.set(fd, f, closeOnExec)
	d.lock.Unlock()
	if old != nil {
		old.drop()
	}
	return old != nil
}

// withFile calls use with a descriptor's file.
func (t *thread) withFile(fd int, use func(*file) (uintptr, errno)) (uintptr, errno) {
	f := t.process.files.get(fd)
	if f == nil {
		return 0, unix.EBADF
	}
	defer f.drop()
	return use(f)
}

// close(fd) closes a descriptor.
func (t *thread) close(a *args) (uintptr, errno) {
	if fd := a.int(0); !validFD(fd) || !t.process.files.replace(fd, nil, false) {
		return 0, unix.EBADF
	}
	return 0, 0
}

// dup(fd) duplicates a descriptor.
func (t *thread) dup(a *args) (uintptr, errno) { return t.fcntl(&args{a[0], unix.F_DUPFD}) }

// dup3(fd, new, flags) duplicates a descriptor onto another.
func (t *thread) dup3(a *args) (uintptr, errno) {
	fd, to, flags := a.int(0), a.int(1), a.int(2)
	if fd == to || flags&^unix.O_CLOEXEC != 0 {
		return 0, unix.EINVAL
	}
	if !validFD(to) {
		return 0, unix.EBADF
	}
	return t.withFile(fd, func(f *file) (uintptr, errno) {
		f.hold()
		t.process.files.replace(to, f, flags != 0)
		return uintptr(to), 0
	})
}

// ioctl(fd, ...) fails with ENOTTY: nothing is a terminal, not even the console.
func (t *thread) ioctl(a *args) (uintptr, errno) {
	return t.withFile(a.int(0), func(*file) (uintptr, errno) { return 0, unix.ENOTTY })
}

// fcntl(fd, command, argument) duplicates a descriptor, or gets or sets
// FD_CLOEXEC or O_NONBLOCK.
func (t *thread) fcntl(a *args) (uintptr, errno) {
	fd, command, argument, d := a.int(0), a.int(1), a.int(2), &t.process.files
	return t.withFile(fd, func(f *file) (uintptr, errno) {
		switch command {
		case unix.F_DUPFD, unix.F_DUPFD_CLOEXEC:
			if !validFD(argument) {
				return 0, unix.EINVAL
			}
			f.hold()
			return d.add(f, argument, command == unix.F_DUPFD_CLOEXEC)
		case unix.F_GETFD:
			return flagIf[uintptr](d.closeOnExec[fd], unix.FD_CLOEXEC), 0
		case unix.F_SETFD:
			d.closeOnExec[fd] = argument&unix.FD_CLOEXEC != 0
			return 0, 0
		case unix.F_GETFL:
			return uintptr(f.access) | flagIf[uintptr](f.nonblock.Load(), unix.O_NONBLOCK), 0
		case unix.F_SETFL:
			f.nonblock.Store(argument&unix.O_NONBLOCK != 0)
			return 0, 0
		}
		return 0, unix.EINVAL
	})
}

func flagIf[F ~uintptr | ~uint32 | ~uint8](set bool, flag F) F {
	if set {
		return flag
	}
	return 0
}
