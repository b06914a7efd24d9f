package eevdf

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

func TestNiceGivesLinuxWeights(t *testing.T) {
	for n, w := range map[abi.Nice]Weight{-128: 88761, -20: 88761, 0: 1024, 5: 335, 19: 15, 127: 15} {
		want(t, fmt.Sprint("weight of nice ", n), WeightOf(n), w)
	}
	for n := abi.MinNice; n < abi.MaxNice; n++ {
		wantNear(t, fmt.Sprint("step from nice ", n), float64(WeightOf(n))/float64(WeightOf(n+1)), 1.25, 0.051)
	}
}

func TestRulesHaveNames(t *testing.T) {
	want(t, "the default rule", new(Queue).Rule().String(), "credit")
	want(t, "Carry", newQueue(abi.Carry).Rule().String(), "carry")
	want(t, "no rule", abi.SleepRule(9).String(), "unknown")
}

func TestScalingRoundsTowardZeroAndSaturates(t *testing.T) {
	for _, c := range []struct {
		d        VirtualDuration
		num, den Load
		want     VirtualDuration
	}{
		{7, 1, 2, 3}, {-7, 1, 2, -3},
		{1 << 62, 1 << 40, 1 << 41, 1 << 61},
		{1 << 62, 2, 1, math.MaxInt64}, {-1 << 62, 1 << 40, 1, -math.MaxInt64},
	} {
		want(t, fmt.Sprintf("%d × %d/%d", c.d, c.num, c.den), c.d.scale(c.num, c.den), c.want)
	}
}

func TestMeanRoundsDown(t *testing.T) {
	q := newQueue(abi.Carry)
	for _, v := range []time.Duration{0, 0, -1} {
		plant(q, nice0, abi.DefaultSlice, at(v))
	}
	want(t, "V", q.mean.floor, at(-1))
	newcomer := newEntity(nice0, abi.DefaultSlice)
	q.Join(newcomer, abi.ArrivedNew)
	want(t, "the newcomer's eligibility", q.Eligible(newcomer), true)
}

// permutations returns every order of s.
func permutations(s []int) [][]int {
	if len(s) == 0 {
		return [][]int{nil}
	}
	var all [][]int
	for i, last := range s {
		for _, p := range permutations(slices.Concat(s[:i], s[i+1:])) {
			all = append(all, append(p, last))
		}
	}
	return all
}

func TestSearchFindsTheBestInEveryOrderOfInsertion(t *testing.T) {
	points := []struct{ v, d time.Duration }{{0, 9 * ms}, {ms, 7 * ms}, {2 * ms, 8 * ms}, {5 * ms, 5500 * us}, {6 * ms, 6500 * us}}
	orders := permutations([]int{0, 1, 2, 3, 4})
	want(t, "orders", len(orders), 120)
	// Bystanders fill the list, so that from none to all of the five are in the tree.
	for bystanders := range listSize + 1 {
		for _, order := range orders {
			q := newQueue(abi.Carry)
			for range bystanders {
				plant(q, nice0, abi.MaxSlice, at(2800*us))
			}
			for _, i := range order {
				plant(q, nice0, points[i].d-points[i].v, at(points[i].v))
			}
			want(t, fmt.Sprint("v picked after ", order), q.Pick().v, at(ms))
		}
	}
}

func TestTiesGoToTheCurrentThenTheEarliestQueued(t *testing.T) {
	q := newQueue(abi.Carry)
	tasks := make([]*Entity, 3*listSize)
	for i := range tasks {
		tasks[i] = plant(q, nice0, abi.DefaultSlice, 0)
	}
	for i := range 3 * len(tasks) {
		e := tasks[i%len(tasks)]
		want(t, "Pick with none current", decide(q), e)
		want(t, "Pick with one current", q.Pick(), e)
		q.PutBack()
	}
}

