package rq_test

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// wantGrowth checks how much each of c's counters grows during act. Touched
// depends on the queue's insides, so it has a test of its own.
func (c *cpu) wantGrowth(growth rq.Counters, act func()) {
	c.m.Helper()
	before := c.counters()
	act()
	after := c.counters()
	before.Touched = after.Touched
	var compare func(name string, before, after, growth reflect.Value)
	compare = func(name string, before, after, growth reflect.Value) {
		c.m.Helper()
		switch before.Kind() {
		case reflect.Struct:
			for i := range before.NumField() {
				compare(before.Type().Field(i).Name, before.Field(i), after.Field(i), growth.Field(i))
			}
		case reflect.Array:
			for i := range before.Len() {
				compare(name+" under "+(us<<i).String(), before.Index(i), after.Index(i), growth.Index(i))
			}
		default:
			number := func(v reflect.Value) int64 { return v.Convert(reflect.TypeFor[int64]()).Int() }
			if got := number(after) - number(before); got != number(growth) {
				c.m.Errorf("cpu%d's %s grew by %d, want %d", c.id, name, got, number(growth))
			}
		}
	}
	compare("", reflect.ValueOf(before), reflect.ValueOf(after), reflect.ValueOf(growth))
}

func TestCountersRecordEachEvent(t *testing.T) {
	m, c, other := twoCPUs(t)
	var a, b *task
	for _, step := range []struct {
		name   string
		act    func()
		growth rq.Counters
	}{
		{"halting", func() { m.run(ms) }, rq.Counters{Idle: ms}},
		{"an IPI for nothing", func() { m.interrupt(abi.Only(0)) }, rq.Counters{IPIs: 1, Decisions: 1, IdleToIdle: 1}},
		{"a start", func() { a = c.spinner("a") }, rq.Counters{Decisions: 1, FromIdle: 1, WakeWait: abi.Histogram{1}}},
		{"a lone yield", func() { a.yield() }, rq.Counters{Yields: 1, Decisions: 1, ToSame: 1}},
		{"a space switch", c.queue.CountSpaceSwitch, rq.Counters{SpaceSwitches: 1}},
		{"a sleep", func() { a.sleep(m.after(ms)) }, rq.Counters{Decisions: 1, ToIdle: 1}},
		{"a timer 100 µs late", func() {
			c.masked = true
			m.run(ms + 100*us)
			c.unmask()
			m.run(0)
		}, rq.Counters{Idle: ms + 100*us, TimerInterrupts: 1, Decisions: 1, FromIdle: 1, WakeWait: abi.Histogram{7: 1}}},
		{"a start that preempts", func() { b = c.spinner("b") },
			rq.Counters{Decisions: 1, ToOther: 1, WakePreemptions: 1, WakeWait: abi.Histogram{1}}},
		{"the end of a slice", func() { m.run(slice / 2) },
			rq.Counters{Running: slice / 2, TimerInterrupts: 1, ReadyAtTimer: 2, Decisions: 1, ToOther: 1, SlicePreemptions: 1, PreemptWait: abi.Histogram{11: 1}}},
		{"a sleep beside another", func() { a.sleep(abi.Never) }, rq.Counters{Decisions: 1, ToOther: 1, PreemptWait: abi.Histogram{1}}},
		{"a migration", func() { b.pin(other) }, rq.Counters{IPIs: 1, Decisions: 1, ToIdle: 1, Migrations: 1}},
		{"a wake-up whose IPI takes 10 µs", func() {
			c.masked = true
			other.wake(a)
			m.run(10 * us)
			c.unmask()
		}, rq.Counters{Idle: 10 * us, IPIs: 1, Decisions: 1, FromIdle: 1, WakeWait: abi.Histogram{4: 1}}},
		{"an exit", func() { a.exit() }, rq.Counters{Decisions: 1, ToIdle: 1}},
	} {
		c.wantGrowth(step.growth, step.act)
		if t.Failed() {
			t.Fatal("during", step.name)
		}
	}
	want(m, "a's counters", a.Status().Counters, rq.TaskCounters{Waiting: 110*us + slice/2, Turns: 4, Voluntary: 2, Involuntary: 1})
	want(m, "b's counters", b.Status().Counters, rq.TaskCounters{OnCPU: slice/2 + 10*us, Turns: 3, Involuntary: 2, Migrations: 1})
}

func TestYieldIsNoPreemption(t *testing.T) {
	_, c := oneCPU(t)
	a, _ := c.spinner("a"), c.spinner("b")
	c.wantGrowth(rq.Counters{Yields: 1, Decisions: 1, ToOther: 1, WakeWait: abi.Histogram{1}}, a.yield)
}

