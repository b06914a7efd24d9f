//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

func (l *lab) yield() error {
	const batches, batch = 1000, 1000
	pair, err := l.pair() // with one CPU it is never alone, since Go has threads of its own
	if err != nil {
		return err
	}
	s := l.newStage()
	var task abi.TaskCounters
	var before, after abi.Counters
	s.actor(func() {
		s.check(setCPUs(self(), pair)) // so that it could migrate
		s.sleep(settleTime)
		before = s.cpuCounters()
		task = s.counted(func() {
			for i := 0; i < batches && s.playing(); i++ {
				for range batch {
					unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
				}
			}
		})
		after = s.cpuCounters()
		s.over.signal()
	})
	if err := s.play(s.awaitEnd); err != nil {
		return err
	}
	l.expect("a million yields: switches", exactly(0), count(task.Voluntary+task.Involuntary))
	l.expect("migrations", exactly(0), count(task.Migrations))
	if !l.onLagom() {
		l.expect("time for each", unjudged, micros(task.OnCPU/(batches*batch)))
		return l.skipIfUnable("IPIs, and time in the scheduler", lacking("Lagom's counters"))
	}
	scheduling, running := after.Scheduling-before.Scheduling, after.Running-before.Running
	l.expect("IPIs", exactly(0), count(after.IPIs-before.IPIs))
	l.expect("time for each", unjudged, micros((scheduling+running)/(batches*batch)),
		detail{"in the scheduler", millis(scheduling)}, detail{"in the task", millis(running)})
	return nil
}

// cpuCounters returns the measured CPU's, which only Lagom has.
func (s *stage) cpuCounters() abi.Counters {
	stats := abi.CPUStats{CPU: abi.CPU(s.measured[0])}
	if s.onLagom() {
		s.check(rawCall(abi.OpCPUStats, &stats))
	}
	return stats.Counters
}

var crowds = []int{1, 2, 4}

func (l *lab) wakeup() error {
	err := l.underPolicy(true, func() error {
		least := 1.0 // a millisecond, and then what fewer spinners cost
		for _, spinners := range crowds {
			waits, err := l.wakeBeside(spinners, 30)
			if err != nil {
				return err
			}
			median := millis(waits.percentile(50))
			l.expect(fmt.Sprintf("round robin, beside %d: median", spinners), over(least), median, detail{"max", millis(waits.percentile(100))})
			least = max(least, median.value)
		}
		return nil
	})
	if err := l.skipIfUnable("round robin", err); err != nil {
		return err
	}
	return l.underPolicy(false, func() error {
		for _, spinners := range crowds {
			waits, err := l.wakeBeside(spinners, 200)
			if err != nil {
				return err
			}
			l.expect(fmt.Sprintf("EEVDF, beside %d: median", spinners), under(1000), micros(waits.percentile(50)),
				detail{"p99", micros(waits.percentile(99))}, detail{"max", micros(waits.percentile(100))})
		}
		return nil
	})
}

// underPolicy calls f with the fair class under round robin or EEVDF, and then
// puts back the policy that it found.
func (l *lab) underPolicy(roundRobin bool, f func() error) error {
	switch {
	case !l.onLagom() && roundRobin:
		return lacking("Lagom's baseline policy")
	case !l.onLagom():
		return f()
	}
	set := func(roundRobin bool) error {
		return os.NewSyscallError("setting the policy", abi.Call(&abi.Tune{SetRoundRobin: true, RoundRobin: roundRobin}))
	}
	var found abi.System
	if err := abi.Call(&found); err != nil {
		return os.NewSyscallError("reading the policy", err)
	}
	if err := set(roundRobin); err != nil {
		return err
	}
	return errors.Join(f(), set(found.RoundRobin))
}

// wakeBeside times n wake-ups by the director of an actor among spinners.
func (l *lab) wakeBeside(spinners int, n uint32) (samples, error) {
	s := l.newStage()
	s.spinners(spinners)
	var call, answer event
	called, answered := make([]time.Duration, n), make([]time.Duration, n)
	s.actor(func() {
		for i := uint32(0); i < n && s.await(&call, i+1); i++ {
			answered[i] = now()
			answer.signal()
		}
	})
	err := s.play(func() {
		// A steady rhythm could lock onto the end of a slice, and hide a wait for it.
		gaps := rand.New(rand.NewPCG(uint64(spinners), 0))
		s.sleep(settleTime)
		for i := uint32(0); i < n && s.playing(); i++ {
			s.sleep(500*time.Microsecond + time.Duration(gaps.Int64N(int64(abi.DefaultSlice))))
			called[i] = now()
			call.signal()
			s.await(&answer, i+1)
		}
	})
	waits := make(samples, n)
	for i := range waits {
		waits[i] = answered[i] - called[i]
	}
	return waits, err
}
