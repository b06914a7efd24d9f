package rq

import "github.com/lagom-os/lagom/internal/abi"

// A taskHeap holds tasks by a time, earliest first: the sleepers by when they
// are due, or the Deadline tasks by their deadlines. It is a leftist heap: each
// operation is O(log n) in the worst case, not merely on average, which matters
// with interrupts off.
type taskHeap struct {
	first *Task
	len   int
}

type heapEntry struct {
	key                 abi.Time
	parent, left, right *Task
	// The number of tasks down the right edge from here, which is never
	// longer than the left one's. It is 0 for a task that is not in the heap.
	rank int
}

func (e *heapEntry) queued() bool { return e.rank != 0 }

func (s *taskHeap) firstKey() abi.Time {
	if s.first == nil {
		return abi.Never
	}
	return s.first.heap.key
}

func (s *taskHeap) insert(t *Task, key abi.Time) {
	t.heap = heapEntry{key: key, rank: 1}
	s.first = meld(s.first, t, nil)
	s.len++
}

func (s *taskHeap) remove(t *Task) {
	parent := t.heap.parent
	children := meld(t.heap.left, t.heap.right, parent)
	switch {
	case parent == nil:
		s.first = children
	case parent.heap.left == t:
		parent.heap.left = children
	default:
		parent.heap.right = children
	}
	for parent != nil && rerank(parent) {
		parent = parent.heap.parent
	}
	t.heap.rank = 0
	s.len--
}

// meld merges two heaps down their right edges, under parent.
func meld(a, b, parent *Task) *Task {
	if a == nil || b != nil && b.heap.key < a.heap.key {
		a, b = b, a
	}
	if a == nil {
		return nil
	}
	a.heap.parent = parent
	if b != nil {
		a.heap.right = meld(a.heap.right, b, a)
		rerank(a)
	}
	return a
}

// rerank restores the heap's shape at t, and reports whether t's rank changed.
func rerank(t *Task) bool {
	e := &t.heap
	if rankOf(e.left) < rankOf(e.right) {
		e.left, e.right = e.right, e.left
	}
	old := e.rank
	e.rank = rankOf(e.right) + 1
	return e.rank != old
}

func rankOf(t *Task) int {
	if t == nil {
		return 0
	}
	return t.heap.rank
}
