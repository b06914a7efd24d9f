package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file follows requests: data, connections and datagrams, from the network card to the call that reads them.
//
//	interrupt → queued → protocol → readable → woken → running → read
//	            driver   worker or             the thread that waits for the socket,
//	                     the reader            and is most often the one that reads
//
// The kernel links the events: each names the one before by its time, and so does a wake-up.
// Nothing is guessed from their order. So a step that was not recorded is left out, with all before it.

// A Stage is how far a request has come.
type Stage uint8

// The stages.
const (
	StageInterrupt Stage = iota // none comes over loopback, or while the driver is at work
	StageQueued                 // this and the next are only for TCP from the card
	StageProtocol
	StageReadable
	StageWoken // this and the next are left out if nobody was asleep, or another thread read first
	StageRunning
	StageRead
	NumStages
)

func (s Stage) String() string {
	return [NumStages]string{"interrupt", "queued", "protocol", "readable", "woken", "running", "read"}[s]
}

var stages = map[abi.EventKind]Stage{
	abi.EventInterrupt: StageInterrupt, abi.EventQueued: StageQueued, abi.EventInput: StageProtocol,
	abi.EventReadable: StageReadable, abi.EventRead: StageRead,
}

// A Step is a request's reaching a Stage.
type Step struct {
	Stage Stage
	At    abi.Time
	Task  abi.TaskID // that took the step, or was woken; 0 for the interrupt
	CPU   abi.CPU
}

// A Request is something that came for a socket, and was read. Its Span is from its first step to its last.
type Request struct {
	Span
	Steps    []Step // in order
	readable *Event
}

// Port returns the socket's.
func (r *Request) Port() int { return int(r.readable.Other) }

// Kind returns "data", "connection" or "datagram".
func (r *Request) Kind() string { return arrivalWords[r.readable.Arrival].kind }

// String says what came, as in "a datagram on port 53".
func (r *Request) String() string { return arrivalOf(r.readable) }

// Reader returns the thread that read r.
func (r *Request) Reader() abi.TaskID { return r.Steps[len(r.Steps)-1].Task }

// Woke reports whether r is what began a wait.
func (r *Request) Woke(w *Wait) bool { return w.WokenFor == r.readable }

var arrivalWords = map[abi.Arrival]struct{ kind, phrase string }{
	abi.ArrivedData: {"data", "data"}, abi.ArrivedConnection: {"connection", "a connection"}, abi.ArrivedDatagram: {"datagram", "a datagram"},
}

func arrivalOf(readable *Event) string {
	return fmt.Sprintf("%s on port %d", cmp.Or(arrivalWords[readable.Arrival].phrase, "something"), readable.Other)
}

// findSteps files by their times the events that a later one may name. If two have one time, neither can be.
func (t *Timeline) findSteps() {
	t.steps = map[abi.Time]*Event{0: nil}
	for i := range t.Events {
		e := &t.Events[i]
		if !e.Kind.OfRequest() || e.Kind == abi.EventRead {
			continue
		}
		if _, taken := t.steps[e.At]; taken {
			t.steps[e.At] = nil
		} else {
			t.steps[e.At] = e
		}
	}
}

// stepBefore returns the event that e names, or nil.
func (t *Timeline) stepBefore(e *Event) *Event {
	if before := t.steps[e.When]; before != nil && before.Kind < e.Kind && before.At <= e.At {
		return before
	}
	return nil
}

// Requests returns those that became readable and were read in t's Whole part, in the order of their ends.
func (t *Timeline) Requests() (found []Request) {
	woken := map[*Event][]*Wait{}
	for i := range t.Waits {
		if w := &t.Waits[i]; w.WokenFor != nil {
			woken[w.WokenFor] = append(woken[w.WokenFor], w)
		}
	}
	for i := range t.Events {
		read := &t.Events[i]
		if read.Kind != abi.EventRead {
			continue
		}
		readable := t.stepBefore(read)
		if readable == nil || readable.Kind != abi.EventReadable || readable.At < t.Whole.From {
			continue
		}
		r := Request{readable: readable}
		for e := readable; e != nil; e = t.stepBefore(e) {
			r.Steps = slices.Insert(r.Steps, 0, stepOf(e))
		}
		if w := leadsTo(read, woken[readable]); w != nil {
			r.Steps = append(r.Steps, Step{StageWoken, w.From, w.ID, w.WakerCPU}, Step{StageRunning, w.To, w.ID, w.CPU()})
		}
		r.Steps = append(r.Steps, stepOf(read))
		r.Span = Span{r.Steps[0].At, read.At}
		found = append(found, r)
	}
	return found
}

