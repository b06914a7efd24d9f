package rq

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// A bandwidth is a fraction of one CPU, in units of 2^-32.
type bandwidth uint64

// MaxAdmittedPercent is how much of a CPU is promised to Deadline tasks. It leaves the other classes something.
const MaxAdmittedPercent = 95

const (
	wholeCPU    bandwidth = 1 << 32
	maxAdmitted           = wholeCPU * MaxAdmittedPercent / 100
)

func (a *Attributes) bandwidth() bandwidth {
	if a.Policy != Deadline {
		return 0
	}
	return bandwidth(a.Runtime) << 32 / bandwidth(a.Period)
}

// of returns the part of d that b stands for. It errs high, since b errs low.
func (b bandwidth) of(d time.Duration) time.Duration {
	if b == 0 {
		return 0
	}
	return scale(d, uint64(b), uint64(wholeCPU)) + 1
}

// scale returns d × by / over, which must fit, for a d that is not negative.
func scale(d time.Duration, by, over uint64) time.Duration {
	hi, lo := bits.Mul64(uint64(d), by)
	quotient, _ := bits.Div64(hi, lo, over)
	return time.Duration(quotient)
}

// admissions is the bandwidth that a CPU has promised. Any CPU may change it.
type admissions struct{ total atomic.Uint64 }

func (a *admissions) load() bandwidth { return bandwidth(a.total.Load()) }

// exchange gives back one share for another, and reports whether that fits.
func (a *admissions) exchange(old, wanted bandwidth) bool {
	for {
		total := a.load()
		if total-old+wanted > maxAdmitted {
			return false
		}
		if a.total.CompareAndSwap(uint64(total), uint64(total-old+wanted)) {
			return true
		}
	}
}

// A server is a Deadline task's constant-bandwidth server (Abeni and Buttazzo,
// 1998): a budget to spend by a deadline, which no pattern of sleeping can turn
// into more than the task was admitted with.
type server struct {
	home   *Queue // the CPU that has admitted it, where it stays
	share  bandwidth
	due    Time
	budget time.Duration // negative after a late timer; the next period repays it
}

// admitServer trades t's bandwidth for what a asks, on a CPU of the affinity.
// It prefers the one that has t already, and reports whether any had room.
func (q *Queue) admitServer(t *Task, a *Attributes, affinity CPUSet) bool {
	s, wanted := &t.server, a.bandwidth()
	if s.home != nil && (wanted == 0 || affinity.Has(s.home.cpu)) && s.home.admitted.exchange(s.share, wanted) {
		if s.share = wanted; wanted == 0 {
			s.home = nil
		}
		return true
	}
	if wanted == 0 {
		return true
	}
	for cpu := range q.nearestFirst(affinity) {
		if home := q.scheduler.queues[cpu]; home != s.home && home.admitted.exchange(0, wanted) {
			if s.home != nil {
				s.home.admitted.exchange(s.share, 0)
			}
			s.home, s.share = home, wanted
			return true
		}
	}
	return false
}

// renew starts a period now.
func (s *server) renew(a *Attributes, now Time) { s.due, s.budget = now.Add(a.Deadline), a.Runtime }

func (s *server) nextPeriod(a *Attributes) Time { return s.due.Add(a.Period - a.Deadline) }

// refill reports whether s has a budget, once the periods that have begun have
// added theirs.
func (s *server) refill(a *Attributes, now Time) bool {
	if s.budget > 0 {
		return true
	}
	if now < s.nextPeriod(a) {
		return false
	}
	// A debt of whole budgets is paid by sitting out whole periods.
	skipped := -s.budget / a.Runtime
	s.due, s.budget = s.due.Add(skipped*a.Period), s.budget+skipped*a.Runtime
	if now < s.nextPeriod(a) {
		return false
	}
	if s.due, s.budget = s.due.Add(a.Period), s.budget+a.Runtime; s.due <= now {
		s.renew(a, now) // it has fallen too far behind to catch up
	}
	return true
}

// wake applies the rule for a task that wakes at the given time. What is left
// of its budget must not be spent faster than it was admitted with.
func (s *server) wake(a *Attributes, now Time) {
	left := s.due.Since(now)
	switch {
	case s.budget <= 0 && now < s.nextPeriod(a):
	case left > 0 && s.budget <= scale(left, uint64(a.Runtime), uint64(a.Deadline)):
	case a.Deadline < a.Period && now < s.nextPeriod(a):
		s.budget = scale(left, uint64(a.Runtime), uint64(a.Deadline))
	default:
		s.renew(a, now)
	}
}
