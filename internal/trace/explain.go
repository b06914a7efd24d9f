package trace

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Reason is why a task that wanted a CPU did not have it.
type Reason uint8

// The reasons.
const (
	Ineligible    Reason = iota // it had had more than its share
	LaterDeadline               // it was eligible, and another of its class came first
	HigherClass                 // or a real-time task of its own priority was ahead of it
	Throttled                   // by its budget, its group's quota, or the reserve
	InterruptsOff               // the CPU had yet to hear of it, or was deciding
	NumReasons
)

func (r Reason) String() string {
	return [...]string{"ineligible", "later deadline", "higher class", "throttled", "interrupts off"}[r]
}

// A Cause is what kept a task from a CPU.
type Cause struct {
	Reason  Reason
	CPU     abi.CPU
	Instead Runner // what that CPU was running
}

// A Stretch is a part of a wait that had one cause.
type Stretch struct {
	Cause
	Span
}

// A Share is all the time of a wait that had one cause.
type Share struct {
	Cause
	Time time.Duration
}

// An Explanation accounts for all of a wait.
type Explanation struct {
	Wait
	Stretches []Stretch // in order
	Shares    []Share   // the largest first
	ByReason  [NumReasons]time.Duration
	Main      Cause // the largest share of the reason that took the most time
}

// Explain says where the time of one of t's waits went.
func (t *Timeline) Explain(w Wait) *Explanation {
	x := &Explanation{Wait: w, Main: Cause{Reason: InterruptsOff, CPU: w.CPU()}}
	at := w.From
	for i, l := range w.legs {
		end := w.To
		if i+1 < len(w.legs) {
			end = min(end, w.legs[i+1].from)
		}
		if at < end {
			t.explainLeg(x, l, Span{at, end})
			at = end
		}
	}
	x.sumUp()
	return x
}

func (t *Timeline) explainLeg(x *Explanation, l leg, s Span) {
	h := t.hindrances(x.Runner, l, s)
	for at := s.From; at < s.To; {
		turn := t.turnAt(l.cpu, at)
		isDeaf, deafUntil := h.deaf.at(at)
		isThrottled, throttledUntil := h.throttled.at(at)
		cause := Cause{CPU: l.cpu, Instead: turn.Runner}
		switch {
		case isThrottled:
			cause.Reason = Throttled
		case isDeaf || l.claim == abi.NotReady:
			cause.Reason = InterruptsOff
		default:
			cause.Reason = lostTo(x.Runner, h.debt > 0, turn.Runner)
		}
		until := min(s.To, turn.To, deafUntil, throttledUntil)
		if cause.Reason == Ineligible {
			until = min(until, at.Add(h.debt))
			h.debt -= until.Since(at)
		}
		if n := len(x.Stretches); n > 0 && x.Stretches[n-1].Cause == cause {
			x.Stretches[n-1].To = until
		} else {
			x.Stretches = append(x.Stretches, Stretch{cause, Span{at, until}})
		}
		at = until
	}
}

// hindrances are what held a waiter back during a leg, other than its rivals.
type hindrances struct {
	deaf      spans         // the CPU was late for a timer, or was deciding
	throttled spans         // the waiter was out of budget or quota
	debt      time.Duration // how long its equals had to run before it was eligible
}

func (t *Timeline) hindrances(waiter Runner, l leg, s Span) (h hindrances) {
	if l.claim == abi.Ineligible {
		h.debt = s.Len() // unless an event says otherwise
	}
	first := sort.Search(len(t.Events), func(i int) bool { return t.Events[i].At >= s.From })
	for _, e := range t.Events[first:] {
		if e.At > s.To {
			break
		}
		switch {
		case e.On != l.cpu:
		case (e.Kind == abi.EventTimer || e.Kind == abi.EventSwitch) && e.When < e.At:
			h.deaf = h.deaf.add(Span{e.When, e.At})
		case e.Kind == abi.EventThrottle && e.When > e.At && (e.Task == waiter.ID || sharesQuota(e.Runner(), waiter)):
			h.throttled = h.throttled.add(Span{e.At, e.When})
		case e.Kind == abi.EventIneligible && e.Task == waiter.ID:
			h.debt = e.When.Since(e.At)
		}
	}
	if h.throttled == nil && l.claim == abi.Throttled {
		h.throttled = spans{s} // since before the trace, which so does not say until when
	}
	return h
}

func sharesQuota(a, b Runner) bool {
	return a.Group != 0 && a.Group == b.Group && a.rank() == 0 && b.rank() == 0
}

// lostTo returns why a CPU that knew of the waiter ran something else.
func lostTo(waiter Runner, ineligible bool, running Runner) Reason {
	switch {
	case running.ID == 0, running.rank() < waiter.rank():
		return Throttled // nothing else makes a CPU pass over a task that ranks higher
	case running.rank() > waiter.rank(), waiter.Priority != 0 && waiter.Policy != abi.PolicyDeadline:
		return HigherClass
	case ineligible:
		return Ineligible
	}
	return LaterDeadline
}

func (x *Explanation) sumUp() {
	index := map[Cause]int{}
	for _, s := range x.Stretches {
		i, found := index[s.Cause]
		if !found {
			i, index[s.Cause], x.Shares = len(x.Shares), len(x.Shares), append(x.Shares, Share{Cause: s.Cause})
		}
		x.Shares[i].Time += s.Len()
		x.ByReason[s.Reason] += s.Len()
	}
	slices.SortStableFunc(x.Shares, func(a, b Share) int { return cmp.Compare(b.Time, a.Time) })
	most := slices.Max(x.ByReason[:])
	if i := slices.IndexFunc(x.Shares, func(s Share) bool { return x.ByReason[s.Reason] == most }); i >= 0 {
		x.Main = x.Shares[i].Cause
	}
}
