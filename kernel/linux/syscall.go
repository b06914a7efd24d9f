//go:build linux

// Package linux decodes system calls: the part of Linux's interface that Go needs, and
// Lagom's one private call. It does nothing else. A handler checks its flags, copies its
// structs in, calls on package proc, vfs or vm to do the work, and copies the answer out.
//
// To add a call, write a handler whose comment begins with the call's signature, list it in
// calls.go, and run go generate, which makes the manual's page from those comments.
//
// A call never reports success for something that it did not do, and a program's pointers
// are never trusted. x/sys supplies constants and struct layouts only.
package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/diag"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// args are a call's arguments. Each handler's comment names them.
type args [6]uintptr

// int returns an argument that is a C int, whose register's top half is junk.
func (a *args) int(i int) int { return int(int32(a[i])) }

func (a *args) fd(i int) vfs.FD { return vfs.FD(a.int(i)) }

func (a *args) id(i int) abi.TaskID { return abi.TaskID(a[i]) }

// buffer returns an address and the length that follows it.
func (a *args) buffer(i int) vm.Buffer { return vm.Buffer{Address: a[i], Len: a[i+1]} }

type handler func(t *proc.Thread, a *args) (uintptr, unix.Errno)

// A fileHandler is given the file of its first argument, which stays open meanwhile.
type fileHandler func(t *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno)

// Syscall carries out the system call in f, for the thread whose context is c. The port's
// assembly calls it, with interrupts off. The two calls by which threads hand over a CPU are
// short, and turn them on only for their slow cases.
func Syscall(c *arch.Context, f *arch.Frame) {
	var result uintptr
	var err unix.Errno
	t, a := proc.ThreadIn(c), (*args)(f.Args())
	switch number := f.Syscall(); {
	case number == unix.SYS_SCHED_YIELD:
		result, err = schedYield(t, nil)
	case number == unix.SYS_FUTEX:
		result, err = futex(t, a)
	case number < uintptr(len(requestCalls)) && requestCalls[number] != nil:
		file := t.Process().Files().GetWhileOff(a.fd(0))
		arch.EnableInterrupts()
		if err = unix.EBADF; file != nil {
			if !file.PathOnly() {
				result, err = requestCalls[number](t, file, a)
			}
			file.Unref()
		}
		arch.DisableInterrupts()
	case number < uintptr(len(calls)) && calls[number] != nil:
		arch.EnableInterrupts()
		result, err = calls[number](t, a)
		arch.DisableInterrupts()
	default:
		arch.EnableInterrupts()
		result, err = otherCall(t, number, a)
		arch.DisableInterrupts()
	}

	switch err {
	case 0:
		*f.Result() = result
	case kernel.ErrRestart:
		t.RestartCall(f)
	default:
		*f.Result() = -uintptr(err)
	}
	if t.SignalPending() {
		t.BeforeUser(f)
	}
}

func otherCall(t *proc.Thread, number uintptr, a *args) (uintptr, unix.Errno) {
	switch {
	case number < uintptr(len(olderCalls)) && olderCalls[:][number] != nil:
		return olderCalls[:][number](t, a)
	case number == abi.Syscall:
		return 0, diag.Serve(t, abi.Op(a[0]), a.buffer(1))
	}
	return 0, unknown(t, number)
}

func flagIf[F ~uintptr | ~uint64 | ~int | ~int64 | ~uint8](set bool, flag F) F {
	if set {
		return flag
	}
	return 0
}

// reported has a bit for each unknown call that the log has named. The last
// stands for all numbers past the rest.
var reported [8]atomic.Uint64

func unknown(t *proc.Thread, number uintptr) unix.Errno {
	index := min(number, uintptr(len(reported))*64-1)
	if bit := uint64(1) << (index % 64); reported[index/64].Or(bit)&bit == 0 {
		kernel.Logf("%s: system call %d (%s) is not supported", t.Name().Bytes(), number, callName(number))
	}
	return unix.ENOSYS
}

// callName finds a name in callNames, where each is followed by a space.
func callName(number uintptr) string {
	start := 0
	for i := range len(callNames) {
		if callNames[i] != ' ' {
			continue
		}
		if number == 0 && i > start {
			return callNames[start:i]
		}
		number, start = number-1, i+1
	}
	return "unknown"
}
