package rq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func TestSpinnersShareByWeight(t *testing.T) {
	for name, mix := range map[string][]rq.Attributes{
		"equals":         {{}, {}, {}, {}},
		"nice 0 and 5":   {{}, {Nice: 5}},
		"the extremes":   {{Nice: -20}, {}, {Nice: 19}},
		"unequal slices": {{Slice: 500 * us}, {}, {Slice: 10 * ms}},
		"a dozen":        {{Nice: -5}, {Nice: -3}, {Nice: -1}, {}, {}, {}, {Nice: 1}, {Nice: 2}, {Nice: 3}, {Nice: 5}, {Nice: 8}, {Nice: 13}},
	} {
		t.Run(name, func(t *testing.T) {
			underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
				m, c := oneCPU(t)
				m.setRule(rule)
				var tasks []*task
				var weights []eevdf.Weight
				for _, a := range mix {
					tasks, weights = append(tasks, c.spawn(fmt.Sprint(a), a)), append(weights, eevdf.WeightOf(a.Nice))
				}
				m.wantShares(m.runLong, tasks, weights...)
			})
		})
	}
}

func TestShortSleepsGainNothing(t *testing.T) {
	underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
		m, c := oneCPU(t)
		m.setRule(rule)
		spinner, napper := c.spinner("spinner"), c.spinner("napper")
		m.wantShares(func() {
			for range 5000 {
				napper.work(900 * us)
				napper.sleep(m.after(us))
			}
		}, []*task{spinner, napper}, 1, 1)
	})
}

func TestYieldLetsAnEligibleTaskGoFirst(t *testing.T) {
	m, c := oneCPU(t)
	a, b := c.spinner("a"), c.spinner("b")
	c.wantRunning(a)
	a.yield()
	c.wantRunning(b)
	want(m, "a's counters", a.Status().Counters, rq.TaskCounters{Turns: 1, Involuntary: 1})
}

// keepYielding has a yield after each stretch of work, until d has gone by.
func keepYielding(a *task, work, d time.Duration) {
	for end := a.m.after(d); a.m.now < end; a.yield() {
		a.work(work)
	}
}

func TestLoneYielderCostsNothing(t *testing.T) {
	m := newMachine(t, 2)
	a := m.place("yielder", rq.Attributes{}, abi.AnyCPU)
	home := m.cpus[a.CPU()]
	home.start(a)
	keepYielding(a, 10*us, 100*ms)
	want(m, "counters", a.Status().Counters, rq.TaskCounters{OnCPU: 100 * ms, Turns: 1})
	for _, c := range m.cpus {
		n := c.counters()
		want(m, "IPIs, timer interrupts and switches", n.IPIs+n.TimerInterrupts+n.ToOther, 0)
	}

	a.pin(home)
	newcomer := home.spinner("newcomer")
	m.wantShares(func() { keepYielding(a, ms, 10*time.Second) }, []*task{a, newcomer}, 1, 1)
}

func TestYielderIsNotPassedOverForAnIneligibleTask(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c1.spinner("busy")
	light := c0.spawn("light", rq.Attributes{Nice: 19})
	a := c0.spinner("yielder")
	light.work(ms)
	a.awaitTurn()
	m.accept(a.SetAffinity(abi.AnyCPU))
	before := a.Status().Counters
	for range 100 {
		want(m, "light is eligible", c0.standing(light).Eligible, false)
		a.yield()
		c0.wantRunning(a)
		m.run(10 * us)
	}
	before.OnCPU += ms
	want(m, "counters", a.Status().Counters, before)
}

func TestTaskPaysForTheDecisionsThatChooseIt(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spinner("a")
	m.onClock = func() { m.now += abi.Time(us) }
	for range 100 {
		a.yield()
	}
	m.onClock = nil
	want(m, "time on the CPU", a.onCPU(), m.now.Since(0))
}

func TestNothingAllocates(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	const runs = 20
	var fresh []*task
	for range runs + 1 {
		fresh = append(fresh, m.newTask("fresh"))
	}
	for range 12 {
		c0.spinner("spinner")
	}
	sleepers(c0, 12, m.after(time.Hour))
	allocations := testing.AllocsPerRun(runs, func() {
		a := fresh[0]
		fresh = fresh[1:]
		a.Init(rq.Attributes{}, abi.Only(0), nil)
		m.scheduler.Place(&a.Task)
		c1.start(a)
		a.awaitTurn()
		a.sleep(m.after(time.Second))
		c1.wake(a)
		a.configure(rq.Attributes{Nice: -1})
		m.interrupt(a.SetAlarm(time.Hour))
		a.awaitTurn()
		a.sleep(m.after(ms))
		a.awaitTurn()
		a.yield()
		c0.standing(a)
		c0.read()
		a.pin(c1)
		a.exit()
	})
	want(m, "allocations", allocations, 0)
}