func stepOf(e *Event) Step {
	if e.Kind == abi.EventInterrupt { // the task that it interrupted has no part in it
		return Step{StageInterrupt, e.At, 0, e.On}
	}
	return Step{stages[e.Kind], e.At, e.Task, e.On}
}

// leadsTo chooses among the waits that a request began, which are in the order of their ends: the reader's, or else the
// first. Go's poller may leave the goroutine to another thread. A wait that ends after the read did not lead to it.
func leadsTo(read *Event, waits []*Wait) (chosen *Wait) {
	for _, w := range waits {
		if !w.Unfinished && w.From >= w.WokenFor.At && w.To <= read.At && (chosen == nil || w.ID == read.Task) {
			chosen = w
		}
	}
	return chosen
}

// Slowest returns the last of the longest requests. There must be one.
func Slowest(requests []Request) *Request {
	slowest := &requests[0]
	for i := range requests {
		if requests[i].Len() >= slowest.Len() {
			slowest = &requests[i]
		}
	}
	return slowest
}

// A Leg is the way to a Step from the one before, and how much of that the step's task spent waiting.
type Leg struct {
	Step
	Span
	Waited time.Duration
	Main   Cause // of that, if there is any
}

// Legs returns one for each of r's steps. The first takes no time.
func (t *Timeline) Legs(r *Request) (legs []Leg) {
	from := r.From
	for _, step := range r.Steps {
		leg, waits := Leg{Step: step, Span: Span{from, step.At}}, Explanation{}
		for i := range t.Waits {
			if w := &t.Waits[i]; w.ID == step.Task && w.Within(leg.Span).Len() > 0 {
				waits.Wait = *w
				waits.Stretches = append(waits.Stretches, t.Explain(*w).During(leg.Span).Stretches...)
				leg.Waited += w.Within(leg.Span).Len()
			}
		}
		if leg.Waited > 0 {
			waits.sumUp()
			leg.Main = waits.Main
		}
		legs, from = append(legs, leg), step.At
	}
	return legs
}

// HowHeld says why a leg's task waited, as in "ineligible, behind task 7 (batch)". It is empty if it did not.
func (t *Timeline) HowHeld(l Leg) string {
	switch reason := l.Main.Reason; {
	case l.Waited == 0:
		return ""
	case reason <= HigherClass:
		return fmt.Sprintf("%v, behind %s", reason, t.Label(l.Main.Instead.ID))
	default:
		return reason.String()
	}
}

// HowLongRequest says what came, and how long it took to be read. It has no full stop.
func HowLongRequest(r *Request) string {
	first := [...]string{
		StageInterrupt: "the card's interrupt", StageQueued: "it was queued", StageProtocol: "TCP began on it", StageReadable: "it became readable",
	}[r.Steps[0].Stage]
	return fmt.Sprintf("%v was read %s after %s at %s", r, Brief(r.Len()), first, Instant(r.From))
}

// Chain lists r's steps in a sentence, each with its time from the first.
func (t *Timeline) Chain(r *Request) string {
	var steps []string
	for _, l := range t.Legs(r) {
		text := fmt.Sprintf("%s %v", Brief(l.At.Since(r.From)), l.Stage)
		if l.Task != 0 {
			text += ", " + t.Label(l.Task)
		}
		if l.Waited > 0 {
			text += fmt.Sprintf(", which waited %s: %s", Brief(l.Waited), t.HowHeld(l))
		}
		steps = append(steps, text)
	}
	return "Its steps: " + strings.Join(steps, "; ") + "."
}
