package trace

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Timeline is a trace seen as stretches of time.
type Timeline struct {
	*Trace
	// Whole is the part in which no CPU has lost an event. Waits are known only there.
	Whole Span
	Turns [][]Turn // each CPU's, in order and without gaps
	Waits []Wait   // in the order of their ends
	// Prompt is the longest that a healthy wake-up takes on the machine that was traced.
	Prompt time.Duration

	waiting map[abi.TaskID]spans // what each task's Waits cover
	steps   map[abi.Time]*Event  // those of requests: see findSteps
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
	case r.Priority == 0 || r.Policy == abi.PolicyDeadline:
		return abi.PolicyNames[r.Policy]
	case r.Priority == abi.LentDeadline:
		return abi.PolicyNames[r.Policy] + " lent DEADLINE"
	case r.Policy.IsRealTime():
		return fmt.Sprint(abi.PolicyNames[r.Policy], " ", r.Priority)
	}
	return fmt.Sprint(abi.PolicyNames[r.Policy], " lent ", r.Priority)
}

// Rank orders the classes and priorities, with 0 for all the fair ones.
func (r Runner) Rank() int {
	if r.Policy == abi.PolicyDeadline {
		return int(abi.LentDeadline)
	}
	return int(r.Priority)
}

// Borrows reports whether r's rank is certainly another task's.
func (r Runner) Borrows() bool {
	return r.Policy.IsFair() && r.Priority != 0 || r.Policy.IsRealTime() && r.Priority == abi.LentDeadline
}

// lessUrgent chooses between a task's settings at two moments of one wait. No event
// says when they changed. But a CPU runs a task at once that outranks the others, so
// the time that it spent waiting was at the lower rank.
func lessUrgent(earlier, later Runner) Runner {
	if earlier.Rank() < later.Rank() {
		return earlier
	}
	return later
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
	t.findPrompt()
	t.findSteps()
	t.findWaits()
	t.joinRuntimeWaits()
	t.waiting = map[abi.TaskID]spans{}
	for _, w := range t.Waits {
		t.waiting[w.ID] = t.waiting[w.ID].add(w.Span)
	}
	return t
}

// findPrompt allows a few times the usual cost of a wake-up, which is microseconds on
// hardware and a hundred times that in an emulator.
func (t *Timeline) findPrompt() {
	const (
		least, most = 10 * time.Microsecond, 500 * time.Microsecond
		timesUsual  = 4
		enough      = 8 // samples, for a median that one stall does not move
	)
	var arriving, switching []time.Duration
	for _, e := range t.Events {
		switch {
		case e.Kind == abi.EventReady && e.Arrival == abi.ArrivedWoken:
			arriving = append(arriving, e.At.Since(e.When))
		case e.Kind == abi.EventSwitch:
			switching = append(switching, e.At.Since(e.When))
		}
	}
	usual := func(samples []time.Duration) time.Duration {
		if len(samples) < enough {
			return 0
		}
		slices.Sort(samples)
		return min(samples[len(samples)/2], most)
	}
	t.Prompt = min(max(timesUsual*(usual(arriving)+usual(switching)), least), most)
}

// Working returns the parts of a turn that are in none of its task's waits. A task
// has the CPU for moments of a wait: while it is being switched out, or is in the runtime.
func (t *Timeline) Working(turn Turn) (parts []Span) {
	for at := turn.From; at < turn.To; {
		waiting, until := t.waiting[turn.ID].at(at)
		until = min(until, turn.To)
		if !waiting {
			parts = append(parts, Span{at, until})
		}
		at = until
	}
	return parts
}

func (t *Timeline) findTurns() {
	// A CPU's first event may name what it was running, and leave out the settings.
	earliest := map[abi.TaskID]Runner{}
	for _, e := range slices.Backward(t.Events) {
		if e.Kind.HasSettings() {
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
	InRuntime   // Go's runtime stopped it in the middle of its work
)

func (o Origin) String() string {
	return [...]string{"before the trace", "woken", "timer", "started", "descheduled", "runtime"}[o]
}

// A Wait is a stretch in which a task had work to do and could not: it had no
// CPU, or Go's runtime held it up, or first one and then the other.
type Wait struct {
	Runner
	Span
	Origin     Origin
	Waker      abi.TaskID // if it was Woken: what was running there, or 0
	WakerCPU   abi.CPU
	WokenFor   *Event // the step of a request that woke it, or nil
	Unfinished bool   // the trace ends first
	legs       []leg
}

// A leg is the part of a wait, from some time on, that was spent in one place.
type leg struct {
	from  abi.Time
	cpu   abi.CPU
	place place
	claim abi.Readiness // if it is queued

	// The runtime's reason, and whom the task lent to, if it waited there meanwhile.
	reason Reason
	lentTo abi.TaskID
}

// A place is where a task spends a leg.
type place uint8

const (
	queued       place = iota // in a CPU's queue or, with no claim, on the way there
	queuedUnseen              // since before the trace, so its claim is a guess
	held                      // in Go's runtime
	onCPU                     // between two waits that count as one
)

// CPU returns where the wait ended.
func (w *Wait) CPU() abi.CPU { return w.legs[len(w.legs)-1].cpu }

// InRuntime reports whether any of w was spent in Go's runtime.
func (w *Wait) InRuntime() bool {
	return slices.ContainsFunc(w.legs, func(l leg) bool { return l.place == held })
}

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

// AddStarved takes note of a task's state at some time during the trace. If it was ready,
// or held up by Go's runtime, and nothing was recorded of it, it waited from beginning to end.
func (t *Timeline) AddStarved(task *abi.Task) {
	reason, isHeld := runtimeWaits[task.WaitsIn]
	if task.State != abi.Runnable && !isHeld {
		return
	}
	ran := func(turns []Turn) bool {
		return slices.ContainsFunc(turns, func(turn Turn) bool { return turn.ID == task.ID && turn.To > t.Whole.From })
	}
	if slices.ContainsFunc(t.Turns, ran) || slices.ContainsFunc(t.Events, func(e Event) bool { return e.Task == task.ID && e.At >= t.Whole.From }) {
		return
	}
	only := leg{from: t.Whole.From, cpu: task.CPU, place: queuedUnseen, claim: abi.Ready}
	if isHeld {
		only.place, only.reason = held, reason
	} else if task.Throttled {
		only.claim = abi.Throttled
	}
	t.Waits = append(t.Waits, Wait{
		Runner: Runner{task.ID, task.Policy, task.Priority, task.Group}, Span: t.Whole,
		Unfinished: true, legs: []leg{only},
	})
}
