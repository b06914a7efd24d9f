package eevdf

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// crowd returns a queue of n spinners, one of them current. With mixed set,
// their weights and slices differ.
func crowd(n int, mixed bool) (*Queue, []Entity) {
	q, all := new(Queue), make([]Entity, n)
	for i := range all {
		all[i].Init(nice0, abi.DefaultSlice)
		if mixed {
			all[i].Init(WeightOf(abi.Nice(i%7)), time.Duration(1+i%5)*ms)
		}
		q.Join(&all[i], abi.ArrivedNew)
	}
	decide(q)
	return q, all
}

func TestNothingAllocates(t *testing.T) {
	for _, n := range []int{2, 100} {
		q, all := crowd(n, true)
		allocs := testing.AllocsPerRun(1, func() {
			for i := range 1000 {
				e := &all[i%n]
				runTurn(q)
				q.Yield()
				q.SetWeight(e, WeightOf(abi.Nice(i%19)))
				q.SetSlice(e, time.Duration(i)*10*us)
				q.Leave(e)
				q.SetRule(abi.SleepRule(i / 10 % 2))
				q.Join(e, abi.ArrivedWoken)
				q.Lag(e)
			}
		})
		want(t, "allocations", allocs, 0)
	}
}

// A plainScan makes the same decision as a Queue with nothing kept between
// decisions: a pass each for V, the pick and the rivals, in 64 bits and unchecked.
type plainScan struct {
	all     []*Entity
	current *Entity
	clock   VirtualTime
}

func (s *plainScan) runTurn() {
	e := s.current
	gained := e.run(e.left)
	e.left = e.slice
	e.setDeadline()

	var sum, load VirtualDuration
	for _, m := range s.all {
		sum += m.v.sub(e.v) * VirtualDuration(m.weight)
		load += VirtualDuration(m.weight)
	}
	now := e.v.add(sum / load)
	s.clock = later(s.clock, earlier(s.clock+VirtualTime(gained), now))

	var best *Entity
	for _, m := range s.all {
		if m.eligibleAt(now) && (best == nil || m.precedes(best)) {
			best = m
		}
	}
	s.current = best

	rivals := rivalSearch{current: best, minV: best.deadline}
	for _, m := range s.all {
		rivals.consider(m)
	}
	if rivals.minV != best.deadline {
		panic("entities with equal slices are rivals")
	}
}

func newPlainScan(n int) *plainScan {
	q, all := crowd(n, false)
	s := &plainScan{current: q.Current()}
	for i := range all {
		s.all = append(s.all, &all[i])
	}
	return s
}

var benchSizes = []int{1, 4, 10, 10_000}

// BenchmarkSliceEnd measures a whole decision at the end of a turn.
func BenchmarkSliceEnd(b *testing.B) {
	for _, n := range benchSizes {
		for _, kind := range []string{"equal", "mixed"} {
			b.Run(fmt.Sprintf("entities=%d/queue=%s", n, kind), func(b *testing.B) {
				q, _ := crowd(n, kind == "mixed")
				for b.Loop() {
					runTurn(q)
				}
			})
		}
		b.Run(fmt.Sprintf("entities=%d/queue=scan", n), func(b *testing.B) {
			s := newPlainScan(n)
			for b.Loop() {
				s.runTurn()
			}
		})
	}
}

// BenchmarkSleepAndWake measures a decision in which one entity sleeps and another wakes.
func BenchmarkSleepAndWake(b *testing.B) {
	for _, n := range benchSizes {
		for _, rule := range []abi.SleepRule{abi.Credit, abi.Carry} {
			b.Run(fmt.Sprintf("entities=%d/rule=%v", n, rule), func(b *testing.B) {
				q, _ := crowd(n, false)
				q.SetRule(rule)
				asleep := newEntity(nice0, abi.DefaultSlice)
				for b.Loop() {
					e := q.Current()
					q.Charge(20 * us)
					q.Leave(e)
					q.Join(asleep, abi.ArrivedWoken)
					asleep = e
					decide(q)
					q.NextPick()
				}
			})
		}
	}
}