func TestEligibilityDoesNotOverflow(t *testing.T) {
	q := newQueue(abi.Carry)
	for range 10_000 {
		plant(q, WeightOf(abi.MinNice), abi.DefaultSlice, 0)
	}
	light := plant(q, idleWeight, abi.DefaultSlice, 0)
	q.Take(light)
	q.Charge(100 * ms)
	want(t, "its eligibility", q.Eligible(light), false)
	want(t, "the weight picked", q.Pick().Weight(), WeightOf(abi.MinNice))
}

func TestArrivalDecidesTheFirstSlice(t *testing.T) {
	for how, first := range map[abi.Arrival]time.Duration{abi.ArrivedNew: 1500 * us, abi.ArrivedWoken: 3 * ms, abi.ArrivedMoved: ms} {
		underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
			here, there := newQueue(rule), newQueue(rule)
			e := plant(here, nice0, abi.DefaultSlice, 0)
			plant(there, nice0, abi.DefaultSlice, at(time.Second))
			here.Take(e)
			here.Charge(2 * ms)
			here.Leave(e)
			there.joinCurrent(e, how)
			wantTimer(t, there, first)
			want(t, "d − v", e.deadline.sub(e.v), VirtualDuration(first))
		})
	}
}

func TestLoneEntitysSlicesRunBackToBack(t *testing.T) {
	q := newQueue(abi.Credit)
	q.Take(plant(q, nice0, abi.DefaultSlice, 0))
	_, needed := q.NextPick()
	want(t, "whether a timer is needed", needed, false)
	want(t, "whether the slice ended", q.Charge(time.Hour+ms), true)
	q.Join(newEntity(nice0, abi.DefaultSlice), abi.ArrivedWoken)
	wantTimer(t, q, 2*ms)
}

func TestMisusePanicsWithTheCause(t *testing.T) {
	type scene struct {
		q, empty                 *Queue
		current, waiting, absent *Entity
	}
	for _, c := range []struct {
		cause string
		do    func(scene)
	}{
		{"Take while another", func(s scene) { s.q.Take(s.waiting) }},
		{"not in this queue", func(s scene) { s.empty.Take(s.waiting) }},
		{"not in this queue", func(s scene) { s.q.Leave(s.current); s.q.Take(s.current) }},
		{"joins while it is in", func(s scene) { s.empty.Join(s.waiting, abi.ArrivedMoved) }},
		{"leaves a queue that it is not in", func(s scene) { s.empty.Leave(s.waiting) }},
		{"leaves a queue that it is not in", func(s scene) { s.q.Leave(s.waiting); s.q.Leave(s.waiting) }},
		{"changed through a queue", func(s scene) { s.empty.SetWeight(s.waiting, 1) }},
		{"changed through a queue", func(s scene) { s.empty.SetSlice(s.current, ms) }},
		{"no entity is current", func(s scene) { s.empty.PutBack() }},
		{"no entity is current", func(s scene) { s.empty.Yield() }},
		{"no entity is current", func(s scene) { s.empty.Charge(ms) }},
		{"negative time", func(s scene) { s.q.Charge(-1) }},
		{"weight is zero", func(s scene) { s.absent.Init(0, ms) }},
		{"weight is zero", func(s scene) { s.q.SetWeight(s.waiting, 0) }},
		{"weight is zero", func(s scene) { s.q.Join(new(Entity), abi.ArrivedNew) }},
		{"Init of an entity that is in", func(s scene) { s.waiting.Init(nice0, ms) }},
		{"unknown sleep rule", func(s scene) { s.q.SetRule(9) }},
	} {
		t.Run(c.cause, func(t *testing.T) {
			q := newQueue(abi.Credit)
			s := scene{q, new(Queue), plant(q, nice0, ms, 0), plant(q, nice0, ms, 0), newEntity(nice0, ms)}
			q.Take(s.current)
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, c.cause) {
					t.Errorf("panic = %q, want it to say %q", got, c.cause)
				}
			}()
			c.do(s)
		})
	}
}
