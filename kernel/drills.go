//go:build drills

package kernel

// DropWakeUp claims t, if it is asleep, and delivers it nowhere. It is a fault for the boot's drills.
func (t *Task) DropWakeUp() (wasAsleep bool) { return t.sched.Claim() }

// WakeWithoutIPI wakes t, and does not tell its CPU. Interrupts are off.
func (t *Task) WakeWithoutIPI() { thisCPU().queue.Wake(&t.sched) }
