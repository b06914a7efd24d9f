package rq

import (
	"time"

	"github.com/lagom-os/lagom/eevdf"
)

// A Policy is a way of scheduling a task. The numbers are Linux's.
type Policy uint8

// The policies. Deadline tasks run before FIFO and RR ones, which are called
// real-time, and those before the rest, which are called fair.
const (
	Other    Policy = 0 // by weight
	FIFO     Policy = 1 // by priority, until it sleeps or yields
	RR       Policy = 2 // like FIFO, but equals take turns
	Batch    Policy = 3 // like Other, but its waking preempts only Idle
	Idle     Policy = 5 // weight 3, and gives way to any other that is eligible
	Deadline Policy = 6 // a budget in every period, earliest deadline first
)

// IsFair reports whether p shares by weight.
func (p Policy) IsFair() bool { return p == Other || p == Batch || p == Idle }

// IsRealTime reports whether p has a Priority.
func (p Policy) IsRealTime() bool { return p == FIFO || p == RR }

// A Priority ranks real-time tasks: the highest runs.
type Priority uint8

// The limits of Attributes, and two constants of the policies.
const (
	MinPriority Priority = 1
	MaxPriority Priority = 99

	MinRuntime = 1024 * time.Nanosecond
	MinPeriod  = 100 * time.Microsecond
	MaxPeriod  = 1 << 22 * time.Microsecond

	RRTurn                  = 100 * time.Millisecond
	idleWeight eevdf.Weight = 3
)

// Attributes are the settings that decide how a task is scheduled.
type Attributes struct {
	Policy   Policy
	Priority Priority   // 0 unless the policy is real-time
	Nice     eevdf.Nice // kept under every policy, as is Slice
	// ResetOnFork makes the tasks that it starts ordinary ones.
	ResetOnFork bool
	Slice       time.Duration // 0 means eevdf.DefaultSlice

	// For Deadline: so much Runtime within Deadline of the start of each Period.
	Runtime, Deadline, Period time.Duration
}

// Valid reports whether a can be used. Nice and Slice always can: they are clamped.
func (a *Attributes) Valid() bool {
	switch {
	case a.Policy.IsRealTime():
		return MinPriority <= a.Priority && a.Priority <= MaxPriority
	case a.Policy == Deadline:
		return a.Priority == 0 && MinRuntime <= a.Runtime && a.Runtime <= a.Deadline && a.Deadline <= a.Period &&
			MinPeriod <= a.Period && a.Period <= MaxPeriod
	}
	return a.Policy.IsFair() && a.Priority == 0
}

// ForChild returns the attributes of a task that one with a starts. It reports
// false if there can be none: a Deadline task's bandwidth cannot be doubled.
func (a Attributes) ForChild() (Attributes, bool) {
	switch {
	case !a.ResetOnFork:
		return a, a.Policy != Deadline
	case a.Policy.IsFair():
		return Attributes{Policy: a.Policy, Nice: max(a.Nice, 0)}, true
	}
	return Attributes{}, true
}

// clamped returns a with Nice and Slice moved into their ranges.
func (a Attributes) clamped() Attributes {
	if a.Slice == 0 {
		a.Slice = eevdf.DefaultSlice
	}
	if a.Policy != Deadline {
		a.Runtime, a.Deadline, a.Period = 0, 0, 0
	}
	a.Nice = min(max(a.Nice, eevdf.MinNice), eevdf.MaxNice)
	a.Slice = min(max(a.Slice, eevdf.MinSlice), eevdf.MaxSlice)
	return a
}

// A tuning is the part of Attributes that EEVDF is told.
type tuning struct {
	policy Policy
	nice   eevdf.Nice
	slice  time.Duration
}

func (a *Attributes) tuning() tuning { return tuning{a.Policy, a.Nice, a.Slice} }

func (a *Attributes) weight() eevdf.Weight {
	if a.Policy == Idle {
		return idleWeight
	}
	return a.Nice.Weight()
}

func (a *Attributes) manner() eevdf.Manner {
	switch a.Policy {
	case Batch:
		return eevdf.Patient
	case Idle:
		return eevdf.Meek
	}
	return eevdf.Eager
}

// An Urgency is what a task that waits for a lock lends to the lock's holder.
// The zero Urgency is a fair task's, which lends nothing.
type Urgency struct {
	Due      Time // a Deadline task's, or 0
	Priority Priority
}

// Max returns the more urgent of each part.
func (u Urgency) Max(other Urgency) Urgency {
	if u.Due == 0 || other.Due != 0 && other.Due < u.Due {
		u.Due = other.Due
	}
	return Urgency{u.Due, max(u.Priority, other.Priority)}
}

// Exceeds reports whether a task with u runs before one with other.
func (u Urgency) Exceeds(other Urgency) bool {
	if u.Due != other.Due {
		return u.Max(other).Due == u.Due
	}
	return u.Priority > other.Priority
}
