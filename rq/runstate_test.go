package rq_test

import (
	"fmt"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func TestTaskGoesThroughEveryState(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	want(m, "a zero task's state", new(rq.Task).RunState(), rq.Sleeping)

	a := c0.spinner("a")
	a.wantState(rq.Queued)
	a.PrepareToSleep()
	a.wantState(rq.Blocking)
	a.StayAwake()
	a.wantState(rq.Queued)
	a.sleep(abi.Never)
	a.wantState(rq.Sleeping)
	c0.wantHalted()

	c0.masked = true
	c1.wake(a)
	a.wantState(rq.Waking)
	c0.unmask()
	a.wantState(rq.Queued)
	c0.wantRunning(a)

	a.exit()
	a.wantState(rq.Dead)
	c0.wantHalted()
}

func TestRunStatesHaveNames(t *testing.T) {
	const names = "[Sleeping Waking Queued Blocking Dead]"
	if got := fmt.Sprint([]rq.RunState{rq.Sleeping, rq.Waking, rq.Queued, rq.Blocking, rq.Dead}); got != names {
		t.Errorf("got %s, want %s", got, names)
	}
}

func TestWakeWhileBlockingCancelsTheSleep(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a := c0.spinner("a")
	a.PrepareToSleep()
	want(m, "CPUs to interrupt", c1.queue.Wake(&a.Task), 0)
	a.wantState(rq.Queued)
	a.commit(m.after(ms))
	c0.wantRunning(a)
	c0.wantTimer(abi.Never)
	want(m, "sleepers", c0.read().Sleepers, 0)
	want(m, "a's counters", a.Status().Counters, rq.TaskCounters{Turns: 1})
}

func TestPreemptionWhileBlockingIsNotSleep(t *testing.T) {
	for _, woken := range []bool{false, true} {
		t.Run(fmt.Sprint("woken=", woken), func(t *testing.T) {
			m, c := oneCPU(t)
			a, b := c.spinner("a"), c.spinner("b")
			a.awaitTurn()
			a.PrepareToSleep()
			b.awaitTurn()
			a.wantState(rq.Blocking)
			c.wantReady(2)
			if woken {
				c.wake(a)
				c.wantReady(2)
			}
			a.awaitTurn()
			want(m, "voluntary switches", a.Status().Counters.Voluntary, 0)
			a.commit(abi.Never)
			want(m, "a sleeps", a.RunState() == rq.Sleeping, !woken)
		})
	}
}

func TestWakingDoesNothingUnlessTheTaskSleeps(t *testing.T) {
	for name, prepare := range map[string]func(c0, c1 *cpu) *task{
		"running": func(c0, _ *cpu) *task { return c0.spinner("a") },
		"waiting": func(c0, _ *cpu) *task {
			a := c0.spinner("a")
			c0.spinner("b").awaitTurn()
			return a
		},
		"not started": func(c0, _ *cpu) *task { return c0.m.place("a", rq.Attributes{}, abi.Only(0)) },
		"waking": func(c0, c1 *cpu) *task {
			a := c0.sleeper("a", abi.Never)
			c0.masked = true
			c1.wake(a)
			return a
		},
		"dead": func(c0, _ *cpu) *task {
			a := c0.spinner("a")
			a.exit()
			return a
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			a := prepare(c0, c1)
			status, woken, counters := a.Status(), c0.queue.HasWoken(), c1.counters()
			want(m, "CPUs to interrupt", c1.queue.Wake(&a.Task), 0)
			want(m, "status", a.Status(), status)
			want(m, "HasWoken", c0.queue.HasWoken(), woken)
			want(m, "the waker's counters", c1.counters(), counters)
		})
	}
}

func TestWakerAndTimeOutWakeATaskOnce(t *testing.T) {
	for name, race := range map[string]func(m *machine, a *task){
		"the waker is first": func(m *machine, a *task) {
			m.cpus[1].wake(a)
			m.cpus[0].wantTimer(abi.Never)
			m.run(ms)
		},
		"the time-out is first": func(m *machine, a *task) {
			m.run(ms)
			m.cpus[1].wake(a)
		},
		"the timer overtakes the IPI": func(m *machine, a *task) {
			c := m.cpus[0]
			c.masked = true
			m.cpus[1].wake(a)
			m.run(ms)
			c.dispatch(c.queue.Timer())
			c.unmask()
		},
		"the timer fires between the claim and the push": func(m *machine, a *task) {
			m.onClock = func() {
				m.onClock = nil
				a.wantState(rq.Waking)
				m.run(ms)
				m.cpus[0].wantHalted()
			}
			m.cpus[1].wake(a)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, c, _ := twoCPUs(t)
			a := c.sleeper("a", m.after(ms))
			race(m, a)
			c.wantRunning(a)
			c.wantReady(1)
			c.wantTimer(abi.Never)
			want(m, "sleepers", c.read().Sleepers, 0)
			want(m, "turns", a.Status().Counters.Turns, 2)

			a.sleep(abi.Never)
			m.runLong()
			a.wantState(rq.Sleeping)
		})
	}
}

func TestOldTimeOutDoesNotEndTheNextSleep(t *testing.T) {
	m, c := oneCPU(t)
	a := c.sleeper("a", m.after(ms))
	c.wake(a)
	a.sleep(m.after(5 * ms))
	want(m, "the sleep's length", a.awaitTurn(), 5*ms)
}

func TestSleepUntilThePastReturnsAtOnce(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spinner("a")
	m.run(5 * ms)
	a.sleep(0)
	want(m, "the sleep's length", a.awaitTurn(), 0)
	want(m, "time spent waiting", a.Status().Counters.Waiting, 0)
}

func TestBadExitPanics(t *testing.T) {
	for name, prepare := range map[string]func(*cpu){
		"the idle task":    func(c *cpu) { c.wake(c.idle) },
		"a task, Blocking": func(c *cpu) { c.spinner("a").PrepareToSleep() },
	} {
		t.Run(name, func(t *testing.T) {
			_, c := oneCPU(t)
			prepare(c)
			defer func() {
				if recover() == nil {
					t.Error("Exit did not panic")
				}
			}()
			c.queue.Exit()
		})
	}
}
