package eevdf

import (
	"math/bits"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// NextPick returns how much longer the current entity may run before Pick must be asked again.
// That is until its slice or its ration of credit ends or, if sooner, until a rival becomes
// eligible. No timer is needed if no entity waits or none is current.
//
// A rival is a waiting entity that may preempt the current one: a Normal entity with a shorter
// slice and an earlier deadline. If the current one is Idle, every entity that is not Idle is
// a rival.
//
// An entity that runs only because a better one has yielded gets the shortest slice.
//
// The time is at least a nanosecond, and charging it either ends the slice or makes Pick
// choose another, so a timer set by it seldom fires for nothing.
func (q *Queue) NextPick() (after time.Duration, needed bool) {
	if q.current == nil || q.members == 1 {
		return 0, false
	}
	return q.untilNextPick(), true
}

// untilNextPick is NextPick for a queue that is known to need a timer.
func (q *Queue) untilNextPick() time.Duration {
	e := q.current
	after := e.left
	if y := q.yielder; y != nil && y.outranks(e) && q.Eligible(y) {
		after = min(after, abi.MinSlice)
	} else if q.nonDefault > 0 {
		after = q.untilRival()
	}
	if e.credit > 0 {
		if ration := max(q.ration(e), time.Nanosecond); ration < min(e.credit, q.outstanding(q.clock.sub(q.mean.floor))) {
			after = min(after, ration)
		}
	}
	return after
}

// untilRival returns how long the current entity may run before a rival is eligible, but at
// most the rest of its slice.
func (q *Queue) untilRival() time.Duration {
	e := q.current
	// Every rival's v is before its own deadline, and so before e's.
	s := rivalSearch{current: e, below: e.slice, minV: e.deadline, visits: maxVisits}
	if e.policy == Idle { // but an Idle entity's rivals may be anywhere
		s.below, s.minV = e.rivalKey(), q.mean.floor.add(farAhead)
	}
	none := s.minV
	for _, w := range q.waiting.list[:q.waiting.listed] {
		s.consider(w)
	}
	if root := q.waiting.tree.root; root != nil {
		s.descend(root)
	}
	if s.minV == none {
		return e.left
	}
	return q.timeToReach(s.minV)
}

// farAhead is further than any member is from V.
const farAhead VirtualDuration = 1 << 62

// timeToReach returns how long the current entity must run to bring V up to v,
// but at least a nanosecond and at most the rest of its slice. It is Charge's
// arithmetic backward, rounded up at each step.
func (q *Queue) timeToReach(v VirtualTime) time.Duration {
	e, w := q.current, uint64(q.current.weight)
	gap := v.sub(q.mean.floor)
	if gap <= 0 {
		return time.Nanosecond
	}
	hi, sum := bits.Mul64(uint64(gap), uint64(q.mean.load))
	if hi != 0 || sum >= 1<<62 {
		return e.left // far more than any slice adds
	}
	work := divUp(sum-q.mean.excess, w) * w
	work -= min(work-1, uint64(e.remainder))
	return min(time.Duration(divUp(work, unitWeight)), e.left)
}

// maxVisits bounds the search for a rival. Finding the least v under limits on
// both slice and deadline can take a whole tree, if many rivals are mixed with
// entities that fall short only by their slice. Past this many nodes the search
// counts those as rivals too. It then errs early, never late, and only for the sake
// of an entity with an earlier deadline.
const maxVisits = 64

// A rivalSearch finds the rival that is first to become eligible.
type rivalSearch struct {
	current *Entity       // a rival outranks it
	below   time.Duration // and has a rivalKey below this
	minV    VirtualTime   // the least v of any rival so far
	visits  int           // left to spend
}

func (s *rivalSearch) consider(e *Entity) {
	if e.rivalKey() < s.below && e.v.before(s.minV) && e.outranks(s.current) {
		s.minV = e.v
	}
}

// promising reports whether the subtree at e may hold a better rival.
func (s *rivalSearch) promising(e *Entity) bool {
	return e != nil && e.node.minRivalKey < s.below && e.node.minV.before(s.minV)
}

// descend walks down from e toward where the current entity would be in the tree, and explores
// the subtrees to the left of that path: all in them outrank it.
func (s *rivalSearch) descend(e *Entity) {
	for s.promising(e) {
		if !e.outranks(s.current) {
			e = e.node.child[left]
			continue
		}
		s.explore(e.node.child[left])
		s.consider(e)
		e = e.node.child[right]
	}
}

// explore searches a subtree that all outranks the current one. It recurses
// no deeper than the tree is tall: 19 levels for 16,384 entities.
func (s *rivalSearch) explore(e *Entity) {
	for ; s.promising(e); e = e.node.child[right] {
		if s.visits == 0 {
			s.minV = e.node.minV
			return
		}
		s.visits--
		s.explore(e.node.child[left])
		s.consider(e)
	}
}
