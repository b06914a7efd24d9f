//go:build linux

package main

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// A service sleeps and works in turn, as one that answers requests does.
type service struct {
	responses samples // from the end of a sleep to the end of its work
	counters  abi.TaskCounters
	waits     [rounds]time.Duration // for a CPU
}

func newService(requests int) *service { return &service{responses: make(samples, requests)} }

// serve keeps its work near a millisecond as an emulator's speed drifts. With a third
// less it would not need its share beside three spinners, and so would never wait.
func (v *service) serve(s *stage) {
	me, amount := self(), s.workOf(time.Millisecond)
	answer := func(i int) {
		arrives := now() + 2*time.Millisecond
		s.sleepUntil(arrives)
		before := s.cpuTime(me)
		work(amount)
		v.responses[i] = now() - arrives
		amount = amount.toward(time.Millisecond, s.cpuTime(me)-before)
	}
	v.counters = s.counted(func() {
		waited, i := s.waited(), 0
		for round := range rounds {
			for ; i < (round+1)*len(v.responses)/rounds && s.playing(); i++ {
				answer(i)
			}
			before := waited
			waited = s.waited()
			v.waits[round] = waited - before
		}
	})
}

func (v *service) details() []detail {
	return []detail{
		{"response p50", millis(v.responses.percentile(50))},
		{"p99", millis(v.responses.percentile(99))},
		{"max", millis(v.responses.percentile(100))},
		{"on CPU", millis(v.counters.OnCPU)},
		{"turns", count(v.counters.Turns)},
		{"voluntary", count(v.counters.Voluntary)},
		{"involuntary", count(v.counters.Involuntary)},
	}
}

func (l *lab) service() error {
	var ordinary estimate // the wait beside nice 0
	tenth := func(ordinary float64) bound { return under(ordinary / 10) }
	for _, rivals := range []struct {
		name    string
		count   int
		setting sched.Setting
		want    func(ordinary float64) bound
	}{
		{"alone", 0, nil, anything},
		{"beside 3 at nice 0", 3, sched.Nice(0), anything},
		{"beside 3 at nice 10", 3, sched.Nice(10), anything},
		{"beside 3 at nice 19", 3, sched.Nice(19), tenth},
		{"beside 3 BATCH", 3, sched.Batch, func(ordinary float64) bound { return over(ordinary / 2) }},
		{"beside 3 IDLE", 3, sched.Idle, tenth},
	} {
		s, v := l.newStage(), newService(300)
		s.batchJob(rivals.count, rivals.setting)
		s.actor(func() {
			s.sleep(settleTime)
			v.serve(s)
			s.over.signal()
		})
		if err := s.play(s.awaitEnd); err != nil {
			return err
		}
		wait := s.total(v.waits)
		if rivals.setting == sched.Nice(0) {
			ordinary = wait
		}
		l.compare("time waiting, "+rivals.name, rivals.want, ordinary, wait, v.details()...)
	}
	return nil
}

// runaway has the service stop the spinner, as a shell on that CPU would: it
// takes an ordinary thread that gets to run.
func (l *lab) runaway() error {
	s, v := l.newStage(), newService(20)
	var spinning event
	var began, firstRan, asked, stopped, spun time.Duration
	s.actor(func() {
		began = now()
		spinning.signal()
		s.spin()
		stopped, spun = now(), s.cpuTime(self())
	}, sched.FIFO(low))
	s.actor(func() {
		s.await(&spinning, 1)
		firstRan = now()
		v.serve(s)
		asked = now() + reservePeriod/10 // which is after this reserve, and long before the next
		s.sleepUntil(asked)
		s.over.signal()
	})
	if err := s.play(s.awaitEnd); err != nil {
		return err
	}
	withinPeriod := under(millis(reservePeriod).value)
	l.expect("beside a FIFO spinner: first runs in", withinPeriod, millis(firstRan-began))
	l.expect("then its worst response", withinPeriod, millis(v.responses.percentile(100)),
		append(v.details(), detail{"waiting", millis(v.counters.Waiting)})...)
	l.expect("an ordinary thread stops it in", withinPeriod, millis(stopped-asked), detail{"spinner on CPU", millis(spun)})
	return nil
}
