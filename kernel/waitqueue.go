package kernel

import (
	"math"
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/rq"
)

// A WaitQueue lets tasks wait for an object to change, without the object knowing them.
// Each object has its own. A pipe's reader and writer use one like this:
//
//	// The reader sleeps until its condition holds.
//	queue.Await(readable, &reason, abi.Never, func() bool { return pipe.hasData() })
//
//	// The writer changes the condition first, and then says so.
//	pipe.add(data)
//	queue.Notify(readable)
//
// A Watcher waits in the same way, but is called instead of woken. That is how epoll works.
//
// Notify wakes every task that wants one of its events, the most urgent first. There may
// be thousands, so it takes the lock afresh for each, and keeps its place in the queue
// itself. The first task that it wakes carries on from there, so the others do not depend
// on a notifier that was preempted half way through.
//
// The zero WaitQueue is ready for use.
type WaitQueue struct {
	lock     Lock
	sleepers tree.Tree[Task] // by their position
	arrivals uint64          // counts the sleepers that have ever joined
	// The scan that is under way, if scanning is set: the sleepers after its cursor that had
	// arrived by the last Notify are still to be woken, if they want any of its events.
	scan struct {
		events      Events
		cursor      position
		lastArrival uint64
	}
	// Written under the lock, and read without it so that it can be skipped.
	hasSleepers, scanning atomic.Bool

	watchLock   Lock
	watchers    list.List[Watcher]
	hasWatchers atomic.Bool // likewise, under watchLock
	// So many watchers, from the first on, have yet to be told of these events.
	untold       int
	untoldEvents Events
}

// Events are a set of things that can happen to an object, which defines the bits.
type Events uint32

// AnyEvent is for an object that does not tell its events apart.
const AnyEvent = ^Events(0)

// A waiter is a task's entry in the WaitQueue that it sleeps in, whose lock guards it.
type waiter struct {
	node     tree.Node[Task]
	events   Events
	position position
}

// A position orders sleepers by class and priority, and equals by their arrival.
type position struct {
	rank    rq.Rank
	arrival uint64
}

func (p position) before(other position) bool {
	return p.rank > other.rank || p.rank == other.rank && p.arrival < other.arrival
}

// Await is Task.Await for the caller, which a Notify of any of the events wakes.
// ready must not itself wait, nor touch a program's memory.
func (q *WaitQueue) Await(events Events, reason *Reason, until abi.Time, ready func() bool) Outcome {
	if ready() {
		return Ready
	}
	t := Current()
	outcome := t.Await(reason, until, func() bool {
		q.continueScan()
		q.lock.Lock()
		if !t.waiter.node.Listed() {
			q.add(t, events)
		}
		q.lock.Unlock()
		return ready()
	})
	q.lock.Lock()
	if t.waiter.node.Listed() {
		q.remove(t)
	}
	q.lock.Unlock()
	q.continueScan()
	return outcome
}

func (q *WaitQueue) add(t *Task, events Events) {
	q.arrivals++
	w := &t.waiter
	w.events, w.position = events, position{arrival: q.arrivals}
	if !t.sched.IsFair() {
		w.position.rank = t.sched.Rank()
	}
	q.sleepers.Insert(t, &w.node, func(a, b *Task) bool { return a.waiter.position.before(b.waiter.position) })
	q.hasSleepers.Store(true)
	arch.Fence() // before the sleeper reads its condition; it pairs with Notify's
}

func (q *WaitQueue) remove(t *Task) {
	q.sleepers.Remove(&t.waiter.node)
	if q.sleepers.Empty() {
		q.hasSleepers.Store(false)
		q.endScan()
	}
}

