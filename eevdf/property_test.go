package eevdf

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A twin is an entity with the oracle's model of it.
type twin struct {
	Entity
	model *model
	home  *twinQueue // that it is in, or last left
}

// A twinQueue does everything to a queue and to the oracle, and compares them.
type twinQueue struct {
	t      *testing.T
	queue  Queue
	oracle oracle
	twins  map[*Entity]*twin
}

func newTwin(w Weight, slice time.Duration) *twin {
	e := &twin{model: newModel(w, slice)}
	e.Init(w, slice)
	return e
}

func newTwinQueue(t *testing.T, r abi.SleepRule, start VirtualTime) *twinQueue {
	return &twinQueue{
		t:      t,
		queue:  Queue{rule: r, clock: start, mean: mean{floor: start}},
		oracle: oracle{rule: r, clock: new(big.Int).SetUint64(uint64(start)), epoch: new(int), refilledAt: num(0)},
		twins:  map[*Entity]*twin{nil: {}},
	}
}

func (q *twinQueue) current() *twin { return q.twins[q.queue.Current()] }
func (q *twinQueue) idle() bool     { return q.queue.Current() == nil }

func (q *twinQueue) join(e *twin, how abi.Arrival) {
	e.home, q.twins[&e.Entity] = q, e
	q.queue.Join(&e.Entity, how)
	q.oracle.join(e.model, how)
}

func (q *twinQueue) joinCurrent(e *twin, how abi.Arrival) {
	e.home, q.twins[&e.Entity] = q, e
	q.queue.joinCurrent(&e.Entity, how)
	q.oracle.join(e.model, how)
	q.oracle.current = e.model
}

func (q *twinQueue) leave(e *twin) {
	q.queue.Leave(&e.Entity)
	q.oracle.leave(e.model)
}

func (q *twinQueue) charge(ran time.Duration) (sliceEnded bool) {
	sliceEnded = q.queue.Charge(ran)
	want(q.t, "whether the slice ended", sliceEnded, q.oracle.charge(ran))
	return sliceEnded
}

func (q *twinQueue) decide() {
	next := q.oracle.pick()
	if q.queue.tickets%2 == 0 { // either way must do
		decide(&q.queue)
	} else {
		e, after := q.queue.Switch()
		next, _ := q.queue.NextPick()
		want(q.t, "what Switch returns", e, q.queue.Current())
		want(q.t, "Switch's timer", after, next)
	}
	if q.twins[q.queue.Current()].model != next {
		q.t.Fatal("Pick and the oracle choose different entities")
	}
	if next != q.oracle.current && q.oracle.current != nil {
		q.oracle.putBack()
	}
	q.oracle.current = next
}

// runToTimer charges what NextPick allows, which must not be for nothing.
func (q *twinQueue) runToTimer() {
	byYield := q.oracle.runsByYield() // the yielder may be ineligible by then
	if after, needed := q.queue.NextPick(); needed && !q.charge(after) && q.queue.Pick() == q.queue.Current() && !byYield {
		q.t.Fatalf("after the %v that NextPick allows, the slice goes on and nobody preempts", after)
	}
}

// compare checks everything that can be seen of the queue against the oracle.
func (q *twinQueue) compare() {
	t, mean := q.t, q.oracle.mean()
	_, load := q.oracle.sums()
	want(t, "V", q.queue.mean.floor, wrapped(mean))
	want(t, "F", q.queue.clock, wrapped(q.oracle.clock))
	want(t, "Len", q.queue.Len(), len(q.oracle.members))
	want(t, "TotalWeight", q.queue.TotalWeight(), Load(load.Uint64()))
	want(t, "Pick", q.twins[q.queue.Pick()].model, q.oracle.pick())

	members := checkWaitSet(t, &q.queue.waiting)
	if !q.idle() {
		members = append(members, q.queue.Current())
	}
	want(t, "members found", len(members), q.queue.Len())
	var recount Queue
	for _, e := range members {
		recount.count(e, +1)
		m := q.twins[e].model
		lag := minus(mean, m.v)
		want(t, "v", e.v, wrapped(m.v))
		want(t, "Deadline", int64(q.queue.Deadline(e)), minus(m.deadline, mean).Int64())
		want(t, "Lag", int64(q.queue.Lag(e)), scaled(lag, num(m.weight), num(1024)).Int64())
		want(t, "Eligible", q.queue.Eligible(e), lag.Sign() >= 0)
	}

	want(t, "unusual members", q.queue.nonDefault, recount.nonDefault)
	want(t, "IdleLen", q.queue.IdleLen(), recount.idle)

	after, needed := q.queue.NextPick()
	exact, wantNeeded := q.oracle.nextPick()
	want(t, "whether a timer is needed", needed, wantNeeded)
	if after > exact || after < exact && q.queue.Len() <= listSize+maxVisits {
		t.Fatalf("NextPick = %v, want %v", after, exact)
	}
}

