package eevdf

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// The oracle states the policy a second time, as plainly as it can: in big
// integers that never wrap, with V summed afresh and every choice made by a scan.

type oracle struct {
	members []*model // the waiting ones in the order of queueing
	current *model
	rule    abi.SleepRule
	clock   *big.Int
	epoch   *int // a fresh pointer for each stretch under one rule

	yielder       *model
	spent, earned time.Duration // of the pool
	refilledAt    *big.Int
}

// A model is the oracle's idea of an entity.
type model struct {
	weight      Weight
	policy      Policy
	slice, left time.Duration
	v, deadline *big.Int
	remainder   *big.Int

	credit, drawn, withheld time.Duration

	savedLag, savedClock *big.Int
	savedEpoch           *int
}

func newModel(w Weight, slice time.Duration) *model {
	return &model{weight: w, slice: slice, left: slice, remainder: num(0), savedLag: num(0)}
}

func num[T ~int | ~int64 | ~uint32](n T) *big.Int { return big.NewInt(int64(n)) }
func plus(a, b *big.Int) *big.Int                 { return new(big.Int).Add(a, b) }
func minus(a, b *big.Int) *big.Int                { return new(big.Int).Sub(a, b) }
func times(a, b *big.Int) *big.Int                { return new(big.Int).Mul(a, b) }

// scaled returns a × n/d, rounded toward zero.
func scaled(a, n, d *big.Int) *big.Int { return new(big.Int).Quo(times(a, n), d) }

func least(a, b *big.Int) *big.Int {
	if a.Cmp(b) < 0 {
		return a
	}
	return b
}

func most(a, b *big.Int) *big.Int {
	if a.Cmp(b) > 0 {
		return a
	}
	return b
}

