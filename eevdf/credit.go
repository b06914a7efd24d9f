package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file bounds the credit that a queue pays out.
//
// A member that joins behind F is a creditor, and nobody else runs until it has
// caught up. One sleeper's credit is at most a few slices, but a crowd's would
// hold off the rest for seconds. So all credit is paid from one pool:
//
//   - A creditor's ration is an equal part of what is in the pool. If it is still
//     running when that is gone, it forfeits the rest of its credit.
//   - The pool refills as members run without it. So among equals, credit takes half the time at most.
//   - While the pool is empty, a sleeper joins at F with a short first slice, which
//     makes it prompt at nobody's expense. Its credit is withheld until its next sleep.
//
// Say 64 sleepers wake beside a spinner, and one more that has only 10 µs of work.
// Each runs for about 100 µs, so the light one is done within 7 ms wherever it was
// in line. The other 64 are then level with the spinner, and take turns with it.

const (
	// CreditPool is the most that creditors run on credit before others get a turn.
	CreditPool = 7 * time.Millisecond
	// MinRation is the least ration that is worth a switch. A crowd of over 140 therefore
	// overdraws the pool. Credit of no more than this is treated as ordinary lag, and makes no
	// creditor.
	MinRation = 50 * time.Microsecond
)

// A pool is a queue's account of credit. The zero pool is full.
type pool struct {
	spent     time.Duration
	creditors int

	refilledAt VirtualTime   // F when the pool was last refilled
	earned     time.Duration // how long members have run since then without drawing on the pool
}

// An account is an entity's dealings with the pool, from when it joins until it leaves.
type account struct {
	credit   time.Duration // what it has left; it is a creditor while this is not 0
	drawn    time.Duration // what it has taken from the pool
	withheld time.Duration // credit kept for its next sleep, and lost if it uses up a slice first
}

// creditOf returns how long e must run to reach F.
func (q *Queue) creditOf(e *Entity) time.Duration {
	return time.Duration(uint64(max(q.clock.sub(e.v), 0)) * uint64(e.weight) / unitWeight)
}

// grant makes a creditor of e, which is about to join behind F. If the pool is empty, it
// withholds the credit and moves e up to F instead.
func (q *Queue) grant(e *Entity, credit time.Duration, how abi.Arrival) {
	// First refill the pool. Beside lighter members e earns credit faster than they run, so
	// the pool must refill as fast.
	own := uint64(min(advance(q.clock-q.refilledAt), 1<<31)) * uint64(max(e.weight, unitWeight)) / unitWeight
	q.spent = max(q.spent-max(q.earned, time.Duration(own)), 0)
	q.refilledAt, q.earned = q.clock, 0

	if q.spent >= CreditPool {
		e.v, e.withheld = q.clock, credit
		if how == abi.ArrivedWoken {
			e.left = abi.MinSlice
		}
	} else {
		e.credit, e.drawn = credit, 0
		q.creditors++
	}
}

// ration returns how much more the creditor e may draw, which may be nothing.
func (q *Queue) ration(e *Entity) time.Duration {
	return max((CreditPool-q.spent+e.drawn)/time.Duration(q.creditors), MinRation) - e.drawn
}

// outstanding returns how long creditors can run before F moves again, given how far V is
// behind F. Only that much is paid from the pool. The rest of their credit is owed by members
// that have run ahead, as in classic EEVDF.
func (q *Queue) outstanding(behind VirtualDuration) time.Duration {
	if q.members == 1 {
		return 0 // it holds off nobody
	}
	behind = min(max(behind, 0), 1<<30) // so that the product fits
	return time.Duration(uint64(behind) * uint64(q.mean.load) / unitWeight)
}

// draw charges a run to the credit of e, the current entity, and to the pool. behind is how
// far V was behind F when the run began. It reports whether e has now used up its ration while
// more credit is outstanding.
func (q *Queue) draw(e *Entity, ran time.Duration, behind VirtualDuration) (rationed bool) {
	paid, outstanding := min(ran, e.credit), q.outstanding(behind)
	fromPool := min(paid, outstanding)
	q.spent, e.drawn, e.credit = q.spent+fromPool, e.drawn+fromPool, e.credit-paid
	q.earned -= fromPool
	if e.credit == 0 {
		q.creditors--
		return false
	}
	return outstanding > paid && e.drawn >= MinRation && q.ration(e) <= 0
}

// forfeit cancels the rest of the credit of e, the current entity, by advancing its virtual
// runtime.
func (q *Queue) forfeit(e *Entity) {
	rest := max(min(e.virtual(e.credit), q.clock.sub(e.v)), 0)
	q.mean.shift(e.weight, rest)
	e.v, e.credit = e.v.add(rest), 0
	q.creditors--
	e.setDeadline()
}

// closeAccount ends the account of e, which is leaving, and adds any withheld credit to the
// lag that it has saved.
func (q *Queue) closeAccount(e *Entity) {
	if e.credit > 0 {
		q.creditors--
	}
	if e.withheld > 0 && q.rule == abi.Credit {
		e.saved.lag += e.virtual(e.withheld)
	}
	e.credit, e.withheld = 0, 0
}
