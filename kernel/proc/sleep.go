//go:build linux

package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

var sleepWait = kernel.Reason{Name: "sleep", State: abi.Sleeping}

// SleepUntil sleeps until a time, or is EINTR if there is a signal's handler to run first.
func (t *Thread) SleepUntil(until abi.Time) unix.Errno {
	wakeAt := until
	if wakeEarly && !t.IsFair() && until != abi.Never {
		wakeAt = t.lead.before(until, kernel.Now())
	}
	for t.AwaitTime(&sleepWait, wakeAt) == kernel.Interrupted {
		if t.MustLeaveCall() {
			return unix.EINTR
		}
	}
	if wakeEarly {
		t.lead.learn(kernel.Now().Since(wakeAt))
		for kernel.Now() < until {
		}
	}
	return 0
}

// A timer's interrupt takes the machine a while to deliver: most of a real-time thread's
// lateness, under an emulator or a hypervisor. With wakeEarly such a thread is woken ahead
// of its time, and spins for the rest. That takes the CPU from lower tasks, and hides the
// machine's delay from whoever wants to measure it, so it is an option.
var wakeEarly bool

const (
	longestLead = 200 * time.Microsecond
	// A lead rises by so many steps after a late wake-up and falls by one after an early
	// one, so it settles where one in 20 is late.
	riseSteps = 19
)

// A lead is how far ahead of its time a thread is woken.
type lead time.Duration

// before returns when to wake a thread that is to sleep from now until a time. It
// spins for a quarter of that at most.
func (l lead) before(until, now abi.Time) abi.Time {
	return until - abi.Time(min(time.Duration(l), until.Since(now)/4))
}

// learn adjusts l, given how long a wake-up took.
func (l *lead) learn(took time.Duration) {
	step := *l/256 + lead(10*time.Nanosecond)
	if lead(took) > *l {
		*l = min(*l+riseSteps*step, lead(longestLead))
	} else {
		*l = max(*l-step, 0)
	}
}
