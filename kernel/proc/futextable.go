//go:build linux

package proc

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/rq"
)

// A futexKey names a futex: by a pid and an address, or if programs share it, by
// the address of its file's vm.PageCache and an offset there.
type futexKey struct{ scope, offset uintptr }

func (k futexKey) before(other futexKey) bool {
	return k.scope < other.scope || k.scope == other.scope && k.offset < other.offset
}

// A Futex is a word of the calling program's.
type Futex struct {
	key     futexKey
	address uintptr
}

// PrivateFutex returns the one at an address, for t's process alone.
func (t *Thread) PrivateFutex(address uintptr) Futex {
	return Futex{futexKey{uintptr(t.process.pid), address}, address}
}

// FutexAt returns the one at an address, which other programs share if that is in a shared mapping of a file.
func (t *Thread) FutexAt(address uintptr) Futex {
	if file, offset := t.process.space.SharedWord(address); file != nil {
		return Futex{futexKey{uintptr(unsafe.Pointer(file)), offset}, address}
	}
	return t.PrivateFutex(address)
}

// Shared reports whether other programs can use f.
func (f Futex) Shared() bool { return f.key.scope > uintptr(abi.MaxTaskID) }

// A futexWaiter is a thread's entry in a bucket, whose lock guards it. The
// waiters for one futex form a ring, and only the one that has waited longest is
// on the bucket's list, so a crowd at one futex costs the others nothing.
type futexWaiter struct {
	key            futexKey
	previous, next *Thread // in the ring; nil if it is not waiting
	nextFutex      *Thread
	arrival        arrival

	// A waiter above the fair class is in the bucket's tree as well.
	priority rq.EffectivePriority
	node     tree.Node[Thread]
}

// An arrival numbers the waits in one bucket, from 1.
type arrival uint64

func (w *futexWaiter) waiting() bool { return w.next != nil }

// A futexBucket holds the waiters whose keys hash alike.
type futexBucket struct {
	lock    arch.SpinLock
	futexes *Thread
	last    arrival
	urgent  tree.Tree[Thread] // by futex, priority and arrival
	_       [32]byte          // a cache line each
}

const futexHashBits = 10

var futexBuckets [1 << futexHashBits]futexBucket

func (k futexKey) bucket() *futexBucket {
	const goldenRatio = 0x9e3779b97f4a7c15 // of 2^64: the product's top bits depend on all of the key's
	return &futexBuckets[uint64(k.scope+k.offset)*goldenRatio>>(64-futexHashBits)]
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
	b.last++
	w.key, w.arrival = key, b.last
	if first := *link; first == nil {
		w.previous, w.next, w.nextFutex, *link = t, t, nil, t
	} else {
		w.previous, w.next = first.waiter.previous, first
		w.previous.waiter.next, first.waiter.previous = t, t
	}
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
	switch x, y := &a.waiter, &b.waiter; {
	case x.key != y.key:
		return x.key.before(y.key)
	case x.priority != y.priority:
		return x.priority.Exceeds(y.priority)
	default:
		return x.arrival < y.arrival
	}
}

// mostUrgent returns the one to wake first of a futex's waiters that came no later than last.
// Its longest waiter is one of those.
func (b *futexBucket) mostUrgent(longest *Thread, last arrival) *Thread {
	key := longest.waiter.key
	t := b.urgent.Search(func(t *Thread) bool { return !t.waiter.key.before(key) })
	for t != nil && t.waiter.key == key {
		if t.waiter.arrival <= last {
			return t
		}
		late := t.waiter.priority // the others of this priority came later still
		t = b.urgent.Search(func(t *Thread) bool {
			return key.before(t.waiter.key) || t.waiter.key == key && late.Exceeds(t.waiter.priority)
		})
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
}
