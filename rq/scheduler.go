package rq

import (
	"math"
	"sync/atomic"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// A Scheduler is the set of all run queues.
type Scheduler struct {
	// Clock reads the time. Relax is called while spinning on a lock. Set both
	// before the first Add.
	Clock func() abi.Time
	Relax func()

	queues [abi.MaxCPUs]*Queue // an entry is fixed once its CPU is in online
	online atomic.Uint64
	tuning Tuning
	_      cacheLine

	idle       atomic.Uint64 // a CPUSet: those with nothing to run, though some may have been promised a task
	background atomic.Uint64 // a CPUSet: those with only Idle tasks to run, with the same caveat
	overloaded atomic.Uint64 // a CPUSet: those with a waiting task that could migrate
	blocked    atomic.Uint64 // a CPUSet: those whose running task is a blocker
	lastPlaced atomic.Uint32 // the CPU that leastLoaded last chose
}

// Tuning is the settings that all CPUs share.
type Tuning struct {
	SleepRule  abi.SleepRule
	RoundRobin bool // fair tasks take equal turns, whatever their weights and groups
	Reserve    abi.Reserve
}

// Add makes q the queue of the given CPU, which calls it while running idle.
// CPUs are added one at a time.
//
// The idle task starts awake: until it first sleeps, and whenever it is woken
// to do work, it competes like any other task, so no spinner can starve it.
func (s *Scheduler) Add(q *Queue, cpu abi.CPU, at Location, idle *Task) {
	if s.Online() == 0 {
		s.tuning.Reserve = DefaultReserve()
	}
	q.scheduler, q.cpu, q.location, q.idle, q.current = s, cpu, at, idle, idle
	q.self = abi.Only(cpu)
	q.fair.cpu, q.fair.resumeAt, q.pickAt, q.decideBy = cpu, abi.Never, abi.Never, abi.Never
	q.edf.earliest, q.retryAt = abi.Never, abi.Never
	q.sleepers.init()
	q.now = s.Clock()
	q.countedTo = q.now
	q.tune(s.tuning)

	idle.Init(Attributes{}, abi.Only(cpu), nil)
	idle.queue.Store(q)
	idle.state.change(Waking, Queued)
	q.enqueue(idle, abi.ArrivedNew)
	q.choose()
	q.publish()

	if checks.On {
		q.addToCensus(idle)
	}
	s.queues[cpu] = q
	s.addToTopology(q)
	s.online.Or(uint64(abi.Only(cpu)))
}

// Online returns the CPUs that have a queue.
func (s *Scheduler) Online() abi.CPUSet { return abi.CPUSet(s.online.Load()) }

func (s *Scheduler) idleCPUs() abi.CPUSet { return abi.CPUSet(s.idle.Load()) }

func (s *Scheduler) backgroundCPUs() abi.CPUSet { return abi.CPUSet(s.background.Load()) }

// spareCPUs returns the CPUs that are idle or run only Idle tasks. Any other task would run at
// once on them.
func (s *Scheduler) spareCPUs() abi.CPUSet { return s.idleCPUs() | s.backgroundCPUs() }

// leastLoaded returns the least loaded queue that t may use. Ties are broken in rotation, or
// else tasks that sleep soon after they start would all pile up on one CPU.
func (s *Scheduler) leastLoaded(t *Task) *Queue {
	var best *Queue
	least, last := eevdf.Load(math.MaxUint64), abi.CPU(s.lastPlaced.Load())
	for cpu := range (t.mayUse() & s.Online()).All() {
		q := s.queues[cpu]
		load := q.loadFor(level(t.level.Load()), t.share())
		if load < least || load == least && best.cpu <= last && cpu > last {
			best, least = q, load
		}
	}
	s.lastPlaced.Store(uint32(best.cpu))
	return best
}

// Tuning returns the settings in force. It must not overlap with Tune.
func (s *Scheduler) Tuning() Tuning { return s.tuning }

// Tune changes the settings on every CPU, and returns the CPUs to interrupt.
// The Reserve must be valid, and calls must not overlap.
func (s *Scheduler) Tune(t Tuning) (interrupt abi.CPUSet) {
	s.tuning = t
	for cpu := range s.Online().All() {
		q := s.queues[cpu]
		q.enter()
		if q.tune(t) && !q.halted {
			interrupt |= q.pickSoon()
		}
		q.unlock()
	}
	return interrupt
}

// tune reports whether the change could alter who runs.
func (q *Queue) tune(t Tuning) bool {
	q.fair.root.queue.SetRule(t.SleepRule)
	matters := t.RoundRobin != q.roundRobin || t.Reserve != q.reserve.Reserve
	q.reserve.set(t.Reserve, q.now)
	q.roundRobin = t.RoundRobin
	q.leaveFastPath()
	return matters
}
