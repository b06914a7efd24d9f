package inet

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file records the steps of a request, which abi.EventInterrupt lists. Each step's event names the one
// before by its time. That time waits in the packet's Stamp, or in the socket, for the next step.

// A Tracer records events.
type Tracer interface {
	// Begin records one and returns its time, or 0 if the trace has just ended. It
	// counts as the cause of each wake-up until End, which must soon follow.
	Begin(abi.Event) abi.Time
	End()
}

type tracing struct {
	Tracer Tracer
	// Traced says whether to use that. It needs no lock.
	Traced atomic.Bool

	inputAt abi.Time // of the EventInput of the segment that TCP is taking in, or 0
}

// note records a step that wakes nobody.
func (st *Stack) note(kind abi.EventKind, s *Socket, after abi.Time) (at abi.Time) {
	at = st.Tracer.Begin(abi.Event{Kind: kind, Other: abi.TaskID(s.Local.Port), When: after})
	st.Tracer.End()
	return at
}

// traceInput comes before TCP takes in the first of s's segments.
func (st *Stack) traceInput(s *Socket) {
	if st.Traced.Load() {
		st.inputAt = st.note(abi.EventInput, s, s.queue.First().Stamp)
	}
}

// announce publishes that something has come for s to read, and returns the time of that event, or 0.
func (st *Stack) announce(s *Socket, what abi.Arrival, after abi.Time) (at abi.Time) {
	if !st.Traced.Load() {
		s.publish(Readable)
		return 0
	}
	at = st.Tracer.Begin(abi.Event{Kind: abi.EventReadable, Other: abi.TaskID(s.Local.Port), When: after, Arrival: what})
	s.publish(Readable)
	st.Tracer.End()
	return at
}

// traceRead records that the caller takes what was announced at some time, if it was.
func (st *Stack) traceRead(s *Socket, announced *abi.Time) {
	if *announced != 0 {
		st.note(abi.EventRead, s, *announced)
		*announced = 0
	}
}

// Reading says that the caller is about to copy some of what is Unread.
func (st *Stack) Reading(s *Socket) { st.traceRead(s, &s.dataAt) }
