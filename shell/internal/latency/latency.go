// Package latency measures how late threads wake from timed sleeps, as a program
// sees it, or how long the machine itself stalls.
package latency

import (
	"math"
	"math/bits"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Plan says what to measure. It ends at the first limit that is reached.
type Plan struct {
	CPUs     []abi.CPU     // a thread runs on each; one may be listed again
	Priority abi.Priority  // under FIFO, or 0 for OTHER
	Interval time.Duration // from one sample to the next
	Loops    int           // samples for each thread, or 0 for no limit
	Duration time.Duration // 0 for no limit
	// Break, unless it is 0, ends the measurement and freezes the trace at the
	// first sample above it.
	Break time.Duration
	// Window, unless it is 0, makes each sample the longest stall in so much
	// spinning with interrupts off.
	Window time.Duration
	Bins   int // how many a Result has
}

// A Result is what one thread measured.
type Result struct {
	Thread abi.TaskID
	CPU    abi.CPU
	Broke  time.Duration // the sample that was above Break, or 0
	// Starved, unless it is 0, is how long the thread had waited for its CPU when the
	// measurement gave up on it. Unless there is a Window, that wait is its last sample.
	Starved time.Duration
	Bins    []uint64 // element n counts the samples of n whole microseconds
	Samples
}

// Add counts a sample. It does not allocate.
func (r *Result) Add(d time.Duration) {
	r.Samples.add(d)
	if bin := d.Microseconds(); bin < int64(len(r.Bins)) {
		r.Bins[bin]++
	}
}

// A bucket holds the samples whose leading bits are the same. So many of them
// make it less than 1% wide.
const (
	leadingBits      = 8
	bucketsPerOctave = 1 << (leadingBits - 1)
)

// Samples sums up any number of durations, none negative, in a fixed space.
type Samples struct {
	Count    uint64
	Min, Max time.Duration
	sum      time.Duration
	buckets  [(65 - leadingBits) * bucketsPerOctave]uint64
	// Element n counts the samples under 2^n µs that fit no earlier one.
	Octaves [64]uint64
}

func (s *Samples) add(d time.Duration) {
	if s.Count == 0 || d < s.Min {
		s.Min = d
	}
	s.Count, s.Max, s.sum = s.Count+1, max(s.Max, d), s.sum+d
	shift := max(bits.Len64(uint64(d))-leadingBits, 0)
	s.buckets[shift*bucketsPerOctave+int(d>>shift)]++
	s.Octaves[bits.Len64(uint64(d.Microseconds()))]++
}

// Mean returns the mean, or 0 if there is no sample.
func (s *Samples) Mean() time.Duration { return s.sum / time.Duration(max(s.Count, 1)) }

// Quantile returns a time that so many samples per mille are within. It is never
// too low, and is too high by less than 1%.
func (s *Samples) Quantile(perMille uint64) time.Duration {
	rank, seen := (s.Count*perMille+999)/1000, uint64(0)
	for i, n := range &s.buckets {
		seen += n
		if seen >= rank {
			shift := max(i/bucketsPerOctave-1, 0)
			highest := uint64(i-shift*bucketsPerOctave+1)<<shift - 1
			return min(time.Duration(min(highest, math.MaxInt64)), s.Max)
		}
	}
	return s.Max
}
