package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A Reason is what a task waits in, as ps shows it. Only a wait in the state
// abi.Sleeping is cut short by a pending signal.
type Reason struct {
	Name  string
	State abi.State
}

// An Outcome is how a wait ended.
type Outcome uint8

// The outcomes.
const (
	Ready Outcome = iota
	TimedOut
	Interrupted
)

// Await puts t, the caller, to sleep until ready returns true or the given
// time. Whoever makes the condition true must then Wake t. The condition must
// be atomic, or guarded by a lock: see rq.RunState.
func (t *Task) Await(reason *Reason, until abi.Time, ready func() bool) Outcome {
	for {
		t.sched.PrepareToSleep()
		var outcome Outcome
		switch {
		case ready():
			outcome = Ready
		case reason.State == abi.Sleeping && t.SignalPending():
			outcome = Interrupted
		case until != abi.Never && Now() >= until:
			outcome = TimedOut
		default:
			t.waitsIn = reason
			t.sleep(until)
			continue
		}
		t.sched.StayAwake()
		return outcome
	}
}

// AwaitTime is Await with no condition. Once the time has come, that is the outcome, even if
// a signal is pending too.
func (t *Task) AwaitTime(reason *Reason, until abi.Time) Outcome {
	for Now() < until {
		t.sched.PrepareToSleep()
		if reason.State == abi.Sleeping && t.SignalPending() {
			t.sched.StayAwake()
			return Interrupted
		}
		t.waitsIn = reason
		t.sleep(until)
	}
	return TimedOut
}

func (t *Task) sleep(until abi.Time) {
	c := enterScheduler()
	c.dispatch(c.queue.Sleep(until))
	// Only an idle task gets here while it is asleep: nothing is ready, and the
	// CPU is borrowing its stack. The interrupt handlers make the decisions.
	for t == &c.idle && t.sched.RunState() != rq.Queued {
		arch.Halt()
	}
	arch.EnableInterrupts()
}

// The next four let a condition be guarded by a lock, and keep interrupts off
// throughout. They are the quickest way to hand over a CPU. t is the caller.

// SleepUnder lets go of l, which t has Taken, sleeps, and takes l again. A pending signal
// always cuts it short. Ready means only that the condition is worth another look.
func (t *Task) SleepUnder(l *arch.SpinLock, reason *Reason, until abi.Time) Outcome {
	t.sched.PrepareToSleep()
	switch {
	case t.SignalPending():
		t.sched.StayAwake()
		return Interrupted
	case until != abi.Never && Now() >= until:
		t.sched.StayAwake()
		return TimedOut
	}
	t.waitsIn = reason
	l.Drop()
	t.cpu.dispatch(t.cpu.queue.Sleep(until))
	l.Take()
	return Ready
}

// Claim begins the waking of t, which sleeps under a lock that the caller has Taken. If it reports
// true, the caller must drop the lock and HandOver to t, which cannot exit meanwhile.
func (t *Task) Claim() bool { return t.sched.Claim() }

// HandOver wakes a sleeper that t has claimed, and which may preempt it.
func (t *Task) HandOver(sleeper *Task) {
	if c := t.cpu; c.queue.CanReceive(&sleeper.sched) {
		c.dispatch(c.queue.Receive(&sleeper.sched))
	} else {
		t.LetRun(c.queue.Send(&sleeper.sched))
	}
}

// LetRun tells the CPUs of the tasks that t has woken, which may preempt it. t
// holds no lock, which they would otherwise spin on while it sends IPIs.
func (t *Task) LetRun(cpus abi.CPUSet) {
	if cpus != 0 {
		SendIPI(cpus)
	}
	if c := t.cpu; c.queue.HasWoken() {
		c.reschedule()
	}
}

var pauseWait = Reason{"pause", abi.Uninterruptible}

// Sleep puts the caller to sleep for d.
func Sleep(d time.Duration) { Current().AwaitTime(&pauseWait, Now().Add(d)) }

// Wake makes t check again what it is waiting for. It may be called from an
// interrupt handler. The caller must know that t cannot be released meanwhile,
// usually by holding a lock that t takes before it exits.
func (t *Task) Wake() {
	arch.Fence()
	was := arch.DisableInterrupts()
	SendIPI(thisCPU().queue.Wake(&t.sched))
	restoreInterrupts(was)
}

// SetSignalPending tells t to look at its signals, which package proc keeps. It ends an
// interruptible wait, and brings t out of user mode. It stands until t calls ClearSignalPending.
func (t *Task) SetSignalPending() {
	was := arch.DisableInterrupts()
	c := thisCPU()
	t.signalPending.Store(true)
	arch.Fence()
	others := c.queue.Wake(&t.sched)
	if t.sched.RunState() == rq.Queued {
		others |= abi.Only(t.sched.CPU()) &^ abi.Only(c.id)
	}
	SendIPI(others)
	restoreInterrupts(was)
}

// SignalPending reports whether t has been told to look at its signals.
func (t *Task) SignalPending() bool {
	return t.signalPending.Load() || t.sharedPending != nil && t.sharedPending.Load()
}

// KickCPUs sends IPIs that bring whatever runs on those CPUs out of user mode.
func KickCPUs(set abi.CPUSet) {
	defer arch.DisableInterrupts().Restore()
	SendIPI(set &^ abi.Only(thisCPU().id))
}

// ClearSignalPending says that t, the caller, is about to look.
func (t *Task) ClearSignalPending() { t.signalPending.Store(false) }
