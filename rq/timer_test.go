package rq_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// rivals returns two equal spinners, of which the first is just beginning a
// whole slice, and will give way to the second at its end.
func rivals(c *cpu, attributes rq.Attributes) (running, waiting *task) {
	a := c.spawn("a", attributes)
	c.m.run(slice / 2) // out of step, or every other slice would end in a tie
	b := c.spawn("b", attributes)
	b.awaitTurn()
	a.awaitTurn()
	return a, b
}

func TestNoTimerWithoutCause(t *testing.T) {
	for name, prepare := range map[string]func(*cpu){
		"an idle CPU": func(*cpu) {},
		"a lone task": func(c *cpu) { c.spinner("a") },
		"a lone task and an untimed sleeper": func(c *cpu) {
			c.sleeper("b", abi.Never)
			c.spinner("a")
		},
		"a task whose rival has left": func(c *cpu) {
			a, _ := rivals(c, rq.Attributes{})
			a.exit()
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, c := oneCPU(t)
			prepare(c)
			c.wantTimer(abi.Never)
		})
	}
}

func TestTimerFollowsTheFirstSleeper(t *testing.T) {
	m, c := oneCPU(t)
	late, first, second := c.sleeper("late", m.after(30*ms)), c.sleeper("first", m.after(10*ms)), c.sleeper("second", m.after(20*ms))
	want(m, "sleepers", c.read().Sleepers, 3)
	c.wantTimer(m.after(10 * ms))
	c.wake(first)
	c.wantTimer(m.after(20 * ms))
	first.exit()
	want(m, "the second's sleep", second.awaitTurn(), 20*ms)
	second.exit()
	want(m, "the rest of the last one's", late.awaitTurn(), 10*ms)
	want(m, "timer interrupts", c.counters().TimerInterrupts, 2)
}

func TestTimerIsTheEarlierOfSliceEndAndSleeper(t *testing.T) {
	for _, test := range []struct{ sleep, timer time.Duration }{{ms, ms}, {time.Second, slice}} {
		t.Run(test.sleep.String(), func(t *testing.T) {
			m, c := oneCPU(t)
			const start = slice // when rivals returns
			c.sleeper("sleeper", m.after(start+test.sleep))
			rivals(c, rq.Attributes{})
			want(m, "the time", m.now.Since(0), start)
			c.wantTimer(m.after(test.timer))
		})
	}
}

func TestRivalsAlternateBySlices(t *testing.T) {
	m, c := oneCPU(t)
	a, b := rivals(c, rq.Attributes{})
	before := c.counters().TimerInterrupts
	for range 10 {
		want(m, "a's turn", b.awaitTurn(), slice)
		want(m, "b's turn", a.awaitTurn(), slice)
	}
	want(m, "timer interrupts", c.counters().TimerInterrupts-before, 20)
}

func TestShorterSlicePreemptsOnceEligible(t *testing.T) {
	m, c := oneCPU(t)
	long := c.spawn("long", rq.Attributes{Slice: 100 * ms})
	m.run(ms)
	short := c.spawn("short", rq.Attributes{Slice: ms})
	c.wantRunning(short)
	want(m, "the first turn, half a slice", long.awaitTurn(), ms/2)
	want(m, "short is eligible", c.standing(short).Eligible, false)

	c.wantTimer(m.after(ms / 2))
	before := c.counters()
	want(m, "the wait for eligibility", short.awaitTurn(), ms/2)
	want(m, "wake preemptions", c.counters().WakePreemptions, before.WakePreemptions+1)
	want(m, "slice preemptions", c.counters().SlicePreemptions, before.SlicePreemptions)
}

func TestEarlyTimerChangesNothing(t *testing.T) {
	for name, nice := range map[string]abi.Nice{"nice 0": 0, "nice 19": 19} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			a, b := rivals(c, rq.Attributes{Nice: nice})
			end := m.after(slice)
			m.run(slice - 1)
			c.dispatch(c.queue.Timer())
			c.wantRunning(a)
			c.wantTimer(end)
			want(m, "the rest of the turn", b.awaitTurn(), 1)
		})
	}
	t.Run("a sleeper", func(t *testing.T) {
		m, c := oneCPU(t)
		a := c.sleeper("a", m.after(ms))
		m.run(ms - 1)
		c.dispatch(c.queue.Timer())
		c.wantHalted()
		want(m, "the rest of the sleep", a.awaitTurn(), 1)
	})
}

func TestLateTimerIsChargedInFull(t *testing.T) {
	m, c := oneCPU(t)
	a, b := rivals(c, rq.Attributes{})
	c.masked = true
	m.run(slice + rq.MaxLateness)
	c.unmask()
	want(m, "b's wait once the timer is taken", b.awaitTurn(), 0)
	want(m, "b's turn", a.awaitTurn(), 2*slice)
}

