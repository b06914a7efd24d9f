package rq

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// These reach inside a scheduler that nothing else is using.

// ForgetTimer makes it as though q's last decision had asked for none.
func (q *Queue) ForgetTimer() abi.Time {
	q.decideBy = abi.Never
	return abi.Never
}

// The bounds of one decision and of one balancing pass.
const MaxBatch, MaxVisits = maxBatch, maxVisits

// Level ranks t: 1 if it is Idle, 2 if it is otherwise fair, and more the more urgent it is.
func (t *Task) Level() int { return int(t.level.Load()) }

// Wants returns the CPUs that t could run on at once: none if it is asleep,
// running, or held back by a budget or quota.
func (t *Task) Wants() abi.CPUSet {
	q := t.queue.Load()
	if state := t.RunState(); state == Sleeping || state == Dead || t == q.current && state != Waking || t.throttled() {
		return 0
	}
	for b := t.fair.parent; t.place == inFair && b.group != nil; b = b.parent {
		if b.limits.Quota != 0 && (b.sharedQuota(q.scheduler.Clock()) == 0 || q.retryAt != abi.Never) {
			return 0
		}
	}
	return t.mayUse()
}

// A View is what the search needs to know of a task, after every event.
type View struct {
	CPU              abi.CPU
	Ready, Throttled bool // it is in a class; if it is not throttled, it could run there
	MayUse           abi.CPUSet
	Fair             bool     // the fair class has it
	Group            *Group   // that binds it
	Budgeted         bool     // the Deadline class has it, on its own budget
	Due              abi.Time // then its deadline; for a sleeper, when it wakes
	JumpsQueue       bool     // it is expedited under round robin, where that puts it first
	Slice            time.Duration
	Share            float64 // of its CPU's fair class, by the weights of the ready
	Weight           float64
}

// View describes t.
func (t *Task) View() View {
	q := t.queue.Load()
	v := View{CPU: q.cpu, Ready: t.place != nowhere, Throttled: t.throttled(), MayUse: t.mayUse(), Fair: t.isFair(), Due: abi.Never}
	v.JumpsQueue = t.expedition.on && t.place == inRealTime
	v.Budgeted = t.place == inEDF && t.inherited.Due == 0
	if t.timed.queued() {
		v.Due = t.timed.at
	}
	switch {
	case t.place == inFair:
		v.Group, v.Slice, v.Share, v.Weight = t.group, t.attributes.Slice, 1, float64(t.attributes.weight())
		for m := &t.fair; m.parent != nil && !v.Throttled; m = &m.parent.member {
			v.Share *= float64(m.entity.Weight()) / float64(m.parent.queue.TotalWeight())
		}
	case v.Fair:
		v.Slice, v.Share, v.Weight = abi.BaselineQuantum, 1/float64(q.realTime.roundRobinLen), 1
	}
	return v
}

// Parent returns the group that g is in, or nil.
func (g *Group) Parent() *Group { return g.parent }

// Load returns the weight of g's members on all CPUs.
func (g *Group) Load() int64 { return g.load.Load() }

// On describes g on a CPU: its slice, and whether its weight there is out of date.
func (g *Group) On(cpu abi.CPU) (competes bool, slice time.Duration, stale bool) {
	b := &g.branches[cpu]
	return b.entity.Queued(), b.entity.Slice(), b.weighedAgainst != g.load.Load()
}

// Picks returns how often q has chosen a task.
func (q *Queue) Picks() uint64 { return q.counters.ToOther + q.counters.ToSame }

// Serves returns the Level that a task must exceed to be wronged by what q runs.
func (q *Queue) Serves() int {
	switch {
	case q.halted:
		return int(idleLevel)
	case q.runsOnReserve:
		return int(reserveLevel)
	}
	return max(q.current.Level(), int(min(q.topLevel(), fairLevel))) // an Idle task has its share of a busy CPU too
}

// Migratable returns the tasks that the balancer looks at on q, from where its
// next pass starts.
func (q *Queue) Migratable() (all []*Task) {
	for i := range q.migratable {
		for t := range q.migratable[i].tasks.All() {
			all = append(all, t)
		}
	}
	return all
}

// CheckDecision checks what must hold just after a decision of q's.
func (q *Queue) CheckDecision() error {
	b := q.checkDecision()
	// In the kernel, another CPU's promise may have raised it already.
	agree(&b, "the level shown", level(q.level.Load()), q.topLevel())
	return b.err()
}

// Check recounts all that the queues keep count of, given every task that is
// alive and every group.
func (s *Scheduler) Check(tasks []*Task, groups []*Group) error {
	return s.check(slices.Clone(tasks), groups).err()
}

func (b Breach) err() error {
	if b.What == "" {
		return nil
	}
	return fmt.Errorf("cpu%d: %s: %d, but should be %d", b.CPU, b.What, b.Kept, b.Counted)
}
