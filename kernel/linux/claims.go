//go:build linux

package linux

import "github.com/lagom-os/lagom/rq"

// A claim is a thread's place among those that wait for futexes, where urgency decides the order.
type claim struct {
	lock    futexKey
	urgency rq.Urgency
	ticket  uint64 // in order of arrival
	thread  *thread

	left, right *claim
}

// before orders claims by lock and then, for one lock, by who is to have it first.
func (c *claim) before(other *claim) bool {
	switch {
	case c.lock != other.lock:
		return c.lock.before(other.lock)
	case c.urgency != other.urgency:
		return c.urgency.Exceeds(other.urgency)
	}
	return c.ticket < other.ticket
}

func (k futexKey) before(other futexKey) bool {
	return k.pid < other.pid || k.pid == other.pid && k.address < other.address
}

// height scrambles the ticket, as SplitMix64 does, to stand for a random number.
func (c *claim) height() uint64 {
	x := c.ticket
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// claims is an ordered set. It is a treap: a search tree in which no claim is
// below one of less height, so that its depth is about the logarithm of its size.
type claims struct{ root *claim }

// first returns the first claim on a lock, or nil.
func (s *claims) first(lock futexKey) (found *claim) {
	for c := s.root; c != nil; {
		if c.lock.before(lock) {
			c = c.right
			continue
		}
		if c.lock == lock {
			found = c
		}
		c = c.left
	}
	return found
}

// toward returns the link below c on whose side other belongs.
func (c *claim) toward(other *claim) **claim {
	if other.before(c) {
		return &c.left
	}
	return &c.right
}

func (s *claims) add(c *claim) {
	link, height := &s.root, c.height()
	for *link != nil && (*link).height() > height {
		link = (*link).toward(c)
	}
	// c takes the place of a subtree, and splits it.
	rest, left, right := *link, &c.left, &c.right
	for *link = c; rest != nil; {
		if rest.before(c) {
			*left, left, rest = rest, &rest.right, rest.right
		} else {
			*right, right, rest = rest, &rest.left, rest.left
		}
	}
	*left, *right = nil, nil
}

// remove takes out c, which is in s and has not changed since it was added.
func (s *claims) remove(c *claim) {
	link := &s.root
	for *link != c {
		link = (*link).toward(c)
	}
	left, right := c.left, c.right
	for left != nil && right != nil {
		if left.height() > right.height() {
			*link, link, left = left, &left.right, left.right
		} else {
			*link, link, right = right, &right.left, right.left
		}
	}
	if *link = left; left == nil {
		*link = right
	}
}
