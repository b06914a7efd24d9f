package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Manner says when an entity may take the CPU in the middle of another's
// slice, and when it must give it up. It does not change anyone's share.
type Policy uint8

// The manners.
const (
	// Eager entities cut short a longer slice with a later deadline.
	Normal Policy = iota
	// Patient ones cut short only a Meek entity's.
	Batch
	// Meek ones cut short none, and run only while no other kind is eligible.
	Idle
)

// SetManner changes e's manner. It may be a member of q, absent, or new.
func (q *Queue) SetPolicy(e *Entity, m Policy) {
	q.checkOwns(e)
	q.unlink(e)
	e.policy = m
	q.relink(e)
}

// Manner returns e's.
func (e *Entity) Policy() Policy { return e.policy }

// unusual reports whether e is other than Eager with the default slice.
func (e *Entity) nonDefault() bool { return e.policy != Normal || e.slice != abi.DefaultSlice }

// count adds e to the counts of such members, or with -1 takes it from them.
func (q *Queue) count(e *Entity, by int) {
	if e.nonDefault() {
		q.nonDefault += by
		if e.policy == Idle {
			q.idle += by
		}
	}
}

// patience ranks e as a rival, so that one number in the tree serves every
// search: it is an Eager entity's slice, and longer than any for the others.
func (e *Entity) rivalKey() time.Duration {
	if e.policy == Normal {
		return e.slice
	}
	return abi.MaxSlice + time.Duration(e.policy)
}
