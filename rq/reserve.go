package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// DefaultReserve leaves fair tasks 50 ms of each second.
func DefaultReserve() abi.Reserve {
	return abi.Reserve{Runtime: 950 * time.Millisecond, Period: time.Second}
}

// A use is what a CPU does from one pick to the next, as far as a reserve cares.
type use uint8

const (
	spare       use = iota // no real-time task wants it: it runs a fair one, or is idle
	onFair                 // a fair task runs though a real-time one is ready
	onRealTime             // a real-time task runs
	onDeadlines            // a Deadline task runs
)

// A reserve is one CPU's real-time throttling. Real-time tasks may have Runtime of each
// Period, and the rest is a debt to the fair class. The debt is paid at the end of the period,
// as late as it can be.
//
// Time that the fair class gets anyway, without a payment, moves the start of the period
// forward in proportion, though never past the present. By default 1 ms moves it 20 ms. So
// real-time tasks that leave enough are never held back, and one that starts to spin keeps a
// fair task waiting for Runtime at most.
type reserve struct {
	abi.Reserve
	periodStart        abi.Time
	paid, deadlinesRan time.Duration // what fair and Deadline tasks have had in that period
	paying             bool          // once begun, a payment goes on until the debt is paid

	use   use
	since abi.Time // the account is up to date to here
}

func (r *reserve) limited() bool { return 0 <= r.Runtime && r.Runtime < r.Period }

// debt returns what the fair class is still to have in this period.
func (r *reserve) debt() time.Duration { return r.Period - r.Runtime - r.paid }

func (r *reserve) startPeriod(at abi.Time) {
	r.periodStart, r.paid, r.deadlinesRan, r.paying = at, 0, 0, false
}

// set changes Runtime and Period. It keeps the account, so that a change cannot be used to put
// off a payment.
func (r *reserve) set(to abi.Reserve, now abi.Time) {
	r.update(now)
	if to.Period != r.Period {
		r.paid, r.paying = 0, false // or one short payment could pass for a long period's
	}
	r.Reserve = to
}

// update brings the account up to now.
func (r *reserve) update(now abi.Time) {
	ran := time.Duration(now - r.since)
	r.since = now
	if !r.limited() {
		r.startPeriod(now)
		return
	}
	if r.use == spare || r.use == onFair && !r.paying { // the fair class had the time unasked
		if ran >= r.debt() {
			r.startPeriod(now)
			return
		}
		if !r.paying {
			earned := scale(ran, uint64(r.Period), uint64(r.Period-r.Runtime))
			r.periodStart, ran = min(r.periodStart+abi.Time(earned), now), 0
			r.deadlinesRan = min(r.deadlinesRan, time.Duration(now-r.periodStart))
		}
	}
	if age := time.Duration(now - r.periodStart); age >= r.Period {
		missed := r.use == onDeadlines && r.debt() > 0 // Deadline tasks took the time for the payment, so make it now
		r.startPeriod(now.Add(-age % r.Period))
		r.paying = missed
		ran = min(ran, age%r.Period)
	}
	switch r.use {
	case spare, onFair:
		r.paid += ran
	case onDeadlines:
		r.deadlinesRan += ran
	}
}

// owed reports whether the fair tasks, of which some must be ready, go before real-time ones
// now, and until when that answer holds. A payment begins only if the CPU is contended: that
// is, a real-time task is ready too.
//
// Deadline tasks go before both, and may take the rest of their admitted bandwidth at the very
// end of the period. So the payment starts early enough to leave room for that.
func (r *reserve) owed(now abi.Time, contended bool, admitted bandwidth) (fairFirst bool, until abi.Time) {
	if !r.limited() || !contended && !r.paying {
		return false, abi.Never
	}
	debt, end := r.debt(), r.periodStart+abi.Time(r.Period)
	if debt <= 0 {
		r.paying = false
		if !contended {
			return false, abi.Never
		}
		return false, end
	}
	if !r.paying {
		start := end - abi.Time(debt+max(admitted.of(r.Period)-r.deadlinesRan, 0))
		if now < start {
			return false, start
		}
		r.paying = true
	}
	return true, min(now+abi.Time(debt), end)
}

// useBy returns the use that the CPU is put to by a pick of next, which may be nil.
func (q *Queue) useBy(next *Task) use {
	switch {
	case next != nil && next.place == inEDF:
		return onDeadlines
	case q.realTime.top == 0:
		return spare
	case q.runsOnReserve:
		return onFair
	}
	return onRealTime
}
