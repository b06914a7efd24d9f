package sched

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

func sleepUntil(t time.Time) error {
	clock, zero := int32(unix.CLOCK_REALTIME), time.Unix(0, 0)
	if t != t.Round(0) { // which strips a monotonic reading
		var err error
		if zero, err = monotonicZero(); err != nil {
			return err
		}
		clock = unix.CLOCK_MONOTONIC
	}
	until := unix.NsecToTimespec(t.Sub(zero).Nanoseconds())
	for time.Now().Before(t) {
		if err := unix.ClockNanosleep(clock, unix.TIMER_ABSTIME, &until, nil); err != nil && err != unix.EINTR {
			return fmt.Errorf("sleeping: %w", err)
		}
	}
	return nil
}

// monotonicZero returns the time at which CLOCK_MONOTONIC read 0, which package
// time hides. It errs on the early side, so that sleeps end late, by the gap
// between two readings. The thread may lose the CPU in that gap, so it takes the
// best of several.
var monotonicZero = sync.OnceValues(func() (zero time.Time, err error) {
	for try := range 16 {
		var reading unix.Timespec
		now := time.Now()
		if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &reading); err != nil {
			return time.Time{}, fmt.Errorf("reading the monotonic clock: %w", err)
		}
		if estimate := now.Add(-time.Duration(reading.Nano())); try == 0 || estimate.After(zero) {
			zero = estimate
		}
	}
	return zero, nil
})
