package rq

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/eevdf"
)

// A GroupWeight is a group's claim beside its siblings: 100 is a nice 0 task's.
type GroupWeight uint32

// The limits of groups.
const (
	MinGroupWeight     GroupWeight = 1
	DefaultGroupWeight GroupWeight = 100
	MaxGroupWeight     GroupWeight = 10000

	MinQuota           = time.Millisecond
	MinQuotaPeriod     = time.Millisecond
	DefaultQuotaPeriod = 100 * time.Millisecond
	MaxQuotaPeriod     = time.Second

	// A decision does a little work at every level.
	MaxGroupDepth = 8
)

// GroupSettings are what a group may use. They bind only its fair tasks.
type GroupSettings struct {
	Weight GroupWeight
	Quota  time.Duration // CPU time in each Period, on all CPUs together; 0 for no limit
	Period time.Duration
}

// Valid reports whether s can be used.
func (s GroupSettings) Valid() bool {
	return MinGroupWeight <= s.Weight && s.Weight <= MaxGroupWeight && MinQuotaPeriod <= s.Period && s.Period <= MaxQuotaPeriod &&
		(s.Quota == 0 || MinQuota <= s.Quota && s.Quota <= MaxCPUs*s.Period)
}

// A GroupID names a group in a trace. The kernel gives them out; the top level is 0.
type GroupID uint16

// A Group is a set of tasks, and of other groups, that competes as one.
//
// Its quota is one account that every CPU draws on as it runs. No CPU borrows
// ahead, so none of the quota is ever stranded on one that has gone idle.
type Group struct {
	ID       GroupID
	parent   *Group
	settings GroupSettings

	load      atomic.Int64 // of its branches' queues together
	running   atomic.Int32 // on how many CPUs
	usage     atomic.Int64
	throttles atomic.Uint64
	// A new quota gets the account that is not in use, since a CPU that has
	// not heard of it yet would spoil it.
	accounts [2]atomic.Int64
	inUse    int

	branches [MaxCPUs]branch // each guarded by its CPU's lock
}

// Init prepares a group that no task is in yet. The parent is nil at the top level.
func (g *Group) Init(parent *Group, s GroupSettings) {
	g.parent, g.settings = parent, s
	for i := range g.branches {
		b := &g.branches[i]
		b.group, b.isBranch, b.limits = g, true, limits{s, &g.accounts[0]}
		b.entity.Init(s.weight(), eevdf.DefaultSlice)
	}
}

// SetGroup changes g's settings, and returns the CPUs to interrupt. Calls for
// one group must not overlap.
func (s *Scheduler) SetGroup(g *Group, settings GroupSettings) (interrupt CPUSet) {
	if settings.Quota != g.settings.Quota || settings.Period != g.settings.Period {
		g.inUse ^= 1
		g.accounts[g.inUse].Store(0)
	}
	g.settings = settings
	for cpu := range s.Online().All() {
		q, b := s.queues[cpu], &g.branches[cpu]
		q.enter()
		b.limits = limits{settings, &g.accounts[g.inUse]}
		if b.queue.Len() > 0 {
			if b.resumeAt != 0 {
				q.fair.unthrottle(b)
				q.movers[fairMovers].lookAgain()
			}
			q.fair.grown(b, eevdf.Moved, b.entity.Slice())
			interrupt |= q.pickSoon()
		}
		q.unlock()
	}
	return interrupt
}

// Settings returns g's. It must not overlap with SetGroup.
func (g *Group) Settings() GroupSettings { return g.settings }

// Usage returns the CPU time that g's fair tasks have been charged, and how
// often a CPU has stopped them for lack of quota.
func (g *Group) Usage() (ran time.Duration, throttles uint64) {
	return time.Duration(g.usage.Load()), g.throttles.Load()
}

func (s GroupSettings) weight() eevdf.Weight {
	return eevdf.Weight(s.Weight) * eevdf.Nice(0).Weight() / eevdf.Weight(DefaultGroupWeight)
}

// reweigh gives b the part of its group's weight that it has of the group's
// load, so that a group gains nothing by spreading over CPUs.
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
	if own > 0 {
		b.parent.queue.SetWeight(&b.entity, max(eevdf.Weight(eevdf.Load(b.limits.weight())*own/eevdf.Load(total)), idleWeight))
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

// limits are a branch's copy of its group's settings.
type limits struct {
	GroupSettings
	// All that the group has spent, as though it had used up every earlier
	// period's quota. So one word does for every period, a debt carries over,
	// and a saving does not.
	account *atomic.Int64
}

// granted returns the quota of all the periods before now's.
func (l *limits) granted(now Time) time.Duration { return time.Duration(now) / l.Period * l.Quota }

// left returns what the group may still spend in this period.
func (l *limits) left(now Time) time.Duration {
	if l.Quota == 0 {
		return math.MaxInt64
	}
	return l.Quota - max(time.Duration(l.account.Load())-l.granted(now), 0)
}

// spend charges b's group for running until now.
func (b *branch) spend(ran time.Duration, now Time) {
	b.group.usage.Add(int64(ran))
	for l := &b.limits; l.Quota != 0; {
		spent := l.account.Load()
		if l.account.CompareAndSwap(spent, max(spent, int64(l.granted(now.Add(-ran))))+int64(ran)) {
			return
		}
	}
}

// stint returns how long b may run before it looks at the account again. Other
// CPUs may be drawing on it, or about to, and charge it only as their stints end.
func (b *branch) stint(now Time) time.Duration {
	const shortest, longest = 100 * time.Microsecond, 5 * time.Millisecond
	left := max(b.limits.left(now), 1)
	return min(max(left/time.Duration(max(b.group.running.Load(), 1)), shortest), left, longest)
}

// throttle takes b off the CPU until its group's next period.
func (f *fairTree) throttle(b *branch, now Time) {
	b.withdraw()
	b.resumeAt = now - now%Time(b.limits.Period) + Time(b.limits.Period)
	b.nextThrottled, f.throttled, f.resumeAt = f.throttled, b, min(f.resumeAt, b.resumeAt)
	b.group.throttles.Add(1)
	b.reweigh()
	f.shrunk(b.parent)
}

func (f *fairTree) unthrottle(b *branch) {
	b.resumeAt, f.resumeAt = 0, Never
	for link := &f.throttled; *link != nil; {
		if *link == b {
			*link = b.nextThrottled
			continue
		}
		f.resumeAt = min(f.resumeAt, (*link).resumeAt)
		link = &(*link).nextThrottled
	}
}

// resume brings back the branches whose period has come, and reports if any had.
func (f *fairTree) resume(now Time) (some bool) {
	for now >= f.resumeAt {
		b := f.throttled
		for b.resumeAt > now {
			b = b.nextThrottled
		}
		f.unthrottle(b)
		f.grown(b, eevdf.Woken, b.entity.Slice())
		some = true
	}
	return some
}
