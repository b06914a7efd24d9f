//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// readCPUClock reads the caller's CPU time or its program's, or with a negative
// id, as pthread_getcpuclockid makes, that of another of its threads.
func (t *thread) readCPUClock(clock int) (ran time.Duration, err errno) {
	const idBits, threadRunTime = 3, 6
	switch {
	case clock == unix.CLOCK_THREAD_CPUTIME_ID:
		return t.Status().Counters.OnCPU, 0
	case clock == unix.CLOCK_PROCESS_CPUTIME_ID:
		return t.process.used().onCPU, 0
	case clock >= 0 || clock&(1<<idBits-1) != threadRunTime:
		return 0, unix.EINVAL
	}
	err = t.withSibling(^(clock >> idBits), func(sibling *thread) errno {
		ran = sibling.Status().Counters.OnCPU
		return 0
	})
	return ran, err
}

// withSibling calls use, under processLock, with a thread of t's own program.
func (t *thread) withSibling(id int, use func(*thread) errno) errno {
	err := unix.EINVAL
	t.withTask(id, func(task *kernel.Task) errno {
		if sibling := threadOf(task); sibling != nil && sibling.process == t.process {
			processLock.Lock()
			err = use(sibling)
			processLock.Unlock()
		}
		return 0
	})
	return err
}

// A cpuTimerSetting is a time to the first expiry, or 0 for none, and between
// the later ones.
type cpuTimerSetting struct{ interval, first time.Duration }

// A cpuTimer counts one thread's time on the CPU.
type cpuTimer struct {
	cpuTimerSetting
	due time.Duration // 0 while it is off
}

// minInterval keeps a program from drowning in its own signals.
const minInterval = 100 * time.Microsecond

func (c *cpuTimer) set(s cpuTimerSetting, ran time.Duration) {
	if c.cpuTimerSetting, c.due = s, 0; s.first != 0 {
		c.due = later(ran, s.first)
	}
}

func later(ran, by time.Duration) time.Duration { return ran + min(by, 1<<62) }

// expired reports whether c is due, and if so moves it on.
func (c *cpuTimer) expired(ran time.Duration) bool {
	if c.due == 0 || ran < c.due {
		return false
	}
	if step := max(c.interval, minInterval); c.interval == 0 {
		c.due = 0
	} else {
		c.due = later(ran-(ran-c.due)%step, step)
	}
	return true
}

// cpuTimers are a thread's: what Go's profiler uses, and no more.
type cpuTimers struct {
	profiling cpuTimer // its part in the program's ITIMER_PROF
	own       cpuTimer // timer_create's, whose id is the thread's
	signal    signal   // own's, or 0 if it has not been created
	value     uintptr
	alarm     time.Duration // as last set
}

// runTimers signals for t's timers that are due, and sets its alarm for the
// next. t is the caller, and processLock is held.
func (t *thread) runTimers() {
	const sentByTimer = -2 // SI_TIMER
	p, c := t.process, &t.timers
	changed := c.profiling.cpuTimerSetting != p.profiling
	if !changed && c.alarm == 0 && c.own.due == 0 {
		return
	}
	ran := t.Status().Counters.OnCPU
	if changed {
		c.profiling.set(p.profiling, ran)
	}
	if c.profiling.expired(ran) {
		p.pending.add(unix.SIGPROF, signalCause{code: sentByKernel})
	}
	if c.own.expired(ran) {
		t.pending.add(c.signal, signalCause{sentByTimer, [2]uintptr{uintptr(t.ID()), c.value}})
	}
	if c.alarm = min(c.profiling.due, c.own.due); c.alarm == 0 {
		c.alarm = max(c.profiling.due, c.own.due)
	}
	t.SetAlarm(c.alarm)
}

// setitimer(ITIMER_PROF, new, old) sends SIGPROF after each interval of each
// thread's CPU time. Other timers, and one that does not repeat, are EINVAL.
func (t *thread) setitimer(a *args) (uintptr, errno) {
	var given unix.Itimerval
	if err := vm.Load(&given, a[1]); err != 0 {
		return 0, err
	}
	toSpec := func(tv unix.Timeval) unix.Timespec {
		return unix.Timespec{Sec: tv.Sec, Nsec: min(max(tv.Usec, -1), 1e6) * 1000}
	}
	setting, err := settingOf(unix.ItimerSpec{Interval: toSpec(given.Interval), Value: toSpec(given.Value)})
	if err != 0 || a.int(0) != unix.ITIMER_PROF || setting.first != 0 && setting.interval == 0 {
		return 0, unix.EINVAL
	}
	p := t.process
	processLock.Lock()
	old := unix.Itimerval{Interval: timevalOf(p.profiling.interval), Value: timevalOf(p.profiling.first)}
	p.profiling = setting
	p.announce()
	processLock.Unlock()
	return 0, vm.StoreOptional(a[2], &old)
}

func settingOf(spec unix.ItimerSpec) (cpuTimerSetting, errno) {
	interval, err := durationOf(spec.Interval)
	first, firstErr := durationOf(spec.Value)
	return cpuTimerSetting{interval, first}, max(err, firstErr)
}

// timer_create(CLOCK_THREAD_CPUTIME_ID, event, id) makes the thread's one timer,
// which must signal the thread itself (SIGEV_THREAD_ID).
func (t *thread) timerCreate(a *args) (uintptr, errno) {
	const toThread = 4
	var event struct {
		value                  uintptr
		signal, notify, thread int32
	}
	id := t.ID()
	switch {
	case a.int(0) != unix.CLOCK_THREAD_CPUTIME_ID || a[1] == 0:
		return 0, unix.EINVAL
	case vm.Load(&event, a[1]) != 0 || vm.Store(a[2], &id) != 0:
		return 0, unix.EFAULT
	case event.notify != toThread || event.thread != int32(id) || event.signal < 1 || event.signal > maxSignal:
		return 0, unix.EINVAL
	}
	processLock.Lock()
	defer processLock.Unlock()
	if t.timers.signal != 0 {
		return 0, unix.EAGAIN
	}
	t.timers.signal, t.timers.value = signal(event.signal), event.value
	return 0, 0
}

// withTimer calls use with a timer's thread, which then looks at it afresh.
func (t *thread) withTimer(id int, use func(owner *thread)) errno {
	return t.withSibling(id, func(owner *thread) errno {
		if id == 0 || owner.timers.signal == 0 {
			return unix.EINVAL
		}
		use(owner)
		owner.Interrupt()
		return 0
	})
}

// timer_settime(id, 0, new, old) starts or stops a timer, by a relative time.
func (t *thread) timerSettime(a *args) (uintptr, errno) {
	var spec unix.ItimerSpec
	if err := vm.Load(&spec, a[2]); err != 0 {
		return 0, err
	}
	setting, err := settingOf(spec)
	if err != 0 || a.int(1) != 0 {
		return 0, unix.EINVAL
	}
	if err := t.withTimer(a.int(0), func(owner *thread) {
		c, ran := &owner.timers.own, owner.Status().Counters.OnCPU
		spec = unix.ItimerSpec{Interval: timespecOf(c.interval), Value: timespecOf(max(c.due-ran, 0))}
		c.set(setting, ran)
	}); err != 0 {
		return 0, err
	}
	return 0, vm.StoreOptional(a[3], &spec)
}

// timer_delete(id) deletes a timer.
func (t *thread) timerDelete(a *args) (uintptr, errno) {
	return 0, t.withTimer(a.int(0), func(owner *thread) { owner.timers.own, owner.timers.signal = cpuTimer{}, 0 })
}
