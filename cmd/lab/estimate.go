//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/sched"
)

// A host that takes the CPU away for a moment can change a sum of waits more than the scheduler does. So such a
// figure is measured in rounds, and is ok or off only if it is so whichever round is believed. Otherwise it is unsure.

const (
	// rounds is how many. All fall on one side of their median by chance once in 32 times.
	rounds = 6
	// A quiet host steals less than one part in so many.
	quietShare = 100
)

// An estimate is a time, with the least and the most that it might have been on a quiet host.
type estimate struct{ value, low, high time.Duration }

// total estimates the sum of the rounds' times, once s has been played.
func (s *stage) total(each [rounds]time.Duration) (e estimate) {
	for _, d := range each {
		e.value += d
	}
	if s.icount {
		return estimate{e.value, e.value, e.value}
	}
	// A host only adds time. One that is always busy spoils every round alike, and by more than is seen to be stolen.
	e.high = rounds * slices.Max(each[:])
	if stolen := time.Duration(s.stolen.Load()); stolen < s.lasted/quietShare {
		e.low = max(rounds*slices.Min(each[:])-stolen, 0)
	}
	return e
}

func (e estimate) dividedBy(n time.Duration) estimate {
	return estimate{e.value / n, e.low / n, e.high / n}
}

// mayBeStolen takes note of how long something took that needs spinStep at most. Far more than that is the host's doing.
func (s *stage) mayBeStolen(took time.Duration) {
	if took > 5*spinStep {
		s.stolen.Add(int64(took))
	}
}

// repeat does such a step until the play ends.
func (s *stage) repeat(step func()) {
	for before := s.cpuTime(0); s.playing(); {
		step()
		after := s.cpuTime(0)
		s.mayBeStolen(after - before)
		before = after
	}
}

// batchJob casts n spinners that look out for stolen time.
func (s *stage) batchJob(n int, setting sched.Setting) {
	amount := s.workOf(spinStep)
	for range n {
		s.actor(func() { s.repeat(func() { work(amount) }) }, setting)
	}
}

// compare is expect for an estimate, whose bound follows from another in milliseconds.
func (r *report) compare(what string, want func(reference float64) bound, reference, got estimate, details ...detail) {
	r.expect(what, want(millis(reference.value).value), millis(got.value), details...)
	last := &r.pending[len(r.pending)-1]
	if last.Verdict == shown {
		return
	}
	for _, against := range []time.Duration{reference.low, reference.high} {
		for _, d := range []time.Duration{got.low, got.high} {
			if want(millis(against).value).holds(millis(d).value) != (last.Verdict == ok) {
				last.Verdict = unsure
				last.Reason = fmt.Sprintf("it may be %v to %v, and its bound %s to %s",
					millis(got.low), millis(got.high), want(millis(reference.low).value).text, want(millis(reference.high).value).text)
				return
			}
		}
	}
}

// anything is a bound for compare that judges nothing.
func anything(float64) bound { return unjudged }
