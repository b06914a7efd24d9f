package eevdf

import "math/bits"

// A mean is V, the weighted mean of the members' virtual runtimes, held exactly
// as floor + excess/load.
//
// Put another way, excess is Σ w × (v − floor): a weighted sum of distances from
// a base, where every change moves the base to V. So the sum cannot grow, and
// the exact test of eligibility, (v − base) × load ≤ sum, is just v ≤ floor.
type mean struct {
	floor  VirtualTime
	excess uint64 // less than load
	load   Load
}

// add counts a member of weight w at v.
func (m *mean) add(w Weight, v VirtualTime) {
	m.load += Load(w)
	m.shift(w, v.sub(m.floor))
}

// remove undoes add. Removing the last member leaves floor where it is.
func (m *mean) remove(w Weight, v VirtualTime) {
	m.load -= Load(w)
	if m.load != 0 {
		m.shift(w, m.floor.sub(v))
	}
}

// shift adds w × d to the weighted sum.
func (m *mean) shift(w Weight, d VirtualDuration) {
	if d <= -1<<30 || d >= 1<<30 {
		m.shiftFar(w, d)
		return
	}
	sum, load := int64(w)*int64(d)+int64(m.excess), int64(m.load)
	quo, rem := sum/load, sum%load
	if rem < 0 {
		quo, rem = quo-1, rem+load
	}
	m.floor, m.excess = m.floor+VirtualTime(quo), uint64(rem)
}

// shiftFar is shift in 128 bits, which some CPUs divide slowly.
func (m *mean) shiftFar(w Weight, d VirtualDuration) {
	if d >= 0 {
		hi, lo := mulAdd(uint64(w), uint64(d), m.excess)
		quo, rem := bits.Div64(hi, lo, uint64(m.load))
		m.floor, m.excess = m.floor+VirtualTime(quo), rem
		return
	}
	// Floor falls by (w × −d − excess)/load, rounded up.
	top := uint64(m.load) - 1
	hi, lo := mulAdd(uint64(w), uint64(-d), top)
	lo, borrow := bits.Sub64(lo, m.excess, 0)
	quo, rem := bits.Div64(hi-borrow, lo, uint64(m.load))
	m.floor, m.excess = m.floor-VirtualTime(quo), top-rem
}

// raise is shift for what one run has added to a member's v, which needs only 64 bits.
func (m *mean) raise(w Weight, d VirtualDuration) {
	sum := uint64(w)*uint64(d) + m.excess
	m.floor, m.excess = m.floor+VirtualTime(sum/uint64(m.load)), sum%uint64(m.load)
}
