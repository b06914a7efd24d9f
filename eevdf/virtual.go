package eevdf

import (
	"math"
	"math/bits"
)

// A VirtualTime is a point on a queue's virtual clock. It wraps, so only the
// difference between two of them has a meaning.
type VirtualTime uint64

// A VirtualDuration is the distance between two virtual times, in virtual
// nanoseconds: those of an entity of weight 1024.
type VirtualDuration int64

func (t VirtualTime) add(d VirtualDuration) VirtualTime { return t + VirtualTime(d) }
func (t VirtualTime) sub(u VirtualTime) VirtualDuration { return VirtualDuration(t - u) }
func (t VirtualTime) before(u VirtualTime) bool         { return t.sub(u) < 0 }

func earlier(t, u VirtualTime) VirtualTime {
	if u.before(t) {
		return u
	}
	return t
}

func later(t, u VirtualTime) VirtualTime {
	if t.before(u) {
		return u
	}
	return t
}

// An advance is how far a virtual clock has gone forward. It has no sign, so it
// reaches twice as far as a VirtualDuration.
type advance uint64

// scale returns d × num/den, rounded toward zero so that rounding never adds to
// a lag. It saturates.
func (d VirtualDuration) scale(num, den Load) VirtualDuration {
	hi, lo := bits.Mul64(uint64(max(d, -d)), uint64(num))
	size := uint64(math.MaxInt64)
	if hi < uint64(den) {
		quo, _ := bits.Div64(hi, lo, uint64(den))
		size = min(size, quo)
	}
	if d < 0 {
		return -VirtualDuration(size)
	}
	return VirtualDuration(size)
}

// mulAdd returns a × b + c in 128 bits.
func mulAdd(a, b, c uint64) (hi, lo uint64) {
	hi, lo = bits.Mul64(a, b)
	lo, carry := bits.Add64(lo, c, 0)
	return hi + carry, lo
}

func divUp(a, b uint64) uint64 { return (a + b - 1) / b }
