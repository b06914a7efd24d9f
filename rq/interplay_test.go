package rq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// These are small cases in which two features meet. The search tries them all together.

func (m *machine) wantWithin(what string, got, least, most time.Duration) {
	m.Helper()
	if got < least || got > most {
		m.Fatalf("%s = %v, want %v to %v", what, got, least, most)
	}
}

func TestChangingAReservationBuysNoBudget(t *testing.T) {
	tenth := deadline(10*ms, 100*ms, 100*ms)
	for name, change := range map[string]func(a *task, n int){
		"leaving the class": func(a *task, _ int) { a.configure(fifo(1)); a.configure(tenth) },
		"retuning":          func(a *task, n int) { a.configure(deadline(10*ms-time.Duration(n%2)*us, 100*ms, 100*ms)) },
		"another period":    func(a *task, _ int) { a.configure(deadline(ms, 10*ms, 10*ms)); a.configure(tenth) },
		"moving":            func(a *task, n int) { a.pin(a.m.cpus[n%2]) },
		"being stopped":     func(a *task, _ int) { a.expedite(); a.m.interrupt(a.Restore()) },
	} {
		t.Run(name, func(t *testing.T) {
			m, c, _ := twoCPUs(t)
			a := c.reserved("a", 10*ms, 100*ms, 100*ms)
			for n := 1; m.now < abi.Time(2*time.Second); n++ {
				a.work(5 * ms)
				change(a, n)
			}
			m.wantWithin("its time in 2 s", a.onCPU(), 195*ms, 210*ms)
		})
	}
}

func TestNewReservationsDoNotCrowdOutAnOldOne(t *testing.T) {
	m, c := oneCPU(t)
	old := c.reserved("old", 40*ms, 100*ms, 100*ms)
	for m.now < abi.Time(100*ms) {
		relay := c.reserved("relay", 5*ms, 10*ms, 10*ms)
		relay.work(5*ms - us)
		relay.exit()
	}
	m.wantWithin("the old one's time in its first period", old.onCPU(), 40*ms, 50*ms)
}

func TestChangingAQuotaBuysNoTime(t *testing.T) {
	for name, other := range map[string]abi.GroupSettings{
		"a little more": quota(10*ms+1, 100*ms), "much less": quota(ms, time.Second), "a shorter period": quota(ms, 10*ms), "none": weighing(100),
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			g := newGroup(nil, quota(10*ms, 100*ms))
			a := c.spawnIn(g, "a")
			for range 400 {
				m.run(5 * ms)
				m.setGroup(g, other)
				m.setGroup(g, quota(10*ms, 100*ms))
			}
			m.wantWithin("its time in 2 s", a.onCPU(), 195*ms, 210*ms)
		})
	}
}

func TestChangingSettingsBuysNoShare(t *testing.T) {
	for name, hop := range map[string]func(a *task){
		"nice":  func(a *task) { a.configure(rq.Attributes{Nice: -20}); a.configure(rq.Attributes{}) },
		"slice": func(a *task) { a.configure(rq.Attributes{Slice: 100 * us}); a.configure(rq.Attributes{}) },
		"class": func(a *task) { a.configure(fifo(1)); a.configure(rq.Attributes{}) },
		"group": func(a *task) { a.moveTo(newGroup(nil, weighing(100))); a.moveTo(nil) },
		"CPU":   func(a *task) { a.pin(a.m.cpus[1]); a.pin(a.m.cpus[0]) },
	} {
		for _, every := range []time.Duration{100 * us, 2900 * us} {
			t.Run(fmt.Sprint(name, " every ", every), func(t *testing.T) {
				underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
					m, c, _ := twoCPUs(t)
					m.setRule(rule)
					c.spinner("rival")
					a := c.spinner("a")
					for m.now < abi.Time(time.Second) {
						a.work(every)
						hop(a)
					}
					m.wantWithin("its time in a second", a.onCPU(), 0, 510*ms)
				})
			})
		}
	}
}

func TestAdmissionCountsTheDeadline(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	tight := deadline(30*ms, 40*ms, 100*ms)
	a, b := c0.free("a", rq.Attributes{}, abi.AnyCPU), c0.spinner("b")
	c := c0.spinner("c")
	b.configure(tight)
	want(m, "a second on the same CPU", c.ask(tight), rq.NoBandwidth)
	a.pin(c0)
	c1.spawn("hog", fifo(1))
	m.accept(a.SetAffinity(abi.AnyCPU))
	a.configure(tight)
	m.run(40 * ms)
	want(m, "a's time by its deadline", a.onCPU(), 30*ms)
	want(m, "b's time by its deadline", b.onCPU(), 30*ms)
}

