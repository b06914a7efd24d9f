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
	periodEnd Time
	fairRan   time.Duration // in that period
	paying    bool          // once begun, the payment goes on until it is made
	fairRanAt Time
}

func (r *reserve) advance(now Time) {
	if now >= r.periodEnd {
		r.periodEnd, r.fairRan, r.paying = now-now%Time(r.Period)+Time(r.Period), 0, false
	}
}

// charge records that a fair task has run until now.
func (r *reserve) charge(ran time.Duration, now Time) {
	r.advance(now)
	r.fairRan += min(ran, r.Period-r.periodEnd.Since(now))
	r.fairRanAt = now
}

// owed reports whether fair tasks go before real-time ones now, and until when.
// Deadline tasks go before both, so it leaves room for the bandwidth they have.
func (r *reserve) owed(now Time, deadlines bandwidth) (fairFirst bool, until Time) {
	if r.Runtime < 0 || r.Runtime == r.Period {
		return false, Never
	}
	r.advance(now)
	debt := r.Period - r.Runtime - r.fairRan
	if debt <= 0 {
		return false, r.periodEnd
	}
	if start := r.periodEnd.Add(-deadlines.stretch(debt)); now < start && !r.paying {
		return false, start
	}
	r.paying = true
	return true, min(now.Add(debt), r.periodEnd)
}
