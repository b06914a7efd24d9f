package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// This file passes changes of settings on to package rq, and sends the IPIs
// that they call for.

// policyLock guards the groups, who is in them, and the scheduler's Tuning.
var policyLock Lock

// Tune lets change edit the settings that all CPUs share, and returns the old ones.
func Tune(change func(rq.Tuning) rq.Tuning) (old rq.Tuning) {
	policyLock.Lock()
	defer policyLock.Unlock()
	old = scheduler.Tuning()
	if tuning := change(old); tuning != old {
		SendIPI(scheduler.Tune(tuning))
	}
	return old
}

// SetSleepRule sets the rule on every CPU, and returns the old one.
func SetSleepRule(rule abi.SleepRule) abi.SleepRule {
	return Tune(func(t rq.Tuning) rq.Tuning {
		t.SleepRule = rule
		return t
	}).SleepRule
}

// Status returns the scheduler's view of t.
func (t *Task) Status() rq.Status {
	defer arch.DisableInterrupts().Restore()
	return t.sched.Status()
}

// Configure lets change edit t's attributes, which take effect at once.
func (t *Task) Configure(change func(*rq.Attributes)) rq.Refusal {
	defer arch.DisableInterrupts().Restore()
	cpus, refusal := t.sched.Configure(change)
	SendIPI(cpus)
	return refusal
}

// SetAffinity sets the CPUs that t may use. If t is running on another, it
// leaves as soon as that CPU takes the interrupt.
func (t *Task) SetAffinity(allowed abi.CPUSet) rq.Refusal {
	defer arch.DisableInterrupts().Restore()
	cpus, refusal := t.sched.SetAffinity(allowed)
	SendIPI(cpus)
	return refusal
}

// Expedite sets t's settings aside so that it soon runs, to stop or to exit: see rq.Task.Expedite.
func (t *Task) Expedite(nice abi.Nice) {
	defer arch.DisableInterrupts().Restore()
	SendIPI(t.sched.Expedite(nice))
}

// Restore undoes Expedite.
func (t *Task) Restore() {
	defer arch.DisableInterrupts().Restore()
	SendIPI(t.sched.Restore())
}

// IsFair reports whether t is in the fair class, and has inherited no other.
func (t *Task) IsFair() bool { return t.sched.IsFair() }

// Rank orders tasks by class and priority, and fair ones by weight.
func (t *Task) Rank() rq.Rank { return t.sched.Rank() }

// Asleep reports whether t is sleeping. That may have changed by the time it returns.
func (t *Task) Asleep() bool { return t.sched.RunState() == rq.Sleeping }

// SetAlarm marks a signal as pending for t once its time on the CPU reaches onCPU, or cancels
// that if it is 0.
func (t *Task) SetAlarm(onCPU time.Duration) {
	defer arch.DisableInterrupts().Restore()
	SendIPI(t.sched.SetAlarm(onCPU))
}

// DonationLock guards every Turnstile. One lock does for all, since a change at one can
// reach any other along a chain of owners, and it is taken only when a lock is contended.
var DonationLock Lock

// A Standing is what decides a task's claim on a CPU, but for its slice. Two can be compared.
type Standing struct {
	PID   abi.TaskID
	Rank  rq.Rank
	group groupSerial
}

// Standing returns t's, with no lock. So it may just have changed.
func (t *Task) Standing() Standing { return Standing{t.pid, t.sched.Rank(), t.groupSerial} }
