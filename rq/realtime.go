package rq

import (
	"math/bits"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// A realTimeQueue holds the FIFO and RR tasks, in a list for each priority. The first task of
// the highest priority runs. A task that is preempted stays first in its list, and one that
// wakes or yields goes last.
//
// Priority 0 is below the real-time ones. It holds the fair tasks while simple round robin
// stands in for EEVDF, as a baseline to measure EEVDF against.
type realTimeQueue struct {
	lists    [abi.MaxPriority + 1]list.List[Task]
	occupied [2]uint64 // a bit for each list that is not empty
}

// A realTimeEntry is a task's place in a realTimeQueue.
type realTimeEntry struct {
	link     list.Link[Task]
	priority abi.Priority
	used     time.Duration // of its quantum
}

func (s *realTimeQueue) first(p abi.Priority) *Task { return s.lists[p].First() }

// roundRobinLen returns how many fair tasks s holds.
func (s *realTimeQueue) roundRobinLen() int { return s.lists[0].Len() }

// alone reports whether t, which s holds, is the only task of its priority.
func (s *realTimeQueue) alone(t *Task) bool { return s.lists[t.realTime.priority].Len() == 1 }

// top returns the highest priority that has a task, or 0.
func (s *realTimeQueue) top() abi.Priority { return highest(s.occupied) }

func highest(occupied [2]uint64) abi.Priority {
	if occupied[1] != 0 {
		return abi.Priority(63 + bits.Len64(occupied[1]))
	}
	return abi.Priority(bits.Len64(occupied[0] >> 1))
}

// topBeside returns the highest priority that has a task other than t, and whether any has.
func (s *realTimeQueue) topBeside(t *Task) (p abi.Priority, some bool) {
	occupied := s.occupied
	if e := &t.realTime; t.place == inRealTime && s.alone(t) {
		occupied[e.priority/64] &^= 1 << (e.priority % 64)
	}
	return highest(occupied), occupied != [2]uint64{}
}

func (s *realTimeQueue) firstRealTime() *Task {
	if p := s.top(); p != 0 {
		return s.lists[p].First()
	}
	return nil
}

func (s *realTimeQueue) insert(t *Task, p abi.Priority, atFront bool) {
	e := &t.realTime
	e.priority = p
	if p == 0 && !atFront {
		e.used = 0
	}
	if atFront {
		s.lists[p].Prepend(t, &e.link)
	} else {
		s.lists[p].Append(t, &e.link)
	}
	s.occupied[p/64] |= 1 << (p % 64)
}

func (s *realTimeQueue) remove(t *Task) {
	p := t.realTime.priority
	s.lists[p].Remove(&t.realTime.link)
	if s.lists[p].Len() == 0 {
		s.occupied[p/64] &^= 1 << (p % 64)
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
		return abi.BaselineTurn
	case t.attributes.Policy == abi.PolicyRR:
		return abi.RRTurn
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
	if s.alone(t) {
		e.used %= length // no timer ends a lone task's quanta, so many may have gone by
		return false
	}
	e.used = 0
	s.rotate(t)
	return true
}

// endOfQuantum returns when t, running from now, must give way to an equal.
func (s *realTimeQueue) endOfQuantum(t *Task, now abi.Time) abi.Time {
	if length := t.quantum(); length != 0 && !s.alone(t) {
		return now.Add(length - t.realTime.used)
	}
	return abi.Never
}
