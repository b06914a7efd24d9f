package rq

import "sync/atomic"

// RunState is where a task stands in the protocol between it and its wakers.
// It changes only by compare-and-swap:
//
//	Queued   → Blocking  the task, before it checks its condition
//	Blocking → Queued    a waker, or the task if the condition holds already
//	Blocking → Sleeping  its CPU, only in the task's own call to Sleep
//	Sleeping → Waking    exactly one of the wakers and the time-out
//	Sleeping → Queued    the time-out, by the shortcut in preempt.go
//	Waking   → Queued    its CPU, as it makes the task ready
//	Queued   → Dead      the task, in Exit
//
// Each side stores and then loads: a waker stores the condition and loads the
// RunState, and the task does the reverse. Were either load to pass its store,
// both would miss and the task would sleep for ever. So a condition must be
// stored and loaded atomically, or under a lock that both sides take.
type RunState uint32

// The states. A new task is Sleeping.
const (
	Sleeping RunState = iota
	Waking
	Queued
	Blocking
	Dead
)

func (s RunState) String() string {
	return [...]string{"Sleeping", "Waking", "Queued", "Blocking", "Dead"}[s]
}

type atomicState struct{ word atomic.Uint32 }

func (s *atomicState) load() RunState { return RunState(s.word.Load()) }

func (s *atomicState) change(from, to RunState) bool {
	return s.word.CompareAndSwap(uint32(from), uint32(to))
}

// RunState returns t's state, which may change at any moment.
func (t *Task) RunState() RunState { return t.state.load() }

// PrepareToSleep announces that t, the caller, is about to check a condition
// and then either Sleep or StayAwake. A wake-up from here on is not lost.
func (t *Task) PrepareToSleep() { t.state.change(Queued, Blocking) }

// StayAwake withdraws PrepareToSleep, unless a waker has done so already.
func (t *Task) StayAwake() { t.state.change(Blocking, Queued) }

// Claim is the waker's half of the protocol. It reports whether the caller has won a sleeping
// task, which it must then pass to Queue.Send or Queue.Receive. Until it does, t cannot run or exit.
func (t *Task) Claim() bool {
	for {
		switch t.state.load() {
		case Blocking:
			if t.state.change(Blocking, Queued) {
				return false
			}
		case Sleeping:
			if t.state.change(Sleeping, Waking) {
				return true
			}
		default:
			return false
		}
	}
}
