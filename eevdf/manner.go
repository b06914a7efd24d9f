package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Manner says when an entity may take the CPU in the middle of another's
// slice, and when it must give it up. It does not change anyone's share.
type Manner uint8

// The manners.
const (
	// Eager entities cut short a longer slice with a later deadline.
	Eager Manner = iota
	// Patient ones cut short only a Meek entity's.
	Patient
	// Meek ones cut short none, and run only while no other kind is eligible.
	Meek
)

// SetManner changes e's manner. It may be a member of q, absent, or new.
func (q *Queue) SetManner(e *Entity, m Manner) {
	q.checkOwns(e)
	q.unlink(e)
	e.manner = m
	q.relink(e)
}

// Manner returns e's.
func (e *Entity) Manner() Manner { return e.manner }

// unusual reports whether e is other than Eager with the default slice.
func (e *Entity) unusual() bool { return e.manner != Eager || e.slice != abi.DefaultSlice }

// count adds e to the counts of such members, or with -1 takes it from them.
func (q *Queue) count(e *Entity, by int) {
	if e.unusual() {
		q.unusual += by
		if e.manner == Meek {
			q.meek += by
		}
	}
}

// patience ranks e as a rival, so that one number in the tree serves every
// search: it is an Eager entity's slice, and longer than any for the others.
func (e *Entity) patience() time.Duration {
	if e.manner == Eager {
		return e.slice
	}
	return abi.MaxSlice + time.Duration(e.manner)
}
