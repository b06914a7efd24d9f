package eevdf

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

func TestEqualTasksRunInTurn(t *testing.T) {
	q := newQueue(abi.Carry)
	tasks := [3]*Entity{plant(q, nice0, 30*ms, 0), plant(q, nice0, 30*ms, 0), plant(q, nice0, 30*ms, 0)}
	for _, lags := range [][3]time.Duration{{-20 * ms, 10 * ms, 10 * ms}, {-10 * ms, -10 * ms, 20 * ms}, {}} {
		runTurn(q)
		want(t, "lags", [3]time.Duration{q.Lag(tasks[0]), q.Lag(tasks[1]), q.Lag(tasks[2])}, lags)
	}
}

func TestWeightsInterleaveTurns(t *testing.T) {
	q := newQueue(abi.Carry)
	names := map[*Entity]string{}
	for i, w := range []Weight{3072, 2048, 1024} {
		names[plant(q, w, abi.DefaultSlice, 0)] = "ABC"[i : i+1]
	}
	for range 100 {
		order := ""
		for range 6 {
			runTurn(q)
			order += names[q.Current()]
		}
		want(t, "order", order, "ABACBA")
	}
}

func TestLagsSumToZeroAndStayWithinTheLongestSlice(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		q := newQueue(abi.Carry)
		tasks := make([]*Entity, 2+r.IntN(20))
		var longest time.Duration
		for i := range tasks {
			tasks[i] = plant(q, randomWeight(r), randomSlice(r), 0)
			longest = max(longest, tasks[i].Slice())
		}
		// V is rounded down by under a virtual nanosecond, and each lag by under a real one.
		rounding := time.Duration(q.TotalWeight()/unitWeight) + time.Duration(len(tasks)) + 1
		for range 500 {
			if e := q.Pick(); e == nil || !q.Eligible(e) {
				t.Fatalf("seed %d: nobody eligible is picked", seed)
			}
			runTurn(q)
			var sum time.Duration
			for _, e := range tasks {
				wantNear(t, "a lag", q.Lag(e), 0, longest+rounding)
				sum += q.Lag(e)
			}
			wantNear(t, "the sum of lags", sum, 0, rounding)
		}
	}
}

func TestSharesFollowWeightsWhateverTheSlices(t *testing.T) {
	for _, nices := range [][]abi.Nice{{0, 0}, {0, 5}, {5, 0}, {0, 0, 0, 0}, {0, -20, 19}, make([]abi.Nice, 20)} {
		for _, slice := range []time.Duration{abi.MinSlice, 500 * us, abi.DefaultSlice, abi.MaxSlice} {
			t.Run(fmt.Sprintf("nice %v, the first with slice %v", nices, slice), func(t *testing.T) {
				underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
					s := newSim(rule)
					for _, n := range nices {
						s.spinner(WeightOf(n), abi.DefaultSlice)
					}
					s.SetSlice(&s.tasks[0].Entity, slice)
					s.run(max(1000*slice, 10*time.Second))
					for _, task := range s.tasks {
						wantNear(t, "share in percent", s.percent(task), 100*float64(task.Weight())/float64(s.TotalWeight()), 0.1)
					}
				})
			})
		}
	}
}

func TestShortSleepsDoNotResetLag(t *testing.T) {
	underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
		s := newSim(rule)
		spinner := s.spinner(nice0, abi.DefaultSlice)
		s.napper(nice0, 900*us, always(us))
		s.run(30 * time.Second)
		wantNear(t, "the spinner's percent", s.percent(spinner), 50, 0.1)
	})
}

func TestRepeatedYieldDoesNotRunTheDeadlineAway(t *testing.T) {
	q := newQueue(abi.Carry)
	a := plant(q, nice0, abi.DefaultSlice, 0)
	plant(q, nice0, abi.DefaultSlice, at(3*ms))
	q.Take(a)
	for range 1000 {
		q.Yield()
		want(t, "deadline", a.deadline, at(4500*us))
		want(t, "Pick", q.Pick(), a)
	}
}

func TestYieldGivesWayToAnEligibleEntity(t *testing.T) {
	q := newQueue(abi.Carry)
	a, b := plant(q, nice0, abi.DefaultSlice, 0), plant(q, nice0, abi.DefaultSlice, at(ms))
	plant(q, nice0, abi.DefaultSlice, at(5*ms))
	want(t, "Pick", decide(q), a)
	q.Yield()
	want(t, "Pick after the yield", q.Pick(), b)
}

func TestTwoYieldersStayTogether(t *testing.T) {
	q := newQueue(abi.Carry)
	a, b := plant(q, nice0, abi.DefaultSlice, at(-ms)), plant(q, nice0, abi.DefaultSlice, at(-ms))
	for i := range 10_000_000 {
		ran := us
		if decide(q) == a {
			ran = 7 * us
		}
		q.Charge(ran)
		q.Yield()
		if apart := max(time.Duration(a.v-b.v).Abs(), time.Duration(a.deadline-b.deadline).Abs()); apart > 2*abi.DefaultSlice {
			t.Fatalf("after %d yields they are %v apart", i, apart)
		}
	}
}
