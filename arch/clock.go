package arch

import (
	"math/bits"
	"time"
)

// A Clock turns the CPUs' common counter into time since boot. Programs read
// the same counter, given a copy.
type Clock struct {
	Origin uint64 // the counter at boot
	Scale  ratio  // nanoseconds per count
}

var (
	clock      Clock
	counterHz  uint64
	timerScale ratio // timer ticks per nanosecond
)

// A ratio is a fixed-point number with 32 bits after the point.
type ratio uint64

func ratioOf(numerator, denominator uint64) ratio {
	q, _ := bits.Div64(numerator>>32, numerator<<32, denominator)
	return ratio(q)
}

func (r ratio) times(n uint64) uint64 {
	hi, lo := bits.Mul64(n, uint64(r))
	return hi<<32 | lo>>32
}

// counter reads the time-stamp counter, or the generic timer's virtual count.
func counter() uint64

func startClock(origin, hz, timerHz uint64) {
	counterHz = hz
	clock = Clock{origin, ratioOf(uint64(time.Second), hz)}
	timerScale = ratioOf(timerHz, uint64(time.Second)) + 1 // a timer must not fire early
}

// Uptime returns the time since boot, or 0 until Init has started the clock.
func Uptime() time.Duration { return time.Duration(clock.Scale.times(counter() - clock.Origin)) }

// TheClock returns the clock behind Uptime.
func TheClock() Clock { return clock }

// CounterHz returns the frequency of the counter behind Uptime.
func CounterHz() uint64 { return counterHz }

// timerTicks converts a delay to ticks, rounding up. A delay of over an hour is
// cut short: whoever set the timer finds that it is early, and sets it again.
func timerTicks(delay time.Duration) uint64 {
	return timerScale.times(uint64(min(max(delay, 0), time.Hour))) + 1
}

// Await spins until done or the time-out, and reports whether it was done.
// Every wait for hardware goes through it, so that none is endless.
func Await(timeOut time.Duration, done func() bool) bool {
	for start := Uptime(); !done(); Relax() {
		if Uptime()-start > timeOut {
			return done()
		}
	}
	return true
}
