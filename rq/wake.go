package rq

import (
	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// Wake makes t runnable, if it is asleep or preparing to be. q is the queue of the caller's
// CPU, not t's. An interrupt handler may call it. It returns the other CPUs that the caller
// must interrupt. If q.HasWoken is then true, the caller must also call Reschedule before it halts
// or carries on.
func (q *Queue) Wake(t *Task) (interrupt abi.CPUSet) {
	if !t.Claim() {
		return 0
	}
	return q.Send(t)
}

// Send is the rest of Wake, for a task that the caller has claimed.
//
// The task goes to its last CPU if that is idle, or else to the nearest idle one, or else to
// one with only Idle tasks. Failing those, it stays on its last CPU. Send takes a lock only
// when it tries to move the task.
func (q *Queue) Send(t *Task) (interrupt abi.CPUSet) {
	// Only now is the pointer safe to read: until the claim, t could have
	// woken, moved and gone to sleep again.
	last, now := t.queue.Load(), q.scheduler.Clock()
	home, wasIdle := last, last.promise(t, idleLevel)
	if !wasIdle && t.mayUse()&q.scheduler.spareCPUs()&^last.self != 0 {
		if other := last.moveSleeper(t); other != nil {
			home, wasIdle = other, true
			q.unlocked.wokeOnOther++
		}
	}
	q.unlocked.wakeUps++
	if wasIdle {
		q.unlocked.wokeOnIdle++
	}
	if home != q {
		q.unlocked.wokeRemote++
	}
	t.arrival, t.readyAt = abi.ArrivedWoken, now
	if q.tracing() {
		q.record(nil, abi.Event{At: now, When: q.wakeCause, Kind: abi.EventWake, Task: t.ID, Other: idOf(q.running()), CPU: uint8(home.cpu)})
		if home != last {
			q.traceMove(t, home, now)
		}
	}
	return q.deliver(t, home)
}

// CanReceive reports whether Send would put t, which q's running task has claimed, first in line
// for q's own next decision, and trace nothing.
func (q *Queue) CanReceive(t *Task) bool {
	return t.queue.Load() == q && t.mayUse()&q.scheduler.spareCPUs()&^q.self == 0 &&
		!q.HasWoken() && q.backlog.first == nil && !q.tracing()
}

// Receive is Send and Reschedule in one step, if CanReceive. It spares a hand-over between two
// tasks of one CPU the wake stack, and a reading of the clock.
func (q *Queue) Receive(t *Task) Decision {
	q.enter()
	q.unlocked.wakeUps++
	t.arrival, t.readyAt = abi.ArrivedWoken, q.now
	if t.timed.queued() {
		q.sleepers.remove(t)
	}
	q.activate(t)
	return q.decide(interrupted)
}

// moveSleeper gives t, which sleeps on q and which the caller has claimed, to a spare CPU. It
// returns that CPU's queue, or nil if t must stay.
func (q *Queue) moveSleeper(t *Task) *Queue {
	q.lock()
	defer q.unlock()
	if q.unsaved.Load() == t {
		return nil
	}
	own := min(level(t.level.Load()), fairLevel)
	home := q.promiseBelow(t, min(own, level(q.level.Load())))
	if home == nil {
		// If q runs only Idle tasks, stop it looking spare, so that the next task to wake goes
		// elsewhere.
		q.promise(t, own-1)
		return nil
	}
	if t.timed.queued() {
		q.sleepers.remove(t)
	}
	q.handOver(t, home, t.share())
	return home
}

// sendToSpare tries to send a sleeper whose time has come to a spare CPU, and reports whether
// it did. A task that outranks everything here stays, since it runs soonest that way.
func (q *Queue) sendToSpare(t *Task) bool {
	if level(t.level.Load()) > q.topLevel() {
		return false
	}
	home := q.promiseBelow(t, min(level(t.level.Load()), fairLevel))
	if home != nil {
		q.handOver(t, home, t.share())
		q.traceMove(t, home, q.now)
		q.interrupt |= q.deliver(t, home)
	}
	return home != nil
}

// Place gives the new task t to the least loaded CPU that it may use. There
// must be one online.
func (s *Scheduler) Place(t *Task) {
	if checks.On {
		census.unstarted.Add(1)
	}
	s.leastLoaded(t).expect(t, t.share())
}

// expect makes q the queue of t, which is about to be delivered. Its load
// counts at once, or a burst of tasks would all find q the least loaded.
func (q *Queue) expect(t *Task, load eevdf.Load) {
	t.expected = load
	q.arriving.Add(int64(t.expected))
	t.queue.Store(q)
}

// Start makes a placed task runnable. In all else it is like Wake.
func (q *Queue) Start(t *Task) (interrupt abi.CPUSet) {
	if checks.On {
		q.addToCensus(t)
	}
	t.arrival, t.readyAt = abi.ArrivedNew, q.scheduler.Clock()
	return q.deliver(t, t.queue.Load())
}

// deliver pushes t on home's wake stack. Only the push that finds the stack empty needs an
// interrupt, because the decision that follows takes the whole stack.
func (q *Queue) deliver(t *Task, home *Queue) (interrupt abi.CPUSet) {
	for {
		top := home.woken.Load()
		t.nextWoken = top
		if !home.woken.CompareAndSwap(top, t) {
			continue
		}
		if top != nil || home == q {
			return 0
		}
		return home.self
	}
}

// HasWoken reports whether tasks wait on the wake stack.
func (q *Queue) HasWoken() bool { return q.woken.Load() != nil }

// WokenWord is for assembly. It is not zero while HasWoken.
func (q *Queue) WokenWord() *uintptr { return q.woken.word() }

// A backlog holds the tasks that have been taken from the wake stack and are not yet ready. A
// decision activates only a batch, so those above the fair class come first, and otherwise the
// oldest do. It is not a list.List because it reuses the wake stack's links, and so can splice
// in a whole chain at once.
type backlog struct {
	first, last *Task
	lastUrgent  *Task
}

// insert puts a chain of tasks after another task, or at the front if that is nil.
func (b *backlog) insert(after *Task, c chain) {
	link := &b.first
	if after != nil {
		link = &after.nextWoken
	}
	c.last.nextWoken = *link
	*link = c.first
	if c.last.nextWoken == nil {
		b.last = c.last
	}
}

func (b *backlog) take() *Task {
	t := b.first
	b.first = t.nextWoken
	if b.first == nil {
		b.last = nil
	}
	if t == b.lastUrgent {
		b.lastUrgent = nil
	}
	return t
}

// A chain is tasks that are linked by nextWoken.
type chain struct{ first, last *Task }

func (c *chain) prepend(t *Task) {
	t.nextWoken = c.first
	c.first = t
	if c.last == nil {
		c.last = t
	}
}

// add takes in the contents of a wake stack, which it reverses to restore the order of waking.
func (b *backlog) add(newest *Task) {
	var urgent, fair chain
	for next := newest; next != nil; {
		t := next
		next = t.nextWoken
		if t.IsFair() {
			fair.prepend(t)
		} else {
			urgent.prepend(t)
		}
	}
	if fair.first != nil {
		b.insert(b.last, fair)
	}
	if urgent.first != nil {
		b.insert(b.lastUrgent, urgent)
		b.lastUrgent = urgent.last
	}
}

// activateWoken makes ready a batch of the tasks that have been woken. It takes the whole wake
// stack at once, which leaves no room for an ABA race.
func (q *Queue) activateWoken() {
	t := q.woken.Swap(nil)
	if t == nil || t.nextWoken != nil || q.backlog.first != nil { // usually there is just one
		q.backlog.add(t)
		t = q.backlog.take()
	}
	for n := 1; ; n++ {
		if t.timed.queued() {
			q.sleepers.remove(t)
		}
		q.activate(t)
		if t.expected != 0 {
			// In this order, so that the weight is never missing from both.
			q.load.Store(uint64(q.fairLoad()))
			q.arriving.Add(-int64(t.expected))
			t.expected = 0
		}
		if q.backlog.first == nil || n == maxBatch {
			return
		}
		t = q.backlog.take()
	}
}
