package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Queue holds the entities that compete for one CPU, the running one
// included. The zero value is an empty queue under the Credit rule. A queue
// must not be moved once it has been used, and has no lock of its own.
type Queue struct {
	current    *Entity
	mean       mean
	members    int
	nonDefault int     // members whose policy or slice is not the default; without one, nobody has a rival
	idle       int     // members whose policy is Idle
	tickets    uint64  // handed out so far: see Entity.ticket
	yielder    *Entity // the member that has yielded, until time next passes

	rule  abi.SleepRule
	epoch epoch
	clock VirtualTime // F, the clock by which the Credit rule pays sleepers: see sleep.go
	pool

	waiting waitSet
}

// Current returns the running entity, or nil.
func (q *Queue) Current() *Entity { return q.current }

// Len returns the number of members, the current one included.
func (q *Queue) Len() int { return q.members }

// IdleLen returns the number of members whose policy is Idle.
func (q *Queue) IdleLen() int { return q.idle }

// ShortestSlice returns the shortest slice of any Normal member. If there is none, it returns
// the slice of the member that Pick chooses. The queue must not be empty.
func (q *Queue) ShortestSlice() time.Duration {
	least := q.waiting.minRivalKey()
	if q.current != nil {
		least = min(least, q.current.rivalKey())
	}
	if least > abi.MaxSlice {
		return q.Pick().slice
	}
	return least
}

// TotalWeight returns the sum of the members' weights.
func (q *Queue) TotalWeight() Load { return q.mean.load }

// Lag returns the running time that the member e is owed; negative if it is ahead.
func (q *Queue) Lag(e *Entity) time.Duration {
	return time.Duration(q.mean.floor.sub(e.v).scale(Load(e.weight), unitWeight))
}

// Eligible reports whether the member e has had no more than its share.
func (q *Queue) Eligible(e *Entity) bool { return e.eligibleAt(q.mean.floor) }

func (e *Entity) eligibleAt(now VirtualTime) bool { return !now.before(e.v) }

// Deadline returns how far the member e's deadline lies ahead of V.
func (q *Queue) Deadline(e *Entity) VirtualDuration { return e.deadline.sub(q.mean.floor) }

// Join makes e a waiting member. It gives e a virtual runtime and a deadline, and counts it in V.
func (q *Queue) Join(e *Entity, how abi.Arrival) {
	if e.Queued() {
		panic("eevdf: an entity joins while it is in a queue")
	}
	checkWeight(e.weight)
	switch how {
	case abi.ArrivedNew:
		e.left, e.queue, e.saved = e.slice/2, nil, departure{}
	case abi.ArrivedWoken:
		e.left = e.slice
	}
	if q.rule == abi.Carry {
		e.v = q.placeCarrying(e)
	} else {
		e.v = q.placeCrediting(e)
		if credit := q.creditOf(e); credit > MinRation {
			q.grant(e, credit, how)
		}
	}
	e.setDeadline()
	e.queue = q
	q.members++
	q.count(e, +1)
	q.mean.add(e.weight, e.v)
	q.enqueue(e)
}

// enqueue makes the member e wait, behind any that have the same deadline.
func (q *Queue) enqueue(e *Entity) {
	q.tickets++
	e.ticket = q.tickets
	q.waiting.insert(e)
}

// Leave removes the member e, waiting or current, and saves its lag.
func (q *Queue) Leave(e *Entity) {
	if e.queue != q || !e.Queued() {
		panic("eevdf: an entity leaves a queue that it is not in")
	}
	q.saveLag(e)
	if e.credit|e.withheld != 0 {
		q.closeAccount(e)
	}
	if q.yielder == e {
		q.yielder = nil
	}
	if e.place == running {
		q.current = nil
	} else {
		q.waiting.remove(e)
	}
	e.place = absent
	q.members--
	q.count(e, -1)
	q.mean.remove(e.weight, e.v)
	if q.members == 0 {
		q.mean.floor, q.spent = q.clock, 0
	}
}

// Pick returns the eligible member with the earliest deadline, or nil if the queue is empty.
// Ties go to the current one, then to the earliest queued. An Idle member is passed over while
// another kind is eligible, and one that has just yielded is passed over while any other is.
// Pick changes nothing.
func (q *Queue) Pick() *Entity {
	current := q.current
	if current != nil && q.members == 1 {
		return current
	}
	best := q.waiting.first(q.mean.floor)
	if best == nil || current != nil && current != q.yielder && q.Eligible(current) && !best.outranks(current) {
		return current
	}
	return best
}

