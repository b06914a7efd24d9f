//go:build linux

package linux

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that manage descriptors.

// withFile calls use with a descriptor's file, unless that was opened with O_PATH.
func withFile(t *proc.Thread, fd vfs.FD, use func(*vfs.File) (uintptr, unix.Errno)) (result uintptr, err unix.Errno) {
	f := t.Process().Files().Get(fd)
	if f == nil {
		return 0, unix.EBADF
	}
	err = unix.EBADF
	if !f.PathOnly() {
		result, err = use(f)
	}
	f.Unref()
	return result, err
}

// withAnyFile is withFile for the few calls that O_PATH allows.
func withAnyFile(t *proc.Thread, fd vfs.FD, use func(*vfs.File) (uintptr, unix.Errno)) (uintptr, unix.Errno) {
	f := t.Process().Files().Get(fd)
	if f == nil {
		return 0, unix.EBADF
	}
	result, err := use(f)
	f.Unref()
	return result, err
}

// install gives f the lowest free descriptor from lowest on, and takes over the caller's reference.
func install(t *proc.Thread, f *vfs.File, lowest vfs.FD, closeOnExec bool) (uintptr, unix.Errno) {
	fd, err := t.Process().Files().Add(f, lowest, closeOnExec)
	if err == unix.EMFILE {
		return 0, tooManyFiles(t)
	}
	return uintptr(fd), err
}

// tooManyFiles names the limit, unless the program has lowered that itself.
func tooManyFiles(t *proc.Thread) unix.Errno {
	if limit, _ := t.Process().Files().Limit(); limit == abi.MaxFiles {
		proc.Explain(proc.TooManyFiles)
	}
	return unix.EMFILE
}

func allowedFD(t *proc.Thread, fd vfs.FD) bool {
	limit, _ := t.Process().Files().Limit()
	return 0 <= fd && fd < limit
}

// close(fd) closes a descriptor.
func closeFD(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if !t.Process().Files().Close(a.fd(0)) {
		return 0, unix.EBADF
	}
	return 0, 0
}

// close_range(first, last, flags) closes descriptors, or marks them FD_CLOEXEC.
func closeRange(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	first, last, files := vfs.FD(uint32(a[0])), vfs.FD(uint32(a[1])), t.Process().Files()
	if first > last || a.int(2)&^unix.CLOSE_RANGE_CLOEXEC != 0 {
		return 0, unix.EINVAL
	}
	for fd := files.NextOpen(first); fd.Valid() && fd <= last; fd = files.NextOpen(fd + 1) {
		if a.int(2) != 0 {
			files.SetCloseOnExec(fd, true)
		} else {
			files.Close(fd)
		}
	}
	return 0, 0
}

// dup(fd) duplicates a descriptor.
func dup(t *proc.Thread, a *args) (uintptr, unix.Errno) { return fcntl(t, &args{a[0], unix.F_DUPFD}) }

// dup3(fd, new, flags) duplicates a descriptor onto another.
func dup3(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	fd, to, flags := a.fd(0), a.fd(1), a.int(2)
	if fd == to || flags&^unix.O_CLOEXEC != 0 {
		return 0, unix.EINVAL
	}
	if !allowedFD(t, to) {
		return 0, unix.EBADF
	}
	return withAnyFile(t, fd, func(f *vfs.File) (uintptr, unix.Errno) {
		return uintptr(to), t.Process().Files().Replace(to, f.Ref(), flags != 0)
	})
}

// held returns the bytes that wait to be read from f, or to be sent.
func held(f *vfs.File, toBeRead bool) (int64, unix.Errno) {
	switch s := net.SocketOf(f); {
	case s != nil && toBeRead:
		n, _ := s.Held()
		return int64(n), 0
	case s != nil:
		_, n := s.Held()
		return int64(n), 0
	case toBeRead:
		return f.Unread()
	}
	return 0, unix.ENOTTY
}

