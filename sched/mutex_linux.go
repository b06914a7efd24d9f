package sched

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The futex operations, and the bit of the word that marks an inherited lock.
const (
	futexPrivate  = 128
	futexLockPI   = 6 | futexPrivate
	futexUnlockPI = 7 | futexPrivate

	futexOwnerDied = 1 << 30
)

var (
	errDeadlock   = errors.New("deadlock: this goroutine holds it, or holds one that its holder waits for")
	errHolderGone = errors.New("its holder ended without unlocking it")
	errNotHolder  = errors.New("this goroutine does not hold it")
)

func (m *Mutex) lockInKernel() error {
	for {
		switch _, _, err := unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&m.word)), futexLockPI, 0, 0, 0, 0); {
		case err == unix.EINTR, err == unix.EAGAIN:
		case err == unix.EDEADLK:
			return errDeadlock
		case err == unix.ESRCH:
			return errHolderGone
		case err != 0:
			return err
		case m.word.Load()&futexOwnerDied != 0:
			return errors.Join(errHolderGone, m.unlockInKernel())
		default:
			return nil
		}
	}
}

// unlockInKernel makes a raw call, since it never blocks and Do needs one.
func (m *Mutex) unlockInKernel() error {
	for {
		switch _, _, err := unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&m.word)), futexUnlockPI, 0); err {
		case 0:
			return nil
		case unix.EAGAIN:
		case unix.EPERM:
			return errNotHolder
		default:
			return err
		}
	}
}
