package rq_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// reserved returns a Deadline task that is pinned to c. Its first period starts now.
func (c *cpu) reserved(name string, runtime, due, period time.Duration) *task {
	t := c.spinner(name)
	t.configure(deadline(runtime, due, period))
	return t
}

func (t *task) due() time.Duration { return t.Status().Effective.Due.Since(0) }

func (t *task) ask(to rq.Attributes) rq.Refusal {
	interrupt, refusal := t.Configure(func(a *rq.Attributes) { *a = to })
	t.m.interrupt(interrupt)
	return refusal
}

func TestBadAttributesChangeNothing(t *testing.T) {
	for name, bad := range map[string]rq.Attributes{
		"unknown policy":        {Policy: 4},
		"FIFO 0":                fifo(0),
		"RR 100":                rr(100),
		"fair with a priority":  {Priority: 1},
		"runtime too short":     deadline(1023, ms, ms),
		"runtime past deadline": deadline(2*ms, ms, 3*ms),
		"deadline past period":  deadline(ms, 3*ms, 2*ms),
		"period too short":      deadline(10*us, 99*us, 99*us),
		"period too long":       deadline(ms, ms, abi.MaxPeriod+1),
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			a := c.reserved("a", ms, 5*ms, 5*ms)
			before := a.Status()
			want(m, "the refusal", a.ask(bad), rq.Invalid)
			want(m, "its status", a.Status(), before)
			m.check()
		})
	}
}

func TestAdmissionStopsAt95PercentUntilSomeIsReleased(t *testing.T) {
	for name, release := range map[string]func(a *task, other *cpu){
		"by exit":        func(a *task, _ *cpu) { a.awaitTurn(); a.exit() },
		"by class":       func(a *task, _ *cpu) { a.configure(fifo(1)) },
		"by asking less": func(a *task, _ *cpu) { a.configure(deadline(49*ms, 100*ms, 100*ms)) },
		"by moving":      func(a *task, other *cpu) { a.pin(other) },
	} {
		t.Run(name, func(t *testing.T) {
			m, c, other := twoCPUs(t)
			a, late := c.reserved("a", 50*ms, 100*ms, 100*ms), c.spinner("late")
			c.reserved("b", 45*ms, 100*ms, 100*ms)
			want(m, "admitted in each second", c.read().Admitted, 950*ms)
			want(m, "one too many", late.ask(deadline(ms, 100*ms, 100*ms)), rq.NoBandwidth)
			want(m, "more for one that has some", a.ask(deadline(51*ms, 100*ms, 100*ms)), rq.NoBandwidth)
			want(m, "the policy of the refused", late.Status().Attributes.Policy, abi.PolicyOther)
			release(a, other)
			want(m, "the same again", late.ask(deadline(ms, 100*ms, 100*ms)), rq.Accepted)
			m.check()
		})
	}
}

func TestDeadlineTaskGoesToACPUWithRoomAndStays(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c0.reserved("full", 90*ms, 100*ms, 100*ms)
	a := c0.spinner("a")
	c1.spinner("busy")
	m.accept(a.SetAffinity(abi.AnyCPU))
	a.configure(deadline(20*ms, 100*ms, 100*ms))
	c1.wantRunning(a)
	_, refusal := a.SetAffinity(abi.Only(0))
	want(m, "pinning it to the full CPU", refusal, rq.NoBandwidth)
	want(m, "its affinity", a.Status().Affinity, abi.AnyCPU)
	c1.reserved("earlier", 8*ms, 10*ms, 20*ms)
	want(m, "migrations", m.during(time.Second, migrations), 0)
	a.wantEachSecond(200 * ms)
}

func TestDeadlineWakeUpRule(t *testing.T) {
	for name, test := range map[string]struct {
		relative, ran, wakes time.Duration // of 10 ms in each 100
		runs, due, budget    time.Duration
	}{
		"keeps both":               {100 * ms, 4 * ms, 30 * ms, 30 * ms, 100 * ms, 6 * ms},
		"keeps both at the limit":  {100 * ms, 4 * ms, 40 * ms, 40 * ms, 100 * ms, 6 * ms},
		"starts afresh":            {100 * ms, 4 * ms, 50 * ms, 50 * ms, 150 * ms, 10 * ms},
		"due early: budget cut":    {50 * ms, 2 * ms, 30 * ms, 30 * ms, 50 * ms, 4 * ms},
		"due early: waits":         {50 * ms, 2 * ms, 60 * ms, 100 * ms, 150 * ms, 10 * ms},
		"due early: a period late": {50 * ms, 2 * ms, 130 * ms, 130 * ms, 180 * ms, 10 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			a := c.reserved("a", 10*ms, test.relative, 100*ms)
			a.work(test.ran)
			a.sleep(abi.Time(test.wakes))
			a.awaitTurn()
			want(m, "when it runs", m.now.Since(0), test.runs)
			want(m, "its deadline", a.due(), test.due)
			want(m, "its budget", c.turn(), test.budget)
		})
	}
}

func TestDeadlineYieldGivesUpTheBudget(t *testing.T) {
	m, c := oneCPU(t)
	a := c.reserved("a", 10*ms, 50*ms, 50*ms)
	a.work(ms)
	a.yield()
	want(m, "Throttled", a.Status().Throttled, true)
	want(m, "its wait", a.awaitTurn(), 49*ms)
	want(m, "its next budget", c.turn(), 10*ms)
}

func TestOverrunIsRepaid(t *testing.T) {
	for name, test := range map[string]struct{ ran, resumes, budget time.Duration }{
		"from the next budget": {1300 * us, 5 * ms, 700 * us},
		"by sitting one out":   {2400 * us, 10 * ms, 600 * us},
		"by exactly one":       {2 * ms, 10 * ms, ms},
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			a := c.reserved("a", ms, 5*ms, 5*ms)
			m.now = abi.Time(test.ran)
			c.dispatch(c.queue.Timer())
			a.awaitTurn()
			want(m, "when it resumes", m.now.Since(0), test.resumes)
			want(m, "its budget", c.turn(), test.budget)
		})
	}
}

func TestAdmittedTasksMissNoDeadline(t *testing.T) {
	m, c := oneCPU(t)
	c.spawn("hog", fifo(99))
	c.spinner("spinner")
	c.reserved("greedy", 3*ms, 7*ms, 7*ms)
	c.reserved("slow", 40*ms, 130*ms, 130*ms)
	a := c.reserved("a", 10*ms, 50*ms, 50*ms)
	for start := m.now; start < abi.Time(10*time.Second); {
		a.work(10*ms - 1)
		start = start.Add(50 * ms)
		if m.now > start {
			t.Fatalf("the work due at %v ended at %v", start.Since(0), m.now.Since(0))
		}
		a.sleep(start)
	}
}

func TestNapsGainNoBandwidth(t *testing.T) {
	for _, relative := range []time.Duration{20 * ms, 100 * ms} {
		m, c := oneCPU(t)
		a, d := c.reserved("a", 10*ms, relative, 100*ms), newDice(1)
		for m.now < abi.Time(20*time.Second) {
			a.work(d.upTo(4 * ms))
			a.sleep(m.after(d.upTo(30 * ms)))
		}
		m.wantAtMost("its time", uint64(a.onCPU()), uint64(m.now.Since(0)/10+10*ms))
	}
}
