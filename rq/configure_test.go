package rq_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func TestAttributesAreClamped(t *testing.T) {
	for name, test := range map[string]struct{ set, want rq.Attributes }{
		"the defaults": {rq.Attributes{}, rq.Attributes{Slice: slice}},
		"in range":     {rq.Attributes{Nice: 5, Slice: ms}, rq.Attributes{Nice: 5, Slice: ms}},
		"too low":      {rq.Attributes{Nice: -99, Slice: 1}, rq.Attributes{Nice: -20, Slice: 100 * us}},
		"too high":     {rq.Attributes{Nice: 99, Slice: 999 * ms}, rq.Attributes{Nice: 19, Slice: 100 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			born, changed := c.spawn("born", test.set), c.spawn("changed", rq.Attributes{Nice: 1, Slice: 2 * ms})
			changed.configure(test.set)
			for _, a := range []*task{born, changed} {
				got := a.Status().Attributes
				want(m, a.name+"'s nice", got.Nice, test.want.Nice)
				want(m, a.name+"'s slice", got.Slice, test.want.Slice)
				want(m, a.name+"'s standing", c.standing(a).Attributes, got)
				want(m, a.name+"'s weight", c.standing(a).Weight, eevdf.WeightOf(test.want.Nice))
			}
		})
	}
}

func TestConfigureKeepsWhatItDoesNotChange(t *testing.T) {
	m, c := oneCPU(t)
	a := c.spawn("a", rq.Attributes{Slice: ms})
	m.accept(a.Configure(func(a *rq.Attributes) { a.Nice = 3 }))
	want(m, "slice", a.Status().Attributes.Slice, ms)
}

func TestNiceTakesEffectInEveryState(t *testing.T) {
	for name, around := range map[string]func(m *machine, a, b *task, change func()){
		"running": func(_ *machine, a, _ *task, change func()) { a.awaitTurn(); change() },
		"waiting": func(_ *machine, _, b *task, change func()) { b.awaitTurn(); change() },
		"sleeping": func(m *machine, a, _ *task, change func()) {
			a.sleep(m.after(ms))
			change()
		},
		"waking": func(m *machine, a, _ *task, change func()) {
			a.sleep(abi.Never)
			m.cpus[0].masked = true
			m.cpus[1].wake(a)
			change()
			m.cpus[0].unmask()
		},
		"leaving a CPU": func(m *machine, a, _ *task, change func()) {
			a.pin(m.cpus[1])
			m.cpus[1].slow = true
			a.pin(m.cpus[0])
			change()
			m.cpus[1].finishSwitch()
		},
		"arriving at a CPU": func(m *machine, a, _ *task, change func()) {
			a.pin(m.cpus[1])
			m.cpus[0].masked = true
			a.pin(m.cpus[0])
			change()
			m.cpus[0].unmask()
		},
	} {
		t.Run(name, func(t *testing.T) {
			underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
				m, c0, c1 := twoCPUs(t)
				m.setRule(rule)
				a, b := rivals(c0, rq.Attributes{})
				around(m, a, b, func() { a.configure(rq.Attributes{Nice: 5}) })
				m.wantShares(m.runLong, []*task{a, b}, 335, 1024)
				c1.wantHalted()

				a.awaitTurn()
				a.exit()
				b.exit()
				wantNoLoadLeft(m)
			})
		})
	}
}

// wantNoLoadLeft checks that no CPU still counts the weight of a task that has
// gone: the lightest tasks there are must spread evenly.
func wantNoLoadLeft(m *machine) {
	m.Helper()
	placed := map[abi.CPU]int{}
	for range 4 * len(m.cpus) {
		placed[m.place("probe", rq.Attributes{Nice: abi.MaxNice}, abi.AnyCPU).CPU()]++
	}
	for _, c := range m.cpus {
		c.wantHalted()
		want(m, "new tasks on each CPU", placed[c.id], 4)
	}
}

func TestSettingsThatRaceWithExitDoNoHarm(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	a, b := rivals(c0, rq.Attributes{})
	c0.masked = true
	a.configure(rq.Attributes{Nice: -20, Slice: ms})
	a.pin(c1)
	c0.slow = true
	a.exit()
	_, refusal := a.Configure(func(a *rq.Attributes) { a.Nice = 19 })
	want(m, "the refusal in mid-switch", refusal, rq.Exited)
	c0.finishSwitch()
	c0.unmask()
	_, refusal = a.SetAffinity(abi.Only(c0.id))
	want(m, "the refusal afterwards", refusal, rq.Exited)
	a.wantState(rq.Dead)
	c0.wantReady(1)
	b.exit()
	wantNoLoadLeft(m)
}

func TestShorterSliceShortensTurnsButNotTheShare(t *testing.T) {
	m, c := oneCPU(t)
	a, b := rivals(c, rq.Attributes{})
	a.configure(rq.Attributes{Slice: 500 * us})
	c.wantTimer(m.after(500 * us))
	m.wantShares(m.runLong, []*task{a, b}, 1, 1)
	if n := a.Status().Counters; n.OnCPU > time.Duration(n.Turns)*750*us {
		t.Errorf("a ran for %v in %d turns, want about 500 µs each", n.OnCPU, n.Turns)
	}
}

func TestSameAttributesDoNotRenewTheSlice(t *testing.T) {
	m, c := oneCPU(t)
	a, _ := rivals(c, rq.Attributes{})
	end := m.after(slice)
	a.configure(rq.Attributes{})
	c.wantTimer(end)
	m.run(2 * ms)
	a.configure(rq.Attributes{})
	want(m, "what is left of the slice", int64(c.standing(a).Deadline)+int64(c.standing(a).Lag), int64(ms))
}

func TestStandingsDescribeOnlyTheQueuesReadyTasks(t *testing.T) {
	m, c0, c1 := twoCPUs(t)
	asleep, elsewhere := c0.sleeper("asleep", abi.Never), c1.spinner("elsewhere")
	a, b := c0.spinner("a"), c0.spinner("b")
	m.run(ms)
	out := []rq.Standing{{}, {}, {Ready: true}, {Ready: true}}
	c0.queue.Standings([]*rq.Task{&a.Task, &b.Task, &asleep.Task, &elsewhere.Task}, out)
	attributes := a.Status().Attributes
	want(m, "a", out[0], rq.Standing{Ready: true, Running: true, Attributes: attributes, Weight: 1024, Lag: -ms / 2, Deadline: eevdf.VirtualDuration(ms)})
	want(m, "b", out[1], rq.Standing{Ready: true, Eligible: true, Attributes: attributes, Weight: 1024, Lag: ms / 2, Deadline: eevdf.VirtualDuration(ms)})
	want(m, "a sleeper", out[2], rq.Standing{})
	want(m, "another CPU's task", out[3], rq.Standing{})
}
