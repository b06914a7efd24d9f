package rq_test

import (
	"slices"
	"testing"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func (m *machine) setBaseline(on bool) { m.tune(func(t *rq.Tuning) { t.RoundRobin = on }) }

func TestBaselineTakesEqualTurnsWhateverTheWeights(t *testing.T) {
	m, c := oneCPU(t)
	tasks := []*task{c.spinner("a"), c.spawn("b", rq.Attributes{Nice: 5}), c.spawnIn(newGroup(nil, weighing(300)), "c")}
	m.setBaseline(true)
	for range 6 {
		want(m, "the turn", c.turn(), abi.BaselineQuantum)
	}
	m.wantShares(m.runLong, tasks, 1, 1, 1)
	m.setBaseline(false)
	m.wantShares(m.runLong, tasks, 1024, 335, 3072)
}

func TestBaselineMakesAWakerWaitForEverySpinner(t *testing.T) {
	for _, spinners := range []time.Duration{1, 2, 4} {
		m, c := oneCPU(t)
		m.setBaseline(true)
		waker := c.asleep("waker", rq.Attributes{})
		for range spinners {
			c.spinner("spinner")
		}
		m.run(10*abi.BaselineQuantum + 4*ms)
		c.wake(waker)
		want(m, "the wait", waker.awaitTurn(), spinners*abi.BaselineQuantum-4*ms)
	}
}

func TestPolicyChangesInBatchesAndLosesNobody(t *testing.T) {
	const n = 10 * rq.MaxBatch
	m, c := oneCPU(t)
	g := newGroup(nil, quota(ms, time.Second))
	var tasks []*task
	for range n {
		tasks = append(tasks, c.spinner("free"), c.spawnIn(g, "limited"))
	}
	m.run(900 * ms)
	want(m, "Throttled", tasks[1].Status().Throttled, true)

	m.setBaseline(true)
	want(m, "the weight left after one decision", c.read().Load, (n-rq.MaxBatch)*1024)
	m.setBaseline(false) // half way
	m.setBaseline(true)
	m.wantAtMost("timer interrupts until the group resumes", m.during(99*ms, timers), n/rq.MaxBatch+10)
	m.run(ms)
	want(m, "the weight left", c.read().Load, 0)
	m.check(g)
	m.wantShares(func() { m.run(2 * n * abi.BaselineQuantum) }, tasks, slices.Repeat([]eevdf.Weight{1}, 2*n)...)

	m.setBaseline(false)
	m.run(0)
	c.wantReady(2 * n)
	m.check(g)
	m.wantUsage(g, 0.1)
}

func TestYieldGivesWayWhileThePolicyChanges(t *testing.T) {
	for _, to := range []bool{false, true} {
		m, c := oneCPU(t)
		m.setBaseline(!to)
		c.spinner("a")
		c.spinner("b")
		m.run(ms)
		yielder := c.running
		tuning := m.scheduler.Tuning()
		tuning.RoundRobin = to
		m.scheduler.Tune(tuning) // its IPI has yet to arrive
		yielder.yield()
		want(m, "whether the yielder runs on", c.running == yielder, false)
	}
}
