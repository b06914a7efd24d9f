package abi

import "time"

// This file has the settings that users give the scheduler. Packages rq and eevdf carry them out.

// A Policy is a way of scheduling a task. The numbers are Linux's.
type Policy uint8

// The policies. Deadline tasks run before FIFO and RR ones, which are called
// real-time, and those before the rest, which are called fair.
const (
	PolicyOther    Policy = 0 // by weight
	PolicyFIFO     Policy = 1 // by priority, until it sleeps or yields
	PolicyRR       Policy = 2 // like FIFO, but equals take turns
	PolicyBatch    Policy = 3 // like Other, but its waking preempts only Idle
	PolicyIdle     Policy = 5 // weight 3, and gives way to any other that is eligible
	PolicyDeadline Policy = 6 // a budget in every period, earliest deadline first
)

// IsFair reports whether p shares by weight.
func (p Policy) IsFair() bool { return p == PolicyOther || p == PolicyBatch || p == PolicyIdle }

// IsRealTime reports whether p has a Priority.
func (p Policy) IsRealTime() bool { return p == PolicyFIFO || p == PolicyRR }

// A Priority ranks real-time tasks: the highest runs.
type Priority uint8

// The limits of priorities, and of a Deadline task's settings.
const (
	MinPriority Priority = 1
	MaxPriority Priority = 99

	MinRuntime = 1024 * time.Nanosecond
	MinPeriod  = 100 * time.Microsecond
	MaxPeriod  = 1 << 22 * time.Microsecond
)

// RRQuantum is how long an RR task runs before an equal takes over.
const RRQuantum = 100 * time.Millisecond

// PolicyNames has each policy's name at its number.
var PolicyNames = [...]string{
	PolicyOther: "OTHER", PolicyFIFO: "FIFO", PolicyRR: "RR", PolicyBatch: "BATCH", PolicyIdle: "IDLE", PolicyDeadline: "DEADLINE",
}

// Nice is a task's politeness: each step up costs it about a fifth of its weight.
type Nice int8

// The range of Nice.
const (
	MinNice Nice = -20
	MaxNice Nice = 19
)

// The range of a slice, the time that a task asks to run for at a stretch.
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
	// that mostly sleeps does not wait when it wakes. A pool bounds a crowd of them.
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

// BaselineQuantum is how long each fair task runs under plain round robin.
const BaselineQuantum = 10 * time.Millisecond

// MaxAdmittedPercent is how much of a CPU is promised to Deadline tasks.
const MaxAdmittedPercent = 95

// A Reserve keeps real-time tasks from starving fair ones: while both want a
// CPU, the real-time ones get Runtime of each Period and no more.
type Reserve struct {
	Runtime time.Duration // negative for no limit
	Period  time.Duration
}

// The range of a Reserve's Period.
const (
	MinReservePeriod = time.Millisecond
	MaxReservePeriod = time.Minute
)

// Valid reports whether r can be used.
func (r Reserve) Valid() bool {
	return MinReservePeriod <= r.Period && r.Period <= MaxReservePeriod && r.Runtime <= r.Period
}
