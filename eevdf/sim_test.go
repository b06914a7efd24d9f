package eevdf

import (
	"math"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

const never = time.Duration(math.MaxInt64)

// A simTask works, sleeps and works again. With no nap, it is a spinner.
type simTask struct {
	Entity
	work   time.Duration
	nap    func() time.Duration
	comeAs abi.Arrival // after each nap

	todo    time.Duration // of this piece of work
	wakeAt  time.Duration
	unheard bool // it has woken, and has yet to run

	ran       time.Duration
	wakeUps   int
	waits     int // wake-ups that did not run at once
	worstWait time.Duration
}

// A sim is one CPU whose switches are free and whose timer is exact.
type sim struct {
	*Queue
	now     time.Duration
	tasks   []*simTask
	running *simTask
}

func newSim(r abi.SleepRule) *sim { return &sim{Queue: newQueue(r)} }

func (s *sim) spinner(w Weight, slice time.Duration) *simTask {
	task := &simTask{todo: never}
	task.Init(w, slice)
	s.tasks = append(s.tasks, task)
	s.Join(&task.Entity, abi.ArrivedNew)
	return task
}

func (s *sim) napper(w Weight, work time.Duration, nap func() time.Duration) *simTask {
	task := s.spinner(w, abi.DefaultSlice)
	task.work, task.todo, task.nap, task.comeAs = work, work, nap, abi.ArrivedWoken
	return task
}

func always(d time.Duration) func() time.Duration { return func() time.Duration { return d } }

// run simulates at least d, and stops at the next decision.
func (s *sim) run(d time.Duration) {
	for end := s.now + d; s.now < end; {
		s.decide()
		step := s.nextEvent()
		if step == never {
			step = end - s.now
		}
		s.now += step
		if task := s.running; task != nil {
			s.Charge(step)
			task.ran += step
			task.todo -= step
			if task.todo == 0 {
				s.Leave(&task.Entity)
				task.todo, task.wakeAt = task.work, s.now+task.nap()
			}
		}
	}
}

func (s *sim) decide() {
	for _, task := range s.tasks {
		if !task.Queued() && task.wakeAt <= s.now {
			s.Join(&task.Entity, task.comeAs)
			task.unheard = true
		}
	}
	next := decide(s.Queue)
	s.running = nil
	for _, task := range s.tasks {
		if next == &task.Entity {
			s.running = task
		}
	}
	if task := s.running; task != nil && task.unheard {
		task.unheard = false
		task.wakeUps++
		if wait := s.now - task.wakeAt; wait > 0 {
			task.waits++
			task.worstWait = max(task.worstWait, wait)
		}
	}
}

func (s *sim) nextEvent() time.Duration {
	step := never
	if s.running != nil && s.running.nap != nil {
		step = s.running.todo
	}
	if after, needed := s.NextPick(); needed {
		step = min(step, after)
	}
	for _, task := range s.tasks {
		if !task.Queued() {
			step = min(step, task.wakeAt-s.now)
		}
	}
	return step
}

// percent returns the task's share of the time so far.
func (s *sim) percent(task *simTask) float64 { return 100 * float64(task.ran) / float64(s.now) }
