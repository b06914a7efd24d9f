//go:build linux

package linux

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A futexKey names a futex. Programs share no memory, so every one is private.
type futexKey struct {
	pid     abi.TaskID
	address uintptr
}

// A futexWaiter is a thread's entry in a bucket, whose lock guards it. The
// waiters for one futex form a ring, and only the one that has waited longest is
// on the bucket's list, so a crowd at one futex costs the others nothing.
type futexWaiter struct {
	key            futexKey
	previous, next *thread // in the ring; nil if it is not waiting
	nextFutex      *thread
	claim          claim // among the bucket's urgent waiters, if it has a thread
}

func (w *futexWaiter) waiting() bool { return w.next != nil }

// A futexBucket holds the waiters whose keys hash alike.
type futexBucket struct {
	lock    arch.SpinLock
	futexes *thread
	waiters int
	urgent  claims // of the waiters above the fair class, which are woken first
	tickets uint64
	_       [24]byte // a cache line each
}

const futexHashBits = 10

var futexBuckets [1 << futexHashBits]futexBucket

func (k futexKey) bucket() *futexBucket {
	const goldenRatio = 0x9e3779b97f4a7c15 // of 2^64: the product's top bits depend on all of the key's
	return &futexBuckets[(uint64(k.address)+uint64(k.pid))*goldenRatio>>(64-futexHashBits)]
}

// find returns the link to a futex's longest waiter, which is nil if it has none.
func (b *futexBucket) find(key futexKey) **thread {
	link := &b.futexes
	for *link != nil && (*link).waiter.key != key {
		link = &(*link).waiter.nextFutex
	}
	return link
}

// add makes t the last waiter for a futex.
func (b *futexBucket) add(t *thread, key futexKey) {
	w, link := &t.waiter, b.find(key)
	w.key = key
	if first := *link; first == nil {
		w.previous, w.next, w.nextFutex, *link = t, t, nil, t
	} else {
		w.previous, w.next = first.waiter.previous, first
		w.previous.waiter.next, first.waiter.previous = t, t
	}
	b.waiters++
}

// rank gives t, which waits, its place among the urgent waiters, or none if it is fair.
func (b *futexBucket) rank(t *thread, u rq.Urgency) {
	c := &t.waiter.claim
	if c.thread != nil {
		b.urgent.remove(c)
		c.thread = nil
	}
	if u != (rq.Urgency{}) {
		b.tickets++
		*c = claim{lock: t.waiter.key, urgency: u, ticket: b.tickets, thread: t}
		b.urgent.add(c)
	}
}

// mostUrgent returns the waiter to wake first, given a futex's longest waiter.
func (b *futexBucket) mostUrgent(longest *thread) *thread {
	if c := b.urgent.first(longest.waiter.key); c != nil {
		return c.thread
	}
	return longest
}

// rerank follows a change in the urgency of t, which may be waiting. Interrupts are off.
func (t *thread) rerank() {
	if !t.waiter.waiting() {
		return
	}
	key := t.waiter.key // which may be changing, until its bucket is locked
	b := key.bucket()
	b.lock.Take()
	if w, u := &t.waiter, t.Status().Urgency; w.waiting() && w.key == key && (w.claim.thread == nil || w.claim.urgency != u) {
		b.rank(t, u)
	}
	b.lock.Drop()
}

// remove takes t from the waiters of the futex that link leads to.
func (b *futexBucket) remove(t *thread, link **thread) {
	w := &t.waiter
	if w.claim.thread != nil {
		b.rank(t, rq.Urgency{})
	}
	if w.next == t {
		*link = w.nextFutex
	} else if w.previous.waiter.next, w.next.waiter.previous = w.next, w.previous; *link == t {
		*link, w.next.waiter.nextFutex = w.next, w.nextFutex
	}
	w.next = nil
	b.waiters--
}
