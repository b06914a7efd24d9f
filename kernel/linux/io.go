//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that move bytes.

// read(fd, buffer, length) returns what is there, waiting only if nothing is.
func read(_ *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno) {
	switch s := net.SocketOf(f); {
	case s == nil:
		return f.Read(a.buffer(1))
	case a[2] > 0 && s.WouldBlock(): // Go tries a read before it waits, so half of all reads end here
		return 0, unix.EAGAIN
	default:
		return readSocket(s, vm.VectorOf(a.buffer(1)))
	}
}

// write(fd, buffer, length) writes all of it, unless a signal, an error or
// O_NONBLOCK cuts it short.
func write(t *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno) {
	if s := net.SocketOf(f); s != nil {
		return writeSocket(t, s, vm.VectorOf(a.buffer(1)))
	}
	n, err := f.Write(a.buffer(1))
	if err == 0 {
		return n, 0
	}
	return writeResult(t, n, err)
}

// writeResult is partialResult, and raises SIGPIPE if nobody reads any more.
func writeResult(t *proc.Thread, n uintptr, err unix.Errno) (uintptr, unix.Errno) {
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

// pread64(fd, buffer, length, offset) reads at an offset.
func pread(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	offset := int64(a[3])
	if offset < 0 {
		return 0, unix.EINVAL
	}
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return f.ReadAt(a.buffer(1), offset) })
}

// lseek(fd, offset, whence) moves a file's offset, also to the next hole or data.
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
	n := copy(record[nameAt:nameAt+uintptr(len(d.Name))-1], e.Name.String())
	d.Reclen = uint16((nameAt + uintptr(n) + 8) &^ 7)
	if uintptr(d.Reclen) > b.Len {
		return unix.EINVAL
	}
	return b.Put(record[:d.Reclen])
}

// pwrite64(fd, buffer, length, offset) writes at an offset.
func pwrite(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	offset := int64(a[3])
	if offset < 0 {
		return 0, unix.EINVAL
	}
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return partialResult(f.WriteAt(a.buffer(1), offset)) })
}

// A mover reads or writes one buffer of a vector, after so many bytes of those before it.
type mover func(b vm.Buffer, done int64) (uintptr, unix.Errno)

// withVector calls use with a call's file, and the vector in its next two arguments.
func withVector(t *proc.Thread, a *args, use func(*vfs.File, vm.Vector) (uintptr, unix.Errno)) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		v, err := vm.LoadVector(a[1], uintptr(a.int(2)))
		if err != 0 {
			return 0, err
		}
		return partialResult(use(f, v))
	})
}

// eachBuffer goes through a vector until one buffer falls short. It returns both how much was moved and why it stopped.
func eachBuffer(v vm.Vector, move mover) (total uintptr, err unix.Errno) {
	_, err = move(vm.Buffer{}, 0) // for its errors, even if the vector is empty
	for whole := true; whole && v.Len > 0 && err == 0; {
		var b vm.Buffer
		var n uintptr
		if b, err = v.Next(v.Len); err == 0 {
			n, err = move(b, int64(total))
		}
		total, whole = total+n, n == b.Len
	}
	return total, err
}

// readv(fd, vector, count) reads into one buffer after another, and waits only for the first byte.
func readv(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withVector(t, a, func(f *vfs.File, v vm.Vector) (uintptr, unix.Errno) {
		if s := net.SocketOf(f); s != nil {
			return readSocket(s, v)
		}
		return eachBuffer(v, func(b vm.Buffer, done int64) (uintptr, unix.Errno) {
			if done > 0 {
				return f.ReadReady(b)
			}
			return f.Read(b)
		})
	})
}

// writev(fd, vector, count) makes a write of each buffer, so another program's may come in between. A socket takes them as one.
func writev(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withVector(t, a, func(f *vfs.File, v vm.Vector) (uintptr, unix.Errno) {
		if s := net.SocketOf(f); s != nil {
			return writeSocket(t, s, v)
		}
		n, err := eachBuffer(v, func(b vm.Buffer, _ int64) (uintptr, unix.Errno) { return f.Write(b) })
		return writeResult(t, n, err)
	})
}

// preadv(fd, vector, count, offset) is readv at an offset.
func preadv(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	offset := int64(a[3])
	if offset < 0 {
		return 0, unix.EINVAL
	}
	return withVector(t, a, func(f *vfs.File, v vm.Vector) (uintptr, unix.Errno) {
		return eachBuffer(v, func(b vm.Buffer, done int64) (uintptr, unix.Errno) { return f.ReadAt(b, offset+done) })
	})
}

// pwritev(fd, vector, count, offset) is writev at an offset.
func pwritev(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	offset := int64(a[3])
	if offset < 0 {
		return 0, unix.EINVAL
	}
	return withVector(t, a, func(f *vfs.File, v vm.Vector) (uintptr, unix.Errno) {
		return eachBuffer(v, func(b vm.Buffer, done int64) (uintptr, unix.Errno) { return f.WriteAt(b, offset+done) })
	})
}

// fsync(fd) makes a file in a shared folder last. For one in memory there is nothing to do.
func fsync(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return 0, f.Sync() })
}

// sync() sends the host all that has been written to mappings of its files.
func sync(*proc.Thread, *args) (uintptr, unix.Errno) {
	vfs.Files.Sync()
	return 0, 0
}

// fallocate(fd, mode, offset, length) reserves room in a file in memory, or punches a hole in it.
func fallocate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return 0, f.Allocate(a.int(1), int64(a[2]), int64(a[3])) })
}

// fadvise64(fd, offset, length, advice) takes a hint, and changes nothing.
func fadvise(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(*vfs.File) (uintptr, unix.Errno) {
		return 0, flagIf(uint(a.int(3)) > unix.FADV_NOREUSE, unix.EINVAL)
	})
}
