//go:build !race

package rq_test

import (
	"cmp"
	"flag"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// TestSearch plays random workloads, and checks every promise after every event. It
// shrinks a workload that fails. -rapid.checks says how many, and -rapid.seed which.
func TestSearch(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.checks": "1000", "rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": "10s"} {
		if !given[name] {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) { newPlay(t, workloads.Draw(t, "workload")).run() })
}

// A play ends at whichever of these comes first.
const (
	playTime   = 400 * ms
	playEvents = 6000
)

// A play carries out a workload on a machine.
type play struct {
	*machine
	groups  []*rq.Group // by a plan's number, so the first is nil
	actors  []*actor
	byTask  map[*task]*actor
	changes []*change
	referee
}

// An actor is a task that follows a plan.
type actor struct {
	*task
	plan   *taskPlan
	group  *rq.Group
	todo   time.Duration // of this piece of work
	wakeAt abi.Time      // when another CPU is to wake it
	began  bool
	polled uint64 // its turns, when it began to poll; otherwise 0
	record
}

type change struct {
	changePlan
	next abi.Time
	on   bool // for those that go on and off
}

func newPlay(t rapid.TB, w workload) *play {
	p := &play{machine: newMachine(t, w.CPUs), groups: []*rq.Group{nil}, byTask: map[*task]*actor{}}
	p.interrupt(p.scheduler.Tune(w.Tuning))
	for _, g := range w.Groups {
		p.groups = append(p.groups, newGroup(p.groups[g.Parent], g.GroupSettings))
	}
	p.ipiTime, p.switchTime = ipiTime, switchTime
	p.beginWatching()
	for i := range w.Tasks {
		for n := range w.Tasks[i].Copies {
			p.cast(&w.Tasks[i], fmt.Sprintf("task %d.%d", i, n))
		}
	}
	for _, c := range w.Changes {
		p.changes = append(p.changes, &change{changePlan: c, next: abi.Time(c.At)})
	}
	return p
}

func (p *play) cast(plan *taskPlan, name string) {
	first := plan.Attributes
	if first.Policy == abi.PolicyDeadline {
		first = rq.Attributes{}
	}
	a := &actor{plan: plan, group: p.groups[plan.Group], wakeAt: abi.Never}
	a.task = p.placeIn(a.group, name, first, plan.Affinity)
	p.actors, p.byTask[a.task] = append(p.actors, a), a
	p.configure(a, plan.Attributes)
	p.onSomeCPU(func(q *rq.Queue) abi.CPUSet { return q.Start(&a.Task) })
}

// onSomeCPU calls Wake or Start. A CPU in mid-switch admits once that is over.
func (p *play) onSomeCPU(call func(*rq.Queue) abi.CPUSet) {
	c := p.cpus[int(p.now/1000)%len(p.cpus)]
	interrupt := call(&c.queue)
	if !c.interruptible() && c.queue.HasWoken() {
		interrupt |= abi.Only(c.id)
	}
	c.deliver(interrupt)
}

func (p *play) run() {
	for events := 0; events < playEvents && p.now < abi.Time(playTime); events++ {
		p.observe()
		// Until the next event, each CPU runs what it runs now.
		from, until := p.now, p.nextEvent()
		for _, c := range p.cpus {
			if a := p.byTask[c.running]; a != nil {
				a.todo -= until.Since(from)
			}
		}
		p.now = until
		p.elapse(until.Since(from))
		if !p.step(until) {
			p.act()
		}
		if events%256 == 0 {
			p.check(p.groups[1:]...)
		}
	}
}

func (p *play) nextEvent() abi.Time {
	at := abi.Time(playTime)
	for _, c := range p.cpus {
		at = min(at, c.nextEvent())
		if a := p.byTask[c.running]; a != nil && c.interruptible() {
			at = min(at, p.after(a.todo))
		}
	}
	for _, a := range p.actors {
		at = min(at, a.wakeAt)
	}
	for _, c := range p.changes {
		at = min(at, c.next)
	}
	return max(at, p.now)
}

