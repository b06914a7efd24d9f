package rq_test

import (
	"slices"
	"testing"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func TestCPUSet(t *testing.T) {
	m, _ := oneCPU(t)
	s := abi.Only(0) | abi.Only(5) | abi.Only(abi.MaxCPUs-1)
	want(m, "Len", s.Len(), 3)
	want(m, "Has(5)", s.Has(5), true)
	want(m, "Has(6)", s.Has(6), false)
	want(m, "Has(MaxCPUs)", abi.AnyCPU.Has(abi.MaxCPUs), false)
	want(m, "All is in order", slices.Equal(slices.Collect(s.All()), []abi.CPU{0, 5, abi.MaxCPUs - 1}), true)
}

func TestNewTaskGoesToTheLeastLoadedCPUThatItMayUse(t *testing.T) {
	for name, test := range map[string]struct {
		loads   [3][]abi.Nice
		allowed abi.CPUSet
		want    abi.CPU
	}{
		"the idle one":         {[3][]abi.Nice{{0}, {}, {19}}, abi.AnyCPU, 1},
		"by weight, not count": {[3][]abi.Nice{{0}, {-5}, {10, 10, 10}}, abi.AnyCPU, 2},
		"within its mask":      {[3][]abi.Nice{{0}, {}, {0, 0}}, abi.Only(0) | abi.Only(2), 0},
		"not an absent one":    {[3][]abi.Nice{{}, {}, {0}}, abi.Only(2) | abi.Only(9), 2},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, 3)
			for id, load := range test.loads {
				for _, nice := range load {
					m.cpus[id].spawn("load", rq.Attributes{Nice: nice})
				}
			}
			a := m.place("a", rq.Attributes{}, test.allowed)
			m.cpus[0].start(a)
			a.awaitTurn()
			m.cpus[test.want].wantRunning(a)
		})
	}
}

func TestBurstOfNewTasksSpreadsByWeight(t *testing.T) {
	m, _, _ := twoCPUs(t)
	heavy := m.place("heavy", rq.Attributes{Nice: -10}, abi.AnyCPU)
	for range 5 {
		want(m, "a light task joins the heavy one", m.place("light", rq.Attributes{}, abi.AnyCPU).CPU() == heavy.CPU(), false)
	}
}

func TestNewTasksThatSleepAtOnceDoNotPileUp(t *testing.T) {
	m := newMachine(t, 4)
	var used abi.CPUSet
	for range m.cpus {
		a := m.place("a", rq.Attributes{}, abi.AnyCPU)
		m.cpus[0].start(a)
		used |= abi.Only(a.CPU())
		a.sleep(abi.Never)
	}
	want(m, "CPUs used", used, m.scheduler.Online())
}

func TestAffinityIsObeyedInEveryState(t *testing.T) {
	// Each case has a, which is running on c0, end up ready and pinned to c1.
	for name, move := range map[string]func(m *machine, a *task, c0, c1, c2 *cpu){
		"running": func(_ *machine, a *task, _, c1, _ *cpu) { a.pin(c1) },
		"blocking": func(_ *machine, a *task, _, c1, _ *cpu) {
			a.PrepareToSleep()
			a.pin(c1)
			a.wantState(rq.Blocking)
			a.StayAwake()
		},
		"waiting": func(_ *machine, a *task, c0, c1, _ *cpu) {
			b := c0.spinner("b")
			b.awaitTurn()
			a.pin(c1)
			c0.wantTimer(abi.Never)
			b.exit()
		},
		"sleeping until woken": func(_ *machine, a *task, _, c1, c2 *cpu) {
			a.sleep(abi.Never)
			a.pin(c1)
			a.wantState(rq.Sleeping)
			c2.wake(a)
		},
		"sleeping until a time": func(m *machine, a *task, _, c1, _ *cpu) {
			a.sleep(m.after(ms))
			a.pin(c1)
			want(m, "the sleep's length", a.awaitTurn(), ms)
		},
		"woken before its time": func(m *machine, a *task, _, c1, c2 *cpu) {
			a.sleep(m.after(ms))
			a.pin(c1)
			c2.wake(a)
		},
		"asleep before the IPI comes": func(_ *machine, a *task, c0, c1, c2 *cpu) {
			c0.masked = true
			a.pin(c1)
			a.sleep(abi.Never)
			c0.unmask()
			c2.wake(a)
		},
		"yielding before the IPI comes": func(_ *machine, a *task, c0, c1, _ *cpu) {
			c0.masked = true
			a.pin(c1)
			a.yield()
			c0.unmask()
		},
		"waking": func(_ *machine, a *task, c0, c1, c2 *cpu) {
			a.sleep(abi.Never)
			c0.masked = true
			c2.wake(a)
			a.pin(c1)
			c0.unmask()
		},
		"claimed by a waker that has paused": func(m *machine, a *task, _, c1, c2 *cpu) {
			a.sleep(m.after(ms))
			m.onClock = func() {
				m.onClock = nil
				a.pin(c1)
				m.run(2 * ms)
			}
			c2.wake(a)
		},
		"leaving for another": func(_ *machine, a *task, c0, c1, c2 *cpu) {
			c0.slow = true
			a.pin(c2)
			a.pin(c1)
			c0.finishSwitch()
		},
		"arriving at another": func(_ *machine, a *task, _, c1, c2 *cpu) {
			c2.masked = true
			a.pin(c2)
			a.pin(c1)
			c2.unmask()
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, 3)
			c0, c1, c2 := m.cpus[0], m.cpus[1], m.cpus[2]
			a := c0.spinner("a")
			move(m, a, c0, c1, c2)
			c1.wantRunning(a)
			c1.wantReady(1)
			a.wantState(rq.Queued)
			want(m, "CPU", a.Status().CPU, 1)
			want(m, "affinity", a.Status().Affinity, abi.Only(1))
			for _, c := range m.cpus {
				c.wantTimer(abi.Never)
			}
			a.exit()
			wantNoLoadLeft(m)
		})
	}
}