func TestUnrelatedEventsDecideNothing(t *testing.T) {
	for name, event := range map[string]func(*cpu){
		"an IPI":   func(c *cpu) { c.dispatch(c.queue.IPI()) },
		"a timer":  func(c *cpu) { c.dispatch(c.queue.Timer()) },
		"an Admit": func(c *cpu) { c.dispatch(c.queue.Reschedule()) },
		"a Status": func(c *cpu) { c.running.Status() },
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			a, b := rivals(c, rq.Attributes{})
			end, decisions := m.after(slice), c.counters().Decisions
			m.run(slice - 100*us)
			want(m, "a is eligible", c.standing(a).Eligible, false)
			event(c)
			c.wantRunning(a)
			c.wantTimer(end)
			want(m, "decisions", c.counters().Decisions, decisions)
			want(m, "the rest of the turn", b.awaitTurn(), 100*us)
		})
	}
}

// Status charges the running task, from any CPU, and so may be what ends a slice.
func TestSliceEndSeenByAnObserverStillSwitches(t *testing.T) {
	m, c := oneCPU(t)
	a, b := rivals(c, rq.Attributes{})
	before := c.counters().SlicePreemptions
	c.masked = true
	m.run(slice)
	a.Status()
	c.unmask()
	want(m, "b's wait", b.awaitTurn(), 0)
	want(m, "slice preemptions", c.counters().SlicePreemptions, before+1)
}

func TestDecisionWakesAtMostEightSleepers(t *testing.T) {
	m, c := oneCPU(t)
	due := m.after(ms)
	sleepers(c, 20, due)
	for _, ready := range []int{8, 16, 20} {
		c.wantTimer(due)
		m.step(due)
		c.wantReady(ready)
	}
	want(m, "the timer is still due", c.timer <= due, false)
}

func TestAlarmCountsOnlyTimeOnTheCPU(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(m *machine, a *task)
		at        time.Duration
	}{
		"alone": {func(*machine, *task) {}, 10 * ms},
		"across a sleep": {func(m *machine, a *task) {
			m.run(4 * ms)
			a.sleep(m.after(50 * ms))
			m.cpus[0].wantTimer(m.after(50 * ms))
		}, 60 * ms},
		"across a move": {func(m *machine, a *task) {
			m.run(4 * ms)
			a.pin(m.cpus[1])
			m.cpus[0].wantTimer(abi.Never)
		}, 10 * ms},
		"set again":          {func(m *machine, a *task) { m.interrupt(a.SetAlarm(2 * ms)) }, 2 * ms},
		"set in the past":    {func(m *machine, a *task) { m.run(5 * ms); m.interrupt(a.SetAlarm(ms)) }, 5 * ms},
		"set while sleeping": {func(m *machine, a *task) { a.sleep(m.after(ms)); m.interrupt(a.SetAlarm(ms)) }, 2 * ms},
		// Ties go to the running task, so a runs until 1.5 ms, from 6 to 12, and from 18.
		"beside a rival": {func(m *machine, _ *task) { m.cpus[0].spinner("b") }, 20*ms + ms/2},
	} {
		t.Run(name, func(t *testing.T) {
			m, c, _ := twoCPUs(t)
			a := c.spinner("a")
			m.interrupt(a.SetAlarm(10 * ms))
			test.meanwhile(m, a)
			m.run(time.Second)
			want(m, "alarms", len(a.alarms), 1)
			want(m, "the alarm's time", a.alarms[0].Since(0), test.at)
		})
	}
}

func TestSpentOrCancelledAlarmNeedsNoTimer(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spinner("a")
	m.interrupt(a.SetAlarm(ms))
	c.wantTimer(m.after(ms))
	m.interrupt(a.SetAlarm(0))
	c.wantTimer(abi.Never)
	m.interrupt(a.SetAlarm(2 * ms))
	m.run(2 * ms)
	c.wantTimer(abi.Never)
	want(m, "alarms", len(a.alarms), 1)
}

func TestTimeSaturates(t *testing.T) {
	m, _ := oneCPU(t)
	want(m, "5+3", abi.Time(5).Add(3), 8)
	want(m, "5-3", abi.Time(5).Add(-3), 2)
	want(m, "too far off", abi.Time(5).Add(1<<63-2), abi.Never)
	want(m, "after Never", abi.Never.Add(1), abi.Never)
	want(m, "since earlier", abi.Time(5).Since(3), 2)
	want(m, "since later", abi.Time(3).Since(5), 0)
}
