package rq_test

import (
	"slices"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// free returns a task that starts on c and may then use any of the given CPUs.
func (c *cpu) free(name string, attributes rq.Attributes, allowed abi.CPUSet) *task {
	t := c.spawn(name, attributes)
	c.m.accept(t.SetAffinity(allowed))
	return t
}

// occupy pins a spinner to every CPU but the given ones, and returns them by CPU.
func (m *machine) occupy(but ...abi.CPU) map[abi.CPU]*task {
	spinners := map[abi.CPU]*task{}
	for _, c := range m.cpus {
		if !slices.Contains(but, c.id) {
			spinners[c.id] = c.spinner("spinner")
		}
	}
	return spinners
}

func TestTaskGoesToTheNearestIdleCPU(t *testing.T) {
	// The task's last CPU is 19, whose core has 27 too, in the package of 16 to 31.
	for name, idle := range map[string][]abi.CPU{
		"its last": {19, 27, 16, 0}, "its core": {27, 16, 0}, "its package": {30, 0, 11, 35}, "any": {63},
	} {
		for how, ready := range map[string]func(m *machine, a *task){
			"woken":     func(m *machine, a *task) { m.cpus[1].wake(a) },
			"timed out": func(m *machine, _ *task) { m.run(ms) },
		} {
			t.Run(name+", "+how, func(t *testing.T) {
				m := newMachine(t, 64)
				a := m.cpus[19].free("a", rq.Attributes{}, abi.AnyCPU)
				a.sleep(m.after(ms))
				m.occupy(idle...)
				ready(m, a)
				m.cpus[idle[0]].wantRunning(a)
			})
		}
	}
}

func TestCPUAboutToIdleTakesTheNearestWaitingTask(t *testing.T) {
	m := newMachine(t, 64)
	spinners := m.occupy()
	var waiting []*task
	for _, id := range []abi.CPU{27, 16, 0} {
		waiting = append(waiting, m.cpus[id].free("waiting", batch, abi.AnyCPU))
	}
	spinners[19].exit()
	for _, next := range waiting {
		m.cpus[19].wantRunning(next)
		next.exit()
	}
}

func TestWakeUpsDoNotPileOnOneIdleCPU(t *testing.T) {
	m := newMachine(t, 5)
	c := m.cpus[0]
	var tasks []*task
	for range 4 {
		a := c.free("a", rq.Attributes{}, abi.AnyCPU)
		a.sleep(abi.Never)
		tasks = append(tasks, a)
	}
	c.spinner("waker")
	var used abi.CPUSet
	for _, a := range tasks {
		used |= c.queue.Wake(&a.Task)
	}
	want(m, "CPUs to interrupt", used, 0b11110)
}

func TestIdleCPUGetsATaskThatWasInMidSwitch(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	leaver, a := c1.spinner("leaver"), c0.free("a", rq.Attributes{}, abi.AnyCPU)
	c0.slow = true
	c0.spawn("urgent", fifo(1))
	leaver.exit()
	c1.wantHalted()
	c0.finishSwitch()
	c1.wantRunning(a)
	m.check()
}

func TestRealTimeTaskDisplacesTheLowest(t *testing.T) {
	m := newMachine(t, 4)
	for id, p := range []abi.Priority{90, 30, 20, 10} {
		m.cpus[id].spawn("pinned", fifo(p))
	}
	m.cpus[2].wantRunning(m.cpus[0].free("a", fifo(50), 0b0111))
}

func TestFreedCPUTakesTheMostUrgentWaitingTask(t *testing.T) {
	m := newMachine(t, 3)
	for _, c := range m.cpus {
		c.spawn("pinned", fifo(99))
	}
	m.cpus[1].free("nearer", fifo(10), abi.AnyCPU)
	best := m.cpus[2].free("best", fifo(50), abi.AnyCPU)
	for range 3 * rq.MaxVisits { // which hide it from one pass
		m.cpus[2].free("lesser", fifo(20), abi.AnyCPU)
	}
	m.cpus[0].running.exit()
	m.cpus[0].wantRunning(best)
}

func TestUnequalSpinnersGetACPUEach(t *testing.T) {
	m, c, _ := twoCPUs(t)
	a, b := c.free("a", rq.Attributes{}, abi.AnyCPU), c.free("b", rq.Attributes{Nice: 5}, abi.AnyCPU)
	a.wantEachSecond(time.Second)
	b.wantEachSecond(time.Second)
	m.wantAtMost("timer interrupts", m.total(timers), 1)
}

func TestSpinnersSetFreeEvenOut(t *testing.T) {
	for name, test := range map[string]struct {
		group    *rq.Group
		baseline bool
		nice     rq.Attributes
	}{
		"under EEVDF":        {},
		"in a group":         {group: newGroup(nil, weighing(100))},
		"under the baseline": {baseline: true, nice: rq.Attributes{Nice: 19}},
	} {
		t.Run(name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			m.ipiTime = ipiTime
			m.setBaseline(test.baseline)
			var tasks []*task
			for range 8 {
				a := c0.spawnIn(test.group, "spinner")
				a.configure(test.nice)
				tasks = append(tasks, a)
			}
			m.run(time.Second)
			start := m.now
			for _, a := range tasks {
				m.accept(a.SetAffinity(abi.AnyCPU))
			}
			for c0.read().Ready != 4 || c1.read().Ready != 4 {
				want(m, "even within 100 ms", m.step(start.Add(100*ms)), true)
			}
			t.Logf("even after %v", m.now.Since(start))
			before := m.total(migrations)
			for _, a := range tasks {
				if got := a.gets(time.Second); got < 240*ms || got > 260*ms {
					t.Errorf("a spinner got %v of a second, want a quarter", got)
				}
			}
			want(m, "migrations afterward", m.total(migrations)-before, 0)
		})
	}
}

