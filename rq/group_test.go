package rq_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func weighing(w abi.GroupWeight) abi.GroupSettings {
	return abi.GroupSettings{Weight: w, Period: abi.DefaultQuotaPeriod}
}

func quota(quota, period time.Duration) abi.GroupSettings {
	return abi.GroupSettings{Weight: abi.DefaultGroupWeight, Quota: quota, Period: period}
}

func newGroup(parent *rq.Group, s abi.GroupSettings) *rq.Group {
	g := new(rq.Group)
	g.Init(parent, s)
	return g
}

func (c *cpu) spawnIn(g *rq.Group, name string) *task {
	t := c.m.placeIn(g, name, rq.Attributes{}, abi.Only(c.id))
	c.start(t)
	return t
}

func (t *task) moveTo(g *rq.Group) { t.m.interrupt(t.SetGroup(g)) }

func (m *machine) setGroup(g *rq.Group, s abi.GroupSettings) { m.interrupt(m.scheduler.SetGroup(g, s)) }

// wantUsage checks the percentage of one CPU that g uses over 10 s, to a tenth.
func (m *machine) wantUsage(g *rq.Group, percent float64) {
	m.Helper()
	usage := func() time.Duration {
		m.total(timers) // reading a queue brings its accounts up to date
		ran, _ := g.Usage()
		return ran
	}
	before := usage()
	m.run(10 * time.Second)
	if got := (usage() - before).Seconds() * 10; got < percent-0.1 || got > percent+0.1 {
		m.Fatalf("the group used %.2f%% of a CPU, want %.2f%%", got, percent)
	}
}

func TestGroupCompetesAsOne(t *testing.T) {
	underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
		m, c := oneCPU(t)
		m.setRule(rule)
		many, one := newGroup(nil, weighing(100)), newGroup(nil, weighing(100))
		for range 20 {
			c.spawnIn(many, "one of many")
		}
		c.spawnIn(one, "alone")
		m.wantUsage(many, 50)
		m.setGroup(one, weighing(300))
		m.wantUsage(many, 25)
		m.wantAtMost("timer interrupts in a second", m.during(time.Second, timers), 2*334)
	})
}

func TestNestedGroupsDivideTheirParentsShare(t *testing.T) {
	m, c := oneCPU(t)
	top := newGroup(nil, weighing(100))
	deep := newGroup(top, weighing(300))
	for range abi.MaxGroupDepth - 2 {
		deep = newGroup(deep, weighing(1))
	}
	tasks := []*task{c.spinner("outside"), c.spawnIn(top, "in the top"), c.spawnIn(deep, "deep"), c.spawnIn(deep, "deep too")}
	m.wantShares(m.runLong, tasks, 8, 2, 3, 3)
	tasks[2].moveTo(nil)
	m.wantShares(m.runLong, tasks, 4, 1, 4, 3)
}

func TestGroupGainsNothingBySpreadingOverCPUs(t *testing.T) {
	m, _, _ := twoCPUs(t)
	g := newGroup(nil, weighing(100))
	for _, c := range m.cpus {
		c.spinner("outside")
		c.spawnIn(g, "inside")
	}
	m.run(100 * ms)
	m.wantUsage(g, 200.0/3) // half its weight on each
}

func TestWeightLeavesNoCPUIdle(t *testing.T) {
	m := newMachine(t, 4)
	g := newGroup(nil, weighing(abi.MinGroupWeight))
	for range m.cpus {
		m.cpus[0].start(m.placeIn(g, "inside", rq.Attributes{}, abi.AnyCPU))
	}
	m.wantUsage(g, 400)
	want(m, "timer interrupts", m.total(timers), 0)
}

func TestGroupThatEmptiesAndRefillsGainsNothing(t *testing.T) {
	underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
		m, c := oneCPU(t)
		m.setRule(rule)
		napper := c.spawnIn(newGroup(newGroup(nil, weighing(300)), weighing(100)), "napper")
		m.wantShares(func() {
			for m.now < abi.Time(20*time.Second) {
				napper.work(900 * us)
				napper.sleep(m.now)
				want(m, "the total weight", c.read().Load, 4096)
			}
		}, []*task{napper, c.spinner("spinner")}, 3, 1)
	})
}

func TestNestedGroupLosesItsTasksOneByOne(t *testing.T) {
	m, c := oneCPU(t)
	outer := newGroup(nil, weighing(100))
	inner := newGroup(outer, weighing(100))
	var tasks []*task
	for _, length := range []time.Duration{abi.MinSlice, abi.MaxSlice, slice} {
		a := c.spawnIn(inner, "a")
		a.configure(rq.Attributes{Slice: length})
		tasks = append(tasks, a)
	}
	for _, a := range tasks {
		a.work(ms)
		a.exit()
		m.check(outer, inner)
	}
	c.wantHalted()
	c.wantTimer(abi.Never)
}

func TestYieldInAGroupLetsOutsidersRun(t *testing.T) {
	m, c := oneCPU(t)
	outside, inside := c.spinner("outside"), c.spawnIn(newGroup(nil, weighing(100)), "inside")
	inside.work(slice / 2)
	m.run(slice / 4)
	inside.awaitTurn()
	inside.yield()
	c.wantRunning(outside)
}