// ioctl(fd, request, argument) does FIONREAD, SIOCOUTQ, FIONBIO, FIOCLEX and FIONCLEX. Any other is
// ENOTTY: nothing is a terminal, not even the console.
func ioctl(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const unread, setNonblock, keepOnExec, closeOnExec = 0x541b, 0x5421, 0x5450, 0x5451
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		var word int32
		switch request := a.int(1); request {
		case unread, unix.SIOCOUTQ:
			n, err := held(f, request == unread)
			if err != 0 {
				return 0, err
			}
			word = int32(min(n, math.MaxInt32))
			return 0, vm.Store(a[2], &word)
		case setNonblock:
			if err := vm.Load(&word, a[2]); err != 0 {
				return 0, err
			}
			f.SetFlags(f.Flags()&^unix.O_NONBLOCK | flagIf(word != 0, unix.O_NONBLOCK))
		case keepOnExec, closeOnExec:
			t.Process().Files().SetCloseOnExec(a.fd(0), request == closeOnExec)
		default:
			return 0, unix.ENOTTY
		}
		return 0, 0
	})
}

// fcntl(fd, command, argument) duplicates a descriptor, gets or sets FD_CLOEXEC, O_NONBLOCK and O_APPEND,
// reads a pipe's size, and does record locks, POSIX's and those of an open file. Nothing looks for deadlocks.
func fcntl(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	f := t.Process().Files().Get(a.fd(0))
	if f == nil {
		return 0, unix.EBADF
	}
	result, err := controlFile(t, f, a) // Go comes here four times for each file that it opens, so this has no closure
	f.Unref()
	return result, err
}

func controlFile(t *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno) {
	fd, command, files := a.fd(0), a.int(1), t.Process().Files()
	switch command {
	case unix.F_DUPFD, unix.F_DUPFD_CLOEXEC:
		if !allowedFD(t, a.fd(2)) {
			return 0, unix.EINVAL
		}
		return install(t, f.Ref(), a.fd(2), command == unix.F_DUPFD_CLOEXEC)
	case unix.F_GETFD:
		return flagIf[uintptr](files.CloseOnExec(fd), unix.FD_CLOEXEC), 0
	case unix.F_SETFD:
		files.SetCloseOnExec(fd, a.int(2)&unix.FD_CLOEXEC != 0)
		return 0, 0
	case unix.F_GETFL:
		return uintptr(f.Flags()), 0
	}
	if f.PathOnly() {
		return 0, unix.EBADF
	}
	switch command {
	case unix.F_SETFL:
		f.SetFlags(a.int(2))
		return 0, 0
	case unix.F_GETPIPE_SZ, unix.F_SETPIPE_SZ:
		return pipeSize(f, command == unix.F_SETPIPE_SZ, a.int(2))
	case unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW:
		return 0, recordLock(t, f, files, a)
	case unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW:
		return 0, recordLock(t, f, nil, a)
	}
	return 0, unix.EINVAL
}

// pipeSize grants a request for less than there is, since the size is a pipe's least.
func pipeSize(f *vfs.File, sets bool, wanted int) (uintptr, unix.Errno) {
	size, isPipe := f.PipeSize()
	switch {
	case !isPipe:
		return 0, unix.EBADF
	case sets && wanted > size:
		return 0, unix.EPERM
	}
	return uintptr(size), 0
}

// pipe2(fds, flags) opens a pipe that holds 64 KiB.
func pipe2(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	flags := a.int(1)
	if flags&^(unix.O_CLOEXEC|unix.O_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	if err := vm.Store(a[0], &[2]int32{}); err != 0 {
		return 0, err
	}
	readEnd, writeEnd, err := vfs.NewPipe(flags, t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	return 0, installPair(t, readEnd, writeEnd, a[0], flags&unix.O_CLOEXEC != 0)
}

// installPair is install for two files, whose descriptors it stores at an address. It gives both one, or neither.
func installPair(t *proc.Thread, first, second *vfs.File, at uintptr, closeOnExec bool) unix.Errno {
	one, err := install(t, first, 0, closeOnExec)
	if err != 0 {
		second.Unref()
		return err
	}
	other, err := install(t, second, 0, closeOnExec)
	if err != 0 {
		t.Process().Files().Close(vfs.FD(one))
		return err
	}
	return vm.Store(at, &[2]int32{int32(one), int32(other)})
}

// eventfd2(count, flags) opens a counter. EFD_SEMAPHORE is EINVAL.
func eventfd(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	flags := a.int(1)
	if flags&^(unix.EFD_CLOEXEC|unix.EFD_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	f, err := vfs.NewEventFD(uint32(a[0]), flags, t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	return install(t, f, 0, flags&unix.EFD_CLOEXEC != 0)
}
