//go:build linux

package proc

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/rq"
)

// A futexKey names a futex. Programs share no memory, so every one is private.
type futexKey struct {
	pid     abi.TaskID
	address uintptr
}

func (k futexKey) before(other futexKey) bool {
	return k.pid < other.pid || k.pid == other.pid && k.address < other.address
}

// A futexWaiter is a thread's entry in a bucket, whose lock guards it. The
// waiters for one futex form a ring, and only the one that has waited longest is
// on the bucket's list, so a crowd at one futex costs the others nothing.
type futexWaiter struct {
	key            futexKey
	previous, next *Thread // in the ring; nil if it is not waiting
	nextFutex      *Thread

	// A waiter above the fair class is in the bucket's tree as well.
	priority rq.EffectivePriority
	node     tree.Node[Thread]
}

func (w *futexWaiter) waiting() bool { return w.next != nil }

// A futexBucket holds the waiters whose keys hash alike.
type futexBucket struct {
	lock    arch.SpinLock
	futexes *Thread
	waiters int
	urgent  tree.Tree[Thread] // by futex, and then by priority
	_       [32]byte          // a cache line each
}

const futexHashBits = 10

var futexBuckets [1 << futexHashBits]futexBucket

func (k futexKey) bucket() *futexBucket {
	const goldenRatio = 0x9e3779b97f4a7c15 // of 2^64: the product's top bits depend on all of the key's
	return &futexBuckets[(uint64(k.address)+uint64(k.pid))*goldenRatio>>(64-futexHashBits)]
}

// find returns the link to a futex's longest waiter, which is nil if it has none.
func (b *futexBucket) find(key futexKey) **Thread {
	link := &b.futexes
	for *link != nil && (*link).waiter.key != key {
		link = &(*link).waiter.nextFutex
	}
	return link
}

// add makes t the last waiter for a futex.
func (b *futexBucket) add(t *Thread, key futexKey) {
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

// setPriority gives t, which waits, its place among the urgent waiters, or none if it is fair.
func (b *futexBucket) setPriority(t *Thread, u rq.EffectivePriority) {
	w := &t.waiter
	if w.node.Listed() {
		b.urgent.Remove(&w.node)
	}
	w.priority = u
	if u != (rq.EffectivePriority{}) {
		b.urgent.Insert(t, &w.node, wokenSooner)
	}
}

func wokenSooner(a, b *Thread) bool {
	if a.waiter.key != b.waiter.key {
		return a.waiter.key.before(b.waiter.key)
	}
	return a.waiter.priority.Exceeds(b.waiter.priority)
}

// mostUrgent returns the waiter to wake first, given a futex's longest waiter.
func (b *futexBucket) mostUrgent(longest *Thread) *Thread {
	key := longest.waiter.key
	t := b.urgent.Search(func(t *Thread) bool { return !t.waiter.key.before(key) })
	if t != nil && t.waiter.key == key {
		return t
	}
	return longest
}

// Requeue implements kernel.Program.
func (t *Thread) Requeue() {
	w := &t.waiter
	if !w.waiting() {
		return
	}
	key := w.key // which may be changing, until its bucket is locked
	b := key.bucket()
	b.lock.Take()
	if u := t.Status().Effective; w.waiting() && w.key == key && w.priority != u {
		b.setPriority(t, u)
	}
	b.lock.Drop()
}

// remove takes t from the waiters of the futex that link leads to.
func (b *futexBucket) remove(t *Thread, link **Thread) {
	w := &t.waiter
	if w.node.Listed() {
		b.setPriority(t, rq.EffectivePriority{})
	}
	if w.next == t {
		*link = w.nextFutex
	} else {
		w.previous.waiter.next, w.next.waiter.previous = w.next, w.previous
		if *link == t {
			*link, w.next.waiter.nextFutex = w.next, w.nextFutex
		}
	}
	w.next = nil
	b.waiters--
}
