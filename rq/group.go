package rq

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// A Group is a set of tasks, and of other groups, that competes as one.
type Group struct {
	ID     abi.GroupID
	parent *Group
	limits limits    // the newest; the branches' copies follow
	excess overdraft // see carryOver

	load      atomic.Int64 // the weight in all its branches' queues
	present   atomic.Int32 // on how many CPUs it has members that are ready
	running   atomic.Int32 // on how many CPUs one of its tasks is running
	earmarked atomic.Int64 // a time.Duration: the sum of what is earmarked for its branches
	usage     atomic.Int64 // a time.Duration
	throttles atomic.Uint64
	// A new quota gets the account that is not in use, because a CPU that still has the old
	// limits would charge it by the old rules.
	accounts [2]atomic.Int64
	inUse    int

	branches [abi.MaxCPUs]branch // each guarded by its CPU's lock
}

// Init prepares a group that no task is in yet. The parent is nil at the top level.
func (g *Group) Init(parent *Group, s abi.GroupSettings) {
	g.parent, g.limits = parent, limits{GroupSettings: s, account: &g.accounts[0]}
	for i := range g.branches {
		b := &g.branches[i]
		b.group, b.isBranch, b.limits = g, true, g.limits
		b.entity.Init(weightOf(s), abi.DefaultSlice)
	}
}

// SetGroup changes g's settings, and returns the CPUs to interrupt. Calls for
// one group must not overlap.
func (s *Scheduler) SetGroup(g *Group, settings abi.GroupSettings) (interrupt abi.CPUSet) {
	old, now := g.limits, s.Clock()
	g.limits.GroupSettings = settings
	newQuota := settings.Quota != old.Quota || settings.Period != old.Period
	if newQuota {
		g.inUse ^= 1
		g.limits.origin, g.limits.account = now, &g.accounts[g.inUse]
		g.limits.account.Store(0)
	}
	for cpu := range s.Online().All() {
		q, b := s.queues[cpu], &g.branches[cpu]
		q.enter()
		b.limits = g.limits
		if newQuota {
			b.earmark(0)
		}
		if newQuota && b.resumeAt != 0 {
			q.fair.unthrottle(b)
		}
		if b.queue.Len() > 0 {
			q.fair.propagate(b, abi.ArrivedMoved)
			q.migratable[fairTasks].retryAll()
			interrupt |= q.pickSoon()
		}
		q.unlock()
	}
	if newQuota { // only now has every CPU done with the old account
		g.carryOver(&old, now)
	}
	return interrupt
}

// Settings returns g's settings. It must not overlap with SetGroup.
func (g *Group) Settings() abi.GroupSettings { return g.limits.GroupSettings }

// Usage returns the CPU time that g's fair tasks have been charged, and how
// often a CPU has stopped them for lack of quota.
func (g *Group) Usage() (ran time.Duration, throttles uint64) {
	return time.Duration(g.usage.Load()), g.throttles.Load()
}

func weightOf(s abi.GroupSettings) eevdf.Weight {
	return eevdf.Weight(s.Weight) * eevdf.WeightOf(abi.Nice(0)) / eevdf.Weight(abi.DefaultGroupWeight)
}

// reweigh sets b's weight. The group's weight is divided among its branches in proportion to
// their loads, so that a group gains nothing by spreading over CPUs.
func (b *branch) reweigh() {
	own := b.queue.TotalWeight()
	if b.resumeAt != 0 {
		own = 0
	}
	total := b.group.load.Load()
	if own != b.reported {
		total = b.group.load.Add(int64(own) - int64(b.reported))
		b.reported = own
	}
	b.weighedAgainst = total
	if own > 0 {
		b.parent.queue.SetWeight(&b.entity, max(eevdf.Weight(eevdf.Load(weightOf(b.limits.GroupSettings))*own/eevdf.Load(total)), idleWeight))
	}
}

func (b *branch) setRunning(running bool) {
	switch {
	case running && !b.running:
		b.group.running.Add(1)
	case !running && b.running:
		b.group.running.Add(-1)
	}
	b.running = running
}
