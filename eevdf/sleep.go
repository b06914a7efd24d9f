package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file holds the two sleep rules: what Leave saves, and where Join puts
// an entity.
//
// Carry measures lag from V. Credit cannot, because V leaps whenever a heavy
// member leaves or a light one joins, and a sleeper would be paid for each leap.
// It measures from the clock F, which follows V but never goes back, and goes
// forward only as fast as somebody runs.

// minLimit is the least lag, in real time, that an entity may bring to a queue.
const minLimit = 10 * time.Millisecond

// An epoch numbers a stretch of a queue's life under one sleep rule. Readings of its clock
// from different epochs cannot be compared.
type epoch uint64

// A departure is what an entity remembers of leaving its queue.
type departure struct {
	lag   VirtualDuration
	clock VirtualTime
	epoch epoch
}

// Rule returns the sleep rule in force.
func (q *Queue) Rule() abi.SleepRule { return q.rule }

// SetRule changes the sleep rule. Members stay where they are, and those that
// are asleep come back as though from another queue.
func (q *Queue) SetRule(r abi.SleepRule) {
	if r != abi.Credit && r != abi.Carry {
		panic("eevdf: unknown sleep rule")
	}
	if r != q.rule {
		q.rule, q.clock = r, q.mean.floor
		q.epoch++
	}
}

// limit returns the most lag that e may bring to a queue.
func (e *Entity) limit() VirtualDuration { return e.virtual(max(minLimit, 2*e.slice)) }

func (e *Entity) clampLag(lag VirtualDuration) VirtualDuration {
	limit := e.limit()
	return min(max(lag, -limit), limit)
}

// saveLag records the lag of e, which is about to leave and still counts in V.
func (q *Queue) saveLag(e *Entity) {
	lag := q.clock.sub(e.v)
	if q.rule == abi.Carry {
		lag = e.clampLag(q.mean.floor.sub(e.v))
	}
	e.saved = departure{lag, q.clock, q.epoch}
}

// placeCarrying returns the virtual runtime at which e joins under Carry.
func (q *Queue) placeCarrying(e *Entity) VirtualTime {
	// Clamp again: e may have left under Credit, or with a longer slice.
	return q.mean.placeWithLag(e.weight, e.clampLag(e.saved.lag))
}

// placeCrediting returns the virtual runtime at which e joins under Credit.
func (q *Queue) placeCrediting(e *Entity) VirtualTime {
	limit := e.limit()
	lag := min(e.saved.lag, 0) // debt follows an entity everywhere, credit does not
	if q.paysCredit(e) {
		lag = q.creditedLag(e, limit)
	}
	return later(q.clock.add(-lag), earlier(q.mean.floor, q.clock).add(-limit))
}

// capDebt keeps e, the only member, within a slice of F. F advances no faster than e runs, so
// e repays no debt while it is alone. Without the cap, its debt would grow each time that it
// ran on beside a sleeper.
func (q *Queue) capDebt(e *Entity) {
	if most := q.clock.add(e.virtual(e.slice)); most.before(e.v) {
		e.deadline = e.deadline.add(most.sub(e.v))
		e.v, q.mean.floor = most, most
	}
}

// placeWithLag returns the v at which a newcomer of weight w has the given lag
// once it has pulled V toward itself. Alone, it can have none.
func (m *mean) placeWithLag(w Weight, lag VirtualDuration) VirtualTime {
	if m.load == 0 {
		return m.floor
	}
	return m.floor.add(-lag.scale(m.load+Load(w), m.load))
}

// paysCredit reports whether the absent entity e earns lag from q's clock.
func (q *Queue) paysCredit(e *Entity) bool {
	return q.rule == abi.Credit && e.queue == q && e.saved.epoch == q.epoch
}

// creditedLag returns e's saved lag plus the clock's advance since it was
// saved, up to two limits.
func (q *Queue) creditedLag(e *Entity, limit VirtualDuration) VirtualDuration {
	earned, room := advance(q.clock-e.saved.clock), 2*limit-e.saved.lag
	if room <= 0 || earned >= advance(room) {
		return 2 * limit
	}
	return e.saved.lag + VirtualDuration(earned)
}
