package sched

import "time"

// SleepUntil blocks the calling thread in the kernel until t, and returns at
// once if t has passed. It never returns early, whatever signals arrive.
//
// [time.Sleep] in an idle program rounds up to a millisecond, and a loop of
// relative sleeps drifts; SleepUntil does neither. Each caller holds a thread,
// so it suits a few goroutines, best under [Run] or [Go], and not thousands.
//
// A time that comes from [time.Now] follows the monotonic clock. One without a
// monotonic reading, as from [time.Date], follows the wall clock.
func SleepUntil(t time.Time) error { return named(sleepUntil(t)) }
