package kernel

import (
	"github.com/lagom-os/lagom/arch"
)

// A Program is the part of a task that deals with its user mode. Each method
// but Syscall is called with interrupts on.
type Program interface {
	// Syscall carries out the system call in f. It begins and ends with
	// interrupts off, and turns them on for all but the shortest work.
	Syscall(f *arch.Frame)
	// Fault deals with a fault of the program's, or in a copy to or from it.
	Fault(f *arch.Frame, fault arch.Fault)
	// Attend is called on the way back to user mode if the task is Interrupted.
	Attend(f *arch.Frame)
}

func onInterrupt(f *arch.Frame, source arch.Interrupt) {
	c := thisCPU()
	switch source {
	case arch.TimerInterrupt:
		now := Now()
		if now.Since(c.timer) > StallTime {
			c.stalls.Add(1)
		}
		if now >= c.timersDue {
			c.runTimers(now)
		}
		considerScan(now)
		c.timer = timerSpent
		c.dispatch(c.queue.Timer())
	case arch.IPI:
		c.mmu.Serve()
		if c.pinged.Load() {
			c.onPing(f)
		}
		c.dispatch(c.queue.IPI())
	case arch.SerialInterrupt:
		console.Serve()
		considerScan(Now())
		if c.queue.HasWoken() {
			c.admit()
		}
	}
	if watchdog.scanDue.Load() {
		scan(f)
	}
	if f.FromUser() {
		Current().attend(f)
	}
}

func onSyscall(c *arch.Context, f *arch.Frame) {
	t := taskIn(c)
	if t.program.Syscall(f); t.Interrupted() {
		t.attend(f)
	}
}

func onFault(f *arch.Frame, fault arch.Fault) {
	t := Current()
	inCopy := !f.FromUser() && f.InUserCopy() && fault.Kind == arch.PageFault && arch.IsUser(fault.Address, 1)
	switch {
	case fault.Kind == arch.MachineFault, !f.FromUser() && !inCopy:
		panicFault(f, fault)
	case f.Interrupts() == arch.Off:
		f.FailUserCopy()
		return
	}
	arch.EnableInterrupts()
	t.program.Fault(f, fault)
	arch.DisableInterrupts()
	if f.FromUser() {
		t.attend(f)
	}
}

// attend is the last step before user mode. Its final check is made with
// interrupts off, so a later Interrupt finds the task in user mode.
func (t *Task) attend(f *arch.Frame) {
	for t.Interrupted() {
		arch.EnableInterrupts()
		t.program.Attend(f)
		arch.DisableInterrupts()
	}
}

// EnterUser starts the program of t, the caller. It never returns.
func (t *Task) EnterUser() {
	arch.DisableInterrupts()
	t.attend(t.context.UserFrame())
	arch.EnterUser(t.context.UserFrame())
}
