// Package tree is an ordered set whose nodes live inside its members, so that it never
// allocates. It is an AVL tree: every operation takes O(log n) in the worst case, and
// not merely on average, which matters with interrupts off.
//
//	type timer struct {
//		due  abi.Time
//		node tree.Node[timer]
//	}
//
//	var timers tree.Tree[timer]
//	timers.Insert(t, &t.node, func(a, b *timer) bool { return a.due < b.due })
//	earliest := timers.First()
//	timers.Remove(&earliest.node)
package tree

// A Node lets its owner be in one Tree at a time. The zero Node is in none.
type Node[T any] struct {
	parent   *Node[T]
	children [2]*Node[T] // by side
	owner    *T
	height   int32 // of the subtree that it is the root of
}

type side uint8

const (
	left side = iota
	right
)

func (s side) other() side { return s ^ 1 }

// Listed reports whether n is in a tree.
func (n *Node[T]) Listed() bool { return n.owner != nil }

// Next returns the member after n's owner, or nil.
func (n *Node[T]) Next() *T {
	if n.children[right] != nil {
		return n.children[right].first().owner
	}
	for ; n.parent != nil; n = n.parent {
		if n.parent.children[left] == n {
			return n.parent.owner
		}
	}
	return nil
}

// A Tree holds *T in an order that its user defines. The zero Tree is empty.
type Tree[T any] struct{ root *Node[T] }

// Empty reports whether t has no member.
func (t *Tree[T]) Empty() bool { return t.root == nil }

// First returns the first member, or nil.
func (t *Tree[T]) First() *T {
	if t.root == nil {
		return nil
	}
	return t.root.first().owner
}

// Search returns the first member for which reached is true, or nil. As for
// sort.Search, reached must be false up to some place in the order, and true from there on.
func (t *Tree[T]) Search(reached func(*T) bool) (found *T) {
	for n := t.root; n != nil; {
		if reached(n.owner) {
			found, n = n.owner, n.children[left]
		} else {
			n = n.children[right]
		}
	}
	return found
}

// Find returns a member for which compare is 0, or nil. compare is negative for those that come before
// the one that is sought, and positive for those after it. Unlike Search, it stops as soon as it is there.
func (t *Tree[T]) Find(compare func(*T) int) *T {
	for n := t.root; n != nil; {
		order := compare(n.owner)
		if order == 0 {
			return n.owner
		}
		if order > 0 {
			n = n.children[left]
		} else {
			n = n.children[right]
		}
	}
	return nil
}

// Insert adds owner, by a node of its own that is in no tree. It goes behind its equals.
// Whatever before looks at must not change until owner is removed.
func (t *Tree[T]) Insert(owner *T, node *Node[T], before func(a, b *T) bool) {
	var parent *Node[T]
	link := &t.root
	for *link != nil {
		parent = *link
		if before(owner, parent.owner) {
			link = &parent.children[left]
		} else {
			link = &parent.children[right]
		}
	}
	*node = Node[T]{parent: parent, owner: owner, height: 1}
	*link = node
	if parent != nil {
		t.rebalance(parent)
	}
}

// Remove takes out node's owner, which must be in t.
func (t *Tree[T]) Remove(node *Node[T]) {
	shortened := node.parent // the lowest node whose subtree has lost one
	switch below, above := node.children[left], node.children[right]; {
	case below == nil:
		t.replace(node, above)
	case above == nil:
		t.replace(node, below)
	default:
		// The next member, which has no left child, takes node's place.
		next := above.first()
		shortened = next
		if next != above {
			shortened = next.parent
			t.replace(next, next.children[right])
			next.adopt(right, above)
		}
		t.replace(node, next)
		next.adopt(left, below)
		next.height = node.height
	}
	node.owner = nil
	if shortened != nil {
		t.rebalance(shortened)
	}
}

func (n *Node[T]) first() *Node[T] {
	for n.children[left] != nil {
		n = n.children[left]
	}
	return n
}

func (n *Node[T]) adopt(s side, child *Node[T]) {
	n.children[s] = child
	if child != nil {
		child.parent = n
	}
}

// replace hangs a subtree, which may be empty, where old hangs.
func (t *Tree[T]) replace(old, with *Node[T]) {
	switch parent := old.parent; {
	case parent == nil:
		t.root = with
	case parent.children[left] == old:
		parent.children[left] = with
	default:
		parent.children[right] = with
	}
	if with != nil {
		with.parent = old.parent
	}
}

func (n *Node[T]) heightOn(s side) int32 {
	if child := n.children[s]; child != nil {
		return child.height
	}
	return 0
}

func (n *Node[T]) measure() { n.height = 1 + max(n.heightOn(left), n.heightOn(right)) }

// rebalance works up from n, one of whose subtrees has grown or shrunk by a level,
// until it comes to a subtree whose height is what it was.
func (t *Tree[T]) rebalance(n *Node[T]) {
	for ; n != nil; n = n.parent {
		old, tall := n.height, left
		if n.heightOn(right) > n.heightOn(left) {
			tall = right
		}
		if n.heightOn(tall) > n.heightOn(tall.other())+1 {
			if child := n.children[tall]; child.heightOn(tall.other()) > child.heightOn(tall) {
				t.raise(child, tall.other())
			}
			n = t.raise(n, tall)
		}
		n.measure()
		if n.height == old {
			return
		}
	}
}

// raise rotates n's child on one side into n's place, and returns it.
func (t *Tree[T]) raise(n *Node[T], s side) *Node[T] {
	child := n.children[s]
	t.replace(n, child)
	n.adopt(s, child.children[s.other()])
	child.adopt(s.other(), n)
	n.measure()
	child.measure()
	return child
}
