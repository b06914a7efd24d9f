package rq

import (
	"math/bits"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A realTimeQueue holds the FIFO and RR tasks, in a list for each priority. The first task of
// the highest priority runs. A task that is preempted stays first in its list, and one that
// wakes or yields goes last.
//
// Priority 0 is below the real-time ones. It holds the fair tasks while simple round robin
// stands in for EEVDF, as a baseline to measure EEVDF against.
//
// The lists are circular and have one word for a head, because a hundred list.Lists would push
// a Queue's fields beyond the 4 KiB that arm64 reaches in one instruction.
type realTimeQueue struct {
	lists         [abi.MaxPriority + 1]*Task // the first task of each priority
	occupied      [2]uint64                  // a bit for each list that is not empty
	top           abi.Priority               // the highest that has a task, or 0
	roundRobinLen int                        // how many tasks have priority 0
}

// A realTimeEntry is a task's place in a realTimeQueue.
type realTimeEntry struct {
	previous, next *Task
	priority       abi.Priority
	used           time.Duration // of its quantum
}

func (s *realTimeQueue) first(p abi.Priority) *Task { return s.lists[p] }

// aloneInList reports whether t, which is in a realTimeQueue, is the only task of its priority.
func (t *Task) aloneInList() bool { return t.realTime.next == t }

func highest(occupied [2]uint64) abi.Priority {
	if occupied[1] != 0 {
		return abi.Priority(63 + bits.Len64(occupied[1]))
	}
	return abi.Priority(bits.Len64(occupied[0] >> 1))
}

// topBeside returns the highest priority that has a task other than t, and whether any has.
func (s *realTimeQueue) topBeside(t *Task) (p abi.Priority, some bool) {
	occupied := s.occupied
	if e := &t.realTime; t.place == inRealTime && t.aloneInList() {
		occupied[e.priority/64] &^= 1 << (e.priority % 64)
	}
	return highest(occupied), occupied != [2]uint64{}
}

func (s *realTimeQueue) firstRealTime() *Task {
	if s.top != 0 {
		return s.lists[s.top]
	}
	return nil
}

func (s *realTimeQueue) insert(t *Task, p abi.Priority, atFront bool) {
	e := &t.realTime
	e.priority = p
	if p == 0 {
		s.roundRobinLen++
		if !atFront {
			e.used = 0
		}
	}
	first := s.lists[p]
	if first == nil {
		e.previous, e.next, s.lists[p] = t, t, t
		s.occupied[p/64] |= 1 << (p % 64)
		if p > s.top {
			s.top = p
		}
		return
	}
	e.previous, e.next = first.realTime.previous, first
	e.previous.realTime.next, first.realTime.previous = t, t
	if atFront {
		s.lists[p] = t
	}
}

func (s *realTimeQueue) remove(t *Task) {
	e := &t.realTime
	e.previous.realTime.next, e.next.realTime.previous = e.next, e.previous
	if e.priority == 0 {
		s.roundRobinLen--
	}
	switch p := e.priority; {
	case e.next == t:
		s.lists[p] = nil
		s.occupied[p/64] &^= 1 << (p % 64)
		s.top = highest(s.occupied)
	case s.lists[p] == t:
		s.lists[p] = e.next
	}
}

// rotate sends t to the back of its list.
func (s *realTimeQueue) rotate(t *Task) {
	s.remove(t)
	s.insert(t, t.realTime.priority, false)
}

// quantum returns how long t runs before it gives way to a task of equal priority, or 0 for no
// limit.
func (t *Task) quantum() time.Duration {
	switch {
	case t.realTime.priority == 0:
		return abi.BaselineQuantum
	case t.attributes.Policy == abi.PolicyRR:
		return abi.RRQuantum
	}
	return 0
}

// charge adds a run to t's quantum. If that ends the quantum and an equal is waiting, it
// rotates t to the back and reports true.
func (s *realTimeQueue) charge(t *Task, ran time.Duration) (ended bool) {
	e, length := &t.realTime, t.quantum()
	if length == 0 {
		return false
	}
	e.used += ran
	if e.used < length {
		return false
	}
	if t.aloneInList() {
		e.used %= length // no timer ends a lone task's quanta, so many may have gone by
		return false
	}
	e.used = 0
	s.rotate(t)
	return true
}

// endOfQuantum returns when t, running from now, must give way to an equal.
func (s *realTimeQueue) endOfQuantum(t *Task, now abi.Time) abi.Time {
	if length := t.quantum(); length != 0 && !t.aloneInList() {
		return now.Add(length - t.realTime.used)
	}
	return abi.Never
}
