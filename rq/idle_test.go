package rq_test

import (
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func TestIdleTaskStartsAwake(t *testing.T) {
	m := boot(t, 2)
	want(m, "online CPUs", m.scheduler.Online(), abi.Only(0)|abi.Only(1))
	c := m.cpus[1]
	m.run(ms)
	s := c.idle.Status()
	want(m, "running", s.Running, true)
	want(m, "CPU", s.CPU, 1)
	want(m, "time on the CPU", s.Counters.OnCPU, ms)
	want(m, "idle time", c.counters().Idle, 0)
	c.idle.wantState(rq.Queued)
	c.wantReady(1)
}

func TestHaltingIdleTaskIsNoMember(t *testing.T) {
	m, c := oneCPU(t)
	m.run(ms)
	c.wantHalted()
	c.idle.wantState(rq.Sleeping)
	want(m, "running", c.idle.Status().Running, false)
	want(m, "standing", c.standing(c.idle), rq.Standing{})

	a := c.spawn("a", rq.Attributes{Nice: 19})
	m.wantShares(m.runLong, []*task{a, c.idle}, 1, 0)
	want(m, "the idle task's time", c.idle.onCPU(), 0)
}

func TestWorkingIdleTaskGetsItsShare(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spinner("a")
	c.wake(c.idle)
	m.wantShares(m.runLong, []*task{a, c.idle}, 1, 1)
	want(m, "idle time", c.counters().Idle, 0)
}

func TestIdleTaskTakesTurnsWithAYielder(t *testing.T) {
	underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
		m := boot(t, 1)
		m.setRule(rule)
		c := m.cpus[0]
		yielder := c.spinner("yielder")
		c.idle.awaitTurn()
		c.idle.sleep(m.after(ms))
		for limit := m.after(ms + slice); c.running == yielder; m.run(10 * us) {
			yielder.yield()
			if m.now > limit {
				t.Fatal("the idle task is not back a slice after its time")
			}
		}
		c.idle.wantState(rq.Queued)
	})
}

func TestIdleTaskWakesOnItsOwnHaltedCPU(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c1.wake(c0.idle)
	want(m, "running", c0.idle.Status().Running, true)
	c0.idle.sleep(m.after(ms))
	c0.wantHalted()
	want(m, "the sleep's length", c0.idle.awaitTurn(), ms)
	c1.wantHalted()
}

func TestIdleTaskKeepsItsLagWhileTheCPUHalts(t *testing.T) {
	m := boot(t, 1)
	m.setRule(abi.Carry)
	c := m.cpus[0]
	a := c.spinner("a")
	m.run(ms)
	c.wantRunning(c.idle)
	want(m, "lag", c.standing(c.idle).Lag, -ms/2)
	c.idle.sleep(abi.Never)
	a.sleep(m.after(50 * ms))
	c.wantHalted()
	a.awaitTurn()
	c.wake(c.idle)
	want(m, "lag", c.standing(c.idle).Lag, -ms/2)
}
