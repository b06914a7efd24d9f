package arch

import (
	"math"
	"math/bits"
	"time"
	"unsafe"
)

// A Clock turns the CPUs' common counter into time since boot. Programs read
// the same counter, given a copy.
type Clock struct {
	Origin uint64 // the counter at boot
	Scale  ratio  // nanoseconds per count
}

var (
	clock     Clock
	counterHz uint64
	// countScale is the inverse of clock.Scale. It has 61 bits after the point,
	// since its error grows with the uptime and not with the delay.
	countScale uint64
)

// Never is later than any Uptime.
const Never time.Duration = math.MaxInt64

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

func startClock(origin, hz uint64) {
	counterHz = hz
	clock = Clock{origin, ratioOf(uint64(time.Second), hz)}
	countScale, _ = bits.Div64(1<<(32+61-64), 0, uint64(clock.Scale))
}

// Uptime returns the time since boot, or 0 until Init has started the clock.
func Uptime() time.Duration { return uptime() }

// uptime is set by the assembly, to clock.Scale.times(counter() - clock.Origin). A
// func value is called with its result in a register, which a function in assembly
// cannot be, and that saves a decision 40 instructions.
var uptime func() time.Duration

// UptimeAs returns Uptime, with a result of the caller's type.
func UptimeAs[T ~int64]() func() T { return *(*func() T)(unsafe.Pointer(&uptime)) }

// TheClock returns the clock behind Uptime.
func TheClock() Clock { return clock }

// CounterHz returns the frequency of the counter behind Uptime.
func CounterHz() uint64 { return counterHz }

// countAt returns a count by which Uptime has reached a time, or 36 years. Up to 8 GHz,
// that is near enough for its distance from the counter to keep its sign.
func countAt(uptime time.Duration) uint64 {
	const roundUp = 2 // for this product, and for countScale
	count, _ := bits.Mul64(uint64(min(max(uptime, 0), 1<<60-1))<<(64-61), countScale)
	return clock.Origin + count + roundUp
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
