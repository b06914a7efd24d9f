//go:build linux

package main

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
	"github.com/lagom-os/lagom/sched"
)

// Each latency trial keeps this many samples, after some that warm it up.
const (
	warmSamples = 20
	keptSamples = 1000
)

// newSamples returns room whose pages are in memory already.
func newSamples() []time.Duration {
	samples := make([]time.Duration, warmSamples+keptSamples)
	for i := range samples {
		samples[i] = -1
	}
	return samples
}

func reportOf(samples []time.Duration) trial.Report {
	return trial.Report{Samples: samples[warmSamples:]}
}

// wakeup times a futex wake-up of a thread among spinners. The waker is on a given CPU, and pauses between wake-ups.
func wakeup(spinners int, waker sched.CPUs, pause func(time.Duration)) (trial.Report, error) {
	const shortestGap, gapRange = 500 * time.Microsecond, 3 * time.Millisecond
	waits := newSamples()
	var call event
	var answered atomic.Int64 // polled, since a wake-up in return would be charged to the sleeper
	var called instant
	s := newStage()
	s.spinners(spinners)
	s.cast(func() {
		for i := range waits {
			call.await(i + 1)
			waits[i] = since(called)
			answered.Add(1)
		}
	})
	// A steady rhythm could lock onto the end of a slice, and hide a wait for it.
	gaps := rand.New(rand.NewPCG(1, 1))
	err := s.play(func() error {
		for i := range waits {
			called = now()
			call.signal()
			for done := false; !done; done = answered.Load() > int64(i) {
				pause(shortestGap)
			}
			pause(time.Duration(gaps.Int64N(int64(gapRange))))
		}
		return nil
	}, waker)
	return reportOf(waits), err
}

// service times a thread that sleeps 2 ms and works 1 ms, from the end of each
// sleep to the end of its work, beside spinners at nice 19.
func service(spinners int) (trial.Report, error) {
	responses := newSamples()
	s := newStage()
	s.spinners(spinners, sched.Nice(19))
	err := s.play(func() error {
		for i := range responses {
			arrives := now().add(2 * time.Millisecond)
			sleepUntil(arrives)
			work(time.Millisecond)
			responses[i] = since(arrives)
		}
		return nil
	})
	return reportOf(responses), err
}

// work spins until it has had the CPU for d. It takes a gap in the clock for
// time that it did not have, so it needs neither a calibration, which differs
// from boot to boot, nor a system call, which is a chance to reschedule.
func work(d time.Duration) {
	const gap = 20 * time.Microsecond
	for last := now(); d > 0; {
		step := since(last)
		last = last.add(step)
		if step < gap {
			d -= step
		}
	}
}

// timer times how late a FIFO thread wakes for a period, among four spinners.
func timer(period time.Duration) (trial.Report, error) {
	lateness := newSamples()
	s := newStage()
	s.spinners(4)
	err := s.play(func() error {
		due := now().add(period)
		for i := range lateness {
			sleepUntil(due)
			lateness[i] = since(due)
			// A period that is missed, or nearly, is skipped: every sample has a sleep in it.
			due = due.add(lateness[i].Round(period) + period)
		}
		return nil
	}, sched.FIFO(50))
	return reportOf(lateness), err
}

// worstTimer finds the greatest lateness of a FIFO 99 thread, while other programs work the kernel hard.
func worstTimer() (report trial.Report, err error) {
	const period = 100 * time.Microsecond // with less, Linux would have no time to fill a GiB
	periods := 10_000 * guest.Repeats
	for _, name := range trial.Stressors {
		stop, startErr := guest.Background(trial.Service.Path, name)
		if startErr != nil {
			return report, startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	var worst time.Duration
	err = newStage().play(func() error {
		due := now().add(period)
		for range periods {
			sleepUntil(due)
			late := since(due)
			worst, due = max(worst, late), due.add(late.Round(period)+period)
		}
		return nil
	}, sched.FIFO(99))
	return trial.Report{Value: float64(worst), Operations: periods}, err
}
