package rq_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// boost has c's running task boost t, and reports whether it could.
func (c *cpu) boost(t *task) bool {
	interrupt, _ := c.queue.Boost(&t.Task, 0)
	c.deliver(interrupt)
	return interrupt != 0
}

// starved returns a task on c that has just had its slice, and the hog that it waits behind.
func starved(c *cpu, g *rq.Group, low, high rq.Attributes) (t, hog *task) {
	t = c.m.placeIn(g, "starved", low, abi.Only(c.id))
	c.start(t)
	hog = c.spawn("hog", high)
	hog.awaitTurn()
	return t, hog
}

func TestBoostGivesOneShortRun(t *testing.T) {
	nice19, fifo := rq.Attributes{Nice: 19}, func(p abi.Priority) rq.Attributes { return rq.Attributes{Policy: abi.PolicyFIFO, Priority: p} }
	for name, test := range map[string]struct {
		by, hog, starved rq.Attributes
		grouped, given   bool
	}{
		"fair behind fair":               {starved: nice19, given: true},
		"idle behind fair":               {starved: rq.Attributes{Policy: abi.PolicyIdle}, given: true},
		"in a group":                     {starved: nice19, grouped: true, given: true},
		"fair behind an equal priority":  {by: fifo(5), hog: fifo(5), given: true},
		"real-time behind a higher one":  {by: fifo(9), hog: fifo(5), starved: fifo(1), given: true},
		"not ahead of a higher priority": {by: fifo(4), hog: fifo(5)},
		"not ahead of a higher class":    {hog: fifo(1), starved: nice19},
	} {
		t.Run(name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			var g *rq.Group
			if test.grouped {
				g = new(rq.Group)
				g.Init(nil, abi.GroupSettings{Weight: 1, Period: abi.DefaultQuotaPeriod})
			}
			c0.spawn("poller", test.by)
			task, hog := starved(c1, g, test.starved, test.hog)
			before := task.onCPU()
			want(m, "whether it was given", c0.boost(task), test.given)
			m.run(ms)
			c1.wantRunning(hog)
			var turn time.Duration
			if test.given {
				turn = rq.BoostLength
			}
			want(m, "its turn", task.onCPU()-before, turn)
		})
	}
}

func TestBoostEndsWhenItsTaskSleeps(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c0.spinner("poller")
	task, hog := starved(c1, nil, rq.Attributes{Nice: 19}, rq.Attributes{})
	c0.boost(task)
	task.sleep(abi.Never)
	want(m, "a boost to a sleeper", c0.boost(task), false)
	c0.wake(task)
	c1.wantRunning(hog)
}

func TestBoostCanRequireAWait(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c0.spinner("poller")
	task, _ := starved(c1, nil, rq.Attributes{Nice: 19}, rq.Attributes{})
	m.run(ms)
	interrupt, isStarved := c0.queue.Boost(&task.Task, ms+1)
	want(m, "the CPUs to interrupt, too soon", interrupt, 0)
	want(m, "it is starved", isStarved, true)
	interrupt, _ = c0.queue.Boost(&task.Task, ms)
	want(m, "the CPUs to interrupt", interrupt, abi.Only(c1.id))
}

func TestTaskThatHasItsCPUIsNotStarved(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	c0.spinner("poller")
	_, isStarved := c0.queue.Boost(&c1.spawn("alone", rq.Attributes{Nice: 19}).Task, 0)
	want(m, "it is starved", isStarved, false)
}

func TestBoostsDoNotUseUpTheReserve(t *testing.T) {
	m, c := oneCPU(t)
	task, other := starved(c, nil, rq.Attributes{}, rq.Attributes{})
	poller := c.spawn("poller", rq.Attributes{Policy: abi.PolicyFIFO, Priority: 1})
	for end := m.after(5 * time.Second); m.now < end; m.run(2 * ms) {
		if c.running == poller {
			c.boost(task)
		}
	}
	if got := other.onCPU(); got < 5*50*ms/2 {
		t.Errorf("the other fair task ran for %v, less than half of the reserve", got)
	}
}

func TestBoostsAreChargedUpToALimit(t *testing.T) {
	const window = 10 * time.Second
	const share = window * 15 / (15 + 1024)
	for name, test := range map[string]struct{ gap, least, most time.Duration }{
		"within its share, it gets no more": {20 * ms, share - slice, share + 2*slice},
		"beyond it, it gets only those":     {2 * ms, window / 10, window/10 + slice},
		"and at most a fifth more":          {10 * us, window / 6, window/5 + share + rq.MaxBoostDebt + slice},
	} {
		t.Run(name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			c0.spinner("poller")
			task, _ := starved(c1, nil, rq.Attributes{Nice: 19}, rq.Attributes{})
			for end := m.after(window); m.now < end; m.run(test.gap) {
				c0.boost(task)
			}
			if got := task.onCPU(); got < test.least || got > test.most {
				t.Errorf("it ran for %v, want %v to %v", got, test.least, test.most)
			}
			if lag := c1.standing(task).Lag; lag < -rq.MaxBoostDebt-rq.BoostLength {
				t.Errorf("its lag is %v", lag)
			}
		})
	}
}
