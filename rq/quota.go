package rq

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file is bandwidth control for groups, like Linux's cpu.max. A group's quota is one
// account that every CPU draws on as it runs, so a CPU that goes idle strands none of it. A
// CPU that finds nothing left throttles its branch until the next period.
//
// The quickest CPU could then take everything, in every period. So a little quota is earmarked
// for each branch that resumes. The branch keeps that until it has spent it or has no members.

// maxEarmarked is enough for one slice, and little to strand on a CPU that is busy with other
// work.
const maxEarmarked = abi.DefaultSlice

// limits are a group's settings and its account. Each branch has a copy.
type limits struct {
	abi.GroupSettings
	origin abi.Time // when the first period began
	// account is all that the group has spent since origin, counted as though it had used up
	// every earlier period's quota. So one word serves for every period: an overrun carries
	// over to the next, and unused quota does not.
	account *atomic.Int64
}

// granted returns the quota of all the periods before now's.
func (l *limits) granted(now abi.Time) time.Duration { return now.Since(l.origin) / l.Period * l.Quota }

func (l *limits) nextPeriod(now abi.Time) abi.Time {
	return now.Add(l.Period - now.Since(l.origin)%l.Period)
}

// spent returns how much of the present period's quota is gone. After an overrun that is more
// than the quota.
func (l *limits) spent(now abi.Time) time.Duration {
	return max(time.Duration(l.account.Load())-l.granted(now), 0)
}

// allowance returns what b may still spend in this period.
func (b *branch) allowance(now abi.Time) time.Duration { return b.earmarked + b.sharedQuota(now) }

// sharedQuota returns what is left of this period's quota and is earmarked for no branch.
func (b *branch) sharedQuota(now abi.Time) time.Duration {
	if b.limits.Quota == 0 {
		return math.MaxInt64
	}
	return max(b.limits.Quota-b.limits.spent(now)-time.Duration(b.group.earmarked.Load()), 0)
}

// earmark sets how much of the quota is kept for b alone.
func (b *branch) earmark(d time.Duration) {
	if d != b.earmarked {
		b.group.earmarked.Add(int64(d - b.earmarked))
		b.earmarked = d
	}
}

// spend charges b's group for running until now.
func (b *branch) spend(ran time.Duration, now abi.Time) {
	b.group.usage.Add(int64(ran))
	for l := &b.limits; l.Quota != 0; {
		spent := l.account.Load()
		if l.account.CompareAndSwap(spent, max(spent, int64(l.granted(now.Add(-ran))))+int64(ran)) {
			break
		}
	}
	b.earmark(max(b.earmarked-ran, 0))
}

// quotaSlice returns how long b may run before it checks the account again. It is only a part
// of what is left, because other CPUs may be running the group too, and they charge the
// account only after they have run.
func (b *branch) quotaSlice(now abi.Time) time.Duration {
	const shortest, longest = 100 * time.Microsecond, 5 * time.Millisecond
	if b.earmarked > 0 {
		return b.earmarked
	}
	left := max(b.allowance(now), 1)
	return min(max(left/time.Duration(max(b.group.running.Load(), 1)), shortest), left, longest)
}

// throttle takes b off the CPU until its group's next period.
func (f *fairTree) throttle(b *branch, now abi.Time) {
	b.withdraw()
	b.group.throttles.Add(1)
	f.holdUntil(b, b.limits.nextPeriod(now))
	f.propagate(b, abi.ArrivedMoved)
}

func (f *fairTree) holdUntil(b *branch, at abi.Time) {
	b.resumeAt = at
	f.throttled.Prepend(b, &b.throttled)
	f.resumeAt = min(f.resumeAt, at)
}

func (f *fairTree) unthrottle(b *branch) {
	b.resumeAt, f.resumeAt = 0, abi.Never
	f.throttled.Remove(&b.throttled)
	for other := range f.throttled.All() {
		f.resumeAt = min(f.resumeAt, other.resumeAt)
	}
}

// resume unthrottles the branches whose next period has begun, and reports whether there were
// any.
func (f *fairTree) resume(now abi.Time) (some bool) {
	for now >= f.resumeAt {
		b := f.throttled.First()
		for b.resumeAt > now {
			b = b.throttled.Next()
		}
		f.unthrottle(b)
		left := b.limits.Quota - b.limits.spent(now)
		if left <= 0 { // the whole period goes to repay an overrun
			f.holdUntil(b, b.limits.nextPeriod(now))
			continue
		}
		// Divide by one more than the CPUs, to leave a part for tasks that migrate from a busy
		// one.
		b.earmark(min(left/time.Duration(b.group.present.Load()+1), maxEarmarked))
		f.propagate(b, abi.ArrivedWoken)
		some = true
	}
	return some
}

// An overdraft is time that a group has had ahead of its quota's rate.
type overdraft struct {
	amount time.Duration
	until  abi.Time // when that rate will have earned it
}

// overdraft returns what the group has spent beyond what the present period has earned so far.
func (l *limits) overdraft(now abi.Time) overdraft {
	if l.Quota == 0 {
		return overdraft{}
	}
	earned := scale(now.Since(l.origin)%l.Period, uint64(l.Quota), uint64(l.Period))
	amount := max(l.spent(now)-earned, 0)
	return overdraft{amount, now.Add(scale(amount, uint64(l.Period), uint64(l.Quota)))}
}

// carryOver charges a new quota with the old one's overdraft, so that no change of settings
// gives the group a fresh start.
//
// A much smaller quota could take hours to repay that. So it is charged only what it earns in
// the time that the old one would have needed. The rest is kept in g.excess until then, in
// case the quota changes again.
func (g *Group) carryOver(old *limits, now abi.Time) {
	owed, s := old.overdraft(now), g.limits.GroupSettings
	if now < g.excess.until {
		owed = overdraft{owed.amount + g.excess.amount, max(owed.until, g.excess.until)}
	}
	charged := min(owed.amount, max(s.Quota, scale(owed.until.Since(now), uint64(s.Quota), uint64(s.Period))))
	g.limits.account.Add(int64(charged))
	g.excess = overdraft{owed.amount - charged, owed.until}
}
