package rq

import "time"

// A Reserve keeps real-time tasks from starving fair ones: while both want a
// CPU, the real-time ones get Runtime of each Period and no more.
type Reserve struct {
	Runtime time.Duration // negative for no limit
	Period  time.Duration
}

// DefaultReserve leaves fair tasks 50 ms of each second.
func DefaultReserve() Reserve { return Reserve{950 * time.Millisecond, time.Second} }

// The range of a Reserve's Period.
const (
	MinReservePeriod = time.Millisecond
	MaxReservePeriod = time.Minute
)

// Valid reports whether r can be used.
func (r Reserve) Valid() bool {
	return MinReservePeriod <= r.Period && r.Period <= MaxReservePeriod && r.Runtime <= r.Period
}

// A reserve is one CPU's account. The fair class is paid at the end of each
// period, as late as it can be, and only what it has not had anyway. Periods
// are counted from boot, so nothing has to run to start the next.
type reserve struct {
	Reserve
	periodEnd             Time
	fairRan, deadlinesRan time.Duration // in that period
	paying                bool          // once begun, the payment goes on until it is made
	fairRanAt             Time
}

func (r *reserve) advance(now Time) {
	if now >= r.periodEnd {
		r.periodEnd = now - now%Time(r.Period) + Time(r.Period)
		r.fairRan, r.deadlinesRan, r.paying = 0, 0, false
	}
}

// within returns how much of a run that ends now fell in the present period.
func (r *reserve) within(ran time.Duration, now Time) time.Duration {
	return min(ran, r.Period-r.periodEnd.Since(now))
}

func (r *reserve) chargeFair(ran time.Duration, now Time) {
	if now >= r.periodEnd {
		r.advance(now)
		ran = r.within(ran, now)
	}
	r.fairRan, r.fairRanAt = r.fairRan+ran, now
}

func (r *reserve) chargeDeadline(ran time.Duration, now Time) {
	r.advance(now)
	r.deadlinesRan += r.within(ran, now)
}

// owed reports whether the fair tasks, which are ready, go before real-time ones
// now, and until when. Only a real-time task's contention begins a payment.
//
// Deadline tasks go before both, and may take the rest of their share of the
// period all at its end, so it leaves room for that.
func (r *reserve) owed(now Time, contended bool, admitted bandwidth) (fairFirst bool, until Time) {
	if !contended && !r.paying || r.Runtime < 0 || r.Runtime == r.Period {
		return false, Never
	}
	r.advance(now)
	debt := r.Period - r.Runtime - r.fairRan
	start := r.periodEnd.Add(-debt - max(admitted.of(r.Period)-r.deadlinesRan, 0))
	switch r.paying = debt > 0 && (r.paying || contended && now >= start); {
	case r.paying:
		return true, min(now.Add(debt), r.periodEnd)
	case !contended:
		return false, Never
	case debt > 0:
		return false, start
	}
	return false, r.periodEnd
}