func TestAffinitySetBeforeTheStartIsObeyed(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a := m.place("a", rq.Attributes{}, abi.Only(0))
	a.pin(c1)
	c0.start(a)
	c1.wantRunning(a)
	c0.wantHalted()
}

func TestTaskStaysIfItsCPUIsAllowedAgain(t *testing.T) {
	for name, change := range map[string]func(a *task, c0, c1 *cpu){
		"all along": func(a *task, _, _ *cpu) { a.m.accept(a.SetAffinity(abi.AnyCPU)) },
		"before the IPI": func(a *task, c0, c1 *cpu) {
			c0.masked = true
			a.pin(c1)
			a.pin(c0)
			c0.unmask()
		},
		"in mid-switch": func(a *task, c0, c1 *cpu) {
			c0.slow = true
			a.pin(c1)
			a.pin(c0)
			c0.finishSwitch()
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			a := c0.spinner("a")
			change(a, c0, c1)
			c0.wantRunning(a)
			c1.wantHalted()
			want(m, "migrations", a.Status().Counters.Migrations+c0.counters().Migrations, 0)
		})
	}
}

// The machine fails a test in which a CPU runs a task that is still on another.
func TestTaskDoesNotRunBeforeItsRegistersAreSaved(t *testing.T) {
	for name, leave := range map[string]func(a *task, to *cpu){
		"evicted": func(a *task, to *cpu) { a.pin(to) },
		"asleep, then woken": func(a *task, to *cpu) {
			a.sleep(abi.Never)
			a.pin(to)
			to.wake(a)
		},
		"preempted, then evicted": func(a *task, to *cpu) {
			a.cpu().spawn("prompt", rq.Attributes{Slice: 100 * us})
			a.pin(to)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			a := c0.spinner("a")
			c0.slow = true
			leave(a, c1)
			m.run(ms)
			c1.wantHalted()
			c0.finishSwitch()
			c1.wantRunning(a)
		})
	}
}

func TestTasksSwapCPUsInMidSwitch(t *testing.T) {
	_, c0, c1 := twoCPUs(t)
	a, b := c0.spinner("a"), c1.spinner("b")
	c0.slow, c1.slow = true, true
	a.pin(c1)
	b.pin(c0)
	c0.finishSwitch()
	c1.finishSwitch()
	c0.wantRunning(b)
	c1.wantRunning(a)
}

func TestWakeUpFindsATaskThatHasMoved(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a := c0.sleeper("a", m.after(ms))
	a.pin(c1)
	a.awaitTurn()
	a.sleep(abi.Never)
	want(m, "CPUs to interrupt", c0.queue.Wake(&a.Task), abi.Only(1))
	want(m, "cpu0 HasWoken", c0.queue.HasWoken(), false)
	m.interrupt(abi.Only(1))
	c1.wantRunning(a)
	c1.wantReady(1)
}

func TestMigrationLeavesTheOldClockBehind(t *testing.T) {
	for rule, lag := range map[abi.SleepRule]time.Duration{abi.Carry: ms / 2, abi.Credit: 0} {
		t.Run(rule.String(), func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			m.setRule(rule)
			c0.spinner("old")
			m.run(333 * slice)
			b := c1.spinner("b")
			a := c0.spawn("a", rq.Attributes{Slice: 10 * ms})
			m.run(ms)
			want(m, "lag before", c0.standing(a).Lag, ms/2)
			a.pin(c1)
			want(m, "lag after", c1.standing(a).Lag, lag)
			m.wantShares(m.runLong, []*task{a, b}, 1, 1)
		})
	}
}

func TestMigrationKeepsWhatIsLeftOfTheSlice(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a := c0.spinner("a")
	m.run(slice/2 + 2*ms)
	a.pin(c1)
	want(m, "deadline", c1.standing(a).Deadline, eevdf.VirtualDuration(ms))
}

func TestRunningTaskThatIsRefilledAsItMustLeaveIsSentOnce(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a := c0.spinner("a")
	a.configure(rq.Attributes{Policy: abi.PolicyDeadline, Runtime: ms, Deadline: 2 * ms, Period: 2 * ms})
	c0.masked = true
	m.run(1900 * us)
	m.interrupt(a.Inherit(rq.EffectivePriority{RealTime: 5})) // which finds it out of budget
	a.pin(c1)
	m.run(200 * us)
	c0.unmask()
	c1.wantRunning(a)
	c0.wantHalted()
}
