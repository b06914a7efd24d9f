package arch

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/checks"
)

// Interrupts says whether a CPU takes interrupts.
type Interrupts bool

// The two settings.
const (
	Off Interrupts = false
	On  Interrupts = true
)

// DisableInterrupts turns interrupts off, and returns how they were.
func DisableInterrupts() Interrupts

// EnableInterrupts turns interrupts on.
func EnableInterrupts()

// Restore undoes the DisableInterrupts that returned was.
func (was Interrupts) Restore() {
	if was == On {
		EnableInterrupts()
	}
}

// Freeze stops this CPU for good.
func Freeze()

// Pause tells the CPU, or an emulator, that it is spinning.
func Pause()

var (
	stopping atomic.Bool
	stopped  atomic.Int32
)

// Relax is the body of the kernel's spin loops. It also stops a CPU that spins with
// interrupts off, perhaps on a lock that a panicking CPU holds.
func Relax() {
	stopIfAsked()
	if handlers.Spin != nil {
		handlers.Spin()
	}
	Pause()
}

func stopIfAsked() {
	if stopping.Load() && !ThisCPU().stopsOthers {
		stopped.Add(1)
		Freeze()
	}
}

// StopOthers asks every other CPU to freeze at its next interrupt or Relax.
// If another CPU has asked first, the caller freezes instead.
func StopOthers() {
	DisableInterrupts()
	if stopping.CompareAndSwap(false, true) {
		ThisCPU().stopsOthers = true
	}
	stopIfAsked()
}

// Stopped returns how many CPUs have obeyed StopOthers.
func Stopped() int { return int(stopped.Load()) }

// A SpinLock keeps interrupts off while it is held, so its holder is neither
// preempted nor deadlocked by a handler. Hold one only for bounded work.
type SpinLock struct {
	held  atomic.Uint32 // first, for the assembly
	was   Interrupts
	class checks.Class
}

// Lock turns interrupts off and takes l.
func (l *SpinLock) Lock() {
	if checks.On {
		was := DisableInterrupts()
		l.Take()
		l.was = was
	} else {
		lockIfFree(l)
	}
}

// lockIfFree takes a third of the instructions that the compiler would. If l is held, it goes on to lockHeld.
//
//go:noescape
func lockIfFree(l *SpinLock)

//lint:ignore U1000 called from assembly
func lockHeld(l *SpinLock) {
	was := DisableInterrupts()
	l.Take()
	l.was = was
}

// Unlock releases l and puts interrupts back as they were.
func (l *SpinLock) Unlock() {
	if checks.On {
		l.release().Restore()
	} else {
		unlock(l)
	}
}

// UnlockAdmitting is Unlock for a holder that may have woken a task. If interrupts are to go
// on while the CPU's Woken word is not zero, it leaves that to Handlers.Admit.
func (l *SpinLock) UnlockAdmitting() {
	if !checks.On {
		unlockAdmitting(l)
	} else if l.release() == On {
		admit()
	}
}

// These two halve the cost of a lock, of which a system call takes several.

//go:noescape
func unlock(l *SpinLock)

//go:noescape
func unlockAdmitting(l *SpinLock)

func admit() { handlers.Admit() }

func (l *SpinLock) release() Interrupts {
	was := l.was
	l.Drop()
	return was
}

// Take is Lock for a caller that has interrupts off, and keeps them so.
func (l *SpinLock) Take() {
	if checks.On {
		checks.Taking(&l.class)
	}
	if !l.held.CompareAndSwap(0, 1) {
		l.contend()
	}
}

// Drop undoes Take.
func (l *SpinLock) Drop() {
	if checks.On {
		checks.Dropping(&l.class)
	}
	l.held.Store(0)
}

//go:noinline
func (l *SpinLock) contend() {
	for l.held.Load() != 0 || !l.held.CompareAndSwap(0, 1) {
		Relax()
	}
}