func TestCrowdHoldsOffNeitherSpinnerNorTicker(t *testing.T) {
	const crowd = 64
	for _, phase := range []time.Duration{0, us, ms, 4 * ms} {
		t.Run(fmt.Sprint("the ticker is ", phase, " behind"), func(t *testing.T) {
			m, c := oneCPU(t)
			rush := abi.Time(time.Second)
			var workers []*task
			for range crowd {
				workers = append(workers, c.sleeper("worker", rush))
			}
			ticker, spinner := c.sleeper("ticker", rush.Add(phase)), c.spinner("spinner")
			due, spinnerRan := rush.Add(phase), rush
			var tickerWait, spinnerWait time.Duration
			m.run(time.Second)
			for m.step(rush.Add(2 * time.Second)) {
				switch c.running {
				case ticker:
					tickerWait = max(tickerWait, m.now.Since(due))
					ticker.work(10 * us)
					due = m.after(5 * ms)
					ticker.sleep(due)
				case spinner:
					spinnerWait, spinnerRan = max(spinnerWait, m.now.Since(spinnerRan)), c.timer
				}
			}
			m.wantWithin("the ticker's longest wait", tickerWait, 0, eevdf.CreditPool)
			m.wantWithin("the spinner's longest wait", spinnerWait, slice, (crowd+1)*slice)
			m.wantWithin("a worker's time", workers[0].onCPU(), 25*ms, 35*ms)
		})
	}
}

func TestSleepersThatWakeInTurnLeaveASpinnerHalf(t *testing.T) {
	m, c := oneCPU(t)
	var sleepers []*task
	for range 64 {
		sleepers = append(sleepers, c.sleeper("sleeper", abi.Never))
	}
	spinner := c.spinner("spinner")
	m.run(time.Second)
	for _, a := range sleepers {
		c.wake(a)
		a.work(5 * ms)
		a.sleep(abi.Never)
	}
	m.wantWithin("the spinner's time beside their 320 ms", spinner.onCPU()-time.Second, 320*ms/4, time.Second)
}

// Its waking preempts nobody, so the spinner runs on while F stands still.
func TestDebtDoesNotPileUpBesideABatchSleeper(t *testing.T) {
	m, c := oneCPU(t)
	sleeper, spinner := c.asleep("sleeper", batch), c.spinner("spinner")
	for range 100 {
		m.run(21 * ms)
		c.wake(sleeper)
		sleeper.work(10 * us)
		sleeper.sleep(abi.Never)
	}
	c.spinner("newcomer").awaitTurn()
	m.wantWithin("the spinner's wait", spinner.awaitTurn(), 0, 2*slice)
}

func TestEveryCPUHasSomeOfAQuota(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	g := newGroup(nil, quota(5*ms, 100*ms))
	urgent := c1.spawn("urgent", fifo(50))
	quick, slow := c0.spawnIn(g, "quick"), c1.spawnIn(g, "slow")
	for range 500 { // it takes the first 6 ms of every 10
		urgent.work(6 * ms)
		urgent.sleep(m.after(4 * ms))
	}
	m.wantWithin("the slow one's time", slow.onCPU(), 80*ms, 125*ms)
	m.wantWithin("the two together", quick.onCPU()+slow.onCPU(), 245*ms, 255*ms)
}

func TestYieldGivesWayDespiteCreditOrDeadline(t *testing.T) {
	for name, other := range map[string]rq.Attributes{"an equal": {}, "a longer slice": {Slice: 100 * ms}, "nice 19": {Nice: 19}, "Idle": idleClass} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			a := c.asleep("yielder", rq.Attributes{})
			b := c.spawn("other", other)
			m.run(30 * ms)
			c.wake(a)
			a.work(10 * us)
			a.yield()
			c.wantRunning(b)
		})
	}
}

func TestYieldCostsLittleBesideALightTask(t *testing.T) {
	m, c := oneCPU(t)
	a := c.asleep("service", rq.Attributes{})
	c.spawn("batch", rq.Attributes{Nice: 19})
	m.run(30 * ms)
	c.wake(a)
	a.work(10 * us)
	a.yield()
	want(m, "its wait", a.awaitTurn(), abi.MinSlice)
}

func TestRunningTaskStepsAsideForOneThatCannotMove(t *testing.T) {
	for name, bound := range map[string]rq.Attributes{"FIFO 10": fifo(10), "fair": {}, "Idle": idleClass} {
		for _, when := range []string{"at once", "later"} {
			t.Run(name+", the other CPU is idle "+when, func(t *testing.T) {
				m, c0, c1 := twoCPUs(t)
				free := c0.free("free", fifo(50), abi.AnyCPU)
				free.sleep(m.after(ms))
				waiter, leaver := c0.spawn("bound", bound), c1.spawn("leaver", fifo(99))
				if when == "later" {
					m.run(2 * ms)
					c0.wantRunning(free)
				}
				leaver.exit()
				m.run(2 * ms)
				c0.wantRunning(waiter)
				c1.wantRunning(free)
			})
		}
	}
}