// act does what the workload has for this instant.
func (p *play) act() {
	for _, c := range p.cpus {
		if a := p.byTask[c.running]; a != nil && c.interruptible() && a.todo <= 0 {
			p.finishWork(a)
		}
	}
	for _, a := range p.actors {
		if a.wakeAt <= p.now {
			a.wakeAt = abi.Never
			p.onSomeCPU(func(q *rq.Queue) abi.CPUSet { return q.Wake(&a.Task) })
		}
	}
	for _, c := range p.changes {
		if c.next <= p.now {
			c.next = p.after(cmp.Or(c.Every, playTime))
			p.carryOut(c)
		}
	}
}

func (p *play) finishWork(a *actor) {
	plan := a.plan
	tick := p.now - p.now%abi.Time(plan.Rest) + abi.Time(plan.Rest)
	a.todo = plan.Work
	if plan.Then == spins {
		a.todo = playTime
	}
	switch {
	case !a.began:
		a.began = true
		if plan.Asleep > 0 {
			a.sleep(abi.Time(plan.Asleep))
		}
	case plan.Then == naps:
		a.sleep(p.after(plan.Rest))
	case plan.Then == ticks:
		a.sleep(tick)
	case plan.Then == isWoken:
		a.wakeAt = tick
		a.sleep(abi.Never)
	case plan.Then == yields:
		p.yield(a)
	case plan.Then == polls:
		if turns := a.Status().Counters.Turns; a.polled == 0 || a.polled == turns {
			a.polled, a.todo = turns, 200*us
			p.yield(a)
		} else {
			a.polled = 0
			a.sleep(p.after(plan.Rest))
		}
	case plan.Then == exits:
		a.exit()
	}
}

// configure gives a task the attributes, unless they are refused.
func (p *play) configure(a *actor, to rq.Attributes) {
	if a.ask(to) == rq.Accepted {
		p.noteAttributes(a, to)
	}
}

func (p *play) carryOut(c *change) {
	if g := p.groups[c.Group]; c.Kind == setSettings || c.Kind == hopSettings || c.Kind == nudgeGroup {
		if g != nil {
			p.changeGroup(c, g)
		}
		return
	}
	c.on = !c.on
	switch tuning := p.scheduler.Tuning(); c.Kind {
	case setTuning:
		p.retune(c.Tuning)
	case nudgeReserve:
		tuning.Reserve.Runtime ^= 1
		p.retune(tuning)
	default:
		if a := p.actors[c.Task%len(p.actors)]; a.RunState() != rq.Dead {
			p.changeTask(c, a)
		}
	}
}

func (p *play) retune(to rq.Tuning) {
	p.noteTuning(to)
	p.interrupt(p.scheduler.Tune(to))
}

func (p *play) changeGroup(c *change, g *rq.Group) {
	old := g.Settings()
	set := func(s abi.GroupSettings) {
		p.noteSettings(g, s)
		p.setGroup(g, s)
	}
	switch c.Kind {
	case setSettings:
		set(c.Settings)
	case hopSettings:
		p.setGroup(g, c.Settings) // for no time, so it allows the group no more
		set(old)
	case nudgeGroup:
		if old.Quota != 0 {
			old.Quota ^= 1
			set(old)
		}
	}
}

func (p *play) changeTask(c *change, a *actor) {
	old := a.Status()
	pin := func(cpus abi.CPUSet) {
		interrupt, _ := a.SetAffinity(cpus)
		p.interrupt(interrupt)
	}
	p.noteChange(a)
	switch c.Kind {
	case setAttributes:
		p.configure(a, c.Attributes)
	case hopAttributes:
		p.configure(a, c.Attributes)
		p.configure(a, old.Attributes)
	case nudgeTask:
		old.Attributes.Runtime -= old.Attributes.Runtime%2*2 - 1
		p.configure(a, old.Attributes)
	case setAffinity:
		pin(c.Affinity)
	case hopAffinity:
		pin(c.Affinity)
		pin(old.Affinity)
	case setGroup:
		a.group = p.groups[c.Group]
		a.moveTo(a.group)
	case hopGroup:
		a.moveTo(p.groups[c.Group])
		a.moveTo(a.group)
	case inherit:
		var lent rq.EffectivePriority
		if c.on {
			lent.RealTime = c.Attributes.Priority
		}
		if c.on && c.Attributes.Policy == abi.PolicyDeadline {
			lent.Due, p.deadlineLent = p.after(c.Attributes.Deadline), true
		}
		a.inherit(lent)
	case expedite:
		if c.on {
			a.expedite()
		} else {
			p.interrupt(a.Restore())
		}
	}
}
