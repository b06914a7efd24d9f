package rq_test

import (
	"slices"
	"testing"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

var (
	batch     = rq.Attributes{Policy: abi.PolicyBatch}
	idleClass = rq.Attributes{Policy: abi.PolicyIdle}
)

func fifo(p abi.Priority) rq.Attributes { return rq.Attributes{Policy: abi.PolicyFIFO, Priority: p} }
func rr(p abi.Priority) rq.Attributes   { return rq.Attributes{Policy: abi.PolicyRR, Priority: p} }

// asleep returns a task that is pinned to c, which must be halted, and has not run.
func (c *cpu) asleep(name string, attributes rq.Attributes) *task {
	t := c.spawn(name, attributes)
	t.sleep(abi.Never)
	return t
}

func (t *task) inherit(u rq.EffectivePriority) { t.m.interrupt(t.Inherit(u)) }

// gets returns how much of the CPU t has in the next d.
func (t *task) gets(d time.Duration) time.Duration {
	before := t.onCPU()
	t.m.run(d)
	return t.onCPU() - before
}

// turn returns how much longer c runs what it is running.
func (c *cpu) turn() time.Duration {
	start := c.m.now
	for running := c.running; c.running == running && c.m.step(start.Add(10*time.Second)); {
	}
	return c.m.now.Since(start)
}

func TestEachClassGetsItsShareAgainstNice0(t *testing.T) {
	for name, test := range map[string]struct {
		rival       rq.Attributes
		share, left eevdf.Weight
		timers      uint64 // in a second, at most
	}{
		"nice 5":              {rq.Attributes{Nice: 5}, 335, 1024, 340},
		"nice 19":             {rq.Attributes{Nice: 19}, 15, 1024, 340},
		"Batch":               {batch, 1, 1, 340},
		"Idle":                {idleClass, 3, 1024, 680}, // a short turn between each two slices
		"Idle ignores nice":   {rq.Attributes{Policy: abi.PolicyIdle, Nice: -20}, 3, 1024, 680},
		"RR":                  {rr(1), 95, 5, 3},
		"FIFO":                {fifo(99), 95, 5, 3},
		"Deadline, 10 in 50":  {deadline(10*ms, 50*ms, 50*ms), 20, 80, 40},
		"Deadline, due early": {deadline(10*ms, 20*ms, 50*ms), 20, 80, 40},
	} {
		t.Run(name, func(t *testing.T) {
			underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
				m, c := oneCPU(t)
				m.setRule(rule)
				a, b := c.spinner("rival"), c.spinner("nice 0")
				a.configure(test.rival)
				m.wantShares(m.runLong, []*task{a, b}, test.share, test.left)
				m.wantAtMost("timer interrupts in a second", m.during(time.Second, timers), test.timers)
				want(m, "IPIs", m.during(time.Second, ipis), 0)
			})
		})
	}
}

func TestLoneTaskOfAnyClassHasTheCPUAndNoTimer(t *testing.T) {
	for name, attributes := range map[string]rq.Attributes{"Batch": batch, "Idle": idleClass, "FIFO": fifo(1), "RR": rr(99), "Other": {}} {
		for _, baseline := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				m, c, _ := twoCPUs(t)
				m.setBaseline(baseline)
				m.run(990 * ms) // late in the reserve's period
				a := m.placeIn(newGroup(nil, weighing(100)), "a", attributes, abi.AnyCPU)
				c.start(a)
				want(m, "its time", a.gets(5*time.Second), 5*time.Second)
				want(m, "timer interrupts", m.total(timers), 0)
			})
		}
	}
}

func TestClassChangeReweighs(t *testing.T) {
	m, c := oneCPU(t)
	a, b := c.spinner("a"), c.spinner("b")
	for _, step := range []struct {
		to   rq.Attributes
		load eevdf.Load
	}{{idleClass, 1027}, {rq.Attributes{}, 2048}, {fifo(1), 1024}, {idleClass, 1027}, {batch, 2048}} {
		a.configure(step.to)
		want(m, "the total weight", c.read().Load, step.load)
		m.run(ms)
	}
	for _, each := range []*task{a, b} {
		each.awaitTurn()
		each.exit()
	}
	want(m, "the total weight", c.read().Load, 0)
}

