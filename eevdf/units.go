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
	Credit SleepRule = iota
	Carry
)
