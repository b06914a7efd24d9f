package rq

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// A Task is the scheduler's part of a thread. The kernel embeds it in its own.
type Task struct {
	// Guarded by its queue's lock.
	fair       member   // must be first, for taskOf
	settings            // those in force: the same as own, unless it is expedited
	own        settings // as they were last set
	expedition expedition

	place      place
	timed      timeEntry     // its place among the sleepers, or in the EDF queue
	sleepsIn   *timeQueue    // which of the sleepers' two queues holds it
	realTime   realTimeEntry // its place in the real-time queue
	server     server        // its budget as a Deadline task
	migratable migratableEntry
	alarm      time.Duration // see SetAlarm
	counters   TaskCounters

	waiting   bool // it has been ready since readyAt
	preempted bool // that wait began when it lost the CPU, not when it woke
	watched   bool // keep admission up to date
	admission Activation

	countsAsExpedited bool // it is counted in Queue.expedited

	// Written by the waker that claimed it, until it is on the wake stack;
	// guarded by the queue's lock from then on.
	arrival   abi.Arrival
	readyAt   abi.Time
	nextWoken *Task
	expected  eevdf.Load // what it adds to Queue.arriving while it is on its way

	donation donation      // guarded by the lock that the users of turnstiles share
	lent     time.Duration // in turns that it has yet to repay; guarded by the borrower's queue during one

	ID abi.TaskID // fixed before it starts

	// Read without a lock, and written under its queue's.
	state   atomicState // but see RunState
	queue   atomic.Pointer[Queue]
	allowed atomic.Uint64 // a CPUSet: its affinity, or the CPU that has admitted it
	level   atomic.Uint32 // a level: its priority as the balancer sees it
	rank    atomic.Uint32 // a Rank
}

// settings are all that decides how a task is scheduled.
type settings struct {
	attributes Attributes
	inherited  EffectivePriority
	affinity   abi.CPUSet
	group      *Group // nil at the top level
}

// A place is the part of a run queue that holds a task that is awake.
type place uint8

const (
	nowhere     place = iota // it is asleep, dead, or between queues
	inFair                   // an EEVDF queue
	inRealTime               // the real-time queue
	inEDF                    // the EDF queue
	outOfBudget              // among the sleepers, until its next period refills its budget
)

func (p place) ready() bool { return p != nowhere && p != outOfBudget }

// A taskPointer is an atomic.Pointer whose writes are single instructions: they
// skip the collector's barrier, so a task must also be reachable some other way.
type taskPointer struct{ t *Task }

func (p *taskPointer) word() *uintptr { return (*uintptr)(unsafe.Pointer(p)) }

func (p *taskPointer) Load() *Task {
	return (*Task)(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(p))))
}

func (p *taskPointer) Store(t *Task) { atomic.StoreUintptr(p.word(), uintptr(unsafe.Pointer(t))) }

func (p *taskPointer) Swap(t *Task) *Task {
	old := atomic.SwapUintptr(p.word(), uintptr(unsafe.Pointer(t)))
	return *(**Task)(unsafe.Pointer(&old))
}

func (p *taskPointer) CompareAndSwap(old, t *Task) bool {
	return atomic.CompareAndSwapUintptr(p.word(), uintptr(unsafe.Pointer(old)), uintptr(unsafe.Pointer(t)))
}

func taskOf(m *member) *Task { return (*Task)(unsafe.Pointer(m)) }

// Init prepares a new task, for Scheduler.Place and Queue.Start. The attributes
// must be valid, and not Deadline, which only Configure can admit.
func (t *Task) Init(attributes Attributes, affinity abi.CPUSet, group *Group) {
	t.own = settings{attributes: attributes.clamped(), affinity: affinity, group: group}
	t.apply()
	t.fair.entity.Init(t.attributes.weight(), t.attributes.Slice)
	// Its creator claims it, or a stray wake-up could start it before Start does.
	t.Claim()
}

