package abi

import (
	"math"
	"time"
)

// A Time is an instant, in nanoseconds since boot. All CPUs share the clock.
type Time int64

// Never is later than any other Time.
const Never Time = math.MaxInt64

// Add returns t+d, or Never if that is too far off to hold.
func (t Time) Add(d time.Duration) Time {
	if d > 0 && t > Never-Time(d) {
		return Never
	}
	return t + Time(d)
}

// Since returns the time from earlier to t. It is never negative, though two
// CPUs may read the clock in one order and compare their readings in the other.
func (t Time) Since(earlier Time) time.Duration { return time.Duration(max(t-earlier, 0)) }
