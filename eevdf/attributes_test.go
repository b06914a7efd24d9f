package eevdf

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

func TestReweightKeepsRealLag(t *testing.T) {
	// In the second case B has run 2 ms and been charged for one.
	for _, uncharged := range []time.Duration{0, ms} {
		q := newQueue(abi.Carry)
		a := plant(q, nice0, abi.DefaultSlice, 0)
		q.Take(plant(q, nice0, abi.DefaultSlice, at(2*ms-uncharged)))
		q.Charge(uncharged)
		q.SetWeight(a, 2*nice0)
		want(t, "v", a.v, at(500*us))
		want(t, "deadline", a.deadline, at(2*ms))
		want(t, "V", q.mean.floor, at(ms))
		want(t, "lag", q.Lag(a), ms)
	}
}

func TestRepeatedChangesNeverGrowLag(t *testing.T) {
	const rounds = 1000
	// A placement rounds twice, by under a virtual nanosecond each time. That is
	// under 87 ns of real time at nice -20, and 1 ns or less from nice 0 up.
	for _, c := range []struct {
		name  string
		round func(*Queue, *Entity)
		loss  time.Duration // at most, in a round
	}{
		{"reweighting", func(q *Queue, e *Entity) {
			for _, n := range []abi.Nice{19, -20, 0} {
				q.SetWeight(e, WeightOf(n))
			}
		}, 2 * (1 + 87 + 1)},
		{"rejoining", func(q *Queue, e *Entity) { q.Leave(e); q.Join(e, abi.ArrivedMoved) }, 2},
	} {
		for _, lag := range []time.Duration{ms, -ms} {
			t.Run(fmt.Sprintf("%s with lag %v", c.name, lag), func(t *testing.T) {
				underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
					q := newQueue(rule)
					plant(q, WeightOf(abi.Nice(3)), abi.DefaultSlice, 0)
					e := plant(q, nice0, abi.DefaultSlice, q.mean.placeWithLag(nice0, VirtualDuration(lag)))
					q.clock = q.mean.floor
					for range rounds {
						before := q.Lag(e).Abs()
						c.round(q, e)
						if loss := before - q.Lag(e).Abs(); loss < 0 || loss > c.loss {
							t.Fatalf("lag went from %v to %v in size", before, q.Lag(e).Abs())
						}
					}
					wantNear(t, "lag", q.Lag(e), lag, rounds*c.loss)
				})
			})
		}
	}
}

func TestChangesKeepWhatIsLeftOfTheSlice(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*Queue, *Entity)
		left   time.Duration
	}{
		{"same attributes", func(q *Queue, e *Entity) { q.SetWeight(e, nice0); q.SetSlice(e, abi.DefaultSlice) }, ms},
		{"another weight", func(q *Queue, e *Entity) { q.SetWeight(e, 2*nice0) }, ms},
		{"a longer slice", func(q *Queue, e *Entity) { q.SetSlice(e, abi.MaxSlice) }, ms},
		{"a shorter slice", func(q *Queue, e *Entity) { q.SetSlice(e, 2*ms) }, ms},
		{"a slice shorter than what is left", func(q *Queue, e *Entity) { q.SetSlice(e, 500*us) }, 500 * us},
	} {
		t.Run(c.name, func(t *testing.T) {
			underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
				q := newQueue(rule)
				e := plant(q, nice0, abi.DefaultSlice, 0)
				plant(q, nice0, abi.MaxSlice, 0)
				q.Take(e)
				q.Charge(2 * ms)
				c.change(q, e)
				wantTimer(t, q, c.left)
				want(t, "d − v", e.deadline.sub(e.v), e.virtual(c.left))
			})
		})
	}
}

func TestSlicesAreClampedToTheirRange(t *testing.T) {
	for asked, given := range map[time.Duration]time.Duration{-1: abi.MinSlice, 0: abi.MinSlice, ms: ms, time.Hour: abi.MaxSlice} {
		want(t, "slice after Init", newEntity(nice0, asked).Slice(), given)
		e := newEntity(nice0, abi.DefaultSlice)
		new(Queue).SetSlice(e, asked)
		want(t, "slice after SetSlice", e.Slice(), given)
	}
}
