package rq

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// cacheLine is padding enough to keep two fields on different lines.
type cacheLine [64]byte

// A Queue is one CPU's run queue.
type Queue struct {
	// Fixed by Scheduler.Add, but for others and near, which grow as CPUs come online.
	scheduler *Scheduler
	cpu       abi.CPU
	self      abi.CPUSet
	idle      *Task
	location  Location
	others    atomic.Uint64    // a CPUSet: every other CPU that is online
	near      [2]atomic.Uint64 // the CPUSets of its core and its package
	_         cacheLine

	// Shared with every CPU, without the lock.
	woken    taskPointer          // the top of the wake stack
	level    atomic.Uint32        // of the most urgent task that is ready here, or promised to this CPU
	load     atomic.Uint64        // the fair tasks' weight, as of the last decision
	arriving atomic.Int64         // the weight of the new and moved tasks on their way
	admitted admissions           // the bandwidth that Deadline tasks have been granted
	unsaved  taskPointer          // the task being switched away from; no other CPU may take it until its registers are saved
	alone    atomic.Bool          // the queue is on the fast path, and only the current task is ready
	ring     atomic.Pointer[Ring] // for tracing, or nil
	pressure pressure
	blocker  blocker
	_        cacheLine

	// Guarded by locked.
	locked        atomic.Uint32
	edf           timeQueue
	realTime      realTimeQueue
	fair          fairTree
	ready         int // the tasks in those three classes, the running one included
	sleepers      sleepers
	migratable    [2]migratableList // indexed by urgentTasks and fairTasks
	advertised    int               // how many tasks other CPUs are told of: the migratable ones, and any blocker
	backlog       backlog
	leaving       *Task // a stack of the tasks that must go to another CPU, linked by nextWoken
	turn          turn
	departed      departures
	steppingAside *Task // the current task, if it is a blocker that is to leave at the next pick
	reserve       reserve
	rescue        reserve // a second reserve, in force while there are expedited tasks
	expedited     int     // how many of the ready tasks are expedited

	roundRobin bool // round robin replaces EEVDF: fair tasks go in the real-time queue, at priority 0
	// Most of the time every ready task is a fair one in no group, and one EEVDF queue decides
	// everything. This fast path halves the cost of a decision. Whatever could break its
	// condition calls leaveFastPath, and the next pick tests the condition again.
	fastPath bool

	current       *Task    // the task whose stack the CPU is on
	halted        bool     // nothing is ready, so current is the idle task
	runsOnReserve bool     // current is a fair task that the reserve has put ahead of real-time ones
	now           abi.Time // the current task is charged up to here
	countedTo     abi.Time // and the CPU's time is counted up to here
	pickAt        abi.Time // when the current task's class wants to pick again
	balanceAt     abi.Time // when to compare loads with the other CPUs
	retryAt       abi.Time // when a migratable task's group next gets quota, or Never
	mustPick      bool     // something has happened that may change who runs
	sliceEnded    bool     // that something is the end of a slice, a quantum or a budget
	joined        bool     // this decision has made a task ready, which may bring pickAt forward
	decideBy      abi.Time // when the CPU is due to decide again: its timer, or an IPI that is on its way
	counters      Counters

	// This CPU's alone, without the lock.
	publishedLevel level // the level that it last published; a promise may have raised q.level since
	balanceFlags   balanceFlags
	ranBackground  bool       // the current task was an Idle one at the last planBalance
	interrupt      abi.CPUSet // for Switched to return
	unlocked       unlockedCounters
	wakeCause      abi.Time // see BeginCause
	_              cacheLine
}

// unlockedCounters are those that the CPU keeps outside its decisions.
type unlockedCounters struct {
	spaceSwitches uint64
	loneYields    uint64
	wakeUps       uint64
	wokeOnOther   uint64
	wokeOnIdle    uint64
	wokeRemote    uint64
}

func (q *Queue) lock() {
	if checks.On {
		checks.Taking(&queueLocks)
	}
	if !q.locked.CompareAndSwap(0, 1) {
		q.contend()
	}
}

//go:noinline
func (q *Queue) contend() { q.scheduler.acquire(&q.locked) }

func (s *Scheduler) acquire(lock *atomic.Uint32) {
	for lock.Load() != 0 || !lock.CompareAndSwap(0, 1) {
		s.Relax()
	}
}

func (q *Queue) unlock() {
	if checks.On {
		checks.Dropping(&queueLocks)
	}
	q.locked.Store(0)
}

