//go:build linux

// Package linux runs programs: it is the slice of Linux's system-call interface
// that Go needs, and Lagom's one private call.
//
// A call never reports success for something that it did not do, and a
// program's pointers are never trusted. x/sys supplies constants and struct
// layouts only.
package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

type errno = unix.Errno

// errRestart is the result of a wait that a signal's handler cut short. The
// call is made again afterwards if the handler has SA_RESTART, and is EINTR if not.
const errRestart errno = 512

// args are a call's arguments. Each handler's comment names them.
type args [6]uintptr

// int returns an argument that is a C int, whose register's top half is junk.
func (a *args) int(i int) int { return int(int32(a[i])) }

type handler func(t *thread, a *args) (uintptr, errno)

// Syscall implements kernel.Program. The two calls by which threads hand over a
// CPU are short, and turn interrupts on only for their slow cases.
func (t *thread) Syscall(f *arch.Frame) {
	var result uintptr
	var err errno
	t.polling.inCall = true
	switch number := f.Syscall(); number {
	case unix.SYS_SCHED_YIELD:
		result, err = t.schedYield(nil)
	case unix.SYS_FUTEX:
		result, err = t.futex((*args)(f.Args()))
	default:
		arch.EnableInterrupts()
		result, err = t.call(number, (*args)(f.Args()))
		arch.DisableInterrupts()
	}
	switch t.polling.inCall = false; err {
	case 0:
		*f.Result() = result
	case errRestart:
		f.PC -= syscallSize
		t.restarting = true
	default:
		*f.Result() = -uintptr(err)
	}
}

func (t *thread) call(number uintptr, a *args) (uintptr, errno) {
	switch {
	case number < uintptr(len(calls)) && calls[number] != nil:
		return calls[number](t, a)
	case number == abi.Syscall:
		return 0, t.private(abi.Op(a[0]), vm.Buffer{Address: a[1], Len: a[2]})
	}
	return 0, t.unknown(number)
}

// withInterruptsOn is for the slow parts of a call that runs with them off.
func withInterruptsOn(do func() errno) errno {
	arch.EnableInterrupts()
	defer arch.DisableInterrupts()
	return do()
}

// reported has a bit for each unknown call that the log has named. The last
// stands for all numbers past the rest.
var reported [8]atomic.Uint64

func (t *thread) unknown(number uintptr) errno {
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
