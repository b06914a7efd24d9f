package sched

import (
	"fmt"
	"time"
)

// A class is a policy with its parameters.
type class struct {
	policy   policy
	priority int      // of FIFO and RR
	budget   Deadline // of that policy
	name     string
}

// A policy is Linux's number for a class.
type policy uint32

const (
	policyOther    policy = 0
	policyFIFO     policy = 1
	policyRR       policy = 2
	policyBatch    policy = 3
	policyIdle     policy = 5
	policyDeadline policy = 6
)

// takesNice reports whether a Nice and a Slice mean anything under p.
func (p policy) takesNice() bool { return p == policyOther || p == policyBatch }

// isUrgent reports whether threads under p run before all fair ones.
func (p policy) isUrgent() bool { return p == policyFIFO || p == policyRR || p == policyDeadline }

// Fair is one of the classes whose threads share a CPU by weight.
type Fair policy

// The fair classes.
const (
	// Other is the ordinary class.
	Other = Fair(policyOther)
	// Batch is not a low priority: it gets the same share as Other. It only
	// waits for its turn when it wakes, instead of preempting.
	Batch = Fair(policyBatch)
	// Idle gets 0.3% of a CPU against nice 0, and gives way to any other class.
	Idle = Fair(policyIdle)
)

var fairNames = map[Fair]string{Other: "OTHER", Batch: "BATCH", Idle: "IDLE"}

func (f Fair) addTo(p *plan) error {
	name, known := fairNames[f]
	if !known {
		return fmt.Errorf("fair class %d is unknown: want Other, Batch or Idle", f)
	}
	p.class = &class{policy: policy(f), name: name}
	return nil
}

// FIFO is a real-time class, at the given priority. Its thread runs before fair
// ones and those of lower priority, until it sleeps or yields. On Linux it takes
// privilege; without that the error is [os.ErrPermission].
type FIFO int

// RR is like [FIFO], but threads of equal priority take turns of 100 ms.
type RR int

// The range of a [FIFO] or [RR] priority.
const (
	MinPriority = 1
	MaxPriority = 99
)

func (f FIFO) addTo(p *plan) error { return p.setRealTime("FIFO", policyFIFO, int(f)) }
func (r RR) addTo(p *plan) error   { return p.setRealTime("RR", policyRR, int(r)) }

func (p *plan) setRealTime(name string, policy policy, priority int) error {
	name = fmt.Sprintf("%s priority %d", name, priority)
	if priority < MinPriority || priority > MaxPriority {
		return fmt.Errorf("%s is out of range: want %d to %d", name, MinPriority, MaxPriority)
	}
	p.class = &class{policy: policy, priority: priority, name: name}
	return nil
}

// Deadline is the class that runs before all others. Its thread gets Runtime on
// a CPU in each Period, by Within after the period's start, and never more. See
// [Every]. If the kernel cannot promise that much, the error is EBUSY.
//
// On Linux it takes privilege, and the thread must be free to use every CPU of
// its cpuset; otherwise the error is [os.ErrPermission].
type Deadline struct {
	Runtime time.Duration
	Within  time.Duration // 0 means Period
	Period  time.Duration
}

// The limits of a [Deadline].
const (
	MinRuntime = 1024 * time.Nanosecond
	MinPeriod  = 100 * time.Microsecond
	MaxPeriod  = 1 << 22 * time.Microsecond
)

func (d Deadline) addTo(p *plan) error {
	if d.Within == 0 {
		d.Within = d.Period
	}
	name := fmt.Sprintf("DEADLINE %v within %v of every %v", d.Runtime, d.Within, d.Period)
	switch {
	case d.Period < MinPeriod || d.Period > MaxPeriod:
		return fmt.Errorf("period %v is out of range: want %v to %v", d.Period, MinPeriod, MaxPeriod)
	case d.Runtime < MinRuntime || d.Runtime > d.Within || d.Within > d.Period:
		return fmt.Errorf("%s is impossible: want %v <= Runtime <= Within <= Period", name, MinRuntime)
	}
	p.class = &class{policy: policyDeadline, budget: d, name: name}
	return nil
}
