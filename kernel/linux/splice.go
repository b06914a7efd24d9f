//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that move bytes from one descriptor to another. They go through a buffer of the kernel's. The source is
// looked at first, and gives up only what the target has taken. So nothing is lost, but two that
// read from one source at once may get the same bytes.

// An end is a file, and where in it the bytes go or come from.
type end struct {
	*vfs.File
	offsetAt uintptr // the address of an offset that is to be used and moved, or 0 for the file's own
	offset   int64
}

func (e *end) isPipe() bool {
	_, isPipe := e.PipeSize()
	return isPipe
}

func (e *end) start() unix.Errno {
	if e.offsetAt == 0 {
		return 0
	}
	if err := vm.Load(&e.offset, e.offsetAt); err != 0 {
		return err
	}
	if _, err := e.SetOffset(0, unix.SEEK_CUR); err != 0 {
		return err
	}
	return flagIf(e.offset < 0, unix.EINVAL)
}

// peek fills b with what a read would, and leaves that in place.
func (e *end) peek(b vm.Buffer, waits bool) (n uintptr, err unix.Errno) {
	switch s := net.SocketOf(e.File); {
	case s != nil && s.IsStream():
		return s.Receive(&net.Message{Data: vm.VectorOf(b), Flags: unix.MSG_PEEK | flagIf(!waits, unix.MSG_DONTWAIT)})
	case e.isPipe():
		return e.PeekPipe(b, waits)
	case !e.IsRegular():
		return 0, unix.EINVAL
	case e.offsetAt == 0:
		e.offset, err = e.SetOffset(0, unix.SEEK_CUR)
	}
	if err != 0 {
		return 0, err
	}
	return e.ReadAt(b, e.offset)
}

// consume takes away what has been peeked at, and is now in b.
func (e *end) consume(b vm.Buffer) {
	e.offset += int64(b.Len)
	switch s := net.SocketOf(e.File); {
	case s != nil:
		m := net.Message{Data: vm.VectorOf(b), Flags: unix.MSG_TRUNC | unix.MSG_DONTWAIT}
		s.Receive(&m)
		m.Files.Free()
	case e.isPipe():
		e.ReadReady(b)
	case e.offsetAt == 0:
		e.SetOffset(e.offset, unix.SEEK_SET)
	}
}

func (e *end) write(b vm.Buffer, waits bool) (n uintptr, err unix.Errno) {
	switch s := net.SocketOf(e.File); {
	case s != nil:
		return s.Send(&net.Message{Data: vm.VectorOf(b)})
	case e.isPipe():
		return e.WriteSome(b, waits)
	case e.offsetAt == 0:
		return e.Write(b)
	}
	n, err = e.WriteAt(b, e.offset)
	e.offset += int64(n)
	return n, err
}

// A transfer is one such call.
type transfer struct {
	from, to end
	count    uintptr
	waits    bool // for a pipe
}

// run checks the two files with refusal, and moves the bytes.
func (x *transfer) run(t *proc.Thread, from, to vfs.FD, refusal func() unix.Errno) (uintptr, unix.Errno) {
	return withFile(t, from, func(source *vfs.File) (uintptr, unix.Errno) {
		return withFile(t, to, func(target *vfs.File) (n uintptr, err unix.Errno) {
			x.from.File, x.to.File = source, target
			if source.Flags()&unix.O_ACCMODE == unix.O_WRONLY || target.Flags()&unix.O_ACCMODE == unix.O_RDONLY {
				return 0, unix.EBADF
			}
			if err := firstError(refusal(), x.from.start(), x.to.start()); err != 0 {
				return 0, err
			}
			n, err = x.move(t)
			if err == unix.EPIPE && n == 0 {
				t.Raise(unix.SIGPIPE)
			}
			if err := firstError(vm.StoreOptional(x.from.offsetAt, &x.from.offset), vm.StoreOptional(x.to.offsetAt, &x.to.offset)); err != 0 {
				return 0, err
			}
			return partialResult(n, err)
		})
	})
}

func firstError(errs ...unix.Errno) unix.Errno {
	for _, err := range errs {
		if err != 0 {
			return err
		}
	}
	return 0
}

type transferRoom [16 << 10]byte

func (x *transfer) move(t *proc.Thread) (total uintptr, err unix.Errno) {
	const most = 1 << 30
	page := mem.TakePages(len(transferRoom{})>>12, t.Process().Tier())
	if page == 0 {
		return 0, unix.ENOMEM
	}
	room := (*transferRoom)(page.Pointer())
	defer mem.Delete(room)
	for left := min(x.count, most); left > 0 && err == 0 && (total == 0 || !t.SignalPending()); {
		var found, taken uintptr
		b := vm.KernelBuffer(room[:]).First(left)
		found, err = x.from.peek(b, total == 0 && (x.waits || !x.from.isPipe()))
		if found == 0 {
			break
		}
		taken, err = x.to.write(b.First(found), total == 0 && x.waits)
		if taken > 0 {
			x.from.consume(b.First(taken))
		}
		total, left = total+taken, left-taken
	}
	return total, err
}

// sendfile(target, source, offset, count) sends a file's bytes to any descriptor.
func sendfile(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	x := transfer{from: end{offsetAt: a[2]}, count: a[3], waits: true}
	return x.run(t, a.fd(1), a.fd(0), func() unix.Errno {
		return flagIf(!x.from.IsRegular() || x.to.Flags()&unix.O_APPEND != 0, unix.EINVAL)
	})
}

// splice(source, offset, target, offset, count, flags) moves bytes to or from a pipe.
func splice(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	x := transfer{from: end{offsetAt: a[1]}, to: end{offsetAt: a[3]}, count: a[4], waits: a.int(5)&unix.SPLICE_F_NONBLOCK == 0}
	return x.run(t, a.fd(0), a.fd(2), func() unix.Errno {
		return flagIf(x.from.isPipe() == x.to.isPipe() || x.to.Flags()&unix.O_APPEND != 0, unix.EINVAL)
	})
}

// copy_file_range(source, offset, target, offset, count, flags) copies between two files. Within one it is EINVAL.
func copyFileRange(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	x := transfer{from: end{offsetAt: a[1]}, to: end{offsetAt: a[3]}, count: a[4]}
	return x.run(t, a.fd(0), a.fd(2), func() unix.Errno {
		if x.to.Flags()&unix.O_APPEND != 0 {
			return unix.EBADF
		}
		return flagIf(a.int(5) != 0 || !x.from.IsRegular() || !x.to.IsRegular() || x.from.SameInode(x.to.File), unix.EINVAL)
	})
}
