package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Policy says when an entity may preempt another in the middle of its slice, and when it can
// be preempted itself. The three stand for Linux's SCHED_NORMAL, SCHED_BATCH and SCHED_IDLE. A
// policy does not change anyone's share.
type Policy uint8

// The policies.
const (
	// A Normal entity preempts one with a longer slice and a later deadline.
	Normal Policy = iota
	// A Batch entity preempts only an Idle one.
	Batch
	// An Idle entity preempts none, and runs only while no other kind is eligible.
	Idle
)

// SetPolicy changes e's policy. The entity may be a member of q, absent, or new.
func (q *Queue) SetPolicy(e *Entity, m Policy) {
	q.checkOwns(e)
	q.unlink(e)
	e.policy = m
	q.relink(e)
}

// Policy returns e's policy.
func (e *Entity) Policy() Policy { return e.policy }

// nonDefault reports whether e's policy or slice differs from the default.
func (e *Entity) nonDefault() bool { return e.policy != Normal || e.slice != abi.DefaultSlice }

// count adds e to q.nonDefault and q.idle, as far as they apply. With by = -1 it takes e from
// them.
func (q *Queue) count(e *Entity, by int) {
	if e.nonDefault() {
		q.nonDefault += by
		if e.policy == Idle {
			q.idle += by
		}
	}
}

// rivalKey folds e's slice and policy into one number for the search for rivals (see
// NextPick). The smaller it is, the more entities e can preempt. It is the slice of a Normal
// entity, and more than any slice for Batch and Idle ones. So one minimum in each node of the
// tree serves every search.
func (e *Entity) rivalKey() time.Duration {
	if e.policy == Normal {
		return e.slice
	}
	return abi.MaxSlice + time.Duration(e.policy)
}
