//go:build linux

package goruntime

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
)

// An alarm cuts sysmon's nap short, at a time that other threads can move without waking it.
// Most alarms never ring: the program goes idle again first, and that puts them off.
type alarm struct {
	lock  arch.SpinLock // only a CPU's timers, and what a wake-up takes, are locked under it
	timer kernel.Timer
	due   abi.Time // or Never

	// Written under the lock.
	sysmon atomic.Pointer[proc.Thread] // or nil
	// While sysmon waits for an idle program to do something, when it would look by itself. Otherwise 0.
	dozingTo atomic.Int64
	// The program has input that nobody has polled for, and the alarm has been set for that.
	inputWaits   atomic.Bool
	inputDue     abi.Time // when its grace ends
	pollsAtInput uint32
	inputGrace   time.Duration

	polls atomic.Uint32 // counts the runtime's calls of epoll_pwait
	input atomic.Bool   // one of those has found input, and had no P to give its goroutine
}

const (
	// busyTime is how long a program must be at work, after a timer has woken it, to be worth sysmon's look.
	busyTime = time.Millisecond
	// grace is how long the runtime gets to see to a timer or to input by itself.
	grace = 25 * time.Microsecond
	// While input finds no goroutine that has to be stopped again and again, its grace gets longer and longer, up to this.
	// A busy server comes to its input as soon as it has nothing older to do, and sysmon's polls would only slow it down.
	longestInputGrace = 2 * time.Millisecond
)

func (a *alarm) init() { a.due, a.inputGrace = abi.Never, grace }

func (a *alarm) isFor(t *proc.Thread) bool { return a.sysmon.Load() == t }

func (a *alarm) setSysmon(t *proc.Thread) {
	a.lock.Lock()
	a.sysmon.Store(t)
	a.lock.Unlock()
}

// set is called under the lock.
func (a *alarm) set(due abi.Time) {
	if due != a.due {
		a.due = due
		a.timer.Arm(due, a)
	}
}

func (a *alarm) ringBy(due abi.Time) {
	a.lock.Lock()
	a.set(min(due, a.due))
	a.lock.Unlock()
}

// Expire implements kernel.Expirer.
func (a *alarm) Expire() {
	a.lock.Lock()
	if a.due <= kernel.Now() { // or it has just been put off
		a.due = abi.Never
		if t := a.sysmon.Load(); t != nil {
			t.SetSignalPending()
		}
	}
	a.lock.Unlock()
}

// pollerSleeps says that an M has found no work, and waits for input or until a time.
func (a *alarm) pollerSleeps(until abi.Time, programIdle bool) {
	a.lock.Lock()
	if programIdle || a.dozingTo.Load() == 0 {
		a.inputWaits.Store(false)
		a.set(until.Add(busyTime))
	}
	a.lock.Unlock()
}

// pollerWakes ends that wait. If every P is busy by now, the M can run nothing that it has found.
func (a *alarm) pollerWakes(input, allBusy bool) {
	if allBusy {
		if input {
			a.input.Store(true)
		}
		a.ringBy(kernel.Now().Add(4 * grace)) // by when the M has queued the goroutines
	} else if to := abi.Time(a.dozingTo.Load()); to != 0 && input {
		a.ringBy(max(to, kernel.Now()).Add(busyTime))
	}
}

// Notified implements kernel.Listener, for the runtime's epoll while no M waits in that.
func (a *alarm) Notified() {
	if a.inputWaits.Load() || options.ReadOnly {
		return
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	a.inputWaits.Store(true)
	a.pollsAtInput = a.polls.Load()
	a.inputDue = kernel.Now().Add(a.inputGrace)
	a.set(min(a.inputDue, a.due))
}

// losePatience follows the finding of a goroutine that keeps its P from others, or of one that an idle P could have run.
func (a *alarm) losePatience() {
	a.lock.Lock()
	a.inputGrace = grace
	a.lock.Unlock()
}

// inputNeglected reports whether input has waited out its grace with no poll. Sysmon calls it.
func (a *alarm) inputNeglected(now abi.Time, e *vfs.Epoll) (neglected bool) {
	if e == nil || !a.inputWaits.Load() { // the alarm can ring while the epoll is still being adopted
		return false
	}
	a.lock.Lock()
	if now < a.inputDue {
		a.set(min(a.inputDue, a.due))
		a.lock.Unlock()
		return false
	}
	a.inputWaits.Store(false)
	neglected = a.polls.Load() == a.pollsAtInput
	a.inputGrace = min(2*a.inputGrace, longestInputGrace)
	a.lock.Unlock()
	if !neglected && e.MayBeReady() { // more has come since that poll
		a.Notified()
	}
	return neglected
}
