//go:build !race

package rq_test

import (
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A workload is all that happens on a machine. Every choice is drawn so that its
// smallest value is the plainest, which is what a failure shrinks toward.
type workload struct {
	CPUs    int
	Tuning  rq.Tuning
	Groups  []groupPlan
	Tasks   []taskPlan
	Changes []changePlan
}

type groupPlan struct {
	Parent int // counted from 1, or 0 for the top level
	abi.GroupSettings
}

// A taskPlan is some tasks that are alike. Each works, does what Then says, and works again.
type taskPlan struct {
	Copies     int
	Attributes rq.Attributes
	Affinity   abi.CPUSet
	Group      int
	Asleep     time.Duration // it sleeps as soon as it has started, until then
	Then       habit
	Work, Rest time.Duration
}

type habit string

const (
	spins   habit = "spins"   // it never stops working
	naps    habit = "naps"    // it sleeps for Rest
	ticks   habit = "ticks"   // it sleeps until the next multiple of Rest, so its copies wake as a burst
	isWoken habit = "isWoken" // likewise, but another CPU wakes it
	yields  habit = "yields"
	polls   habit = "polls" // it yields until another task has run, and then naps
	exits   habit = "exits"
)

// A changePlan is a change of settings, which may be repeated.
type changePlan struct {
	At, Every  time.Duration
	Kind       changeKind
	Task       int
	Group      int
	Attributes rq.Attributes
	Affinity   abi.CPUSet
	Settings   abi.GroupSettings
	Tuning     rq.Tuning
}

type changeKind string

// Those that are named for a hop are undone at once, and a nudge is the least change possible.
const (
	setAttributes changeKind = "attributes"
	hopAttributes changeKind = "attributes and back"
	nudgeTask     changeKind = "a nudge to its runtime"
	setAffinity   changeKind = "affinity"
	hopAffinity   changeKind = "affinity and back"
	setGroup      changeKind = "group"
	hopGroup      changeKind = "group and back"
	inherit       changeKind = "inheritance, on and off"
	expedite      changeKind = "expediting, on and off"
	setSettings   changeKind = "a group's settings"
	hopSettings   changeKind = "a group's settings and back"
	nudgeGroup    changeKind = "a nudge to a quota"
	setTuning     changeKind = "tuning"
	nudgeReserve  changeKind = "a nudge to the reserve"
)

// GoString is how the search prints a workload.
func (w workload) GoString() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d CPUs, %+v", w.CPUs, w.Tuning)
	for i, g := range w.Groups {
		fmt.Fprintf(&b, "\ngroup %d: %+v", i+1, g)
	}
	for i, t := range w.Tasks {
		fmt.Fprintf(&b, "\ntask %d: %+v", i, t)
	}
	for _, c := range w.Changes {
		fmt.Fprintf(&b, "\nchange: %+v", c)
	}
	return b.String()
}

// A drawer makes the parts of a workload. Periods are short, so that budgets, quotas
// and the reserve all run out many times in a fraction of a second.
type drawer struct{ *rapid.T }

// pick draws one of the choices with equal odds, which rapid's own generators do not.
func pick[T any](d drawer, choices ...T) T { return choices[d.below(len(choices))] }

func (d drawer) below(n int) int {
	bits := 0
	for i := 1; i < 4*n; i *= 2 {
		bits *= 2
		if rapid.Bool().Draw(d.T, "") {
			bits++
		}
	}
	span := 1
	for span < 4*n {
		span *= 2
	}
	return bits * n / span
}

// span draws a time from least to most, in round steps.
func (d drawer) span(least, most time.Duration) time.Duration {
	return least + (most-least)*time.Duration(d.below(21))/20
}

// some draws up to so many of a thing. The search can delete any one of them.
func some[T any](d drawer, least, most int, one func(drawer) T) []T {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) T { return one(drawer{t}) }), least, most).Draw(d.T, "")
}

var workloads = rapid.Custom(func(t *rapid.T) workload {
	d := drawer{t}
	w := workload{CPUs: pick(d, 1, 1, 1, 2, 2, 2, 2, 3, 4, 5+d.below(60)), Tuning: d.tuning()}
	w.Groups = some(d, 0, pick(d, 0, 1, 2, 5), func(d drawer) groupPlan { return groupPlan{d.below(4), d.groupSettings()} })
	for i := range w.Groups {
		w.Groups[i].Parent %= i + 1
	}
	// Most faults need one or two features, and would drown among all of them.
	simple := d.below(2) == 0
	w.Tasks = some(d, 2, 12, func(d drawer) taskPlan { return d.task(&w, simple) })
	w.Changes = some(d, 0, pick(d, 0, 1, 2, 8), func(d drawer) changePlan { return d.change(&w) })
	return w
})

