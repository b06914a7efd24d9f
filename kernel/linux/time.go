//go:build linux

package linux

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The two clocks that the vDSO reads.
const (
	wallClock      = unix.CLOCK_REALTIME
	monotonicClock = unix.CLOCK_MONOTONIC
)

// durationOf converts a timespec. One too long to hold becomes 292 years.
func durationOf(ts unix.Timespec) (time.Duration, errno) {
	switch {
	case ts.Sec < 0 || ts.Nsec < 0 || ts.Nsec >= int64(time.Second):
		return 0, unix.EINVAL
	case ts.Sec >= math.MaxInt64/int64(time.Second):
		return math.MaxInt64, 0
	}
	return time.Duration(ts.Sec)*time.Second + time.Duration(ts.Nsec), 0
}

func timespecOf(d time.Duration) unix.Timespec {
	return unix.Timespec{Sec: int64(d / time.Second), Nsec: int64(d % time.Second)}
}

func timevalOf(d time.Duration) unix.Timeval {
	return unix.Timeval{Sec: int64(d / time.Second), Usec: int64(d % time.Second / time.Microsecond)}
}

func loadDuration(address uintptr) (time.Duration, errno) {
	var ts unix.Timespec
	if err := vm.Load(&ts, address); err != 0 {
		return 0, err
	}
	return durationOf(ts)
}

// atBoot returns what a clock that follows real time read at boot. Nothing
// sets or slews these clocks, so they differ by that and no more.
func atBoot(clock int) (time.Duration, bool) {
	switch clock {
	case wallClock, unix.CLOCK_REALTIME_COARSE:
		return vdso.bootTime, true
	case monotonicClock, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME:
		return 0, true
	}
	return 0, false
}

func (t *thread) readClock(clock int) (time.Duration, errno) {
	if origin, ok := atBoot(clock); ok {
		return origin + arch.Uptime(), 0
	}
	return t.readCPUClock(clock)
}

// clock_gettime(clock, time) reads a clock of real time or of CPU time.
func (t *thread) clockGettime(a *args) (uintptr, errno) {
	now, err := t.readClock(a.int(0))
	if err != 0 {
		return 0, err
	}
	ts := timespecOf(now)
	return 0, vm.Store(a[1], &ts)
}

// clock_getres(clock, resolution) reads how finely a clock counts.
func (t *thread) clockGetres(a *args) (uintptr, errno) {
	if _, err := t.readClock(a.int(0)); err != 0 {
		return 0, err
	}
	hz := time.Duration(arch.CounterHz())
	ts := timespecOf((time.Second + hz - 1) / hz)
	return 0, vm.StoreOptional(a[1], &ts)
}

// gettimeofday(time, zone) reads the wall clock. The zone is UTC.
func (t *thread) gettimeofday(a *args) (uintptr, errno) {
	now, zone := timevalOf(vdso.bootTime+arch.Uptime()), [2]int32{}
	if err := vm.StoreOptional(a[0], &now); err != 0 {
		return 0, err
	}
	return 0, vm.StoreOptional(a[1], &zone)
}

var sleepWait = kernel.Reason{Name: "sleep", State: abi.Sleeping}

// nanosleep(duration, left) sleeps. A signal's handler ends that with EINTR.
func (t *thread) nanosleep(a *args) (uintptr, errno) {
	d, err := loadDuration(a[0])
	if err != 0 {
		return 0, err
	}
	until := kernel.Now().Add(d)
	if t.mayOutrankSibling() && t.IsFair() {
		was := arch.DisableInterrupts()
		t.favourSibling(ticked)
		was.Restore()
	}
	return 0, t.sleepUntil(until, a[1])
}

// clock_nanosleep(clock, flags, time, left) sleeps for a time or, with
// TIMER_ABSTIME, until one, on a clock of real time.
func (t *thread) clockNanosleep(a *args) (uintptr, errno) {
	origin, ok := atBoot(a.int(0))
	if !ok || a.int(1)&^unix.TIMER_ABSTIME != 0 {
		return 0, unix.EINVAL
	}
	if a.int(1) == 0 {
		return t.nanosleep(&args{a[2], a[3]})
	}
	until, err := loadDuration(a[2])
	if err != 0 {
		return 0, err
	}
	return 0, t.sleepUntil(abi.Time(until-origin), 0)
}

// sleepUntil stores the time that is left at leftAt, if a handler cuts it short.
func (t *thread) sleepUntil(until abi.Time, leftAt uintptr) errno {
	wakeAt := until
	if wakeEarly && !t.IsFair() && until != abi.Never {
		wakeAt = t.lead.before(until, kernel.Now())
	}
	err := t.await(func() kernel.Outcome { return t.Await(&sleepWait, wakeAt, func() bool { return false }) })
	if err == unix.ETIMEDOUT {
		if wakeEarly {
			t.lead.learn(kernel.Now().Since(wakeAt))
			for kernel.Now() < until {
			}
		}
		return 0
	}
	left := timespecOf(until.Since(kernel.Now()))
	if err := vm.StoreOptional(leftAt, &left); err != 0 {
		return err
	}
	return unix.EINTR
}
