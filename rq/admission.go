package rq

import (
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// Admission control. Each Deadline task is given to one CPU, whose tasks must pass two tests:
//
//	Σ Runtime/Deadline ≤ 1     so earliest deadline first meets them all, however they sleep and wake
//	Σ Runtime/Period   ≤ 0.95  so the other classes are left something

// A bandwidth is a fraction of one CPU, in units of 2^-30.
type bandwidth uint32

const (
	wholeCPU    bandwidth = 1 << 30
	maxAdmitted           = bandwidth(uint64(wholeCPU) * abi.MaxAdmittedPercent / 100)
)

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

// A demand is what some Deadline tasks ask of a CPU. It packs the two sums above, density and
// utilization, into one word so that they change together. Demands add and subtract as plain
// numbers, as long as each sum is under 4.
type demand uint64

func (a *Attributes) demand() demand {
	if a.Policy != abi.PolicyDeadline {
		return 0
	}
	work := demand(a.Runtime) * demand(wholeCPU)
	return work/demand(a.Deadline)<<32 | work/demand(a.Period)
}

func (d demand) utilization() bandwidth { return bandwidth(d) }
func (d demand) density() bandwidth     { return bandwidth(d >> 32) }
func (d demand) fits() bool             { return d.utilization() <= maxAdmitted && d.density() <= wholeCPU }

// admissions is the demand that a CPU has accepted. Any CPU may change it.
type admissions struct{ total atomic.Uint64 }

func (a *admissions) load() demand { return demand(a.total.Load()) }

// exchange replaces the demand old by wanted, if the total then fits, and reports whether it
// did.
func (a *admissions) exchange(old, wanted demand) bool {
	for {
		total := a.load()
		if !(total - old + wanted).fits() {
			return false
		}
		if a.total.CompareAndSwap(uint64(total), uint64(total-old+wanted)) {
			return true
		}
	}
}

// findRoom replaces t's demand by wanted, on some CPU in affinity. It prefers the CPU that has
// admitted t already. It returns that CPU's queue, and whether any had room.
func (q *Queue) findRoom(t *Task, wanted demand, affinity abi.CPUSet) (home *Queue, ok bool) {
	old, had := t.server.home, t.own.attributes.demand()
	if old != nil && affinity.Has(old.cpu) && old.admitted.exchange(had, wanted) {
		return old, true
	}
	for cpu := range q.nearestFirst(affinity) {
		home = q.scheduler.queues[cpu]
		if home != old && home.admitted.exchange(0, wanted) {
			if old != nil {
				old.admitted.exchange(had, 0)
			}
			return home, true
		}
	}
	return nil, false
}

// admitServer runs admission control for t, which is on q and is about to be given these
// attributes and this affinity. It reports whether t may have them. Any change to a
// reservation ends it, and begins another.
func (q *Queue) admitServer(t *Task, a *Attributes, affinity abi.CPUSet) bool {
	s, old := &t.server, &t.own.attributes
	var home *Queue
	if a.Policy == abi.PolicyDeadline {
		var ok bool
		home, ok = q.findRoom(t, a.demand(), affinity)
		if !ok {
			return false
		}
	} else if s.home != nil {
		s.home.admitted.exchange(old.demand(), 0)
	}
	if home == s.home && a.Runtime == old.Runtime && a.Deadline == old.Deadline && a.Period == old.Period {
		return true
	}
	if s.started {
		s.stop(old)
	}
	if s.home == q && s.notBefore > q.now {
		q.departed.add(old.demand(), s.notBefore, q.now)
	}
	s.home, s.due = home, abi.Never
	return true
}

// departures remembers reservations that ended while they were ahead of their rates. The tasks
// that they delayed need that bandwidth to catch up, so it cannot be reused until a later
// time. Linux calls that the 0-lag time.
type departures struct {
	demand demand
	until  abi.Time
}

func (d *departures) add(ended demand, until, now abi.Time) {
	if now >= d.until {
		d.demand = 0
	}
	if d.demand.fits() { // beyond that, more makes no difference
		d.demand += ended
	}
	d.until = max(d.until, until)
}

// startServer begins t's first period on q, the CPU that has admitted it. The period starts
// now, unless t's last reservation or the departures call for a delay.
func (q *Queue) startServer(t *Task) {
	at := max(q.now, t.server.notBefore)
	if !(q.admitted.load() + q.departed.demand).fits() {
		at = max(at, q.departed.until)
	}
	t.server.start(&t.attributes, at)
}
