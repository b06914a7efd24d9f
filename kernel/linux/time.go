//go:build linux

package linux

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/rq"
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

func loadDuration(address uintptr) (time.Duration, errno) {
	var ts unix.Timespec
	if err := load(&ts, address); err != 0 {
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

// clock_gettime(clock, time) reads a clock.
func (t *thread) clockGettime(a args) (uintptr, errno) {
	origin, ok := atBoot(a.int(0))
	if !ok {
		return 0, unix.EINVAL
	}
	ts := timespecOf(origin + arch.Uptime())
	return 0, store(a[1], &ts)
}

var sleepWait = kernel.Reason{Name: "sleep", State: abi.Sleeping}

// nanosleep(duration, left) sleeps.
func (t *thread) nanosleep(a args) (uintptr, errno) {
	d, err := loadDuration(a[0])
	if err != 0 {
		return 0, err
	}
	return 0, t.sleepUntil(kernel.Now().Add(d), a[1])
}

// sleepUntil stores the time that is left at leftAt, if a handler cuts it short.
func (t *thread) sleepUntil(until rq.Time, leftAt uintptr) errno {
	err := t.await(func() kernel.Outcome { return t.Await(&sleepWait, until, func() bool { return false }) })
	if err == unix.ETIMEDOUT {
		return 0
	}
	left := timespecOf(until.Since(kernel.Now()))
	if err := storeOptional(leftAt, &left); err != 0 {
		return err
	}
	return unix.EINTR
}
