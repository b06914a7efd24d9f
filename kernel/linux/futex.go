//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/goruntime"
	"github.com/lagom-os/lagom/kernel/proc"
)

// The operations.
const (
	futexWait    = 0
	futexWake    = 1
	futexLock    = 6
	futexUnlock  = 7
	futexTryLock = 8
	futexPrivate = 128
)

// futex(address, operation, value, timeout) does FUTEX_WAIT and FUTEX_WAKE and, with
// priority inheritance, FUTEX_LOCK_PI, FUTEX_TRYLOCK_PI and FUTEX_UNLOCK_PI. The most urgent waiter
// is woken first. Without FUTEX_PRIVATE_FLAG, programs that map one file share the futexes in it.
func futex(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	address, operation := a[0], a.int(1)&^futexPrivate
	switch {
	case operation != futexWait && operation != futexWake && (operation < futexLock || operation > futexTryLock):
		return 0, unix.ENOSYS
	case address%4 != 0:
		return 0, unix.EINVAL
	case a[1]&futexPrivate == 0 && t.FutexAt(address).Shared():
		return sharedFutex(t, operation, a)
	case operation == futexWake:
		return t.FutexWake(t.PrivateFutex(address), max(a.int(2), 1)), 0
	case operation == futexWait && a[3] != 0:
		return 0, timedFutexWait(t, address, uint32(a[2]), a[3])
	case operation == futexWait && (t.Uneven() || t.Traced()):
		return 0, goruntime.FutexWait(t, address, uint32(a[2]))
	case operation == futexWait:
		return 0, t.FutexWait(address, uint32(a[2]))
	}
	return 0, piFutex(t, operation, t.PrivateFutex(address), a[3])
}

// sharedFutex is for a word in a file. Go's runtime has none, so no wait needs its help.
func sharedFutex(t *proc.Thread, operation int, a *args) (uintptr, unix.Errno) {
	f, until := t.FutexAt(a[0]), abi.Never
	switch {
	case operation == futexWake:
		return t.FutexWake(f, max(a.int(2), 1)), 0
	case operation != futexWait:
		return 0, piFutex(t, operation, f, a[3])
	case a[3] != 0:
		timeOut, err := loadTimeOut(a[3])
		if err != 0 {
			return 0, err
		}
		until = kernel.Now().Add(timeOut)
	}
	return 0, t.FutexWaitUntil(f, uint32(a[2]), until)
}

// loadTimeOut is called with interrupts off, and so turns them on for a copy that may fault.
func loadTimeOut(address uintptr) (time.Duration, unix.Errno) {
	arch.EnableInterrupts()
	timeOut, err := loadDuration(address)
	arch.DisableInterrupts()
	return timeOut, err
}

func timedFutexWait(t *proc.Thread, address uintptr, expected uint32, timeOutAt uintptr) unix.Errno {
	timeOut, err := loadTimeOut(timeOutAt)
	if err != 0 {
		return err
	}
	return goruntime.FutexWaitFor(t, address, expected, timeOut)
}

// piFutex carries out one of the three operations, with interrupts on. The time-out is a
// time on the wall clock.
func piFutex(t *proc.Thread, operation int, f proc.Futex, timeOutAt uintptr) unix.Errno {
	arch.EnableInterrupts()
	defer arch.DisableInterrupts()
	switch {
	case operation == futexUnlock:
		return t.UnlockPI(f)
	case operation == futexTryLock:
		return t.LockPI(f, 0)
	case timeOutAt == 0:
		return t.LockPI(f, abi.Never)
	}
	until, err := loadDuration(timeOutAt)
	if err != 0 {
		return err
	}
	return t.LockPI(f, max(abi.Time(until-proc.BootTime()), 1))
}