// wrapped returns a modulo 2^64.
func wrapped(a *big.Int) VirtualTime {
	return VirtualTime(new(big.Int).And(a, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
}

func (m *model) virtual(t time.Duration) *big.Int { return scaled(num(t), num(1024), num(m.weight)) }
func (m *model) limit() *big.Int                  { return m.virtual(max(10*ms, 2*m.slice)) }

func (m *model) clamped(lag *big.Int) *big.Int {
	return most(least(lag, m.limit()), minus(num(0), m.limit()))
}

// gain returns what running for t adds to v, and the remainder that it leaves.
func (m *model) gain(t time.Duration) (quo, rem *big.Int) {
	return new(big.Int).QuoRem(plus(times(num(t), num(1024)), m.remainder), num(m.weight), new(big.Int))
}

func (m *model) setDeadline() {
	rest, _ := m.gain(m.left)
	m.deadline = plus(m.v, rest)
}

// sums returns Σ w × v and Σ w.
func (o *oracle) sums() (sum, load *big.Int) {
	var term, w big.Int
	sum, load = new(big.Int), new(big.Int)
	for _, m := range o.members {
		w.SetInt64(int64(m.weight))
		sum.Add(sum, term.Mul(&w, m.v))
		load.Add(load, &w)
	}
	return sum, load
}

func (o *oracle) mean() *big.Int {
	if len(o.members) == 0 {
		return o.clock
	}
	sum, load := o.sums()
	return sum.Div(sum, load)
}

func (o *oracle) pick() *model {
	var skip *model
	if o.yielder == o.current {
		skip = o.yielder
	}
	return cmp.Or(o.earliestEligible(skip, Normal, Batch), o.earliestEligible(skip, Idle), skip)
}

func (o *oracle) earliestEligible(skip *model, policies ...Policy) (best *model) {
	var product big.Int
	sum, load := o.sums()
	for _, m := range o.members {
		if m == skip || !slices.Contains(policies, m.policy) || product.Mul(m.v, load).Cmp(sum) > 0 {
			continue
		}
		if best == nil || m.deadline.Cmp(best.deadline) < 0 || m == o.current && m.deadline.Cmp(best.deadline) == 0 {
			best = m
		}
	}
	return best
}

func (o *oracle) outstanding() time.Duration {
	if len(o.members) == 1 {
		return 0
	}
	_, load := o.sums()
	return time.Duration(scaled(least(most(minus(o.clock, o.mean()), num(0)), num(1<<30)), load, num(1024)).Int64())
}

// ration returns all that m may draw.
func (o *oracle) ration(m *model) time.Duration {
	var creditors time.Duration
	for _, m := range o.members {
		if m.credit > 0 {
			creditors++
		}
	}
	return max((7*ms-o.spent+m.drawn)/creditors, 50*us)
}

func (o *oracle) forfeit(m *model) {
	m.v, m.credit = most(m.v, least(plus(m.v, m.virtual(m.credit)), o.clock)), 0
	m.setDeadline()
}

// runsByYield reports whether the yielder would otherwise be running.
func (o *oracle) runsByYield() bool {
	y, c := o.yielder, o.current
	if y == nil || y.v.Cmp(o.mean()) > 0 {
		return false
	}
	if (y.policy == Idle) != (c.policy == Idle) {
		return c.policy == Idle
	}
	return y.deadline.Cmp(c.deadline) < 0
}

func (o *oracle) nextPick() (after time.Duration, needed bool) {
	c := o.current
	if c == nil || len(o.members) == 1 {
		return 0, false
	}
	after = min(c.left, abi.MinSlice)
	if !o.runsByYield() {
		after = o.untilRival()
	}
	if c.credit > 0 && max(o.ration(c)-c.drawn, 1) < min(c.credit, o.outstanding()) {
		after = min(after, max(o.ration(c)-c.drawn, 1))
	}
	return after, true
}

// untilRival finds the time by bisection, so as to share no formula with the queue.
func (o *oracle) untilRival() time.Duration {
	c := o.current
	var target *big.Int
	for _, m := range o.members {
		rival := m.policy == Normal && m.slice < c.slice && m.deadline.Cmp(c.deadline) < 0
		if c.policy == Idle {
			rival = m.policy != Idle
		}
		if rival && (target == nil || m.v.Cmp(target) < 0) {
			target = m.v
		}
	}
	if target == nil {
		return c.left
	}
	sum, load := o.sums()
	short := minus(times(target, load), sum)
	early, late := time.Duration(0), c.left
	for late-early > 1 {
		t := (early + late) / 2
		if gain, _ := c.gain(t); times(gain, num(c.weight)).Cmp(short) >= 0 {
			late = t
		} else {
			early = t
		}
	}
	return late
}

func (o *oracle) charge(t time.Duration) (sliceEnded bool) {
	m := o.current
	outstanding := o.outstanding()
	gain, rem := m.gain(t)
	m.v, m.remainder = plus(m.v, gain), rem
	if o.rule == abi.Credit {
		o.clock = most(o.clock, least(plus(o.clock, gain), o.mean()))
		if excess := minus(m.v, plus(o.clock, m.virtual(m.slice))); len(o.members) == 1 && excess.Sign() > 0 {
			m.v, m.deadline = minus(m.v, excess), minus(m.deadline, excess)
		}
	}
	o.yielder = nil
	paid := min(t, m.credit)
	fromPool := min(paid, outstanding)
	m.credit, m.drawn, o.spent = m.credit-paid, m.drawn+fromPool, o.spent+fromPool
	o.earned += t - fromPool
	if outstanding > paid && m.credit > 0 && m.drawn >= o.ration(m) {
		o.forfeit(m)
		m.left = t
	}
	if t < m.left {
		m.left -= t
		return false
	}
	over := t - m.left
	m.withheld = 0
	m.left = m.slice
	if len(o.members) == 1 {
		m.left -= over % m.slice
	}
	m.setDeadline()
	return true
}

func (o *oracle) credited(m *model) *big.Int {
	return least(plus(m.savedLag, minus(o.clock, m.savedClock)), times(num(2), m.limit()))
}

// carried returns the v at which m, not yet a member, ends up with the given lag.
func (o *oracle) carried(m *model, lag *big.Int) *big.Int {
	_, load := o.sums()
	return minus(o.mean(), scaled(lag, plus(load, num(m.weight)), load))
}

func (o *oracle) join(m *model, how abi.Arrival) {
	switch how {
	case abi.ArrivedNew:
		m.left, m.savedLag, m.savedEpoch = m.slice/2, num(0), nil
	case abi.ArrivedWoken:
		m.left = m.slice
	}
	switch {
	case o.rule == abi.Credit:
		lag := least(m.savedLag, num(0))
		if m.savedEpoch == o.epoch {
			lag = o.credited(m)
		}
		m.v = most(minus(o.clock, lag), minus(least(o.mean(), o.clock), m.limit()))
		if scaled(minus(o.clock, m.v), num(m.weight), num(1024)).Cmp(num(50*us)) > 0 {
			o.grant(m, how)
		}
	case len(o.members) == 0:
		m.v = o.mean()
	default:
		m.v = o.carried(m, m.clamped(m.savedLag))
	}
	m.setDeadline()
	o.members = append(o.members, m)
}

func (o *oracle) grant(m *model, how abi.Arrival) {
	refill := scaled(least(new(big.Int).SetUint64(uint64(wrapped(minus(o.clock, o.refilledAt)))), num(1<<31)), num(max(m.weight, 1024)), num(1024))
	o.spent, o.earned, o.refilledAt = max(o.spent-max(o.earned, time.Duration(refill.Int64())), 0), 0, o.clock
	m.credit, m.drawn = time.Duration(scaled(minus(o.clock, m.v), num(m.weight), num(1024)).Int64()), 0
	if o.spent < 7*ms {
		return
	}
	m.v, m.credit, m.withheld = o.clock, 0, m.credit
	if how == abi.ArrivedWoken {
		m.left = abi.MinSlice
	}
}

func (o *oracle) drop(m *model) (index int) {
	index = slices.Index(o.members, m)
	o.members = slices.Delete(o.members, index, index+1)
	return index
}

func (o *oracle) leave(m *model) {
	m.savedLag, m.savedClock, m.savedEpoch = minus(o.clock, m.v), o.clock, o.epoch
	if o.rule == abi.Carry {
		m.savedLag = m.clamped(minus(o.mean(), m.v))
	} else {
		m.savedLag = plus(m.savedLag, m.virtual(m.withheld))
	}
	m.credit, m.withheld = 0, 0
	if o.yielder == m {
		o.yielder = nil
	}
	o.drop(m)
	if len(o.members) == 0 {
		o.spent = 0
	}
	if o.current == m {
		o.current = nil
	}
}

func (o *oracle) putBack() {
	o.drop(o.current)
	o.members, o.current = append(o.members, o.current), nil
}

func (o *oracle) yield() {
	m := o.current
	o.yielder = m
	if m.credit > 0 {
		m.withheld = m.credit
		o.forfeit(m)
	}
	m.deadline = most(m.deadline, plus(o.mean(), m.virtual(m.slice)))
}

func (o *oracle) setWeight(m *model, w Weight) {
	if w == m.weight {
		return
	}
	old := num(m.weight)
	if !slices.Contains(o.members, m) {
		if o.rule == abi.Credit && m.savedEpoch == o.epoch {
			m.savedLag, m.savedClock = o.credited(m), o.clock
		}
		m.weight, m.savedLag = w, scaled(m.savedLag, old, num(w))
		return
	}
	lag := minus(o.mean(), m.v)
	index := o.drop(m)
	m.weight = w
	if o.rule == abi.Credit {
		m.v = minus(o.clock, scaled(minus(o.clock, m.v), old, num(w)))
	} else if len(o.members) > 0 {
		m.v = o.carried(m, scaled(lag, old, num(w)))
	}
	m.setDeadline()
	o.members = slices.Insert(o.members, index, m)
}

func (o *oracle) setSlice(m *model, slice time.Duration) {
	m.slice = slice
	if m.left > slice {
		m.left = slice
		if slices.Contains(o.members, m) {
			m.setDeadline()
		}
	}
}

func (o *oracle) setRule(r abi.SleepRule) {
	if r != o.rule {
		o.rule, o.clock, o.epoch = r, o.mean(), new(int)
	}
}
