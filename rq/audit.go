package rq

import (
	"slices"
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// All in this file is for a kernel that is built with checks, and its one Scheduler.

// queueLocks stands for every queue's lock in the lock order, since no two may nest.
var queueLocks checks.Class

// census lists every task independently of the queues, so that an audit notices one that the
// queues have lost.
var census struct {
	locked atomic.Uint32 // taken after any queue's lock
	tasks  [1 << 16]*Task
	len    int
	groups [1 << 8]*Group // room for an audit's list

	unstarted atomic.Int32 // tasks that are placed, and not yet listed
	untilNext atomic.Int32 // decisions before the next recount
	decided   [abi.MaxCPUs]Breach
}

func (q *Queue) addToCensus(t *Task) {
	q.scheduler.acquire(&census.locked)
	census.tasks[census.len] = t
	census.len++
	if t != q.idle {
		census.unstarted.Add(-1)
	}
	census.locked.Store(0)
}

func (q *Queue) removeFromCensus(t *Task) {
	q.scheduler.acquire(&census.locked)
	i := slices.Index(census.tasks[:census.len], t)
	census.len--
	census.tasks[i] = census.tasks[census.len]
	census.locked.Store(0)
}

// Audit returns what was wrong with q's last decision, if anything. Every so
// many decisions it also stops all the queues and recounts them: the more
// there is to count, the less often. The caller holds no lock.
func (q *Queue) Audit() Breach {
	if b := census.decided[q.cpu]; b.What != "" || census.untilNext.Add(-1) != -1 {
		return b
	}
	s := q.scheduler
	online := s.Online()
	for cpu := range online.All() {
		s.acquire(&s.queues[cpu].locked)
	}
	s.acquire(&census.locked)
	tasks := census.tasks[:census.len]
	b := s.check(tasks, groupsOf(tasks))
	if s.Online() != online { // a queue was counted without its lock
		b = Breach{}
	}
	census.untilNext.Store(int32(len(tasks) * online.Len() / 4))
	census.locked.Store(0)
	for cpu := range online.All() {
		s.queues[cpu].locked.Store(0)
	}
	return b
}

// groupsOf returns the groups that hold the tasks, at any depth.
func groupsOf(tasks []*Task) []*Group {
	n := 0
	for _, t := range tasks {
		for g := t.group; g != nil && !slices.Contains(census.groups[:n], g); g = g.parent {
			census.groups[n] = g
			n++
		}
	}
	return census.groups[:n]
}