func TestWakerCountsWhereItsWakeUpsGo(t *testing.T) {
	for name, test := range map[string]struct {
		home   abi.CPU
		busy   bool
		growth rq.Counters
	}{
		"here, idle":      {0, false, rq.Counters{WokeOnLast: 1, WokeOnIdle: 1, WokeLocal: 1}},
		"here, busy":      {0, true, rq.Counters{WokeOnLast: 1, WokeOnBusy: 1, WokeLocal: 1}},
		"elsewhere, idle": {1, false, rq.Counters{WokeOnLast: 1, WokeOnIdle: 1, WokeRemote: 1}},
		"elsewhere, busy": {1, true, rq.Counters{WokeOnLast: 1, WokeOnBusy: 1, WokeRemote: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			m, c, _ := twoCPUs(t)
			a := m.cpus[test.home].sleeper("a", abi.Never)
			if test.busy {
				m.cpus[test.home].spinner("spinner")
			}
			c.wantGrowth(test.growth, func() { c.queue.Wake(&a.Task) })
		})
	}
}

func TestSleepersAddNothingToADecisionsCost(t *testing.T) {
	touched := func(asleep int) uint64 {
		m, c := oneCPU(t)
		sleepers(c, asleep, m.after(time.Hour))
		rivals(c, rq.Attributes{})
		before := c.counters().Touched
		m.run(10 * slice)
		return c.counters().Touched - before
	}
	if few, many := touched(0), touched(1000); few != 20 || many != few {
		t.Errorf("ten switches touched %d tasks, and %d beside 1000 sleepers; want 20", few, many)
	}
}

func TestStatusIncludesTheTurnOrWaitUnderWay(t *testing.T) {
	m, c := oneCPU(t)
	a, b := c.spinner("a"), c.spinner("b")
	m.run(ms)
	want(m, "At", a.Status().At, m.now)
	want(m, "a's counters", a.Status().Counters, rq.TaskCounters{OnCPU: ms, Turns: 1})
	want(m, "b's counters", b.Status().Counters, rq.TaskCounters{Waiting: ms})
	want(m, "b runs", b.Status().Running, false)
}

func TestClockThatStepsBackIsNotCharged(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spinner("a")
	m.run(ms)
	a.Status()
	m.now -= abi.Time(us) // as another CPU may read it
	a.yield()
	want(m, "time on the CPU", a.onCPU(), ms)
	m.run(ms + us)
	want(m, "time on the CPU", a.onCPU(), 2*ms)
}

func TestCountersAddUpUnderRandomLoad(t *testing.T) {
	m := newMachine(t, 3)
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	var tasks []*task
	for i := range 9 {
		tasks = append(tasks, m.cpus[i%3].spinner("task"))
	}
	m.onClock = func() { m.now += abi.Time(upTo(us)) }
	for range 20000 {
		a, c := tasks[random.IntN(len(tasks))], m.cpus[random.IntN(len(m.cpus))]
		switch action := random.IntN(12); {
		case action == 0:
			a.pin(c)
		case action == 1:
			a.configure(rq.Attributes{Slice: upTo(5 * ms)})
		case action == 2:
			c.wake(a)
		case action < 6 || c.running == c.idle:
			m.run(upTo(2 * ms))
		case action < 8:
			c.running.yield()
		case action < 11:
			c.running.sleep(m.after(upTo(10 * ms)))
		default:
			c.running.sleep(abi.Never)
		}
	}
	m.onClock = nil

	var turns, migrations uint64
	for _, c := range m.cpus {
		r := c.read()
		n := &r.Counters
		want(m, "Running+Scheduling+Idle", n.Running+n.Scheduling+n.Idle, r.At.Since(0))
		want(m, "the five kinds of decision", n.ToOther+n.ToSame+n.ToIdle+n.FromIdle+n.IdleToIdle, n.Decisions)
		want(m, "wake-ups by idle and busy", n.WokeOnIdle+n.WokeOnBusy, n.WokeOnLast+n.WokeOnOther)
		want(m, "wake-ups by local and remote", n.WokeLocal+n.WokeRemote, n.WokeOnLast+n.WokeOnOther)
		want(m, "all three kinds of time were spent", min(n.Running, n.Scheduling, n.Idle) > 0, true)
		turns += n.WakeWait.Count() + n.PreemptWait.Count()
		migrations += n.Migrations
	}
	for _, a := range tasks {
		s := a.Status()
		n, ended := s.Counters, s.Counters.Turns
		if s.Running {
			ended--
		}
		want(m, "voluntary and involuntary switches", n.Voluntary+n.Involuntary, ended)
		turns -= n.Turns
		migrations -= n.Migrations
	}
	want(m, "waits less turns", turns, 0)
	want(m, "the CPUs' migrations less the tasks'", migrations, 0)
}
