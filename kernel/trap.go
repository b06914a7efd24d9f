package kernel

import (
	"syscall"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// A Program is the part of a task that deals with its user mode.
type Program interface {
	// Fault deals with a fault of the program's, or in a copy to or from it.
	Fault(f *arch.Frame, fault arch.Fault)
	// FaultIn does what a page fault at an address would, and reports whether the access is allowed.
	FaultIn(address uintptr, access arch.Access) bool
	// DeliverSignals is called on the way back to user mode, if a signal is pending.
	DeliverSignals(f *arch.Frame)
	// MustLeaveCall is called when a signal interrupts a wait in a system call. It may stop
	// for a while. It reports false if the wait can then go on.
	MustLeaveCall() bool
	// GoRelease is called by any task, for abi.Task's field of that name.
	GoRelease() abi.Name
	// Requeue is called by any task, under DonationLock, when this one's priority may have
	// changed. The others are called by the task itself, with interrupts on.
	Requeue()
}

// ErrRestart is the result of a system call that a signal cut short. No program sees it: the
// call is made again after the signal's handler, or fails with EINTR. It is Linux's ERESTARTSYS.
const ErrRestart syscall.Errno = 512

// Interruptibly is how a system call waits. It calls wait, again if need be, and returns 0
// once that says Ready. Otherwise it returns ETIMEDOUT or ErrRestart.
func Interruptibly(wait func() Outcome) syscall.Errno {
	for {
		switch outcome := wait(); {
		case outcome == Ready:
			return 0
		case outcome == TimedOut:
			return syscall.ETIMEDOUT
		case Current().program.MustLeaveCall():
			return ErrRestart
		}
	}
}

func onInterrupt(f *arch.Frame, irq arch.IRQ) {
	c := thisCPU()
	switch irq {
	case arch.TimerIRQ:
		now := Now()
		if now-c.timer > abi.Time(StallTime) {
			c.stalls.Add(1)
		}
		if now >= c.timersDue {
			c.runTimers(now)
		}
		considerScan(now)
		c.timer = timerSpent
		c.dispatch(c.queue.Timer())
	case arch.IPI, arch.Doorbell:
		c.mmu.Serve()
		if c.pinged.Load() {
			c.onPing(f)
		}
		if irq == arch.IPI {
			c.dispatch(c.queue.IPI())
		} else {
			c.dispatch(c.queue.Doorbell())
		}
	default:
		c.handleDevice(irq)
		considerScan(Now())
		if c.wakesAfterLock {
			c.wakesAfterLock = false
		} else if c.queue.HasWoken() {
			c.reschedule()
		}
	}
	if watchdog.scanDue.Load() {
		scan(f)
	}
	if f.FromUser() {
		Current().BeforeUser(f)
	}
}

func onFault(f *arch.Frame, fault arch.Fault) {
	t := Current()
	inCopy := !f.FromUser() && f.InUserCopy() && fault.Kind == arch.PageFault && arch.IsUser(fault.Address, 1)
	switch {
	case fault.Kind >= arch.MachineFault, !f.FromUser() && !inCopy:
		panicFault(f, fault)
	case f.Interrupts() == arch.Off:
		f.FailUserCopy()
		return
	}
	arch.EnableInterrupts()
	t.program.Fault(f, fault)
	arch.DisableInterrupts()
	if f.FromUser() {
		t.BeforeUser(f)
	}
}

// BeforeUser is the last step of t, the caller, before user mode: it delivers its signals.
// Interrupts are off for the final check, so a later signal finds the task in user mode.
func (t *Task) BeforeUser(f *arch.Frame) {
	for t.SignalPending() {
		arch.EnableInterrupts()
		t.program.DeliverSignals(f)
		arch.DisableInterrupts()
	}
}

// EnterUser starts the program of t, the caller. It never returns.
func (t *Task) EnterUser() {
	arch.DisableInterrupts()
	t.BeforeUser(t.context.UserFrame())
	arch.EnterUser(t.context.UserFrame())
}