// Switch is Pick, PutBack, Take and NextPick in one step. It returns the current
// entity, and how long that may run, which is 0 if no timer is needed.
func (q *Queue) Switch() (*Entity, time.Duration) {
	best := q.waiting.first(q.mean.floor)
	switch current := q.current; {
	case best == nil || current != nil && q.Eligible(current) && !best.outranks(current):
		if best != nil && current == q.yielder {
			q.PutBack()
			q.Take(best)
			return best, q.untilNextPick()
		}
		best = current
	case best.place == inTree:
		q.waiting.tree.remove(best)
		if current != nil {
			q.enqueue(current)
		}
	case current == nil:
		q.waiting.unlist(best)
	default:
		q.tickets++
		current.ticket, current.place, current.slot = q.tickets, inList, best.slot
		q.waiting.list[best.slot%listSize] = current
	}
	if best == nil {
		return nil, 0
	}
	q.current, best.place = best, running
	switch {
	case q.members == 1:
		return best, 0
	case q.nonDefault == 0 && best.credit == 0:
		return best, best.left
	}
	return best, q.untilNextPick()
}

// PutBack makes the current entity wait.
func (q *Queue) PutBack() {
	e := q.mustCurrent()
	q.current = nil
	if q.waiting.listed < listSize { // enqueue, less a call that a real-time task would wait for
		q.tickets++
		e.ticket = q.tickets
		q.waiting.enlist(e)
	} else {
		q.enqueue(e)
	}
}

// Take makes the waiting entity e current. There must be no other.
func (q *Queue) Take(e *Entity) {
	if q.current != nil {
		panic("eevdf: Take while another entity is current")
	}
	if e.queue != q || !e.Queued() {
		panic("eevdf: Take of an entity that is not in this queue")
	}
	q.waiting.remove(e)
	q.current, e.place = e, running
}

// Charge records that the current entity ran for a time. If that ends its
// slice, Charge starts the next and reports true: it is time to Pick.
//
// A lone entity may be charged any time. Beside others it must stay within
// 2^63 virtual nanoseconds of them, which is 312 days at weight 3.
func (q *Queue) Charge(ran time.Duration) (sliceEnded bool) {
	e := q.mustCurrent()
	if uint64(ran) > uint64(longestRun) { // or negative
		return q.chargeInParts(ran)
	}
	behind := q.clock.sub(q.mean.floor)
	own := e.run(ran)
	q.mean.raise(e.weight, own)
	if q.rule == abi.Credit { // F goes forward as e's v has, but never past V, and never back
		q.clock = q.clock.add(max(min(own, q.mean.floor.sub(q.clock)), 0))
		if q.members == 1 && e.v != q.clock {
			q.capDebt(e)
		}
	}

	e.left -= ran
	q.earned += ran
	q.yielder = nil
	if e.credit == 0 && e.left > 0 {
		return false
	}
	return q.settle(e, ran, behind)
}

// settle is the rare part of Charge: for a creditor, and at the end of a slice.
func (q *Queue) settle(e *Entity, ran time.Duration, behind VirtualDuration) (sliceEnded bool) {
	if e.credit > 0 && q.draw(e, ran, behind) {
		q.forfeit(e)
		e.left = 0
	}
	if e.left > 0 {
		return false
	}
	e.withheld = 0
	if q.members == 1 {
		// No timer ends a lone entity's slices, so many may have gone by.
		e.left = e.slice + e.left%e.slice
	} else {
		e.left = e.slice
	}
	e.setDeadline()
	return true
}

func (q *Queue) chargeInParts(ran time.Duration) (sliceEnded bool) {
	if ran < 0 {
		panic("eevdf: Charge of a negative time")
	}
	q.Charge(ran % longestRun)
	for range ran / longestRun {
		q.Charge(longestRun)
	}
	return true
}

// Yield makes the next Pick prefer any other member that is eligible. The current entity's
// credit is withheld, since nobody else might be eligible while it has some. Its deadline
// moves back to a slice after V. Yielding again moves the deadline no further, and a yield
// does not lengthen the slice.
func (q *Queue) Yield() {
	e := q.mustCurrent()
	if e.credit > 0 {
		e.withheld = e.credit
		q.forfeit(e)
		q.Yield()
		return
	}
	q.yielder = e
	e.deadline = later(e.deadline, q.mean.floor.add(e.virtual(e.slice)))
}

func (q *Queue) mustCurrent() *Entity {
	if q.current == nil {
		panic("eevdf: no entity is current")
	}
	return q.current
}