func TestSleeperInAGroupWakesPromptly(t *testing.T) {
	m, c := oneCPU(t)
	sleeper := c.spawnIn(newGroup(nil, weighing(100)), "sleeper")
	sleeper.sleep(abi.Never)
	busy, d := newGroup(nil, weighing(100)), newDice(1)
	for range 4 {
		c.spawnIn(busy, "spinner")
	}
	for range 1000 {
		m.run(2*ms + d.upTo(3*ms))
		c.wake(sleeper)
		want(m, "the wait", sleeper.awaitTurn(), 0)
		sleeper.work(20 * us)
		sleeper.sleep(abi.Never)
	}
}

func TestQuotaBindsAllCPUsTogether(t *testing.T) {
	for name, test := range map[string]struct {
		cpus, each int
		quota      time.Duration
		percent    float64
	}{
		"one task":             {1, 1, 20 * ms, 20},
		"several tasks":        {1, 5, 20 * ms, 20},
		"eight CPUs":           {8, 1, 20 * ms, 20},
		"more than one CPU's":  {4, 2, 250 * ms, 250},
		"more than it can use": {2, 1, 300 * ms, 200},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, test.cpus)
			g := newGroup(nil, quota(test.quota, 100*ms))
			for range test.cpus * test.each {
				m.cpus[0].start(m.placeIn(g, "a", rq.Attributes{}, abi.AnyCPU))
			}
			m.run(time.Second)
			m.wantUsage(g, test.percent)
			m.wantAtMost("timer interrupts in a second", m.during(time.Second, timers), uint64(400*test.cpus))
			m.wantAtMost("IPIs in a second", m.during(time.Second, ipis), uint64(20*test.cpus))
			// A CPU that resumes first sees the others idle, and sends them waiting tasks.
			m.wantAtMost("migrations in ten periods", m.during(time.Second, migrations), uint64(2*10*(test.cpus-1)*(test.each-1)))
		})
	}
}

func TestTheTighterOfNestedQuotasBinds(t *testing.T) {
	for _, test := range []struct{ outer, inner time.Duration }{{20 * ms, 35 * ms}, {50 * ms, 14 * ms}} {
		m, c := oneCPU(t)
		outer := newGroup(nil, quota(test.outer, 100*ms))
		inner := newGroup(outer, quota(test.inner, 70*ms))
		c.spawnIn(inner, "a")
		m.wantUsage(inner, 20)
		m.check(outer, inner)
	}
}

func TestQuotaIsNotStrandedOnCPUs(t *testing.T) {
	m := newMachine(t, 8)
	g := newGroup(nil, quota(20*ms, 100*ms))
	for range 10 {
		for _, c := range m.cpus {
			a := c.spawnIn(g, "a")
			a.work(ms)
			a.exit()
		}
		m.run(92 * ms)
	}
	ran, throttles := g.Usage()
	want(m, "its time", ran, 80*ms)
	want(m, "throttles", throttles, 0)
}

func TestUnusedQuotaIsNotSaved(t *testing.T) {
	m, c := oneCPU(t)
	g := newGroup(nil, quota(20*ms, 100*ms))
	m.run(time.Second)
	want(m, "its time in a period", c.spawnIn(g, "a").gets(100*ms), 20*ms)
}

func TestChangesToAThrottledGroupTakeEffectAtOnce(t *testing.T) {
	for name, test := range map[string]struct {
		change func(g *rq.Group, a *task)
		gets   time.Duration // of the 50 ms that are left of the period
	}{
		"nothing": {func(*rq.Group, *task) {}, 0},
		"its weight": {func(g *rq.Group, a *task) {
			a.m.setGroup(g, abi.GroupSettings{Weight: 1, Quota: 20 * ms, Period: 100 * ms})
		}, 0},
		"no quota": {func(g *rq.Group, a *task) { a.m.setGroup(g, weighing(100)) }, 50 * ms},
		// It has had 10 ms more than the old rate had earned it.
		"another quota": {func(g *rq.Group, a *task) { a.m.setGroup(g, quota(4*ms, 10*ms)) }, 10 * ms},
		"a nice value":  {func(_ *rq.Group, a *task) { a.configure(rq.Attributes{Nice: -20}) }, 0},
		"a class":       {func(_ *rq.Group, a *task) { a.configure(fifo(1)) }, 50 * ms},
		"a CPU":         {func(_ *rq.Group, a *task) { a.pin(a.m.cpus[1]) }, 0},
		"moving out":    {func(_ *rq.Group, a *task) { a.moveTo(nil) }, 50 * ms},
		"out and in":    {func(g *rq.Group, a *task) { a.moveTo(nil); a.moveTo(g) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m, c, _ := twoCPUs(t)
			g := newGroup(nil, quota(20*ms, 100*ms))
			a := c.spawnIn(g, "a")
			m.run(50 * ms)
			want(m, "Throttled", a.Status().Throttled, true)
			test.change(g, a)
			m.check(g)
			want(m, "its time", a.gets(50*ms), test.gets)
			want(m, "it runs in the next period", a.Status().Running, true)
		})
	}
}

func TestEmptiedGroupLeavesNoTimer(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spawnIn(newGroup(newGroup(nil, quota(ms, 100*ms)), weighing(100)), "a")
	m.run(2 * ms)
	a.moveTo(nil)
	c.wantTimer(abi.Never)
}
