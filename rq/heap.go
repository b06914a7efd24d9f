package rq

// A sleepQueue holds the tasks that wait for a time. It is a leftist heap: each
// operation is O(log n) in the worst case, not merely on average, which matters
// with interrupts off.
type sleepQueue struct {
	first *Task
	len   int
}

type sleepEntry struct {
	due                 Time
	parent, left, right *Task
	// The number of tasks down the right edge from here, which is never
	// longer than the left one's. It is 0 for a task that is not in the heap.
	rank int
}

func (e *sleepEntry) queued() bool { return e.rank != 0 }

func (s *sleepQueue) firstDue() Time {
	if s.first == nil {
		return Never
	}
	return s.first.sleep.due
}

func (s *sleepQueue) insert(t *Task, due Time) {
	t.sleep = sleepEntry{due: due, rank: 1}
	s.first = meld(s.first, t, nil)
	s.len++
}

func (s *sleepQueue) remove(t *Task) {
	parent := t.sleep.parent
	children := meld(t.sleep.left, t.sleep.right, parent)
	switch {
	case parent == nil:
		s.first = children
	case parent.sleep.left == t:
		parent.sleep.left = children
	default:
		parent.sleep.right = children
	}
	for parent != nil && rerank(parent) {
		parent = parent.sleep.parent
	}
	t.sleep.rank = 0
	s.len--
}

// meld merges two heaps down their right edges, under parent.
func meld(a, b, parent *Task) *Task {
	if a == nil || b != nil && b.sleep.due < a.sleep.due {
		a, b = b, a
	}
	if a == nil {
		return nil
	}
	a.sleep.parent = parent
	if b != nil {
		a.sleep.right = meld(a.sleep.right, b, a)
		rerank(a)
	}
	return a
}

// rerank restores the heap's shape at t, and reports whether t's rank changed.
func rerank(t *Task) bool {
	e := &t.sleep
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
	return t.sleep.rank
}
