package rq

import (
	"fmt"

	"github.com/lagom-os/lagom/eevdf"
)

// These look inside a scheduler that nothing else is using, and change nothing.

// The bounds of one decision and of one balancing pass.
const MaxBatch, MaxVisits = maxBatch, maxVisits

// Level ranks t: 1 if it is fair, and more the more urgent it is.
func (t *Task) Level() int { return int(t.level.Load()) }

// Wants returns the CPUs that t could run on at once: none if it is asleep,
// running, or held back by a budget or quota.
func (t *Task) Wants() CPUSet {
	q := t.queue.Load()
	if state := t.RunState(); state == Sleeping || state == Dead || t == q.current && state != Waking || t.throttled() {
		return 0
	}
	return t.mayUse()
}

// Serves returns the Level that a task must exceed to be wronged by what q runs.
func (q *Queue) Serves() int {
	switch {
	case q.halted:
		return int(idleLevel)
	case q.reserved:
		return int(reserveLevel)
	}
	return q.current.Level()
}

// Movers returns the tasks that the balancer looks at on q, from where its
// next pass starts.
func (q *Queue) Movers() (all []*Task) {
	for i := range q.movers {
		m := &q.movers[i]
		for n, t := 0, m.first; n < m.len; n, t = n+1, t.mover.next {
			all = append(all, t)
		}
	}
	return all
}

// An audit remembers the first of its checks that fails.
type audit struct{ err error }

func agree[T comparable](a *audit, what string, kept, counted T) {
	if kept != counted && a.err == nil {
		a.err = fmt.Errorf("%s: %v, but should be %v", what, kept, counted)
	}
}

// CheckDecision checks what must hold just after a decision of q's.
func (q *Queue) CheckDecision() error {
	var a audit
	agree(&a, "the level shown", level(q.level.Load()), q.topLevel())
	agree(&a, "the load shown", eevdf.Load(q.load.Load()), q.fairLoad())
	agree(&a, "shown as idle", q.scheduler.idleCPUs().Has(q.cpu), q.halted)
	agree(&a, "shown as alone", q.alone.Load() == 1, q.plain && q.ready == 1)
	if t := q.current; !q.halted {
		agree(&a, "the running task is ready", t.place.ready() && !t.throttled() && !t.waiting, true)
		agree(&a, "the running task may be here", t.mayUse().Has(q.cpu), true)
		agree(&a, "EEVDF charges the running task", t.place != inFair || t.fair.parent.queue.Current() == &t.fair.entity, true)
	}
	return a.err
}

// Check recounts all that the queues keep count of, given every task that is
// alive and every group.
func (s *Scheduler) Check(tasks []*Task, groups []*Group) error {
	var a audit
	var on [MaxCPUs][]*Task
	var admitted [MaxCPUs]bandwidth
	for _, t := range tasks {
		on[t.CPU()] = append(on[t.CPU()], t)
		if t.attributes.Policy == Deadline {
			admitted[t.server.home.cpu] += t.attributes.bandwidth()
		}
		agree(&a, "a task's level", level(t.level.Load()), levelOf(t.urgency()))
	}
	for cpu := range s.Online().All() {
		q := s.queues[cpu]
		agree(&a, "admitted bandwidth", q.admitted.load(), min(admitted[cpu], maxAdmitted))
		q.checkCounts(&a, on[cpu])
		q.checkMovers(&a, on[cpu])
		q.checkBranches(&a, on[cpu], groups)
		if a.err != nil {
			return fmt.Errorf("cpu%d: %w", cpu, a.err)
		}
	}
	for _, g := range groups {
		var load int64
		var running int32
		for cpu := range s.Online().All() {
			b := &g.branches[cpu]
			if load += int64(b.reported); b.entity.Queued() && b.parent.below() == b {
				running++
			}
		}
		agree(&a, "a group's load", g.load.Load(), load)
		agree(&a, "CPUs running a group", g.running.Load(), running)
	}
	return a.err
}

