package rq

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/tree"
)

// A timeQueue holds tasks in the order of a time, earliest first and then by
// arrival: sleepers by when they are due, or Deadline tasks by their deadlines.
type timeQueue struct {
	tasks    tree.Tree[Task]
	first    *Task    // or nil; kept here so that a decision need not descend the tree
	earliest abi.Time // the first task's time, or Never
	len      int
}

// A timeEntry is a task's place in a timeQueue.
type timeEntry struct {
	at   abi.Time
	node tree.Node[Task]
}

func (e *timeEntry) queued() bool { return e.node.Listed() }

func dueBefore(a, b *Task) bool { return a.timed.at < b.timed.at }

func (s *timeQueue) insert(t *Task, at abi.Time) {
	t.timed.at = at
	s.tasks.Insert(t, &t.timed.node, dueBefore)
	s.len++
	if s.first == nil || at < s.earliest {
		s.first, s.earliest = t, at
	}
}

func (s *timeQueue) remove(t *Task) {
	s.tasks.Remove(&t.timed.node)
	s.len--
	if s.len == 0 {
		s.first, s.earliest = nil, abi.Never
	} else if t == s.first {
		s.first = s.tasks.First()
		s.earliest = s.first.timed.at
	}
}
