//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// A stage is one measurement: actors on the measured CPU, and a director on the
// control CPU who starts, watches and stops them.
//
// So that the kernel alone schedules them, each has a thread and a P, and plays
// its part under sched.Unpreempted. A part may allocate, since the collector is
// off, but it waits only on events and makes only raw system calls.
type stage struct {
	*lab
	cast []*sched.Thread

	// Starting or ending a thread stops the world, which would wait for any part
	// being played. So none begins before all are cast, or ends before over.
	complete    chan struct{}
	ready       event
	begun, over event
	expires     time.Duration // every actor stops then, whatever became of the director

	err    atomic.Pointer[error] // the first
	stolen atomic.Int64          // a time.Duration: see mayBeStolen
	lasted time.Duration         // the director's script
}

// The limits of a stage.
const (
	settleTime = 50 * time.Millisecond // from the start to steady shares
	lifetime   = 30 * time.Second
)

// newStage returns a stage, which must be played.
func (l *lab) newStage() *stage {
	return &stage{lab: l, complete: make(chan struct{}), expires: now() + lifetime}
}

// check ends the play if err is not nil.
func (s *stage) check(err error) {
	if err != nil {
		first := err // so that only a failure allocates
		s.err.CompareAndSwap(nil, &first)
		s.over.signal()
	}
}

func (s *stage) playing() bool { return s.over.count.Load() == 0 && now() < s.expires }

// sleepUntil returns early if the play ends.
func (s *stage) sleepUntil(t time.Duration) { s.over.await(1, min(t, s.expires)) }
func (s *stage) sleep(d time.Duration)      { s.sleepUntil(now() + d) }

// await reports whether e happens n times before the play ends. It can wait on
// only one event, so it looks at the stage now and then.
func (s *stage) await(e *event, n uint32) bool {
	for s.playing() {
		if e.await(n, now()+time.Second) {
			return true
		}
	}
	return false
}

// awaitEnd waits for an actor to end the play.
func (s *stage) awaitEnd() { s.sleepUntil(s.expires) }

// thread starts a thread that plays its part once the cast is complete.
func (s *stage) thread(part func(), settings ...sched.Setting) sched.ThreadID {
	t, err := sched.Go(func() {
		s.check(blockSignals())
		<-s.complete
		sched.Unpreempted(part)
	}, settings...)
	s.check(err)
	if err != nil {
		return 0
	}
	s.cast = append(s.cast, t)
	return t.ID()
}

// actor casts a part, on the measured CPU unless the settings name others.
func (s *stage) actor(part func(), settings ...sched.Setting) sched.ThreadID {
	return s.thread(func() {
		s.ready.signal()
		if s.begun.await(1, s.expires) && s.playing() {
			part()
		}
		s.awaitEnd()
	}, slices.Concat([]sched.Setting{s.measured}, settings)...)
}

// spinStep is the work between a spinner's looks at the stage.
const spinStep = 100 * time.Microsecond

func (s *stage) spin() {
	for step := s.workOf(spinStep); s.playing(); {
		work(step)
	}
}

// spinners casts n actors that never sleep.
func (s *stage) spinners(n int, settings ...sched.Setting) (ids []sched.ThreadID) {
	for range n {
		ids = append(ids, s.actor(s.spin, settings...))
	}
	return ids
}

var errExpired = errors.New("the measurement did not end in " + lifetime.String())

// play starts the actors, runs the director's script, and ends them all.
func (s *stage) play(script func()) error {
	defer context.AfterFunc(s.ctx, s.over.signal)()
	actors := uint32(len(s.cast))
	director := s.thread(func() {
		s.ready.await(actors, s.expires)
		s.begun.signal()
		if s.playing() {
			began := now()
			script()
			s.lasted = now() - began
		}
		s.over.signal()
	}, s.control, s.director)
	if director == 0 {
		s.begun.signal()
	}
	close(s.complete)
	for _, t := range s.cast {
		t.Wait()
	}
	if now() >= s.expires {
		s.check(errExpired)
	}
	return cmp.Or(s.ctx.Err(), *cmp.Or(s.err.Load(), new(error)))
}

func (s *stage) cpuTime(thread sched.ThreadID) time.Duration {
	used, err := cpuTime(thread)
	s.check(err)
	return used
}

// counted returns what the kernel counts for the calling actor during f.
func (s *stage) counted(f func()) abi.TaskCounters {
	before, err := s.kernel.counters(self())
	s.check(err)
	f()
	after, err := s.kernel.counters(self())
	s.check(err)
	return abi.TaskCounters{
		OnCPU: after.OnCPU - before.OnCPU, Waiting: after.Waiting - before.Waiting, Turns: after.Turns - before.Turns,
		Voluntary: after.Voluntary - before.Voluntary, Involuntary: after.Involuntary - before.Involuntary,
		Migrations: after.Migrations - before.Migrations,
	}
}

// waited returns how long the calling actor has waited for a CPU so far.
func (s *stage) waited() time.Duration {
	counters, err := s.kernel.counters(self())
	s.check(err)
	return counters.Waiting
}

// watch is for the director. It returns each thread's percentage of a CPU over a window.
func (s *stage) watch(window time.Duration, threads []sched.ThreadID) shares {
	s.sleep(settleTime)
	before, start := make([]time.Duration, len(threads)), now()
	for i, thread := range threads {
		before[i] = s.cpuTime(thread)
	}
	s.sleepUntil(start + window)
	got, elapsed := make(shares, len(threads)), now()-start
	for i, thread := range threads {
		got[i] = 100 * float64(s.cpuTime(thread)-before[i]) / float64(elapsed)
	}
	return got
}

// playFor plays for a window, and returns the threads' shares of it.
func (s *stage) playFor(window time.Duration, threads ...[]sched.ThreadID) (got shares, err error) {
	err = s.play(func() { got = s.watch(window, slices.Concat(threads...)) })
	return got, err
}
