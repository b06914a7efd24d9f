package eevdf

import (
	"math"
	"time"
)

// listSize is how many waiting entities are kept out of the tree. Most queues
// never hold more, and scanning so few costs less than balancing them.
const listSize = 8

// A waitSet holds the waiting entities: in a short unordered list while that has room, and
// otherwise in a tree. None ever moves from one to the other, so every search looks in both.
//
// The list is an array and not a list.List, whose links would add about 6% to a decision. Its
// indexes are taken modulo its size, which spares each use a bounds check and a stack frame.
type waitSet struct {
	listed uint8
	tree   tree
	list   [listSize]*Entity
}

func (s *waitSet) insert(e *Entity) {
	if s.listed < listSize {
		s.enlist(e)
	} else {
		e.place = inTree
		s.tree.insert(e)
	}
}

func (s *waitSet) enlist(e *Entity) {
	e.place, e.slot = inList, s.listed
	s.list[s.listed%listSize] = e
	s.listed++
}

// remove takes e out, and leaves e.place for the caller to set.
func (s *waitSet) remove(e *Entity) {
	if e.place == inTree {
		s.tree.remove(e)
	} else {
		s.unlist(e)
	}
}

func (s *waitSet) unlist(e *Entity) {
	s.listed--
	last := s.list[s.listed%listSize]
	s.list[e.slot%listSize], last.slot = last, e.slot
}

// first returns the entity that runs first of those eligible at now, or nil.
func (s *waitSet) first(now VirtualTime) *Entity {
	best := s.tree.first(now)
	for i := range uint(s.listed) {
		if e := s.list[i%listSize]; e.eligibleAt(now) && (best == nil || e.precedes(best)) {
			best = e
		}
	}
	return best
}

// minRivalKey returns the least rivalKey of any entity, or more than any if there is none.
func (s *waitSet) minRivalKey() time.Duration {
	least := time.Duration(math.MaxInt64)
	if root := s.tree.root; root != nil {
		least = root.node.minRivalKey
	}
	for _, e := range s.list[:s.listed] {
		least = min(least, e.rivalKey())
	}
	return least
}