func (d drawer) tuning() rq.Tuning {
	return rq.Tuning{
		SleepRule:  pick(d, abi.Credit, abi.Credit, abi.Credit, abi.Carry),
		RoundRobin: d.below(10) == 9,
		Reserve:    pick(d, abi.Reserve{Runtime: 19 * ms, Period: 20 * ms}, abi.Reserve{Runtime: ms, Period: 2 * ms}, rq.DefaultReserve()),
	}
}

func (d drawer) groupSettings() abi.GroupSettings {
	period := d.span(2*ms, 22*ms)
	return abi.GroupSettings{
		Weight: pick[abi.GroupWeight](d, 100, 100, 100, 30, 300, abi.MinGroupWeight, abi.MaxGroupWeight),
		Quota:  pick(d, 0, 0, ms, d.span(ms, period), d.span(ms, 4*period)), Period: period,
	}
}

func (d drawer) attributes(simple bool) rq.Attributes {
	switch pick(d, abi.PolicyOther, abi.PolicyOther, abi.PolicyOther, abi.PolicyOther, abi.PolicyOther, abi.PolicyBatch, abi.PolicyIdle, abi.PolicyFIFO, abi.PolicyRR, abi.PolicyDeadline) {
	case abi.PolicyBatch:
		return rq.Attributes{Policy: abi.PolicyBatch}
	case abi.PolicyIdle:
		return rq.Attributes{Policy: abi.PolicyIdle}
	case abi.PolicyFIFO:
		return fifo(pick[abi.Priority](d, 1, 50, 99))
	case abi.PolicyRR:
		return rr(pick[abi.Priority](d, 1, 50, 99))
	case abi.PolicyDeadline:
		runtime := d.span(200*us, 4200*us)
		due := runtime + d.span(0, 10*ms)
		return deadline(runtime, due, due+pick(d, 0, d.span(0, 20*ms)))
	}
	if simple {
		return rq.Attributes{}
	}
	return rq.Attributes{Nice: pick[abi.Nice](d, 0, 0, 5, -5, 19, -20), Slice: pick(d, 0, 0, 0, 100*us, ms, 10*ms)}
}

func (d drawer) affinity(cpus int) abi.CPUSet {
	one := func() abi.CPUSet { return abi.Only(abi.CPU(d.below(cpus))) }
	first, second, third := one(), one(), one()
	return pick(d, abi.AnyCPU, abi.AnyCPU, abi.Only(0), first, second|third)
}

func (d drawer) task(w *workload, simple bool) taskPlan {
	return taskPlan{
		Copies:     pick(d, 1, 1, 1, 1, 1, 1, 2, 3, w.CPUs, 24),
		Attributes: d.attributes(simple), Affinity: d.affinity(w.CPUs), Group: d.below(len(w.Groups) + 1),
		Asleep: pick(d, 0, 0, d.span(0, 100*ms)),
		Then:   pick(d, spins, spins, spins, naps, naps, ticks, isWoken, yields, polls, exits),
		Work:   pick(d, ms, 100*us, d.span(20*us, 5*ms), 25*ms),
		Rest:   pick(d, 10*ms, 10*ms, 100*us, d.span(ms, 21*ms), 100*ms),
	}
}

func (d drawer) change(w *workload) changePlan {
	c := changePlan{
		At: d.span(0, 100*ms), Every: pick(d, 0, ms, d.span(100*us, 10*ms)), Task: d.below(12), Group: d.below(len(w.Groups) + 1),
		Kind: pick(d, setAttributes, hopAttributes, nudgeTask, setAffinity, hopAffinity, setGroup, hopGroup, inherit, expedite,
			setSettings, hopSettings, nudgeGroup, setTuning, nudgeReserve),
	}
	switch c.Kind {
	case setAttributes, hopAttributes, inherit:
		c.Attributes = d.attributes(false)
	case setAffinity, hopAffinity:
		c.Affinity = d.affinity(w.CPUs)
	case setSettings, hopSettings:
		c.Settings = d.groupSettings()
	case setTuning:
		c.Tuning = d.tuning()
	}
	return c
}
