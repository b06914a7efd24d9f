package rq

import (
	"math/bits"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// turns holds a circular list for each priority, whose first task runs. A task
// that is preempted stays first, and one that wakes or yields goes last.
//
// Priority 0 is below the real-time ones. It holds the fair tasks while plain
// round robin stands in for EEVDF, as the baseline to measure that against.
type turns struct {
	lists    [abi.MaxPriority + 1]*Task
	occupied [2]uint64
	baseline int // the tasks of priority 0
}

// A turn is a task's entry in turns.
type turn struct {
	previous, next *Task
	priority       abi.Priority
	used           time.Duration
}

func (s *turns) first(p abi.Priority) *Task { return s.lists[p] }

// top returns the highest priority that has a task, or 0.
func (s *turns) top() abi.Priority { return highest(s.occupied) }

func highest(occupied [2]uint64) abi.Priority {
	if occupied[1] != 0 {
		return abi.Priority(63 + bits.Len64(occupied[1]))
	}
	return abi.Priority(bits.Len64(occupied[0] >> 1))
}

// topBeside returns the highest priority that has a task other than t, and whether any has.
func (s *turns) topBeside(t *Task) (p abi.Priority, some bool) {
	occupied := s.occupied
	if e := &t.turn; t.place == inTurns && e.next == t {
		occupied[e.priority/64] &^= 1 << (e.priority % 64)
	}
	return highest(occupied), occupied != [2]uint64{}
}

func (s *turns) firstRealTime() *Task {
	if p := s.top(); p != 0 {
		return s.lists[p]
	}
	return nil
}

func (s *turns) insert(t *Task, p abi.Priority, atFront bool) {
	e, first := &t.turn, s.lists[p]
	if p == 0 && !atFront {
		e.used = 0
	}
	if e.priority = p; first == nil {
		e.previous, e.next, atFront = t, t, true
		s.occupied[p/64] |= 1 << (p % 64)
	} else {
		e.previous, e.next = first.turn.previous, first
		e.previous.turn.next, first.turn.previous = t, t
	}
	if atFront {
		s.lists[p] = t
	}
	if p == 0 {
		s.baseline++
	}
}

func (s *turns) remove(t *Task) {
	e := &t.turn
	e.previous.turn.next, e.next.turn.previous = e.next, e.previous
	if e.priority == 0 {
		s.baseline--
	}
	switch p := e.priority; {
	case e.next == t:
		s.lists[p] = nil
		s.occupied[p/64] &^= 1 << (p % 64)
	case s.lists[p] == t:
		s.lists[p] = e.next
	}
}

// rotate sends t to the back of its list.
func (s *turns) rotate(t *Task) {
	s.remove(t)
	s.insert(t, t.turn.priority, false)
}

// turnLength returns how long t runs before an equal does, or 0 for no limit.
func (t *Task) turnLength() time.Duration {
	switch {
	case t.turn.priority == 0:
		return abi.BaselineTurn
	case t.attributes.Policy == abi.PolicyRR:
		return abi.RRTurn
	}
	return 0
}

// charge reports whether running for so long gave the CPU to an equal.
func (s *turns) charge(t *Task, ran time.Duration) (ended bool) {
	e, length := &t.turn, t.turnLength()
	if length == 0 {
		return false
	}
	if e.used += ran; e.used < length {
		return false
	}
	if e.next == t {
		e.used %= length // no timer ends a lone task's turns
		return false
	}
	e.used = 0
	s.rotate(t)
	return true
}

// endOfTurn returns when t, running from now, must give way to an equal.
func (s *turns) endOfTurn(t *Task, now abi.Time) abi.Time {
	if length := t.turnLength(); length != 0 && t.turn.next != t {
		return now.Add(length - t.turn.used)
	}
	return abi.Never
}
