package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// dispatch carries out a decision of c's queue. If that is to run another task,
// dispatch returns when the caller next runs, perhaps on another CPU.
//
// Interrupts are off, c is the caller's CPU, and the caller holds no lock.
func (c *cpu) dispatch(d rq.Decision) {
	from, to := c.current(), taskOf(d.Next)
	if checks.On {
		c.check(to)
	}
	if d.Alarm {
		to.signalPending.Store(true)
	}
	// Setting the timer is slow, above all under a hypervisor. One that is too early
	// but will soon fire anyway is left, since it will then be set again.
	if c.timer != d.Timer && c.timer > min(d.Timer, d.Spare) {
		if when := min(d.Timer, c.timersDue); when != c.timer {
			c.setTimer(when)
		}
	}
	if from != to {
		if !c.mmu.Uses(to.space) && c.mmu.Use(to.space) {
			c.queue.CountSpaceSwitch()
		}
		to.cpu = c
		arch.Switch(&from.context, &to.context)
		c = from.cpu
	}
	if c.exited != nil || !c.queue.Settle() {
		c.finishSwitch()
	}
}

// finishSwitch does what had to wait until the previous task was off its stack.
func (c *cpu) finishSwitch() {
	SendIPI(c.queue.Switched())
	if t := c.exited; t != nil {
		c.exited = nil
		mem.Delete(t.context.Stack())
		t.body.Release()
	}
}

// timerSpent stands for a timer that has fired. No decision asks for it, or spares it.
const timerSpent = abi.Never - 1

func (c *cpu) setTimer(when abi.Time) {
	c.timer = when
	arch.SetTimer(time.Duration(when))
}

// SendIPI makes each of the CPUs decide again. Interrupts are off.
func SendIPI(set abi.CPUSet) {
	for id := range set.All() {
		cpus[id].hardware.SendIPI()
	}
}

// restoreInterrupts ends a stretch with interrupts off. A task that was woken
// onto this CPU meanwhile got no IPI, so this is where it may take over, or
// else once the caller holds no PreemptibleLock.
func restoreInterrupts(was arch.Interrupts) {
	if was == arch.Off {
		return
	}
	if c := thisCPU(); c.queue.HasWoken() {
		if p := &c.current().preemption; p.locks > 0 {
			p.deferred = true
		} else {
			c.reschedule()
		}
	}
	arch.EnableInterrupts()
}

func (c *cpu) reschedule() { c.dispatch(c.queue.Reschedule()) }

// A Lock is a spin lock whose holder may wake tasks. It keeps interrupts off,
// so hold it only for bounded work.
type Lock struct{ spin arch.SpinLock }

// Lock takes l.
func (l *Lock) Lock() { l.spin.Lock() }

// Unlock releases l. A task that was woken under it may then preempt the caller.
func (l *Lock) Unlock() { l.spin.UnlockAdmitting() }

func admit() { restoreInterrupts(arch.On) }

// Take is a quicker Lock, for a caller that has interrupts off, and keeps them so until after Drop.
func (l *Lock) Take() { l.spin.Take() }

// Drop undoes Take.
func (l *Lock) Drop() { l.spin.Drop() }

// enterScheduler turns interrupts off for a call that may switch tasks.
func enterScheduler() *cpu {
	if arch.DisableInterrupts() == arch.Off {
		panic("a task tried to give up the CPU with interrupts off")
	}
	return thisCPU()
}

// Yield lets any other eligible task run first.
func Yield() {
	enterScheduler().current().Yield()
	arch.EnableInterrupts()
}

// Yield is for t, the caller, when it has interrupts off and holds no lock. It
// reports whether another task ran.
func (t *Task) Yield() (switched bool) {
	c := t.cpu
	if !c.queue.YieldAlone() {
		d := c.queue.Yield()
		c.dispatch(d)
		if d.Next != &t.sched {
			return true
		}
	}
	// t is probably waiting for another CPU, which an emulator may not run until it is told so.
	arch.Pause()
	return false
}