func TestWakerPreemptsAccordingToItsClass(t *testing.T) {
	other, short := rq.Attributes{}, 100*us
	for name, test := range map[string]struct {
		waker, running rq.Attributes
		wait           time.Duration
	}{
		"Other takes over from Other":  {other, other, 0},
		"Other takes over from Idle":   {other, idleClass, 0},
		"Batch takes over from Idle":   {batch, idleClass, 0},
		"Batch waits for Other":        {batch, other, 2 * ms},
		"Batch waits for Batch":        {batch, batch, 2 * ms},
		"Batch waits with short slice": {rq.Attributes{Policy: abi.PolicyBatch, Slice: short}, other, 2 * ms},
		"Idle waits for Other":         {rq.Attributes{Policy: abi.PolicyIdle, Slice: short}, other, 2 * ms},
		"Idle waits for Idle":          {idleClass, idleClass, 2 * ms},
		"FIFO takes over from Other":   {fifo(1), other, 0},
		"FIFO takes over from lower":   {fifo(64), fifo(63), 0},
		"RR waits for its equal":       {rr(5), rr(5), abi.RRQuantum - 5500*us},
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			waker := c.asleep("waker", test.waker)
			c.spawn("running", test.running)
			m.run(slice/2 + slice + ms)
			c.wake(waker)
			c.dispatch(c.queue.IPI()) // an interrupt that has nothing to do with either
			want(m, "the wait", waker.awaitTurn(), test.wait)
		})
	}
}

func TestIdleClassGivesWayAsSoonAsAnotherIsEligible(t *testing.T) {
	for name, attributes := range map[string]rq.Attributes{"Other": {}, "Batch": batch} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			heavy, light := c.spawn("heavy", attributes), c.spawn("light", idleClass)
			for range 20 {
				light.awaitTurn()
				want(m, "the other is eligible", c.standing(heavy).Eligible, false)
				m.now = c.timer - 1
				want(m, "the other is eligible before the timer", c.standing(heavy).Eligible, false)
				want(m, "the wait from there", heavy.awaitTurn(), 1)
			}
		})
	}
}

func TestIdleClassDoesNotHideAnEarlierDeadline(t *testing.T) {
	m, c := oneCPU(t)
	prompt := c.asleep("prompt", rq.Attributes{Slice: abi.MinSlice})
	for range 20 { // more than EEVDF keeps out of its tree
		c.spawn("light", rq.Attributes{Policy: abi.PolicyIdle, Slice: abi.MinSlice})
	}
	c.spinner("a")
	c.spinner("b")
	for range 500 {
		m.run(2300 * us)
		c.wake(prompt)
		want(m, "the wait", prompt.awaitTurn(), 0)
		prompt.work(20 * us)
		prompt.sleep(abi.Never)
	}
}

// serviceWait returns the mean wait of a task that sleeps 2 ms and works 1.
func serviceWait(t *testing.T, spinners rq.Attributes) time.Duration {
	const rounds = 1000
	m, c := oneCPU(t)
	service := c.spinner("service")
	for range 3 {
		c.spawn("spinner", spinners)
	}
	for range rounds {
		service.work(ms)
		service.sleep(m.after(2 * ms))
	}
	return service.Status().Counters.Waiting / rounds
}

func TestLowWeightProtectsAServiceAndBatchDoesNot(t *testing.T) {
	nice0 := serviceWait(t, rq.Attributes{})
	nice19, idle, batched := serviceWait(t, rq.Attributes{Nice: 19}), serviceWait(t, idleClass), serviceWait(t, batch)
	t.Logf("mean wait beside nice 0 %v, nice 19 %v, Idle %v, Batch %v", nice0, nice19, idle, batched)
	if nice0 == 0 || nice19 > nice0/10 || idle > nice0/10 || batched < nice0/2 {
		t.Error("want nice 19 and Idle to cut the wait tenfold, and Batch not to halve it")
	}
}

func TestEqualPrioritiesAlternateOnlyUnderRR(t *testing.T) {
	m, c := oneCPU(t)
	a, b := c.spawn("a", fifo(10)), c.spawn("b", fifo(10))
	c.wantTimer(abi.Never)
	want(m, "the first's time under FIFO", a.gets(time.Second), time.Second)
	a.configure(rr(10))
	b.configure(rr(10))
	for _, next := range []*task{a, b, a, b} {
		c.wantRunning(next)
		want(m, "the turn", c.turn(), abi.RRQuantum)
	}
}

func TestPreemptedRRTaskKeepsTheRestOfItsTurn(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spawn("a", rr(10))
	c.spawn("b", rr(10))
	m.run(30 * ms)
	high := c.spawn("high", fifo(11))
	m.run(200 * ms)
	high.exit()
	c.wantRunning(a)
	want(m, "the turn", c.turn(), 70*ms)
}

