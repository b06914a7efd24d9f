// Package list is a doubly linked list whose links live inside its members, so
// that it never allocates.
package list

import "iter"

// A Link lets its owner be on one List at a time. The zero Link is on none.
type Link[T any] struct {
	previous, next *Link[T]
	owner          *T
}

// Listed reports whether l is on a list.
func (l *Link[T]) Listed() bool { return l.owner != nil }

// A List holds *T in the order of their arrival. The zero List is empty.
type List[T any] struct {
	first, last *Link[T]
	len         int
}

// Len returns the number of members.
func (l *List[T]) Len() int { return l.len }

// First returns the oldest member, or nil.
func (l *List[T]) First() *T {
	if l.first == nil {
		return nil
	}
	return l.first.owner
}

// Append adds owner, by a link of its own that is on no list.
func (l *List[T]) Append(owner *T, link *Link[T]) {
	*link = Link[T]{previous: l.last, owner: owner}
	if l.last == nil {
		l.first = link
	} else {
		l.last.next = link
	}
	l.last = link
	l.len++
}

// Prepend is Append for the place in front of every member.
func (l *List[T]) Prepend(owner *T, link *Link[T]) {
	if l.first == nil {
		l.Append(owner, link)
	} else {
		l.InsertBefore(l.first, owner, link)
	}
}

// InsertBefore is Append for the place in front of a member's link.
func (l *List[T]) InsertBefore(next *Link[T], owner *T, link *Link[T]) {
	*link = Link[T]{previous: next.previous, next: next, owner: owner}
	if next.previous == nil {
		l.first = link
	} else {
		next.previous.next = link
	}
	next.previous = link
	l.len++
}

// Remove takes out link's owner, and reports whether it was listed.
func (l *List[T]) Remove(link *Link[T]) bool {
	if !link.Listed() {
		return false
	}
	if link.previous == nil {
		l.first = link.next
	} else {
		link.previous.next = link.next
	}
	if link.next == nil {
		l.last = link.previous
	} else {
		link.next.previous = link.previous
	}
	*link = Link[T]{}
	l.len--
	return true
}

// All yields the members, oldest first. The loop may remove the one in hand.
func (l *List[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for link := l.first; link != nil; {
			next := link.next
			if !yield(link.owner) {
				return
			}
			link = next
		}
	}
}

// Next returns the member after link's owner, or nil.
func (l *Link[T]) Next() *T {
	if l.next == nil {
		return nil
	}
	return l.next.owner
}