func (q *Queue) checkCounts(a *audit, tasks []*Task) {
	var in [outOfBudget + 1]int
	var baseline, timed, ungrouped int
	var arriving eevdf.Load
	for _, t := range tasks {
		in[t.place]++
		arriving += t.expected
		if t.place == inFair && t.group == nil {
			ungrouped++
		}
		if t.place == inTurns && t.isFair() {
			baseline++
		}
		if t.place != inDeadlines && t.heap.queued() {
			timed++
		}
		agree(a, "a task is in its class", t.belongs() || t.place == inDeadlines || t.place == outOfBudget, true)
		if t.place.ready() && t != q.current {
			agree(a, "a waiting task is counted as one, and may be here", t.waiting && t.mayUse().Has(q.cpu), true)
		}
	}
	agree(a, "ready tasks", q.ready, in[inFair]+in[inTurns]+in[inDeadlines])
	agree(a, "ungrouped tasks", q.fair.ungrouped, ungrouped)
	agree(a, "a plain queue holds only those", !q.plain || q.ready == ungrouped, true)
	agree(a, "Deadline tasks", q.deadlines.len, in[inDeadlines])
	agree(a, "round-robin tasks", q.turns.baseline, baseline)
	agree(a, "sleepers", q.sleepers.len, timed)
	agree(a, "load on its way", eevdf.Load(q.arriving.Load()), arriving)
}

func (q *Queue) checkMovers(a *audit, tasks []*Task) {
	online, total := q.scheduler.Online(), 0
	for i := range q.movers {
		m := &q.movers[i]
		var n int
		var wanted CPUSet
		for _, t := range tasks {
			if t.place.ready() && t != q.current && (t.mayUse()&online).Len() > 1 && t.isFair() == (i == fairMovers) {
				n, wanted = n+1, wanted|t.mayUse()
				agree(a, "a mover is listed, and not above the top", t.mover.list == m && t.level.Load() <= m.top.Load(), true)
			}
		}
		agree(a, "movers", m.len, n)
		agree(a, "the CPUs that movers want", CPUSet(m.wanted.Load())&online, wanted&online)
		total += n
	}
	agree(a, "shown as crowded", CPUSet(q.scheduler.crowded.Load()).Has(q.cpu), total > 0)
}

func (q *Queue) checkBranches(a *audit, tasks []*Task, groups []*Group) {
	weightIn := func(b *branch) (load eevdf.Load) {
		for _, t := range tasks {
			if t.place == inFair && t.fair.parent == b {
				load += eevdf.Load(t.attributes.weight())
			}
		}
		for _, g := range groups {
			if child := &g.branches[q.cpu]; child.entity.Queued() && child.parent == b {
				load += eevdf.Load(child.entity.Weight())
			}
		}
		return load
	}
	agree(a, "the top level's weight", q.fair.root.queue.TotalWeight(), weightIn(&q.fair.root))
	throttled, resumeAt := 0, Never
	for _, g := range groups {
		b := &g.branches[q.cpu]
		agree(a, "a group's weight", b.queue.TotalWeight(), weightIn(b))
		agree(a, "a group competes", b.entity.Queued(), b.queue.Len() > 0 && b.resumeAt == 0)
		agree(a, "a group reports load", b.reported > 0, b.entity.Queued())
		agree(a, "a group's slice is in range", eevdf.MinSlice <= b.entity.Slice() && b.entity.Slice() <= eevdf.MaxSlice, true)
		if b.resumeAt != 0 {
			throttled, resumeAt = throttled+1, min(resumeAt, b.resumeAt)
			agree(a, "an empty group is throttled", b.queue.Len() == 0, false)
		}
	}
	listed := 0
	for b := q.fair.throttled; b != nil; b = b.nextThrottled {
		listed++
	}
	agree(a, "throttled groups", listed, throttled)
	agree(a, "when the first resumes", q.fair.resumeAt, resumeAt)
}