func TestPositionAmongEqualPriorities(t *testing.T) {
	preempted := func(meanwhile func(a *task)) func(*cpu, *task) {
		return func(c *cpu, a *task) {
			high := c.spawn("high", fifo(99))
			meanwhile(a)
			high.exit()
		}
	}
	for name, test := range map[string]struct {
		act   func(c *cpu, a *task)
		order string
	}{
		"preempted: head": {preempted(func(*task) {}), "abc"},
		"yielding: tail":  {func(_ *cpu, a *task) { a.yield() }, "bca"},
		"woken: tail":     {func(c *cpu, a *task) { a.sleep(abi.Never); c.wake(a) }, "bca"},
		"timed out: tail": {func(c *cpu, a *task) { a.sleep(c.m.now) }, "bca"},
		"no longer boosted: head": {func(_ *cpu, a *task) {
			a.inherit(rq.EffectivePriority{RealTime: 20})
			a.inherit(rq.EffectivePriority{})
		}, "abc"},
		"reniced: stays":      {preempted(func(a *task) { a.configure(rq.Attributes{Policy: abi.PolicyFIFO, Priority: 10, Nice: 1}) }), "abc"},
		"regrouped: stays":    {preempted(func(a *task) { a.moveTo(newGroup(nil, weighing(1))) }), "abc"},
		"lent nothing: stays": {preempted(func(a *task) { a.inherit(rq.EffectivePriority{RealTime: 9}) }), "abc"},
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			a := c.spawn("a", fifo(10))
			c.spawn("b", fifo(10))
			c.spawn("c", fifo(10))
			test.act(c, a)
			order := ""
			for range 3 {
				order += c.running.name
				c.running.exit()
			}
			want(m, "the order", order, test.order)
		})
	}
}

func TestClassesRunInOrder(t *testing.T) {
	m, c := oneCPU(t)
	var tasks []*task
	for _, a := range []rq.Attributes{{Nice: -20}, rr(1), fifo(63), rr(64), fifo(99), deadline(ms, 9*ms, 9*ms), deadline(ms, 8*ms, 20*ms)} {
		tasks = append(tasks, c.spinner("task"))
		tasks[len(tasks)-1].configure(a)
	}
	for i, next := range slices.Backward(tasks) {
		want(m, "whose turn it is", slices.Index(tasks, c.running), i)
		next.exit()
	}
}

func TestInheritanceEndsAnInversion(t *testing.T) {
	throttled := func(c *cpu) *task {
		holder := c.spawnIn(newGroup(nil, quota(ms, time.Second)), "holder")
		c.m.run(2 * ms)
		return holder
	}
	of := func(a rq.Attributes) func(*cpu) *task { return func(c *cpu) *task { return c.spawn("holder", a) } }
	for name, holding := range map[string]func(*cpu) *task{
		"FIFO": of(fifo(10)), "RR": of(rr(10)), "Other": of(rq.Attributes{}), "Batch": of(batch), "Idle": of(idleClass), "throttled": throttled,
	} {
		for lender, lent := range map[string]rq.EffectivePriority{"FIFO 90": {RealTime: 90}, "Deadline": {Due: abi.Time(50 * ms)}} {
			t.Run(name+" from "+lender, func(t *testing.T) {
				m, c := oneCPU(t)
				holder := holding(c)
				spinner := c.spawn("spinner", fifo(50))
				want(m, "the holder's time without it", holder.gets(10*ms), 0)
				holder.inherit(lent)
				want(m, "Boosted", holder.Status().Inherits, true)
				want(m, "the holder's time with it", holder.gets(2*ms), 2*ms)
				holder.inherit(rq.EffectivePriority{})
				c.wantRunning(spinner)
			})
		}
	}
}

func TestSleeperWakesWithWhatItInherited(t *testing.T) {
	_, c := oneCPU(t)
	holder := c.asleep("holder", idleClass)
	c.spawn("spinner", fifo(50))
	holder.inherit(rq.EffectivePriority{RealTime: 51})
	c.wake(holder)
	c.wantRunning(holder)
}

func TestDeadlineHolderKeepsTheEarlierDeadline(t *testing.T) {
	for name, test := range map[string]struct {
		lent rq.EffectivePriority
		due  time.Duration
	}{
		"from FIFO 99":     {rq.EffectivePriority{RealTime: 99}, 50 * ms},
		"from a later one": {rq.EffectivePriority{Due: abi.Time(60 * ms)}, 50 * ms},
		"from an earlier":  {rq.EffectivePriority{Due: abi.Time(30 * ms)}, 30 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			holder, rival := c.reserved("holder", 10*ms, 50*ms, 50*ms), c.reserved("rival", 10*ms, 40*ms, 50*ms)
			holder.inherit(test.lent)
			want(m, "its deadline", holder.due(), test.due)
			want(m, "the rival runs", c.running == rival, test.due > 40*ms)
		})
	}
}

func TestInheritedDeadlineOutlastsTheBudget(t *testing.T) {
	m, c := oneCPU(t)
	holder := c.reserved("holder", 10*ms, 50*ms, 50*ms)
	m.run(20 * ms)
	holder.inherit(rq.EffectivePriority{Due: m.after(10 * ms)})
	want(m, "its time", holder.gets(5*ms), 5*ms)
	holder.inherit(rq.EffectivePriority{})
	want(m, "its wait for the next period", holder.awaitTurn(), 25*ms)
}
