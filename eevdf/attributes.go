package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// SetWeight changes e's weight, keeping its real lag and what is left of its
// slice. Under Credit, the lag that it keeps is the one measured from F.
//
// The entity may be a member of q, asleep after leaving q, or new. Time not yet
// charged to the current entity counts as run after the change.
func (q *Queue) SetWeight(e *Entity, w Weight) {
	checkWeight(w)
	q.checkOwns(e)
	old := e.weight
	if w == old {
		return
	}
	if !e.Queued() {
		if q.paysCredit(e) {
			// What it has earned so far, it earned at the old weight.
			e.saved.lag, e.saved.clock = q.creditedLag(e, e.limit()), q.clock
		}
		e.weight, e.saved.lag = w, e.saved.lag.scale(Load(old), Load(w))
		return
	}

	q.unlink(e)
	lag := q.mean.floor.sub(e.v)
	q.mean.remove(old, e.v)
	if q.rule == abi.Carry {
		e.v = q.mean.placeWithLag(w, lag.scale(Load(old), Load(w)))
	} else {
		e.v = q.clock.add(-q.clock.sub(e.v).scale(Load(old), Load(w)))
	}
	e.weight = w
	e.setDeadline()
	q.mean.add(w, e.v)
	q.relink(e)
}

// SetSlice changes the length of e's slices, clamped to their range. The entity
// keeps what is left of the present one, up to the new length. It may be a
// member of q, asleep after leaving q, or new.
func (q *Queue) SetSlice(e *Entity, slice time.Duration) {
	q.checkOwns(e)
	q.unlink(e)
	e.slice = clampSlice(slice)
	if e.left > e.slice {
		e.left = e.slice
		e.setDeadline()
	}
	q.relink(e)
}

func (q *Queue) checkOwns(e *Entity) {
	if e.Queued() && e.queue != q {
		panic("eevdf: an entity is changed through a queue that it is not in")
	}
}

// unlink and relink bracket a change to the fields by which waiting entities
// are ordered. The entity keeps its ticket.
func (q *Queue) unlink(e *Entity) {
	if e.Queued() {
		q.count(e, -1)
	}
	if e.waits() {
		q.waiting.remove(e)
	}
}

func (q *Queue) relink(e *Entity) {
	if e.Queued() {
		q.count(e, +1)
	}
	if e.waits() {
		q.waiting.insert(e)
	}
}

func (e *Entity) waits() bool { return e.place == inList || e.place == inTree }
