package eevdf

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

func wantTimer(t *testing.T, q *Queue, after time.Duration) {
	t.Helper()
	if got, needed := q.NextPick(); got != after || !needed {
		t.Fatalf("NextPick = %v, %v, want %v, true", got, needed, after)
	}
}

func TestShortSlicePreemptsAtOnce(t *testing.T) {
	underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
		q := newQueue(rule)
		q.Take(plant(q, nice0, abi.MaxSlice, 0))
		q.Charge(ms)
		e := newEntity(nice0, abi.MinSlice)
		q.Join(e, abi.ArrivedWoken)
		want(t, "Pick", q.Pick(), e)
	})
}

func TestTimerFiresWhenARivalBecomesEligible(t *testing.T) {
	for _, c := range []struct {
		name     string
		weight   Weight
		slice, v time.Duration // of the waiting entity; the current one is at 0
		after    time.Duration
	}{
		{"shorter slice and earlier deadline", nice0, abi.MinSlice, ms, ms},
		{"shorter slice and later deadline", nice0, 2500 * us, ms, abi.DefaultSlice},
		{"shorter slice and the same deadline", nice0, 2 * ms, ms, abi.DefaultSlice},
		{"same slice and earlier deadline", 8 * nice0, abi.DefaultSlice, ms, abi.DefaultSlice},
		{"eligible already", nice0, abi.MinSlice, -ms, time.Nanosecond},
	} {
		t.Run(c.name, func(t *testing.T) {
			q := newQueue(abi.Carry)
			q.Take(plant(q, nice0, abi.DefaultSlice, 0))
			e := plant(q, c.weight, c.slice, at(c.v))
			wantTimer(t, q, c.after)
			q.Charge(c.after)
			want(t, "Pick", q.Pick(), e)
		})
	}
}

func TestEarlyTimerDoesNotLengthenTheSlice(t *testing.T) {
	for _, w := range []Weight{idleWeight, 15, nice0, WeightOf(abi.MinNice)} {
		t.Run(fmt.Sprint("weight ", w), func(t *testing.T) {
			q := newQueue(abi.Carry)
			plant(q, w, abi.DefaultSlice, 0)
			plant(q, w, abi.DefaultSlice, 0)
			for range 100 {
				decide(q)
				want(t, "whether the slice ended early", q.Charge(abi.DefaultSlice-1), false)
				wantTimer(t, q, time.Nanosecond)
				want(t, "whether the slice ended on time", q.Charge(time.Nanosecond), true)
			}
		})
	}
}

// Rivals alternate in the tree with heavy entities, which have the current one's
// slice and turn eligible sooner, so that no subtree can be ruled out.
func TestRivalSearchIsExactUntilItsBoundAndThenEarly(t *testing.T) {
	for pairs, firstV := range map[time.Duration]time.Duration{maxVisits / 2: 20 * ms, 1000: 10 * ms} {
		q := newQueue(abi.Carry)
		q.Take(plant(q, nice0, abi.MaxSlice, 0))
		for i := range pairs {
			plant(q, 5*nice0, abi.MaxSlice, at(10*ms+2*i))
			plant(q, nice0, 10*ms, at(20*ms+2*i+1))
		}
		s := rivalSearch{current: q.current, below: q.current.slice, minV: q.current.deadline, visits: maxVisits}
		s.descend(q.waiting.tree.root)
		wantNear(t, fmt.Sprintf("least v among %d pairs", pairs), time.Duration(s.minV), firstV, 2*pairs)
	}
}
