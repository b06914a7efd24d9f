//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that take a descriptor.

// withFile calls use with a descriptor's file.
func withFile(t *proc.Thread, fd vfs.FD, use func(*vfs.File) (uintptr, unix.Errno)) (uintptr, unix.Errno) {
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
		proc.Explain(proc.TooManyFiles)
	}
	return uintptr(fd), err
}

// read(fd, buffer, length) returns what is there, waiting only if nothing is.
func read(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return f.Read(a.buffer(1)) })
}

// write(fd, buffer, length) writes all of it, unless a signal, an error or
// O_NONBLOCK cuts it short.
func write(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	n, err := withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return f.Write(a.buffer(1)) })
	if err == unix.EPIPE {
		t.Raise(unix.SIGPIPE)
	}
	return partialResult(n, err)
}

// partialResult is the result of a call that did n of its work before it stopped.
func partialResult(n uintptr, err unix.Errno) (uintptr, unix.Errno) {
	if n > 0 {
		return n, 0
	}
	return 0, err
}

// close(fd) closes a descriptor.
func closeFD(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if !t.Process().Files().Close(a.fd(0)) {
		return 0, unix.EBADF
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
	if !to.Valid() {
		return 0, unix.EBADF
	}
	return withFile(t, fd, func(f *vfs.File) (uintptr, unix.Errno) {
		return uintptr(to), t.Process().Files().Replace(to, f.Ref(), flags != 0)
	})
}

// ioctl(fd, ...) fails with ENOTTY: nothing is a terminal, not even the console.
func ioctl(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(*vfs.File) (uintptr, unix.Errno) { return 0, unix.ENOTTY })
}

// fcntl(fd, command, argument) duplicates a descriptor, or gets or sets
// FD_CLOEXEC or O_NONBLOCK.
func fcntl(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	fd, command, files := a.fd(0), a.int(1), t.Process().Files()
	return withFile(t, fd, func(f *vfs.File) (uintptr, unix.Errno) {
		switch command {
		case unix.F_DUPFD, unix.F_DUPFD_CLOEXEC:
			if !a.fd(2).Valid() {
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
		case unix.F_SETFL:
			f.SetNonblock(a.int(2)&unix.O_NONBLOCK != 0)
			return 0, 0
		}
		return 0, unix.EINVAL
	})
}

// pipe2(fds, flags) opens a pipe that holds 64 KiB.
func pipe2(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var fds [2]int32
	flags := a.int(1)
	if flags&^(unix.O_CLOEXEC|unix.O_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	if err := vm.Store(a[0], &fds); err != 0 {
		return 0, err
	}
	readEnd, writeEnd, err := vfs.NewPipe(flags, t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	reader, err := install(t, readEnd, 0, flags&unix.O_CLOEXEC != 0)
	if err != 0 {
		writeEnd.Unref()
		return 0, err
	}
	writer, err := install(t, writeEnd, 0, flags&unix.O_CLOEXEC != 0)
	if err != 0 {
		t.Process().Files().Close(vfs.FD(reader))
		return 0, err
	}
	fds = [2]int32{int32(reader), int32(writer)}
	return 0, vm.Store(a[0], &fds)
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

// pread64(fd, buffer, length, offset) reads at an offset.
func pread(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	offset := int64(a[3])
	if offset < 0 {
		return 0, unix.EINVAL
	}
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return f.ReadAt(a.buffer(1), offset) })
}

// lseek(fd, offset, whence) moves a file's offset.
func lseek(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		offset, err := f.SetOffset(int64(a[1]), a.int(2))
		return uintptr(offset), err
	})
}

// getdents64(fd, buffer, length) lists a directory, without "." and "..".
func getdents(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	size := uintptr(uint32(a[2]))
	b := vm.Buffer{Address: a[1], Len: size}
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		err := f.ReadDir(func(e vfs.DirEntry) unix.Errno { return putDirent(&b, e) })
		return partialResult(size-b.Len, err)
	})
}

func putDirent(b *vm.Buffer, e vfs.DirEntry) unix.Errno {
	const typeShift = 12 // from a mode's S_IFMT bits
	d := unix.Dirent{Ino: uint64(e.ID), Off: e.Next, Type: uint8(e.Mode & unix.S_IFMT >> typeShift)}
	record, nameAt := vm.BytesOf(&d), unsafe.Offsetof(d.Name)
	n := copy(record[nameAt:nameAt+uintptr(len(d.Name))-1], e.Name)
	d.Reclen = uint16((nameAt + uintptr(n) + 8) &^ 7)
	if uintptr(d.Reclen) > b.Len {
		return unix.EINVAL
	}
	return b.Put(record[:d.Reclen])
}

// fstat(fd, status) describes an open file. The console is a FIFO.
func fstat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return 0, storeStat(a[1], f.Stat()) })
}

func storeStat(address uintptr, s vfs.Stat) unix.Errno {
	const blockSize = 512
	at := unix.Timespec{Sec: s.ModTime}
	return vm.Store(address, &unix.Stat_t{
		Ino: uint64(s.ID), Mode: uint32(s.Mode), Nlink: 1, Size: s.Size, Blksize: 4096, Blocks: (s.Size + blockSize - 1) / blockSize,
		Atim: at, Mtim: at, Ctim: at,
	})
}
