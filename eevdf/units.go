package eevdf

import "time"

// Nice is a task's politeness: each step up costs it about a fifth of its weight.
type Nice int8

// The range of Nice.
const (
	MinNice Nice = -20
	MaxNice Nice = 19
)

// Weight is an entity's claim on the CPU, relative to the others in its queue.
type Weight uint32

// unitWeight is the weight at which virtual time passes as fast as real time.
const unitWeight = 1024

// weights holds the weight of each nice value, from MinNice up. They are
// Linux's, so that a program gets the same share on both.
var weights = [MaxNice - MinNice + 1]Weight{
	88761, 71755, 56483, 46273, 36291,
	29154, 23254, 18705, 14949, 11916,
	9548, 7620, 6100, 4904, 3906,
	3121, 2501, 1991, 1586, 1277,
	1024, 820, 655, 526, 423,
	335, 272, 215, 172, 137,
	110, 87, 70, 56, 45,
	36, 29, 23, 18, 15,
}

// Weight returns the weight of n, or of the nearest Nice that is in range.
func (n Nice) Weight() Weight { return weights[min(max(n, MinNice), MaxNice)-MinNice] }

// A Load is a sum of weights.
type Load uint64

// The range of a slice, the time that an entity asks to run for at a stretch.
const (
	MinSlice     = 100 * time.Microsecond
	DefaultSlice = 3 * time.Millisecond
	MaxSlice     = 100 * time.Millisecond
)

// A SleepRule says what lag a sleeper comes back with.
type SleepRule uint8

// The sleep rules. Credit is the default.
const (
	// Credit lets a sleeper earn lag while others run, up to a limit, so a task
	// that mostly sleeps does not wait when it wakes. CreditPool bounds a crowd of them.
	Credit SleepRule = iota
	// Carry gives a sleeper back the lag that it left with. Lag is conserved,
	// so a task that mostly sleeps must sometimes wait out a slice.
	Carry
)

// String returns the rule's name.
func (r SleepRule) String() string {
	switch r {
	case Credit:
		return "credit"
	case Carry:
		return "carry"
	}
	return "unknown"
}
