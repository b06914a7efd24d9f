package trace

import (
	"fmt"
	"slices"
	"sort"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Timeline is a trace seen as stretches of time.
type Timeline struct {
	*Trace
	// Whole is the part in which no CPU has lost an event. Waits are known only there.
	Whole Span
	Turns [][]Turn // each CPU's, in order and without gaps
	Waits []Wait   // in the order of their ends
}

// A Runner is a task with the settings that ranked it. A halted CPU's ID is 0.
type Runner struct {
	ID       abi.TaskID
	Policy   abi.Policy
	Priority abi.Priority // with what it has inherited
	Group    abi.GroupID
}

// Runner returns the task that e is about. Only some kinds have its settings.
func (e *Event) Runner() Runner { return Runner{e.Task, e.Policy, e.Priority, e.Group} }

// Class returns r's policy and priority, as in "FIFO 50".
func (r Runner) Class() string {
	switch {
	case r.Priority == 0:
		return abi.PolicyNames[r.Policy]
	case r.Policy.IsRealTime():
		return fmt.Sprint(abi.PolicyNames[r.Policy], " ", r.Priority)
	}
	return fmt.Sprint(abi.PolicyNames[r.Policy], " lent ", r.Priority)
}

// rank orders the classes, with 0 for all the fair ones.
func (r Runner) rank() int {
	if r.Policy == abi.PolicyDeadline {
		return int(abi.MaxPriority) + 1
	}
	return int(r.Priority)
}

// A Turn is a stretch in which one task had a CPU, or the CPU was halted.
type Turn struct {
	Runner
	Span
}

// NewTimeline works out the turns and waits of a trace whose events are sorted.
func NewTimeline(trace *Trace) *Timeline {
	t := &Timeline{Trace: trace, Whole: Span{trace.Start, trace.End}, Turns: make([][]Turn, trace.CPUs)}
	t.findTurns()
	t.findWaits()
	return t
}

func (t *Timeline) findTurns() {
	// A CPU's first event may name what it was running, and leave out the settings.
	earliest := map[abi.TaskID]Runner{}
	for _, e := range slices.Backward(t.Events) {
		if e.Kind != abi.EventWake && e.Kind != abi.EventMigrate {
			earliest[e.Task] = e.Runner()
		}
	}
	for _, e := range t.Events {
		var before, after Runner
		switch e.Kind {
		case abi.EventTimer, abi.EventIPI:
			before, after = e.Runner(), e.Runner()
		case abi.EventSwitch:
			before, after = earliest[e.Other], e.Runner()
			before.ID = e.Other
		default:
			continue
		}
		turns := t.Turns[e.On]
		if turns == nil {
			turns = []Turn{{before, Span{t.Start, t.End}}}
			if t.Lost[e.On] > 0 {
				turns[0].From, t.Whole.From = e.At, max(t.Whole.From, e.At)
			}
		}
		if last := &turns[len(turns)-1]; last.Runner != after {
			last.To = e.At
			turns = append(turns, Turn{after, Span{e.At, t.End}})
		}
		t.Turns[e.On] = turns
	}
}

// turnAt returns what a CPU ran at some time. One that recorded nothing was halted.
func (t *Timeline) turnAt(cpu abi.CPU, at abi.Time) Turn {
	turns := t.Turns[cpu]
	i := sort.Search(len(turns), func(i int) bool { return turns[i].To > at })
	if i == len(turns) {
		return Turn{Span: Span{at, abi.Never}}
	}
	return turns[i]
}

// An Origin is how a wait began.
type Origin uint8

// The origins.
const (
	BeforeTrace Origin = iota // so the wait was longer than it shows
	Woken
	TimedOut
	Started
	Descheduled // it lost the CPU without sleeping
)

func (o Origin) String() string {
	return [...]string{"before the trace", "woken", "timer", "started", "descheduled"}[o]
}

// A Wait is a stretch in which a task wanted a CPU and had none.
type Wait struct {
	Runner
	Span
	Origin     Origin
	Waker      abi.TaskID // if it was Woken: what was running there, or 0
	WakerCPU   abi.CPU
	Unfinished bool // the trace ends first
	legs       []leg
}

// A leg is the part of a wait from some time on that was spent in one CPU's
// queue or, with no claim, on the way there.
type leg struct {
	from  abi.Time
	cpu   abi.CPU
	claim abi.Readiness
}

// CPU returns where the wait ended.
func (w *Wait) CPU() abi.CPU { return w.legs[len(w.legs)-1].cpu }

// Whole reports whether the trace has both ends of w.
func (w *Wait) Whole() bool { return w.Origin != BeforeTrace && !w.Unfinished }

// WaitsOf returns the waits of some tasks.
func (t *Timeline) WaitsOf(ids ...abi.TaskID) []Wait {
	return slices.DeleteFunc(slices.Clone(t.Waits), func(w Wait) bool { return !slices.Contains(ids, w.ID) })
}

// Longest returns the last of the longest waits. There must be one.
func Longest(waits []Wait) Wait {
	longest := waits[0]
	for _, w := range waits {
		if w.Len() >= longest.Len() {
			longest = w
		}
	}
	return longest
}

// AddStarved takes note of a task that was seen to be ready during the trace. If
// nothing was recorded of it, it waited from beginning to end.
func (t *Timeline) AddStarved(task *abi.Task) {
	ran := func(turns []Turn) bool {
		return slices.ContainsFunc(turns, func(turn Turn) bool { return turn.ID == task.ID && turn.To > t.Whole.From })
	}
	if slices.ContainsFunc(t.Turns, ran) || slices.ContainsFunc(t.Events, func(e Event) bool { return e.Task == task.ID && e.At >= t.Whole.From }) {
		return
	}
	claim := abi.Ready
	if task.Throttled {
		claim = abi.Throttled
	}
	t.Waits = append(t.Waits, Wait{
		Runner: Runner{task.ID, task.Policy, task.Priority, task.Group}, Span: t.Whole,
		Unfinished: true, legs: []leg{{t.Whole.From, task.CPU, claim}},
	})
}
