package rq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func (m *machine) setReserve(runtime, period time.Duration) {
	m.tune(func(t *rq.Tuning) { t.Reserve = abi.Reserve{Runtime: runtime, Period: period} })
}

func (t *task) wantEachSecond(share time.Duration) {
	t.m.Helper()
	for range 5 {
		want(t.m, "the time of "+t.name+" in a second", t.gets(time.Second), share)
	}
}

func TestReserveServesALateComer(t *testing.T) {
	m, c := oneCPU(t)
	c.spawn("hog", fifo(99))
	m.run(1500 * ms)
	fair := c.spinner("fair")
	want(m, "its wait", fair.awaitTurn(), 450*ms)
	fair.wantEachSecond(50 * ms)
}

func TestFirstWaitBehindASpinnerIsWithinAPeriod(t *testing.T) {
	for _, before := range []time.Duration{0, 30 * ms, 50 * ms, 400 * ms, 990 * ms, 1060 * ms} {
		m, c := oneCPU(t)
		fair := c.spinner("fair")
		m.run(before)
		c.spawn("hog", fifo(1))
		m.wantAtMost(fmt.Sprint("the wait after ", before), uint64(fair.awaitTurn()), uint64(950*ms))
		want(m, "its turn", c.turn(), 50*ms)
	}
}

func TestReserveSparesATaskThatLeavesTheCPUIdleEnough(t *testing.T) {
	m, c := oneCPU(t)
	light, urgent := c.asleep("light", rq.Attributes{}), c.asleep("urgent", fifo(1))
	for range 300 {
		c.wake(light)
		c.wake(urgent)
		want(m, "the real-time task's time", urgent.gets(9*ms), 9*ms)
		urgent.sleep(abi.Never)
		light.sleep(abi.Never)
		m.run(ms)
	}
}

func TestRetuningTheReserveDoesNotPutOffItsPayment(t *testing.T) {
	m, c := oneCPU(t)
	c.spawn("hog", fifo(1))
	fair := c.spinner("fair")
	for i := range time.Duration(1000) {
		m.setReserve(950*ms-i%2, time.Second)
		m.run(5 * ms)
	}
	want(m, "the fair task's time", fair.onCPU().Round(ms), 250*ms)
}

func TestReserveFollowsItsSetting(t *testing.T) {
	for _, baseline := range []bool{false, true} {
		m, c := oneCPU(t)
		m.setBaseline(baseline)
		hog := c.spawn("hog", fifo(1))
		c.spinner("a")
		c.spawn("b", idleClass)
		for _, step := range []struct{ runtime, period, gets time.Duration }{
			{-1, time.Second, time.Second},
			{950 * ms, time.Second, 950 * ms},
			{time.Second, time.Second, time.Second},
			{3 * ms, 10 * ms, 300 * ms},
			{0, time.Second, 0},
		} {
			m.setReserve(step.runtime, step.period)
			if step.gets == time.Second {
				c.wantTimer(abi.Never)
			}
			hog.wantEachSecond(step.gets)
		}
	}
}

func TestReserveTakesNothingIfFairTasksHaveHadIt(t *testing.T) {
	m, c := oneCPU(t)
	c.spinner("fair")
	m.run(50 * ms)
	want(m, "the real-time task's time", c.spawn("urgent", fifo(1)).gets(950*ms), 950*ms)
}

func TestReserveThatNobodyWantsGoesBack(t *testing.T) {
	m, c := oneCPU(t)
	hog, service := c.spawn("hog", fifo(1)), c.spinner("service")
	for m.now < abi.Time(990*ms) {
		service.work(ms)
		service.sleep(m.after(2 * ms))
		c.wantRunning(hog)
		m.run(2 * ms)
		c.wantRunning(service)
	}
	want(m, "the time that neither had", m.now.Since(0)-hog.onCPU()-service.onCPU(), 0)
}

func TestReserveIsNotPaidToAThrottledGroup(t *testing.T) {
	m, c := oneCPU(t)
	hog := c.spawn("hog", fifo(1))
	c.spawnIn(newGroup(nil, quota(10*ms, time.Second)), "fair")
	hog.wantEachSecond(990 * ms)
	m.wantAtMost("timer interrupts in a second", m.during(time.Second, timers), 5)
}

func TestReserveSurvivesDeadlineTasksInAnyPhase(t *testing.T) {
	for _, server := range []struct{ runtime, period time.Duration }{{10 * ms, 50 * ms}, {200 * ms, time.Second}, {450 * ms, 500 * ms}} {
		for _, phase := range []time.Duration{0, 330 * ms, 800 * ms, 940 * ms} {
			t.Run(fmt.Sprintf("%v in %v from %v", server.runtime, server.period, phase), func(t *testing.T) {
				m, c := oneCPU(t)
				c.spawn("hog", fifo(99))
				fair := c.spinner("fair")
				m.run(phase)
				periodic := c.reserved("periodic", server.runtime, server.period, server.period)
				m.run(2*time.Second - phase)
				fair.wantEachSecond(50 * ms)
				periodic.wantEachSecond(time.Second / server.period * server.runtime)
			})
		}
	}
}

func TestRealTimeTaskDoesNotBounceBetweenReserves(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	pinned := c1.spawn("pinned", fifo(1))
	c0.free("free", fifo(50), abi.AnyCPU)
	for _, c := range []*cpu{c0, c0, c1, c1} { // two each, so that both CPUs keep deciding
		c.spinner("fair")
	}
	m.run(950*ms - 1)
	pinned.exit()
	m.ipiTime = ipiTime
	m.wantAtMost("migrations while both CPUs owe", m.during(50*ms, migrations), 1)
}