// The second wakes just as the first leaves, and takes its place without a break.
func TestBlockersStepAsideOneAfterAnother(t *testing.T) {
	m := newMachine(t, 3)
	c0 := m.cpus[0]
	for _, c := range m.cpus[1:] {
		c.spinner("fair")
	}
	due := m.after(ms)
	c0.free("first", fifo(50), abi.AnyCPU).sleep(due)
	c0.free("second", fifo(50), abi.AnyCPU).sleep(due.Add(us))
	waiter := c0.spawn("bound", fifo(10))
	m.ipiTime = 4 * us
	m.run(ms + 200*us)
	c0.wantRunning(waiter)
}

func TestCPUWithOnlyIdleWorkIsIdleToOthers(t *testing.T) {
	for name, wake := range map[string]func(a *task){
		"woken":     func(a *task) { a.m.cpus[0].wake(a) },
		"timed out": func(a *task) { a.m.run(ms) },
	} {
		t.Run(name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			a := c0.free("a", rq.Attributes{}, abi.AnyCPU)
			a.sleep(m.after(11 * ms))
			c1.spawn("background", idleClass)
			bound := c0.spinner("bound")
			m.run(10 * ms)
			wake(a)
			c0.wantRunning(bound)
			c1.wantRunning(a)
		})
	}
}

func TestBalancingCountsWhatHigherClassesLeave(t *testing.T) {
	for _, period := range []time.Duration{200 * us, 700 * us, 3 * ms} {
		m, c0, c1 := twoCPUs(t)
		c0.reserved("periodic", period*2/3, period, period)
		for range 12 {
			c1.free("spinner", rq.Attributes{}, abi.AnyCPU)
		}
		m.run(time.Second)
		want(m, "migrations in the steady state", m.during(time.Second, migrations), 0)
		if onSlow := 12 - c1.read().Ready; onSlow < 2 || onSlow > 3 {
			t.Errorf("with a period of %v, %d of 12 spinners have the third of a CPU, want 3 or else 2", period, onSlow)
		}
	}
}

func TestTaskThatWakesBehindARealTimeOneSoonMoves(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a := c0.free("a", rq.Attributes{}, abi.AnyCPU)
	a.sleep(abi.Never)
	c1.spinner("spinner")
	c0.spawn("hog", fifo(1))
	c0.free("preempted", rq.Attributes{}, abi.AnyCPU) // which has just had the CPU compare loads
	m.run(ms)
	c1.wake(a)
	want(m, "its CPU", a.CPU(), 1)
}

func TestGroupsSliceFollowsItsMembers(t *testing.T) {
	m, c := oneCPU(t)
	g := newGroup(nil, weighing(100))
	visitor := m.placeIn(g, "visitor", rq.Attributes{Slice: 100 * us}, abi.AnyCPU)
	c.start(visitor)
	visitor.sleep(m.after(time.Second))
	c.spinner("outside")
	c.spawnIn(g, "inside")
	visitor.awaitTurn()
	visitor.sleep(abi.Never)
	m.wantAtMost("timer interrupts in a second", m.during(time.Second, timers), 340)
}

func TestGroupsWeightFollowsItsMembersOnOtherCPUs(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	g := newGroup(nil, weighing(100))
	var crowd []*task
	for range 300 {
		crowd = append(crowd, c1.spawnIn(g, "elsewhere"))
	}
	c0.spinner("outside")
	a := c0.spawnIn(g, "a")
	m.run(100 * ms)
	for _, other := range crowd {
		other.moveTo(nil)
	}
	m.wantWithin("its part of the next 100 ms", a.gets(100*ms), 44*ms, 56*ms)
}

func TestUrgentTaskIsAdmittedBeforeACrowd(t *testing.T) {
	for name, due := range map[string]abi.Time{"woken": abi.Never, "timed out": abi.Time(ms)} {
		t.Run(name, func(t *testing.T) {
			m, c, waker := twoCPUs(t)
			var all []*task
			for range 100 {
				all = append(all, c.sleeper("one of a crowd", due))
			}
			urgent := c.spawn("urgent", fifo(1))
			urgent.sleep(due.Add(1))
			c.masked = true
			m.run(2 * ms)
			for _, a := range append(all, urgent) {
				if due == abi.Never {
					waker.wake(a)
				}
			}
			c.dispatch(c.queue.IPI())
			c.wantRunning(urgent)
		})
	}
}
