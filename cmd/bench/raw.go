//go:build linux

package main

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What is here never enters Go's scheduler, so parts may use it.

// An instant is a reading of CLOCK_MONOTONIC. Under QEMU's -icount shift=0 each
// of its nanoseconds is one instruction.
type instant int64

// The runtime keeps this available by name: see go.dev/issue/67401.
//
//go:linkname now runtime.nanotime
func now() instant

func (t instant) add(d time.Duration) instant { return t + instant(d) }
func since(t instant) time.Duration           { return time.Duration(now() - t) }

func sleep(d time.Duration) { sleepUntil(now().add(d)) }

func sleepUntil(t instant) {
	until := unix.NsecToTimespec(int64(t))
	for now() < t {
		unix.RawSyscall6(unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&until)), 0, 0, 0)
	}
}

// The futex operations, both private.
const (
	futexWait = 128
	futexWake = 129
)

// An event counts the times that something has happened.
type event struct{ count atomic.Uint32 }

func (e *event) signal() {
	e.count.Add(1)
	unix.RawSyscallNoError(unix.SYS_FUTEX, uintptr(unsafe.Pointer(e)), futexWake, math.MaxInt32)
}

// await returns once e has happened n times.
func (e *event) await(n int) {
	for seen := e.count.Load(); int(seen) < n; seen = e.count.Load() {
		unix.RawSyscallNoError(unix.SYS_FUTEX, uintptr(unsafe.Pointer(e)), futexWait, uintptr(seen))
	}
}
