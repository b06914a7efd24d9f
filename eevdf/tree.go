package eevdf

import "time"

// A tree is an AVL tree of entities in the order of [Entity.precedes]. It is augmented: each
// node knows the least virtual runtime beneath it, so one descent finds the first eligible
// entity. The links are in the entities, so nothing is allocated.
//
// It is not built on package tree, because comparing and summarizing through func values adds
// about 10% to a decision among many tasks.
type tree struct{ root *Entity }

// A side names one of a node's children.
type side uint8

const (
	left side = iota
	right
)

func (s side) other() side { return s ^ 1 }

// A node is an entity's place in a tree.
type node struct {
	parent *Entity
	child  [2]*Entity
	summary
}

// A summary describes a node and everything beneath it.
type summary struct {
	minV        VirtualTime
	minRivalKey time.Duration
	height      int8
}

// first returns the leftmost entity that is eligible at now, or nil.
func (t *tree) first(now VirtualTime) *Entity {
	for e := t.root; e != nil; {
		if l := e.node.child[left]; l != nil && !now.before(l.node.minV) {
			e = l
		} else if e.eligibleAt(now) {
			return e
		} else {
			e = e.node.child[right]
		}
	}
	return nil
}

func (t *tree) insert(e *Entity) {
	var parent *Entity
	link := &t.root
	for *link != nil {
		parent = *link
		if e.precedes(parent) {
			link = &parent.node.child[left]
		} else {
			link = &parent.node.child[right]
		}
	}
	e.node = node{parent: parent, summary: summary{e.v, e.rivalKey(), 1}}
	*link = e
	t.repair(parent)
}

func (t *tree) remove(e *Entity) {
	if e.node.child[left] == nil || e.node.child[right] == nil {
		t.splice(e)
		return
	}
	// The next entity has no left child, so it is easily taken out, and it can
	// stand in for e wherever e is by then.
	next := e.node.child[right]
	for next.node.child[left] != nil {
		next = next.node.child[left]
	}
	t.splice(next)
	t.replace(e, next)
	next.adopt(left, e.node.child[left])
	next.adopt(right, e.node.child[right])
	next.node.summary = e.node.summary
	t.repair(next)
}

// splice removes e, which has at most one child.
func (t *tree) splice(e *Entity) {
	child := e.node.child[left]
	if child == nil {
		child = e.node.child[right]
	}
	t.replace(e, child)
	t.repair(e.node.parent)
}

// repair restores balance and summaries from e upward, as far as they change.
func (t *tree) repair(e *Entity) {
	for e != nil {
		was := e.node.summary
		switch tilt := e.height(right) - e.height(left); {
		case tilt > 1:
			e = t.rebalance(e, right)
		case tilt < -1:
			e = t.rebalance(e, left)
		default:
			e.summarize()
		}
		if e.node.summary == was {
			return
		}
		e = e.node.parent
	}
}

// rebalance levels e, which is too tall on one side, and returns the entity
// that takes its place.
func (t *tree) rebalance(e *Entity, tall side) *Entity {
	if c := e.node.child[tall]; c.height(tall.other()) > c.height(tall) {
		t.rotate(c, tall.other())
	}
	return t.rotate(e, tall)
}

// rotate lifts e's child on side s above e, and returns it.
func (t *tree) rotate(e *Entity, s side) *Entity {
	c := e.node.child[s]
	t.replace(e, c)
	e.adopt(s, c.node.child[s.other()])
	c.adopt(s.other(), e)
	e.summarize()
	c.summarize()
	return c
}

// replace hangs e, which may be nil, where old hangs.
func (t *tree) replace(old, e *Entity) {
	switch parent := old.node.parent; {
	case parent == nil:
		t.root = e
		if e != nil {
			e.node.parent = nil
		}
	case parent.node.child[left] == old:
		parent.adopt(left, e)
	default:
		parent.adopt(right, e)
	}
}

// adopt makes c, which may be nil, e's child on side s.
func (e *Entity) adopt(s side, c *Entity) {
	e.node.child[s] = c
	if c != nil {
		c.node.parent = e
	}
}

// height returns the height of the subtree on side s of e.
func (e *Entity) height(s side) int8 {
	if c := e.node.child[s]; c != nil {
		return c.node.height
	}
	return 0
}

// summarize computes e's summary from its children's.
func (e *Entity) summarize() {
	e.node.summary = summary{e.v, e.rivalKey(), 1}.over(e.node.child[left]).over(e.node.child[right])
}

// over returns s extended to cover the child c, which may be nil.
func (s summary) over(c *Entity) summary {
	if c == nil {
		return s
	}
	return summary{earlier(s.minV, c.node.minV), min(s.minRivalKey, c.node.minRivalKey), max(s.height, c.node.height+1)}
}
