//go:build !race

package rq_test

import (
	"slices"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// These are the promises of docs/scheduler.md, as the search checks them. A referee
// keeps its own accounts, from who runs between one event and the next.

const (
	// The levels that rq.Task.Level gives.
	backgroundLevel = 1
	fairLevel       = 2

	// overhead allows for IPIs and switches.
	overhead = 100 * us
)

type referee struct {
	onCPUs        []cpuRecord
	ofGroups      map[*rq.Group]*groupRecord
	longestSlice  time.Duration // that any task has had
	reservePeriod time.Duration
	carried       bool // the sleep rule has been Carry
	hasDeadlines  bool
	deadlineLent  bool // then no budget binds the borrower, and deadlines may be missed
}

// A record is what the referee knows of a task.
type record struct {
	rq.View
	level     int
	changedAt abi.Time

	reservation  bucket
	waited       time.Duration // while the fair class ran others on its CPU, since it last ran, moved or changed
	leastShare   float64       // meanwhile
	waitingSince abi.Time
	ranAt        abi.Time      // when it last kept a task waiting,
	ranOn        abi.CPU       // and where
	throttled    time.Duration // since its CPU last ran anything under the same quota
	yielding     bool          // its yields since it last lost the CPU have let nobody run
	yieldedFor   time.Duration
	idle, lower  wrong
}

type cpuRecord struct {
	runs    *actor
	serves  int
	waiting int           // the highest level that waits, or 0
	heldOff time.Duration // real-time tasks have kept fair ones waiting for so long, at a stretch
	hasFair bool
	blocked wrong
}

type groupRecord struct {
	quota         bucket
	longestPeriod time.Duration
	changedAt     abi.Time
	load          int64
	loadChanged   bool                // since the last check
	picks         [abi.MaxCPUs]uint64 // of each CPU, when the load last changed or was allowed for
}

// A bucket measures how far some use has run ahead of the highest rate that it has had.
type bucket struct {
	rate  float64
	burst time.Duration // the most that it has had in one period
	ahead time.Duration
}

func (b *bucket) allow(amount, period time.Duration) {
	b.rate, b.burst = max(b.rate, float64(amount)/float64(period)), max(b.burst, amount)
}

func (b *bucket) pass(d, used time.Duration) {
	b.ahead = max(b.ahead+used-time.Duration(b.rate*float64(d)), 0)
}

func (p *play) beginWatching() {
	p.onCPUs, p.ofGroups, p.longestSlice = make([]cpuRecord, len(p.cpus)), map[*rq.Group]*groupRecord{}, slice
	for _, g := range p.groups[1:] {
		p.ofGroups[g] = new(groupRecord)
		p.noteSettings(g, g.Settings())
	}
	p.noteTuning(p.scheduler.Tuning())
	p.onDecision = func(c *cpu) {
		p.must(c.queue.CheckDecision())
		p.checkUrgentComeFirst(c)
		p.noteLoads()
	}
}

func (p *play) noteAttributes(a *actor, to rq.Attributes) {
	p.longestSlice = max(p.longestSlice, to.Slice)
	if to.Policy == abi.PolicyDeadline {
		p.hasDeadlines = true
		a.reservation.allow(to.Runtime, to.Period)
	}
}

func (p *play) noteChange(a *actor) {
	a.changedAt, a.waited, a.throttled, a.yielding = p.now, 0, 0, false
}

func (p *play) noteSettings(g *rq.Group, to abi.GroupSettings) {
	r := p.ofGroups[g]
	r.quota.allow(to.Quota, to.Period)
	r.longestPeriod, r.changedAt = max(r.longestPeriod, to.Period), p.now
	for _, a := range p.actors {
		a.throttled = 0
	}
}

func (p *play) noteTuning(to rq.Tuning) {
	if to.Reserve.Period != p.reservePeriod {
		p.reservePeriod = to.Reserve.Period
		for id := range p.onCPUs {
			p.onCPUs[id].heldOff = 0
		}
	}
	if old := p.scheduler.Tuning(); to.RoundRobin != old.RoundRobin || to.SleepRule != old.SleepRule {
		for _, a := range p.actors {
			p.noteChange(a)
		}
	}
	p.carried = p.carried || to.SleepRule == abi.Carry
	if to.RoundRobin {
		p.longestSlice = max(p.longestSlice, abi.BaselineQuantum)
	}
}

// observe looks at the machine after an event.
func (p *play) observe() {
	for id, c := range p.cpus {
		r := &p.onCPUs[id]
		r.runs, r.serves, r.waiting, r.hasFair = p.byTask[c.running], c.queue.Serves(), 0, false
	}
	for _, a := range p.actors {
		was := a.View.CPU
		a.View, a.level = a.Task.View(), a.Level()
		r := &p.onCPUs[a.View.CPU]
		if r.runs == a || !a.Fair || a.Throttled || a.View.CPU != was {
			a.waited = 0
		}
		if a.Ready && !a.Throttled && r.runs != a {
			r.waiting, r.hasFair = max(r.waiting, a.level), r.hasFair || a.Fair
		}
	}
	p.checkMoves()
	p.checkGroupsFollowTheirMembers()
}

// elapse accounts for the time from one event to the next.
func (p *play) elapse(d time.Duration) {
	if d == 0 {
		return
	}
	for _, a := range p.actors {
		p.checkReservation(a, d)
		p.checkWait(a, d)
		p.checkThrottling(a, d)
		p.checkYielding(a, d)
	}
	for id := range p.onCPUs {
		p.checkReserve(id, d)
	}
	for _, g := range p.groups[1:] {
		p.checkQuota(g, d)
	}
}

func (p *play) broken(promise, format string, args ...any) {
	p.Helper()
	p.Logf("at %v: "+format, append([]any{p.now.Since(0)}, args...)...)
	p.Fatal("a promise is broken: ", promise) // the search shrinks only while this stays the same
}

func (p *play) runs(a *actor) bool { return p.onCPUs[a.View.CPU].runs == a }

func within(inner, g *rq.Group) bool {
	for inner != nil && inner != g {
		inner = inner.Parent()
	}
	return inner != nil
}

func underQuota(g *rq.Group) bool {
	return g != nil && (g.Settings().Quota != 0 || underQuota(g.Parent()))
}

// Changing settings never gains time, and an admitted task meets its deadlines.

func (p *play) checkReservation(a *actor, d time.Duration) {
	var used time.Duration
	if a.Budgeted && p.runs(a) {
		used = d
	}
	// It may have one period's budget late, and the next one's early.
	bound := 2*a.reservation.burst + overhead
	if p.deadlineLent { // and catch up on one that it missed
		bound += a.reservation.burst
	}
	a.reservation.pass(d, used)
	if a.reservation.ahead > bound {
		p.broken("a reservation holds", "%v is %v ahead of its rate", a, a.reservation.ahead)
	}
	if a.Budgeted && !p.deadlineLent && p.now.Since(a.Due) > overhead {
		p.broken("deadlines are met", "%v has not had its budget, which was due at %v", a, a.Due.Since(0))
	}
}

func (p *play) checkQuota(g *rq.Group, d time.Duration) {
	var used time.Duration
	for i := range p.onCPUs {
		if a := p.onCPUs[i].runs; a != nil && within(a.Group, g) && !a.Throttled && g.Settings().Quota != 0 {
			used += d
		}
	}
	// One period's quota may be spent at its end, and the next one's at its start. Each CPU may overrun by a quota slice.
	q := &p.ofGroups[g].quota
	q.pass(d, used)
	if q.ahead > 2*q.burst+time.Duration(len(p.cpus))*(min(q.burst, 5*ms)+overhead) {
		p.broken("a quota holds", "group %d is %v ahead of its rate", slices.Index(p.groups, g), q.ahead)
	}
}

// Every ready fair task runs within a bound.

func (p *play) checkWait(a *actor, d time.Duration) {
	running := p.onCPUs[a.View.CPU].runs
	if !a.Fair || a.Throttled || running == nil || running == a || !running.Fair || running.JumpsQueue {
		return
	}
	if a.waited == 0 || a.Share < a.leastShare {
		a.leastShare = a.Share
	}
	if a.waited == 0 {
		a.waitingSince = p.now.Add(-d)
	}
	running.ranAt, running.ranOn = p.now, a.View.CPU
	a.waited += d
	levels := time.Duration(1)
	for g := a.Group; g != nil; g = g.Parent() {
		levels++
	}
	earning := min(float64(2*p.lagLimit())/a.leastShare, float64(time.Hour)) // or a tiny share overflows it
	bound := levels * (eevdf.CreditPool + time.Duration(earning))
	if a.waited <= bound {
		return
	}
	for _, other := range p.actors { // one that leaves takes its debt with it
		if other.ranAt > a.waitingSince && other.ranOn == a.View.CPU {
			bound += p.longestSlice
		}
	}
	if a.waited > bound {
		p.broken("a fair task's wait is bounded", "%v has waited %v, with a share of %.4f; the bound is %v", a, a.waited, a.leastShare, bound)
	}
}

func (p *play) checkThrottling(a *actor, d time.Duration) {
	if !a.Fair {
		a.throttled = 0
		return
	}
	var bound time.Duration
	running := p.onCPUs[a.View.CPU].runs
	for g := a.Group; g != nil; g = g.Parent() {
		if g.Settings().Quota == 0 {
			continue
		}
		if running != nil && within(running.Group, g) {
			a.throttled = 0
		}
		r := p.ofGroups[g]
		// A CPU that overruns by a whole quota costs the group a period.
		bound += r.longestPeriod * (2 + time.Duration(len(p.cpus))*r.quota.burst/g.Settings().Quota)
	}
	if !a.Throttled || bound == 0 {
		return
	}
	a.throttled += d
	if a.throttled > bound {
		p.broken("each CPU has some of a quota", "%v has been throttled for %v, and its CPU has had none", a, a.throttled)
	}
}

func (p *play) checkReserve(id int, d time.Duration) {
	r, bound := &p.onCPUs[id], p.reservePeriod
	if p.hasDeadlines { // which can bring one payment forward, and not the next
		bound *= 2
	}
	switch {
	case !r.hasFair || r.runs == nil || r.runs.Fair:
		r.heldOff = 0
	case r.runs.Due == abi.Never:
		r.heldOff += d
	}
	if r.heldOff > bound+overhead && !p.deadlineLent {
		p.broken("the reserve is paid in each period", "real-time tasks have kept cpu%d for %v", id, r.heldOff)
	}
}

// A yield gives way.

func (p *play) yield(a *actor) {
	c := a.cpu()
	var eligible *actor
	for _, other := range p.actors {
		if v := other.Task.View(); other != a && v.CPU == c.id && v.Fair && v.Group == nil && c.standing(other.task).Eligible {
			eligible = other
		}
	}
	fair := a.Task.View().Fair
	a.yield()
	// The decision may itself change weights or members, and so who is eligible.
	if fair && eligible != nil && c.running == a.task && !c.queue.HasWoken() && c.standing(eligible.task).Eligible {
		p.broken("a yield gives way", "%v runs on, though %v was eligible", a, eligible)
	}
	if !a.yielding {
		a.yielding, a.yieldedFor = true, 0
	}
}

// lagLimit returns the most lag that a task has, other than credit.
func (p *play) lagLimit() time.Duration {
	if p.carried {
		return max(10*ms, 2*p.longestSlice)
	}
	return p.longestSlice
}

// checkYielding bounds the wait for another task to be eligible, among equals.
func (p *play) checkYielding(a *actor, d time.Duration) {
	a.yielding = a.yielding && p.runs(a) && a.Fair && a.Group == nil
	if !a.yielding {
		return
	}
	if !slices.ContainsFunc(p.actors, func(other *actor) bool {
		return other != a && other.View.CPU == a.View.CPU && other.Fair && other.Group == nil && other.Weight >= a.Weight
	}) {
		a.yieldedFor = 0
		return
	}
	a.yieldedFor += d
	if a.yieldedFor > 2*p.lagLimit()+a.plan.Work {
		p.broken("a yield soon gives way", "%v has yielded for %v", a, a.yieldedFor)
	}
}

// A task does not wait while a move would let it run.

func (p *play) checkMoves() {
	var below [fairLevel + 1]abi.CPUSet // the CPUs that serve less than each fair level
	for id, r := range p.onCPUs {
		for l := r.serves + 1; l <= fairLevel; l++ {
			below[l] |= abi.Only(abi.CPU(id))
		}
	}
	under := func(cpus abi.CPUSet, level int) (lower abi.CPUSet) {
		if level <= fairLevel {
			return cpus & below[level]
		}
		for id := range (cpus & p.scheduler.Online()).All() {
			if p.onCPUs[id].serves < level {
				lower |= abi.Only(id)
			}
		}
		return lower
	}
	// A task may be sent on by each CPU in turn, since each may turn out to owe its reserve.
	// And a decision admits only so many.
	idleBound := promisedDelay + time.Duration(len(p.actors)/rq.MaxBatch)*hop
	lowerBound := idleBound + time.Duration(len(p.cpus))*hop
	for _, a := range p.actors {
		wants, level := a.Wants(), a.level
		if runs := p.onCPUs[a.View.CPU].runs; level == fairLevel && runs != nil && runs.level == backgroundLevel {
			level = backgroundLevel // it waits only while an Idle task has its share
		}
		could := a.idle.cpus | a.lower.cpus
		if a.idle.update(under(wants, backgroundLevel), p.now) > idleBound || a.lower.update(under(wants, level), p.now) > lowerBound {
			p.broken("a waiting task moves", "%v waits on cpu%d, and could run on %b", a, a.View.CPU, could)
		}
	}
	for id := range p.onCPUs {
		r := &p.onCPUs[id]
		var free abi.CPUSet
		if r.runs != nil && !underQuota(r.runs.Group) {
			free = under(r.runs.MayUse&^abi.Only(abi.CPU(id)), min(r.waiting, r.runs.level))
		}
		could := r.blocked.cpus
		if r.blocked.update(free, p.now) > 2*lowerBound && !p.waitsForQuota(id) {
			p.broken("a running task steps aside", "%v keeps a task waiting on cpu%d, and could run on %b", r.runs, id, could)
		}
	}
}

// waitsForQuota reports whether all that waits on a CPU is out of quota, though not yet throttled.
func (p *play) waitsForQuota(id int) bool {
	return !slices.ContainsFunc(p.actors, func(a *actor) bool { return int(a.View.CPU) == id && a.Wants() != 0 })
}

// What a group is given follows its present members.

// noteLoads follows each decision too, since one CPU's may undo what another's did to a
// group's load, all between two checks.
func (p *play) noteLoads() {
	for _, g := range p.groups[1:] {
		if r := p.ofGroups[g]; g.Load() != r.load {
			r.load, r.loadChanged = g.Load(), true
		}
	}
}

func (p *play) checkGroupsFollowTheirMembers() {
	p.noteLoads()
	for i, g := range p.groups[1:] {
		r := p.ofGroups[g]
		changed := r.loadChanged
		r.loadChanged = false
		for _, c := range p.cpus {
			competes, given, stale := g.On(c.id)
			if changed || !stale || !competes {
				r.picks[c.id] = c.queue.Picks()
			}
			if !competes {
				continue
			}
			if stale && c.queue.Picks() > r.picks[c.id]+2 {
				p.broken("a group's weight follows its members", "group %d's on cpu%d is out of date", i+1, c.id)
			}
			if given != slice && !slices.ContainsFunc(p.actors, func(a *actor) bool { return a.View.CPU == c.id && a.Slice == given && within(a.Group, g) }) {
				p.broken("a group's slice follows its members", "group %d has %v on cpu%d, which none of them has", i+1, given, c.id)
			}
		}
	}
}

// The most urgent is served first.

// checkUrgentComeFirst follows a decision, which must have admitted the urgent tasks if they are few.
func (p *play) checkUrgentComeFirst(c *cpu) {
	var urgent int
	var left *actor
	for _, a := range p.actors {
		if a.Level() <= fairLevel {
			continue
		}
		urgent++
		if v, state := a.Task.View(), a.RunState(); v.CPU == c.id && a.began && p.now.Since(a.changedAt) > overhead &&
			(state == rq.Waking || state == rq.Sleeping && v.Due <= p.now) {
			left = a
		}
	}
	if left != nil && urgent <= rq.MaxBatch {
		p.broken("the most urgent is admitted first", "cpu%d has left %v for later", c.id, left)
	}
}
