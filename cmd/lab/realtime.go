//go:build linux

package main

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// The actors' real-time priorities.
const (
	low    = 10
	middle = 20
	high   = 30
)

// reservePeriod is how often fair threads are paid their reserve. A window must
// be a whole number of them.
const reservePeriod = time.Second

func (l *lab) reserve() error {
	s := l.newStage()
	rivals := append(s.spinners(1, sched.RR(low)), s.spinners(1)...)
	var got shares
	err := s.play(func() {
		s.sleep(reservePeriod) // this period's reserve may have gone on setting the stage
		got = s.watch(reservePeriod, rivals)
	})
	if err != nil {
		return err
	}
	l.expect("RR spinner against a fair one", near(95, 1), percent(got.ofFirst(1)))

	s = l.newStage()
	if got, err = s.playFor(reservePeriod, s.spinners(1, sched.FIFO(low))); err != nil {
		return err
	}
	l.expect("FIFO spinner alone", over(99), percent(got[0]))
	return nil
}

func (l *lab) equals() error {
	s := l.newStage()
	var firstRuns event
	first := s.actor(func() { firstRuns.signal(); s.spin() }, sched.FIFO(low))
	second := s.actor(func() { s.await(&firstRuns, 1); s.spin() }, sched.FIFO(low))
	got, err := s.playFor(500*time.Millisecond, []sched.ThreadID{second, first})
	if err != nil {
		return err
	}
	l.expect("two FIFO spinners: the second gets", exactly(0), percent(got.ofFirst(1)))

	s = l.newStage()
	var r relay
	if _, err := s.playFor(time.Second, r.cast(s, 2, sched.RR(low))); err != nil {
		return err
	}
	l.expect("two RR spinners: median turn", near(100, 5), millis(r.medianTurn()))
	return nil
}

var budget = sched.Deadline{Runtime: 10 * time.Millisecond, Period: 50 * time.Millisecond}

func (l *lab) deadline() error {
	const periods = 30
	cpus := l.measured
	if !l.onLagom() {
		cpus = l.all // Linux admits no thread that is confined
	}
	s := l.newStage()
	s.spinners(3*len(cpus), cpus)
	got, err := s.playFor(periods*budget.Period, s.spinners(1, budget, cpus))
	if err != nil {
		return err
	}
	l.expect("10 ms in 50, beside spinners", near(20, 1), percent(got[0]))

	s = l.newStage()
	s.spinners(3*len(cpus), cpus)
	responses, missed := make(samples, periods), 0
	s.actor(func() {
		unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // which returns as a period starts
		start := now()
		for i := range responses {
			s.sleepUntil(start)
			work(s.workOf(8 * time.Millisecond))
			responses[i] = now() - start
			if responses[i] > budget.Period {
				missed++
			}
			start += budget.Period
			if !s.playing() {
				break
			}
		}
		s.over.signal()
	}, budget, cpus)
	if err := s.play(s.awaitEnd); err != nil {
		return err
	}
	want := unjudged // time that a host steals is charged to the budget
	if l.icount {
		want = exactly(0)
	}
	l.expect("jobs of 8 ms that miss, of 30", want, count(missed),
		detail{"response p50", millis(responses.percentile(50))}, detail{"max", millis(responses.percentile(100))})
	return l.admission(cpus)
}

// admission asks for budgets until one is refused.
func (l *lab) admission(cpus sched.CPUs) error {
	const limit = abi.MaxAdmittedPercent
	fit := len(cpus) * limit * int(budget.Period/budget.Runtime) / 100
	time.Sleep(2 * budget.Period) // until Linux has freed the last thread's bandwidth
	s := l.newStage()
	for range fit + 1 {
		s.actor(func() {}, budget, cpus)
	}
	admitted := len(s.cast)
	if err := s.play(func() {}); err != nil && !errors.Is(err, unix.EBUSY) {
		return err
	}
	l.expect("such threads admitted before EBUSY", exactly(float64(fit)), count(admitted))
	return nil
}

// A lock is held by one actor, and then wanted by one other.
type lock interface {
	acquire(*stage)
	release(*stage)
}

type inheritingLock struct{ word atomic.Uint32 }

func (k *inheritingLock) acquire(s *stage) { s.check(futex(&k.word, futexLockPI, 0, nil)) }
func (k *inheritingLock) release(s *stage) { s.check(futex(&k.word, futexUnlockPI, 0, nil)) }

// A plainLock serves in order of arrival, and the kernel does not know its holder.
type plainLock struct {
	tickets  atomic.Uint32
	released event
}

func (k *plainLock) acquire(s *stage) { s.await(&k.released, k.tickets.Add(1)-1) }
func (k *plainLock) release(*stage)   { k.released.signal() }

func (l *lab) inversion() error {
	// An emulator takes milliseconds to translate the kernel's inheritance on its first use.
	if _, err := l.invert(new(inheritingLock), 0, 0); err != nil {
		return err
	}
	const hold, spin = 30 * time.Millisecond, 200 * time.Millisecond
	with, err := l.invert(new(inheritingLock), hold, spin)
	if err != nil {
		return err
	}
	with.report(l, "wait for a lock, with inheritance", with.holder)
	without, err := l.invert(new(plainLock), hold, spin)
	if err != nil {
		return err
	}
	without.report(l, "without inheritance", without.holder+without.spinner)
	return nil
}

// An inverted is an urgent thread's wait for a lock, and the CPU time of the two
// below it. The speed of an emulator varies, so that is measured too.
type inverted struct{ wait, holder, spinner time.Duration }

func (v inverted) report(l *lab, what string, want time.Duration) {
	l.expect(what, near(millis(want).value, millis((want/10).Truncate(100*time.Microsecond)).value), millis(v.wait),
		detail{"holder work", millis(v.holder)}, detail{"spinner work", millis(v.spinner)})
}

func (l *lab) invert(k lock, hold, spin time.Duration) (v inverted, err error) {
	s := l.newStage()
	var held, wanted, done event
	timed := func(d time.Duration) time.Duration {
		before := s.cpuTime(self())
		work(s.workOf(d))
		return s.cpuTime(self()) - before
	}
	s.actor(func() {
		k.acquire(s)
		held.signal()
		v.holder = timed(hold)
		k.release(s)
		done.signal()
	}, sched.FIFO(low))
	s.actor(func() {
		s.await(&wanted, 1)
		v.spinner = timed(spin)
		done.signal()
	}, sched.FIFO(middle))
	s.actor(func() {
		s.await(&held, 1)
		wanted.signal()
		start := now()
		k.acquire(s)
		v.wait = now() - start
		k.release(s)
		done.signal()
	}, sched.FIFO(high))
	err = s.play(func() { s.await(&done, 3) })
	return v, err
}
