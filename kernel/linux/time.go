//go:build linux

package linux

import (
	"cmp"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/goruntime"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

// durationOf converts a timespec. One too long to hold becomes 292 years.
func durationOf(ts unix.Timespec) (time.Duration, unix.Errno) {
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

// fromTimeval keeps a fraction that is out of range so, for the caller to refuse.
func fromTimeval(tv unix.Timeval) unix.Timespec {
	return unix.Timespec{Sec: tv.Sec, Nsec: min(max(tv.Usec, -1), 1e6) * 1000}
}

func loadDuration(address uintptr) (time.Duration, unix.Errno) {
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
	case unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_TAI: // as on a Linux that has not been told of leap seconds
		return proc.BootTime(), true
	case unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME:
		return 0, true
	}
	return 0, false
}

func readClock(t *proc.Thread, clock int) (time.Duration, unix.Errno) {
	if origin, ok := atBoot(clock); ok {
		return origin + arch.Uptime(), 0
	}
	return readCPUClock(t, clock)
}

// clock_gettime(clock, time) reads a clock of real time or of CPU time.
func clockGettime(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	now, err := readClock(t, a.int(0))
	if err != 0 {
		return 0, err
	}
	ts := timespecOf(now)
	return 0, vm.Store(a[1], &ts)
}

// clock_getres(clock, resolution) reads how finely a clock counts.
func clockGetres(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if _, err := readClock(t, a.int(0)); err != 0 {
		return 0, err
	}
	hz := time.Duration(arch.CounterHz())
	ts := timespecOf((time.Second + hz - 1) / hz)
	return 0, vm.StoreOptional(a[1], &ts)
}

// gettimeofday(time, zone) reads the wall clock. The zone is UTC.
func gettimeofday(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	now, zone := timevalOf(proc.WallClock()), [2]int32{}
	if err := vm.StoreOptional(a[0], &now); err != 0 {
		return 0, err
	}
	return 0, vm.StoreOptional(a[1], &zone)
}

// nanosleep(duration, left) sleeps. A signal's handler ends that with EINTR.
func nanosleep(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	d, err := loadDuration(a[0])
	if err != 0 {
		return 0, err
	}
	until := kernel.Now().Add(d)
	err = goruntime.Sleep(t, until) // which ends sysmon's sleep, and no other, when there is work for it
	if err == 0 {
		return 0, 0
	}
	ts := timespecOf(max(until.Since(kernel.Now()), 0))
	return 0, cmp.Or(vm.StoreOptional(a[1], &ts), err)
}

// clock_nanosleep(clock, flags, time, left) sleeps for a time or, with
// TIMER_ABSTIME, until one, on a clock of real time.
func clockNanosleep(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	origin, ok := atBoot(a.int(0))
	if !ok || a.int(1)&^unix.TIMER_ABSTIME != 0 {
		return 0, unix.EINVAL
	}
	if a.int(1) == 0 {
		return nanosleep(t, &args{a[2], a[3]})
	}
	until, err := loadDuration(a[2])
	if err != 0 {
		return 0, err
	}
	return 0, t.SleepUntil(abi.Time(until - origin))
}