// checkWaitSet checks the list's slots and the tree's links, order, balance and
// summaries, and returns the entities that they hold.
func checkWaitSet(t *testing.T, s *waitSet) (all []*Entity) {
	var walk func(e, parent *Entity) (height int8)
	walk = func(e, parent *Entity) int8 {
		if e == nil {
			return 0
		}
		want(t, "place", e.place, inTree)
		want(t, "parent", e.node.parent, parent)
		start := len(all)
		l := walk(e.node.child[left], e)
		if len(all) > 0 && !all[len(all)-1].precedes(e) {
			t.Fatal("the tree is out of order")
		}
		all = append(all, e)
		r := walk(e.node.child[right], e)
		if l-r > 1 || r-l > 1 {
			t.Fatalf("subtrees of heights %d and %d are siblings", l, r)
		}
		sum := summary{e.v, e.rivalKey(), max(l, r) + 1}
		for _, f := range all[start:] {
			sum.minV, sum.minRivalKey = earlier(sum.minV, f.v), min(sum.minRivalKey, f.rivalKey())
		}
		want(t, "summary", e.node.summary, sum)
		return sum.height
	}
	walk(s.tree.root, nil)
	for i, e := range s.list[:s.listed] {
		want(t, "place", e.place, inList)
		want(t, "slot", int(e.slot), i)
		all = append(all, e)
	}
	return all
}

