package rq

import (
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// These are the queues' invariants. The host tests, the explorer and a kernel
// that is built with checks all hold the queues to them. They change nothing.

// A Breach is the first invariant that was found not to hold. The zero Breach is none.
type Breach struct {
	What          string
	CPU           abi.CPU
	Kept, Counted int64 // the queue's figure and the true one; 0 and 1 for a statement that is false
}

func agree[T ~int | ~int32 | ~int64 | ~uint32 | ~uint64](b *Breach, what string, kept, counted T) {
	if kept != counted && b.What == "" {
		b.What, b.Kept, b.Counted = what, int64(kept), int64(counted)
	}
}

func (b *Breach) require(what string, holds bool) {
	if !holds {
		agree(b, what, 0, 1)
	}
}

// checkDecision checks what must hold at the end of a decision, under q's lock.
func (q *Queue) checkDecision() Breach {
	a := Breach{CPU: q.cpu}
	agree(&a, "the level published", q.publishedLevel, q.topLevel())
	agree(&a, "the load shown", eevdf.Load(q.load.Load()), q.fairLoad())
	a.require("it is shown as idle just if it halts", q.scheduler.idleCPUs().Has(q.cpu) == q.halted)
	a.require("it is shown as in the background just if it is", q.scheduler.backgroundCPUs().Has(q.cpu) == (q.publishedLevel == backgroundLevel))
	a.require("it is shown as alone just if it is", q.alone.Load() == (q.fastPath && q.ready == 1))
	if t := q.current; !q.halted {
		a.require("the running task is ready", t.place.ready() && !t.throttled() && !t.waiting)
		a.require("the running task may be here", t.queue.Load() == q && t.mayUse().Has(q.cpu))
		a.require("EEVDF charges the running task", t.place != inFair || t.fair.parent.queue.Current() == &t.fair.entity)
	}
	return a
}

// check recounts all that the queues keep count of, given every task that is alive,
// which it reorders, and their groups. No queue's lock may be taken meanwhile.
func (s *Scheduler) check(tasks []*Task, groups []*Group) (a Breach) {
	var admitted [abi.MaxCPUs]demand
	for _, t := range tasks {
		if a := &t.own.attributes; a.Policy == abi.PolicyDeadline {
			admitted[t.server.home.cpu] += a.demand()
		}
	}
	for cpu := range s.Online().All() {
		q := s.queues[cpu]
		own := q.gather(tasks)
		a.CPU, tasks = cpu, tasks[len(own):]
		agree(&a, "admitted demand", q.admitted.load(), admitted[cpu])
		a.require("what is admitted fits", admitted[cpu].fits())
		q.checkCounts(&a, own)
		q.checkMigratable(&a, own)
		q.checkBranches(&a, own, groups)
		if a.What != "" {
			return a
		}
	}
	for _, g := range groups {
		var load int64
		var running, present int32
		var reserved time.Duration
		for cpu := range s.Online().All() {
			b := &g.branches[cpu]
			load += int64(b.reported)
			if b.entity.Queued() && b.parent.below() == b {
				running++
			}
			reserved += b.earmarked
			if b.queue.Len() > 0 {
				present++
			}
		}
		agree(&a, "a group's load on all CPUs", g.load.Load(), load)
		agree(&a, "CPUs running a group", g.running.Load(), running)
		agree(&a, "CPUs with members of a group", g.present.Load(), present)
		agree(&a, "a group's reserved quota", time.Duration(g.earmarked.Load()), reserved)
	}
	return a
}

// gather moves q's tasks to the front, and returns them.
func (q *Queue) gather(tasks []*Task) []*Task {
	n := 0
	for i, t := range tasks {
		if t.queue.Load() == q {
			tasks[i], tasks[n] = tasks[n], t
			n++
		}
	}
	return tasks[:n]
}

func (q *Queue) checkCounts(a *Breach, tasks []*Task) {
	var in [outOfBudget + 1]int
	var baseline, timed, ungrouped, between, expedited int
	var arriving eevdf.Load
	for _, t := range tasks {
		agree(a, "a task's level", level(t.level.Load()), t.levelInForce())
		in[t.place]++
		arriving += t.expected
		if t.place == nowhere && t.awake() {
			between++
		}
		a.require("a task in a class is awake", t.place == nowhere || t.awake())
		if t.place == inFair && t.group == nil {
			ungrouped++
		}
		if t.place != nowhere && t.expedition.on {
			expedited++
		}
		if t.place == inRealTime && t.isFair() {
			baseline++
		}
		if t.place != inEDF && t.timed.queued() {
			timed++
		}
		a.require("a task is in its class", t.belongs() || t.place == inEDF || t.place == outOfBudget)
		if t.place.ready() && t != q.current {
			a.require("a waiting task is counted as one, and may be here", t.waiting && t.mayUse().Has(q.cpu))
		}
	}
	agree(a, "ready tasks", q.ready, in[inFair]+in[inRealTime]+in[inEDF])
	agree(a, "ungrouped tasks", q.fair.ungrouped, ungrouped)
	a.require("a queue on the fast path holds only those", !q.fastPath || q.ready == ungrouped)
	agree(a, "expedited tasks", q.expedited, expedited)
	agree(a, "Deadline tasks", q.edf.len, in[inEDF])
	agree(a, "round-robin tasks", q.realTime.roundRobinLen, baseline)
	agree(a, "sleepers", q.sleepers.len(), timed)
	agree(a, "awake tasks between queues", awakeFrom(q.woken.Load())+awakeFrom(q.backlog.first)+awakeFrom(q.leaving), between)
	if kept := eevdf.Load(q.arriving.Load()); !checks.On || census.unstarted.Load() == 0 {
		agree(a, "load on its way", kept, arriving)
	}
}

func (t *Task) awake() bool {
	state := t.state.load()
	return state == Queued || state == Blocking
}

// awakeFrom counts the tasks that are being moved, not woken, in a chain.
func awakeFrom(t *Task) (n int) {
	for ; t != nil; t = t.nextWoken {
		if t.awake() {
			n++
		}
	}
	return n
}

func (q *Queue) checkMigratable(a *Breach, tasks []*Task) {
	online, total := q.scheduler.Online(), 0
	for i := range q.migratable {
		m := &q.migratable[i]
		var n int
		var wanted abi.CPUSet
		for _, t := range tasks {
			if t.place.ready() && t != q.current && (t.mayUse()&online).Len() > 1 && t.isFair() == (i == fairTasks) {
				n, wanted = n+1, wanted|t.mayUse()
				a.require("a migratable task is listed, and not above the top", t.migratable.list == m && t.level.Load() <= m.top.Load())
			}
		}
		agree(a, "migratable tasks", m.len(), n)
		agree(a, "the CPUs that migratable tasks want", abi.CPUSet(m.wanted.Load())&online, wanted&online)
		total += n
	}
	a.require("it is shown as overloaded just if it has migratable tasks", abi.CPUSet(q.scheduler.overloaded.Load()).Has(q.cpu) == (total > 0))
	blocks := q.blocker.cpus.Load() != 0
	a.require("it is shown as blocked just if it has a blocker", abi.CPUSet(q.scheduler.blocked.Load()).Has(q.cpu) == blocks)
	if blocks {
		total++
	}
	agree(a, "advertised tasks", q.advertised, total)
}

func (q *Queue) checkBranches(a *Breach, tasks []*Task, groups []*Group) {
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
	throttled, resumeAt := 0, abi.Never
	for _, g := range groups {
		b := &g.branches[q.cpu]
		agree(a, "a group's weight", b.queue.TotalWeight(), weightIn(b))
		a.require("a group competes unless it is empty or throttled", b.entity.Queued() == (b.queue.Len() > 0 && b.resumeAt == 0))
		a.require("a group reports load just if it competes", b.reported > 0 == b.entity.Queued())
		a.require("a group is Idle just if all its members are", !b.entity.Queued() || b.entity.Policy() == b.policy())
		if b.resumeAt != 0 {
			throttled, resumeAt = throttled+1, min(resumeAt, b.resumeAt)
			a.require("a throttled group is not empty", b.queue.Len() > 0)
		}
	}
	agree(a, "throttled groups", q.fair.throttled.Len(), throttled)
	agree(a, "when the first resumes", q.fair.resumeAt, resumeAt)
}
