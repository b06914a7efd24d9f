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
// The list is an array and not a list.List, whose links would add about 6% to a decision.
type waitSet struct {
	listed uint8
	tree   tree
	list   [listSize]*Entity
}

func (s *waitSet) insert(e *Entity) {
	if s.listed >= listSize {
		e.place = inTree
		s.tree.insert(e)
		return
	}
	e.place, e.slot = inList, s.listed
	s.list[s.listed] = e
	s.listed++
}

// remove takes e out, and leaves e.place for the caller to set.
func (s *waitSet) remove(e *Entity) {
	if e.place == inTree {
		s.tree.remove(e)
		return
	}
	s.listed--
	last := s.list[s.listed]
	s.list[e.slot], last.slot = last, e.slot
}

// first returns the entity that runs first of those eligible at now, or nil.
func (s *waitSet) first(now VirtualTime) *Entity {
	best := s.tree.first(now)
	for _, e := range s.list[:s.listed] {
		if e.eligibleAt(now) && (best == nil || e.precedes(best)) {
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