// apply puts t's settings in force, and updates the copies that wakers read without the lock.
func (t *Task) apply() {
	t.settings = t.own
	if e := t.expedition; e.on {
		t.settings = settings{attributes: Attributes{Nice: e.nice, Slice: expeditedSlice}, affinity: t.own.affinity | e.affinity}
	}
	allowed := t.affinity
	if t.attributes.Policy == abi.PolicyDeadline {
		allowed = abi.Only(t.server.home.cpu)
	}
	t.allowed.Store(uint64(allowed))
	t.level.Store(uint32(t.levelInForce()))
	t.rank.Store(uint32(max(t.attributes.Rank(), levelOf(t.effectivePriority()).rank())))
}

// IsFair reports whether t runs in the fair class, counting any priority that it has
// inherited.
func (t *Task) IsFair() bool { return level(t.level.Load()) <= fairLevel }

// mayUse returns the CPUs on which t may run at present.
func (t *Task) mayUse() abi.CPUSet { return abi.CPUSet(t.allowed.Load()) }

// effectivePriority returns the greater of t's own priority and the one that it has inherited.
func (t *Task) effectivePriority() EffectivePriority {
	return t.priorityUnder(&t.attributes).Max(t.inherited)
}

// priorityUnder returns the priority that t would have with attributes a, if it had inherited
// none.
func (t *Task) priorityUnder(a *Attributes) EffectivePriority {
	u := EffectivePriority{RealTime: a.Priority}
	if a.Policy == abi.PolicyDeadline {
		u.Due = max(t.server.due, 1)
	}
	return u
}

// CPU returns the CPU whose queue holds t, which must have been placed.
func (t *Task) CPU() abi.CPU { return t.queue.Load().cpu }

// lockQueue locks and returns t's queue, with its accounts brought up to date.
func (t *Task) lockQueue() *Queue {
	for {
		q := t.queue.Load()
		q.enter()
		if t.queue.Load() == q {
			return q
		}
		q.unlock()
	}
}

// An Activation records when a woken task's CPU made it ready, and the lag that it was given.
type Activation struct {
	At  abi.Time
	Lag time.Duration // in real time
}

// WatchLag makes Status report t's last Activation, which costs each wake-up a
// division. Call it before t starts.
func (t *Task) WatchLag() { t.watched = true }

// A Status describes a task at one instant.
type Status struct {
	At         abi.Time
	CPU        abi.CPU
	RunState   RunState
	Running    bool
	Throttled  bool // it is awake, but it or its group has used up its time
	Attributes Attributes
	Effective  EffectivePriority // including what it has inherited
	Inherits   bool              // it has inherited more priority than it has of its own, or has been lent a turn
	Affinity   abi.CPUSet
	MayUse     abi.CPUSet    // Affinity, but one CPU for a Deadline task, and perhaps more for an expedited one
	Waited     time.Duration // for a CPU, if it is waiting for one
	Counters   TaskCounters
	Activation Activation // see WatchLag
}

// Status describes t, which must have been placed. The counters include the run or the wait
// that is under way.
func (t *Task) Status() Status {
	q := t.lockQueue()
	own, inherited := t.priorityUnder(&t.own.attributes), t.own.inherited
	s := Status{
		At: q.now, CPU: q.cpu, RunState: t.state.load(), Running: t == q.current && !q.halted, Throttled: t.throttled(),
		Attributes: t.own.attributes, Effective: own.Max(inherited), Affinity: t.own.affinity, MayUse: t.mayUse(), Inherits: inherited.Exceeds(own) || q.turn.task == t,
		Counters: t.counters, Activation: t.admission,
	}
	if t.waiting {
		s.Waited = q.now.Since(t.readyAt)
		s.Counters.Waiting += s.Waited
	}
	q.unlock()
	return s
}

func (t *Task) throttled() bool {
	return t.place == outOfBudget || t.place == inFair && t.fair.parent.throttledAtAnyLevel()
}