func oneOf[T comparable](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func between(r *rand.Rand, lo, hi time.Duration) time.Duration {
	return lo + time.Duration(r.Int64N(int64(hi-lo)+1))
}

// The random values favour defaults, which make ties, and extremes.

func randomWeight(r *rand.Rand) Weight {
	return oneOf(r, nice0, nice0, idleWeight, WeightOf(abi.MinNice), WeightOf(abi.MinNice+abi.Nice(r.IntN(40))))
}

func randomSlice(r *rand.Rand) time.Duration {
	return oneOf(r, abi.DefaultSlice, abi.DefaultSlice, abi.MinSlice, abi.MaxSlice, between(r, abi.MinSlice, 10*ms))
}

func randomStart(r *rand.Rand) VirtualTime {
	return oneOf(r, 0, at(-ms), math.MaxInt64-at(ms), VirtualTime(r.Uint64()))
}

// act does to the queues one random thing that a scheduler might.
func act(r *rand.Rand, queues []*twinQueue, e *twin) {
	q := oneOf(r, queues...)
	if e.home == nil {
		e.home = q
	}
	switch action := r.IntN(22); {
	case action < 6 && !e.Queued():
		q = oneOf(r, e.home, e.home, e.home, q)
		how := oneOf(r, abi.ArrivedWoken, abi.ArrivedWoken, abi.ArrivedWoken, abi.ArrivedMoved, abi.ArrivedNew)
		if q.idle() && r.IntN(2) == 0 {
			q.joinCurrent(e, how)
		} else {
			q.join(e, how)
		}
	case action == 6 && e.Queued():
		e.home.leave(e)
		q.join(e, abi.ArrivedMoved)
	case action == 7 && e.Queued():
		e.home.leave(e)
	case action == 8:
		w := randomWeight(r)
		e.home.queue.SetWeight(&e.Entity, w)
		e.home.oracle.setWeight(e.model, w)
	case action == 9:
		slice := randomSlice(r)
		e.home.queue.SetSlice(&e.Entity, slice)
		e.home.oracle.setSlice(e.model, slice)
	case action == 10 && r.IntN(10) == 0:
		rule := oneOf(r, abi.Credit, abi.Carry)
		q.queue.SetRule(rule)
		q.oracle.setRule(rule)
	case action >= 20:
		e.model.policy = oneOf(r, Normal, Normal, Batch, Idle)
		e.home.queue.SetPolicy(&e.Entity, e.model.policy)
	case q.idle():
	case action == 11:
		q.queue.Yield()
		q.oracle.yield()
	case action == 12:
		q.leave(q.current())
	case action < 16:
		q.runToTimer()
	default:
		q.charge(oneOf(r, 0, 1, ms, between(r, 0, 50*us), between(r, 0, 20*ms)))
	}
	q.compare()
	if r.IntN(4) > 0 {
		q.decide()
	}
}

func TestQueueMatchesOracle(t *testing.T) {
	for _, size := range []struct{ entities, seeds, steps int }{
		{2, 20, 500}, {6, 30, 1000}, {50, 8, 1500}, {600, 1, 1500},
	} {
		for seed := range size.seeds {
			t.Run(fmt.Sprintf("%d entities, seed %d", size.entities, seed), func(t *testing.T) {
				r := rand.New(rand.NewPCG(uint64(size.entities), uint64(seed)))
				queues := []*twinQueue{
					newTwinQueue(t, abi.Credit, randomStart(r)),
					newTwinQueue(t, abi.Carry, randomStart(r)),
				}
				entities := make([]*twin, size.entities)
				for i := range entities {
					entities[i] = newTwin(randomWeight(r), randomSlice(r))
					oneOf(r, queues...).join(entities[i], abi.ArrivedNew)
				}
				for range size.steps {
					act(r, queues, oneOf(r, entities...))
				}
			})
		}
	}
}

func TestMillionJoinsAndLeavesAcrossTheWrapMatchOracle(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	q := newTwinQueue(t, abi.Carry, at(-ms))
	q.join(newTwin(nice0, abi.DefaultSlice), abi.ArrivedNew)
	entities := make([]*twin, 4)
	for i := range entities {
		entities[i] = newTwin(randomWeight(r), randomSlice(r))
	}
	for range 1_000_000 {
		if e := oneOf(r, entities...); e.Queued() {
			q.leave(e)
		} else {
			q.join(e, abi.ArrivedWoken)
		}
		q.decide()
		q.charge(between(r, 0, 100*us))
	}
	q.compare()
	if q.oracle.mean().IsUint64() {
		t.Fatal("V never wrapped")
	}
}

func TestLongChargesMatchOracle(t *testing.T) {
	for _, c := range []struct {
		weight Weight
		ran    time.Duration
		others int
	}{
		{idleWeight, 13 * ms, 0}, {idleWeight, 13 * ms, 2},
		{nice0, 5 * time.Second, 0}, {nice0, 5 * time.Second, 2},
		{15, 365 * day, 0}, {15, 365 * day, 2},
		{idleWeight, 312 * day, 2}, {idleWeight, 700 * day, 0}, {1, math.MaxInt64, 0},
	} {
		t.Run(fmt.Sprintf("%v at weight %d beside %d", c.ran, c.weight, c.others), func(t *testing.T) {
			underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
				q := newTwinQueue(t, rule, 0)
				q.joinCurrent(newTwin(c.weight, abi.DefaultSlice), abi.ArrivedNew)
				for range c.others {
					q.join(newTwin(WeightOf(abi.MinNice), abi.DefaultSlice), abi.ArrivedNew)
				}
				q.charge(c.ran)
				q.compare()
			})
		})
	}
}

func TestTreeStaysBalanced(t *testing.T) {
	const n = 2000
	r := rand.New(rand.NewPCG(3, 4))
	for name, v := range map[string]func(i int) time.Duration{
		"ascending":  func(i int) time.Duration { return time.Duration(i) },
		"descending": func(i int) time.Duration { return time.Duration(-i) },
		"equal":      func(int) time.Duration { return 0 },
		"zigzag":     func(i int) time.Duration { return time.Duration((n - i) * (i%2*2 - 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			q := newQueue(abi.Carry)
			for i := range n {
				plant(q, nice0, abi.DefaultSlice, at(v(i)))
			}
			all := checkWaitSet(t, &q.waiting)
			for gone, i := range r.Perm(n) {
				if gone%50 == 0 {
					want(t, "entities held", len(checkWaitSet(t, &q.waiting)), n-gone)
				}
				q.Leave(all[i])
			}
			want(t, "root", q.waiting.tree.root, nil)
		})
	}
}