func TestTaskThatAlternatesWithAPinnedOneIsEvenedOut(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c0.spinner("pinned")
	c1.spawn("light", rq.Attributes{Nice: 19})
	m.run(10 * ms)
	a := c0.free("a", rq.Attributes{}, abi.AnyCPU)
	m.run(20 * ms)
	want(m, "its CPU", a.CPU(), 1)
}

func TestLoadEvensOutNearestFirst(t *testing.T) {
	m := newMachine(t, 32)
	m.occupy()
	c := m.cpus[19]
	c.spinner("pinned")
	a := c.free("a", rq.Attributes{}, abi.AnyCPU)
	m.run(20 * ms)
	want(m, "its CPU", a.CPU(), 27)
}

func TestFairTaskLeavesARealTimeHog(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c1.spawn("heavy", rq.Attributes{Nice: -20})
	a := c0.free("a", rq.Attributes{}, abi.AnyCPU)
	c0.spawn("hog", fifo(1))
	m.run(20 * ms)
	want(m, "its CPU", a.CPU(), 1)
	want(m, "migrations afterward", m.during(3*time.Second, migrations), 0)
}

func TestTasksOutOfQuotaAreNotMoved(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	g := newGroup(nil, quota(ms, 100*ms))
	c0.spawn("hog", fifo(1))
	c1.spawnIn(g, "spender")
	for range 100 {
		m.accept(c0.spawnIn(g, "waiting").SetAffinity(abi.AnyCPU))
	}
	want(m, "migrations", m.during(99*ms, migrations), 0)
	m.wantAtMost("IPIs in a period", m.during(100*ms, ipis), 4*100/rq.MaxVisits)
}

func TestTaskThrottledByAnotherCPUResumesOnTime(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	g := newGroup(nil, quota(ms, 2*ms))
	c0.spawn("hog", fifo(1))
	spender, waiting := c1.spawnIn(g, "spender"), c0.spawnIn(g, "waiting")
	m.accept(waiting.SetAffinity(abi.AnyCPU))
	m.now = m.after(ms)
	spender.exit() // its CPU looks for work, and finds the quota spent
	c1.wantHalted()
	m.run(ms)
	c1.wantRunning(waiting)
}

func TestBalancerIgnoresPinnedTasks(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	leaver := c1.spawn("leaver", fifo(1))
	m.run(ms)
	a := c0.free("a", rq.Attributes{}, abi.AnyCPU)
	for range 10_000 {
		c0.spinner("pinned")
	}
	c0.spawn("urgent", fifo(1))
	want(m, "tasks that the balancer looks at", len(c0.queue.Migratable()), 1)
	leaver.exit()
	c1.wantRunning(a)
}

func TestPassOverPartlyPinnedTasksIsBounded(t *testing.T) {
	const n = 10_000
	m := newMachine(t, 3)
	c0, c1, c2 := m.cpus[0], m.cpus[1], m.cpus[2]
	c0.spawn("hog", fifo(1))
	c1.spawn("hog", fifo(1))
	leaver, needle := c2.spinner("leaver"), c0.free("needle", rq.Attributes{}, 0b101)
	for range n {
		c0.free("hay", rq.Attributes{}, 0b011)
	}
	m.ipiTime = 100 * time.Nanosecond // so that each pass is a step of its own
	leaver.exit()
	list, passes := c0.queue.Migratable(), 0
	for ; c2.running != needle; passes++ {
		want(m, "the search goes on", m.step(abi.Time(ms)), true)
		if passes < 10 {
			want(m, "tasks visited so far", slices.Index(list, c0.queue.Migratable()[0]), (passes+1)*rq.MaxVisits)
		}
	}
	m.wantAtMost("passes", uint64(passes), n/rq.MaxVisits+3)

	needle.exit() // which leaves an idle CPU that none of them may use
	m.run(ms)
	want(m, "IPIs from then on", m.during(100*ms, ipis), 0)
}
