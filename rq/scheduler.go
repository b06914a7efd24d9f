package rq

import (
	"math"
	"sync/atomic"

	"github.com/lagom-os/lagom/eevdf"
)

// A Scheduler is the set of all run queues.
type Scheduler struct {
	// Clock reads the time. Relax is called while spinning on a lock. Set both
	// before the first Add.
	Clock func() Time
	Relax func()

	queues     [MaxCPUs]*Queue // an entry is fixed once its CPU is in online
	online     atomic.Uint64
	lastPlaced atomic.Uint32
	rule       atomic.Uint32
}

// Add makes q the queue of the given CPU, which calls it while running idle.
// The idle task starts awake: until it first sleeps, and whenever it is woken
// to do work, it competes like any other task, so no spinner can starve it.
func (s *Scheduler) Add(q *Queue, cpu CPU, idle *Task) {
	q.scheduler, q.cpu, q.idle, q.current, q.pickAt = s, cpu, idle, idle, Never
	q.now = s.Clock()
	q.countedTo = q.now
	q.fair.SetRule(s.SleepRule())

	idle.Init(Attributes{}, Only(cpu))
	idle.queue.Store(q)
	idle.state.change(Waking, Queued)
	q.fair.JoinCurrent(&idle.fair, eevdf.New)
	q.load.Store(uint64(q.fair.TotalWeight()))

	s.queues[cpu] = q
	s.online.Or(uint64(Only(cpu)))
}

// Online returns the CPUs that have a queue.
func (s *Scheduler) Online() CPUSet { return CPUSet(s.online.Load()) }

// leastLoaded returns the queue in allowed with the least weight ready.
// Ties go round, or tasks that sleep soon after they start would all pile up
// on one CPU.
func (s *Scheduler) leastLoaded(allowed CPUSet) *Queue {
	var best *Queue
	least, last := uint64(math.MaxUint64), CPU(s.lastPlaced.Load())
	for cpu := range (allowed & s.Online()).All() {
		q := s.queues[cpu]
		load := uint64(q.arriving.Load()) + q.load.Load()
		if load < least || load == least && best.cpu <= last && cpu > last {
			best, least = q, load
		}
	}
	s.lastPlaced.Store(uint32(best.cpu))
	return best
}

// SleepRule returns the rule that sleepers come back by.
func (s *Scheduler) SleepRule() eevdf.SleepRule { return eevdf.SleepRule(s.rule.Load()) }

// SetSleepRule changes the rule on every CPU, and returns the old one.
func (s *Scheduler) SetSleepRule(rule eevdf.SleepRule) (old eevdf.SleepRule) {
	old = eevdf.SleepRule(s.rule.Swap(uint32(rule)))
	for cpu := range s.Online().All() {
		q := s.queues[cpu]
		q.enter()
		q.fair.SetRule(s.SleepRule()) // not rule: of two callers, the later wins everywhere
		q.unlock()
	}
	return old
}
