//go:build linux

package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// This file has the clocks and timers of CPU time, as far as Go's profiler uses them.

// SiblingTime returns the CPU time of a thread of t's process.
func (t *Thread) SiblingTime(id abi.TaskID) (ran time.Duration, err unix.Errno) {
	err = t.withSibling(id, func(sibling *Thread) unix.Errno {
		ran = sibling.Usage().OnCPU
		return 0
	})
	return ran, err
}

// withSibling calls use, under processLock, with a thread of t's process. Any other id is EINVAL.
func (t *Thread) withSibling(id abi.TaskID, use func(*Thread) unix.Errno) unix.Errno {
	err := unix.EINVAL
	t.WithTask(id, func(task *kernel.Task) unix.Errno {
		if sibling := threadOf(task); sibling != nil && sibling.process == t.process {
			processLock.Lock()
			err = use(sibling)
			processLock.Unlock()
		}
		return 0
	})
	return err
}

// A TimerSetting is a time to the first expiry, or 0 for none, and between
// the later ones.
type TimerSetting struct{ Interval, First time.Duration }

// A cpuTimer counts one thread's time on the CPU.
type cpuTimer struct {
	TimerSetting
	due time.Duration // 0 while it is off
}

// minInterval keeps a program from drowning in its own signals.
const minInterval = 100 * time.Microsecond

func (c *cpuTimer) set(s TimerSetting, ran time.Duration) {
	c.TimerSetting, c.due = s, 0
	if s.First != 0 {
		c.due = later(ran, s.First)
	}
}

func later(ran, by time.Duration) time.Duration { return ran + min(by, 1<<62) }

// expired reports whether c is due, and if so moves it on.
func (c *cpuTimer) expired(ran time.Duration) bool {
	if c.due == 0 || ran < c.due {
		return false
	}
	step := max(c.Interval, minInterval)
	if c.Interval == 0 {
		c.due = 0
	} else {
		c.due = later(ran-(ran-c.due)%step, step)
	}
	return true
}

// cpuTimers are a thread's.
type cpuTimers struct {
	profiling cpuTimer    // its part in the program's ITIMER_PROF
	own       cpuTimer    // timer_create's, whose id is the thread's
	signal    unix.Signal // own's, or 0 if it has not been created
	value     uintptr
	alarm     time.Duration // as last set
}

// runTimers signals for t's timers that are due, and sets its alarm for the
// next. t is the caller, and processLock is held.
func (t *Thread) runTimers() {
	p, c := t.process, &t.timers
	changed := c.profiling.TimerSetting != p.profiling
	if !changed && c.alarm == 0 && c.own.due == 0 {
		return
	}
	ran := t.Usage().OnCPU
	if changed {
		c.profiling.set(p.profiling, ran)
	}
	if c.profiling.expired(ran) {
		p.pending.add(unix.SIGPROF, signalCause{code: sentByKernel})
	}
	if c.own.expired(ran) {
		t.pending.add(c.signal, signalCause{sentByTimer, [2]uintptr{uintptr(t.ID()), c.value}})
	}
	c.alarm = min(c.profiling.due, c.own.due)
	if c.alarm == 0 {
		c.alarm = max(c.profiling.due, c.own.due)
	}
	t.SetAlarm(c.alarm)
}

// SetProfiling has SIGPROF sent after each interval of each of p's threads' CPU time.
func (p *Process) SetProfiling(s TimerSetting) (old TimerSetting) {
	processLock.Lock()
	defer processLock.Unlock()
	old, p.profiling = p.profiling, s
	p.tellAll()
	return old
}

// CreateTimer makes t's one timer, whose id is t's. It sends t a signal with that value.
func (t *Thread) CreateTimer(s unix.Signal, value uintptr) unix.Errno {
	if s < 1 || s > MaxSignal {
		return unix.EINVAL
	}
	processLock.Lock()
	defer processLock.Unlock()
	if t.timers.signal != 0 {
		return unix.EAGAIN
	}
	t.timers.signal, t.timers.value = s, value
	return 0
}

// withTimer calls use with a timer's thread, which then looks at it afresh.
func (t *Thread) withTimer(id abi.TaskID, use func(owner *Thread)) unix.Errno {
	return t.withSibling(id, func(owner *Thread) unix.Errno {
		if id == 0 || owner.timers.signal == 0 {
			return unix.EINVAL
		}
		use(owner)
		owner.SetSignalPending()
		return 0
	})
}

// SetTimer starts or stops a timer of t's process, and returns what was left of it.
func (t *Thread) SetTimer(id abi.TaskID, s TimerSetting) (old TimerSetting, err unix.Errno) {
	err = t.withTimer(id, func(owner *Thread) {
		c, ran := &owner.timers.own, owner.Usage().OnCPU
		old = TimerSetting{Interval: c.Interval, First: max(c.due-ran, 0)}
		c.set(s, ran)
	})
	return old, err
}

// DeleteTimer deletes one.
func (t *Thread) DeleteTimer(id abi.TaskID) unix.Errno {
	return t.withTimer(id, func(owner *Thread) { owner.timers.own, owner.timers.signal = cpuTimer{}, 0 })
}
