package rq

import (
	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/checks"
)

// Wake makes t runnable, if it is asleep or preparing to be. q is the queue of
// the caller's CPU, not t's. An interrupt handler may call it. It returns the
// other CPUs that the caller must interrupt. The caller must also Admit, before
// it halts or carries on, if q then HasWoken.
//
// The task goes to its last CPU if that is idle, or else to the nearest idle
// one. Only then is a lock taken.
func (q *Queue) Wake(t *Task) (interrupt CPUSet) {
	if !t.claim() || control == dropWakeUps && dropThisWakeUp() {
		return 0
	}
	// Only now is the pointer safe to read: until the claim, t could have
	// woken, moved and gone to sleep again.
	last, now := t.queue.Load(), q.scheduler.Clock()
	home, wasIdle := last, last.promise(t, idleLevel)
	if !wasIdle && t.mayUse()&q.scheduler.idleCPUs()&^last.self != 0 {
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
	t.arrival, t.readyAt = eevdf.Woken, now
	if q.tracing() {
		q.record(nil, Event{At: now, Kind: EventWake, Task: t.ID, Other: idOf(q.running()), CPU: uint8(home.cpu)})
		if home != last {
			q.traceMove(t, home, now)
		}
	}
	if interrupt = q.deliver(t, home); control == noIPIToHalted && wasIdle {
		return 0
	}
	return interrupt
}

// moveSleeper gives t, which the caller has claimed, to the nearest idle CPU,
// and returns that CPU's queue, or nil.
func (q *Queue) moveSleeper(t *Task) *Queue {
	q.lock()
	defer q.unlock()
	if q.unsaved.Load() == t {
		return nil
	}
	home := q.claimIdle(t)
	if home != nil {
		if t.heap.queued() {
			q.sleepers.remove(t)
		}
		q.handOver(t, home, t.share())
	}
	return home
}

// sendToIdle is the same for a sleeper whose time has come on a busy CPU. One
// that outranks everything here stays, since that is the quickest.
func (q *Queue) sendToIdle(t *Task) bool {
	if level(t.level.Load()) > q.topLevel() {
		return false
	}
	home := q.claimIdle(t)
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
func (q *Queue) Start(t *Task) (interrupt CPUSet) {
	if checks.On {
		q.enrol(t)
	}
	t.arrival, t.readyAt = eevdf.New, q.scheduler.Clock()
	return q.deliver(t, t.queue.Load())
}

// deliver pushes t on home's wake stack. Only the push that finds the stack
// empty needs an interrupt: any other rides on that one's.
func (q *Queue) deliver(t *Task, home *Queue) (interrupt CPUSet) {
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

// takeWoken adds the wake stack to the backlog. It takes the whole stack at once,
// which leaves no room for an ABA race, and reverses it to keep the order of waking.
func (q *Queue) takeWoken() {
	newest := q.woken.Swap(nil)
	var oldest *Task
	for t := newest; t != nil; {
		t.nextWoken, oldest, t = oldest, t, t.nextWoken
	}
	if q.backlog == nil {
		q.backlog = oldest
	} else {
		q.backlogEnd.nextWoken = oldest
	}
	q.backlogEnd = newest
}

// admitWoken admits a batch from the backlog.
func (q *Queue) admitWoken() {
	for n := 0; n < maxBatch && q.backlog != nil; n++ {
		t := q.backlog
		if q.backlog = t.nextWoken; t.heap.queued() {
			q.sleepers.remove(t)
		}
		q.admit(t)
		if t.expected != 0 {
			// In this order, so that the weight is never missing from both.
			q.load.Store(uint64(q.fairLoad()))
			q.arriving.Add(-int64(t.expected))
			t.expected = 0
		}
	}
}
