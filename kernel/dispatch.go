package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// dispatch carries out a decision of c's queue. If that is to run another task,
// dispatch returns when the caller next runs, perhaps on another CPU.
//
// Interrupts are off, c is the caller's CPU, and the caller holds no lock.
func (c *cpu) dispatch(d rq.Decision) {
	c.setTimer(d.Timer)
	from, to := Current(), taskOf(d.Next)
	if d.Alarm {
		to.interrupted.Store(true)
	}
	if from != to {
		if c.mmu.Use(to.space) {
			c.queue.CountSpaceSwitch()
		}
		c.hardware.Switch(&from.context, &to.context)
		c = thisCPU()
	}
	c.finishSwitch()
}

// finishSwitch does what had to wait until the previous task was off its stack.
func (c *cpu) finishSwitch() {
	interrupt(c.queue.Switched())
	if t := c.exited; t != nil {
		c.exited = nil
		mem.Delete(t.context.Stack())
		t.body.Release()
	}
}

// timerSpent differs from every time that the timer could be set for.
const timerSpent rq.Time = -1

// setTimer touches the hardware, which is slow under a hypervisor, only if the
// time has changed.
func (c *cpu) setTimer(when rq.Time) {
	switch when {
	case c.timer:
	case rq.Never:
		arch.StopTimer()
	default:
		arch.SetTimer(time.Duration(when))
	}
	c.timer = when
}

// interrupt sends IPIs. Interrupts are off.
func interrupt(set rq.CPUSet) {
	for id := range set.All() {
		cpus[id].hardware.Interrupt()
	}
}

// restoreInterrupts ends a stretch with interrupts off. A task that was woken
// onto this CPU meanwhile got no IPI, so this is where it may take over.
func restoreInterrupts(was arch.Interrupts) {
	if was == arch.Off {
		return
	}
	if c := thisCPU(); c.queue.HasWoken() {
		c.dispatch(c.queue.Admit())
	}
	arch.EnableInterrupts()
}

// A Lock is a spin lock whose holder may wake tasks. It keeps interrupts off,
// so hold it only for bounded work.
type Lock struct{ spin arch.SpinLock }

// Lock takes l.
func (l *Lock) Lock() { l.spin.Lock() }

// Unlock releases l. A task that was woken under it may then preempt the caller.
func (l *Lock) Unlock() { restoreInterrupts(l.spin.Release()) }

// enterScheduler turns interrupts off for a call that may switch tasks.
func enterScheduler() *cpu {
	if arch.DisableInterrupts() == arch.Off {
		panic("a task tried to give up the CPU with interrupts off")
	}
	return thisCPU()
}

// Yield lets any other eligible task run first.
func Yield() {
	c := enterScheduler()
	c.dispatch(c.queue.Yield())
	arch.EnableInterrupts()
}