// MaxLateness is how late a CPU can be for a decision through its own doing. The
// kernel never keeps interrupts off for so long. So a CPU that is later has been
// paused, by a hypervisor, the firmware or a laptop's lid, and nobody has had the time.
const MaxLateness = 2 * time.Millisecond

// enter takes the lock and charges the current task for the time that has passed.
// Across a pause it charges only as much as the task had been allowed, since the
// rest would be a debt that starves it, or its group, long afterwards.
func (q *Queue) enter() {
	q.lock()
	now := max(q.scheduler.Clock(), q.countedTo)
	ran, counted := time.Duration(now-q.now), time.Duration(now-q.countedTo)
	q.now, q.countedTo = now, now
	if q.halted {
		q.counters.Idle += counted
		return
	}
	q.counters.Running += counted
	if now-q.decideBy > abi.Time(MaxLateness) {
		now, ran = q.decideBy, max(ran-now.Since(q.decideBy), 0)
	}
	// A task pays for the decision that chose it. Otherwise one that yields all
	// the time would get more than its share.
	q.current.counters.OnCPU += ran
	if !q.fastPath {
		q.charge(ran, now)
		return
	}
	if top := &q.fair.root.queue; top.Charge(ran) && top.Len() > 1 {
		q.mustPick, q.sliceEnded = true, true
	}
}

// pickSoon has q's CPU pick again, and returns it for the caller to interrupt.
func (q *Queue) pickSoon() abi.CPUSet {
	q.mustPick, q.decideBy = true, min(q.decideBy, q.now)
	return q.self
}

// leaveFastPath makes the next decision consider every class.
func (q *Queue) leaveFastPath() {
	q.fastPath = false
	q.alone.Store(false)
}

// CountSpaceSwitch records that the queue's CPU, the caller, has loaded another program's
// address space.
func (q *Queue) CountSpaceSwitch() { q.unlocked.spaceSwitches++ }

// A Reading describes a queue at one instant.
type Reading struct {
	At       abi.Time
	Ready    int // the running task included
	Sleepers int // tasks that wait for a time
	Load     eevdf.Load
	Admitted time.Duration // what Deadline tasks may have of each second
	Counters Counters
}

// Read fills r with q's present state and counters.
func (q *Queue) Read(r *Reading) {
	q.enter()
	r.At, r.Ready, r.Sleepers, r.Load, r.Counters = q.now, q.ready, q.sleepers.len(), q.fair.root.queue.TotalWeight(), q.counters
	q.unlock()
	r.Admitted = q.admitted.load().utilization().of(time.Second).Round(time.Microsecond)

	c, u := &r.Counters, q.unlocked
	c.SpaceSwitches = u.spaceSwitches
	c.Yields += u.loneYields
	c.Decisions = c.ToOther + c.ToSame + c.ToIdle + c.FromIdle + c.IdleToIdle
	c.WokeOnOther, c.WokeOnLast = u.wokeOnOther, u.wakeUps-u.wokeOnOther
	c.WokeOnIdle, c.WokeOnBusy = u.wokeOnIdle, u.wakeUps-u.wokeOnIdle
	c.WokeRemote, c.WokeLocal = u.wokeRemote, u.wakeUps-u.wokeRemote
}

// A Standing is the place in its queue of a task that is awake.
type Standing struct {
	Ready      bool // if false, the task is not on this queue and the rest is zero
	Running    bool
	Throttled  bool
	Attributes Attributes
	Weight     eevdf.Weight

	// Among the others in its group, if EEVDF has it.
	Eligible bool
	Lag      time.Duration
	Deadline eevdf.VirtualDuration // from the mean
}

// Standings sets out[i] to the standing of tasks[i], all at one instant. The
// lock is held throughout, so keep the list short.
func (q *Queue) Standings(tasks []*Task, out []Standing) {
	q.enter()
	for i, t := range tasks {
		out[i] = (Standing{})
		if t.queue.Load() != q || t.place == nowhere {
			continue
		}
		s := &out[i]
		s.Ready, s.Running, s.Throttled = true, t == q.current, t.throttled()
		s.Attributes, s.Weight, s.Eligible = t.attributes, t.attributes.weight(), !s.Throttled
		if e := &t.fair.entity; t.place == inFair {
			peers := &t.fair.parent.queue
			s.Eligible, s.Lag, s.Deadline = s.Eligible && peers.Eligible(e), peers.Lag(e), peers.Deadline(e)
		}
	}
	q.unlock()
}