// Notify tells the tasks and watchers that want any of the events to look at the object
// again. It may be called from an interrupt handler, but not under a lock that a Watcher takes.
func (q *WaitQueue) Notify(events Events) {
	arch.Fence() // between the change of the object and the looks for waiters
	if q.hasSleepers.Load() {
		q.lock.Lock()
		q.scan.events |= events
		q.scan.cursor, q.scan.lastArrival = position{rank: math.MaxUint32}, q.arrivals
		q.scanning.Store(true)
		q.lock.Unlock()
		q.continueScan()
	}
	if q.hasWatchers.Load() {
		q.notifyWatchers(events)
	}
}

// HasSleepers reports whether a task waits in q. That may have changed by the time it returns.
func (q *WaitQueue) HasSleepers() bool { return q.hasSleepers.Load() }

// stepsWhileOff is how many sleepers a scan looks at if its caller has interrupts off.
// It wakes the last of them whatever that one wants, so that someone carries on.
const stepsWhileOff = 8

// continueScan looks at one sleeper at a time, so that interrupts get in between.
func (q *WaitQueue) continueScan() {
	for step, last := 1, false; !last && q.scanning.Load(); step++ {
		was := arch.DisableInterrupts()
		last = was == arch.Off && step == stepsWhileOff
		q.lock.spin.Take()
		q.scanNext(last)
		q.lock.spin.Drop()
		restoreInterrupts(was)
	}
}

func (q *WaitQueue) scanNext(mustWake bool) {
	t := q.sleepers.Search(func(t *Task) bool { return q.scan.cursor.before(t.waiter.position) })
	if t == nil {
		q.endScan()
		return
	}
	w := &t.waiter
	q.scan.cursor = w.position
	if mustWake || w.events&q.scan.events != 0 && w.position.arrival <= q.scan.lastArrival {
		q.remove(t)
		t.Wake()
	}
}

func (q *WaitQueue) endScan() {
	q.scan.events = 0
	q.scanning.Store(false)
}

// A Watcher is an entry in a WaitQueue that stays until it is taken out.
type Watcher struct {
	events   Events
	listener Listener
	link     list.Link[Watcher]
}

// A Listener is what a Watcher calls.
type Listener interface {
	// Notified is called under a spin lock. It may notify a queue that has no watchers.
	Notified()
}

// Watch has a listener told of the events from now on. If w is in q already, it just changes them.
func (q *WaitQueue) Watch(w *Watcher, events Events, listener Listener) {
	q.watchLock.Lock()
	w.events, w.listener = events, listener
	if !w.link.Listed() {
		q.watchers.Append(w, &w.link)
	}
	q.hasWatchers.Store(true)
	q.watchLock.Unlock()
	arch.Fence() // as in add
}

// Unwatch takes w out. Once it returns, w's listener is not being called.
func (q *WaitQueue) Unwatch(w *Watcher) {
	q.watchLock.Lock()
	q.watchers.Remove(&w.link)
	q.hasWatchers.Store(q.watchers.Len() > 0)
	q.watchLock.Unlock()
}

// notifyWatchers lets go of the lock after each, which goes to the back of the list. So those
// that have yet to be told are at the front, whatever is added or removed meanwhile. Notifiers
// that overlap take turns at that one list, and so each passes on the events of them all.
func (q *WaitQueue) notifyWatchers(events Events) {
	q.watchLock.Lock()
	q.untold = q.watchers.Len()
	q.untoldEvents |= events
	for q.tellWatcher() {
		q.watchLock.Unlock()
		q.watchLock.Lock()
	}
	q.untoldEvents = 0
	q.watchLock.Unlock()
}

// tellWatcher takes one step, and reports whether there are more.
func (q *WaitQueue) tellWatcher() (more bool) {
	q.untold = min(q.untold, q.watchers.Len())
	if q.untold == 0 {
		return false
	}
	w := q.watchers.First()
	if q.watchers.Len() > 1 {
		q.watchers.Remove(&w.link)
		q.watchers.Append(w, &w.link)
	}
	if w.events&q.untoldEvents != 0 {
		w.listener.Notified()
	}
	q.untold--
	return q.untold > 0
}
