package eevdf

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// An Entity is something that competes for a CPU. Its owner embeds it, calls
// Init, and must not move it while it is a member of a queue.
type Entity struct {
	v         VirtualTime   // virtual runtime
	deadline  VirtualTime   // v at the slice's end, or later after a yield
	slice     time.Duration // from MinSlice to MaxSlice
	left      time.Duration // of the present slice; never zero
	weight    Weight
	remainder uint32 // of the division that gave v, in 1024ths of a nanosecond

	policy Policy
	account

	queue *Queue // that it is in, or else that it last left
	place place

	// While it waits.
	slot   uint8  // its index in the list, if it is listed
	ticket uint64 // its order of queueing, which settles ties
	node   node   // its links, if it is in the tree

	// While it is absent.
	saved departure
}

// A place says where in its queue an entity is.
type place uint8

const (
	absent place = iota
	running
	inList
	inTree
)

// Init makes e a new entity, in no queue. The slice is clamped to its range.
func (e *Entity) Init(w Weight, slice time.Duration) {
	if e.Queued() {
		panic("eevdf: Init of an entity that is in a queue")
	}
	checkWeight(w)
	slice = clampSlice(slice)
	*e = Entity{weight: w, slice: slice, left: slice}
}

// Weight returns e's weight.
func (e *Entity) Weight() Weight { return e.weight }

// Slice returns the length of e's slices.
func (e *Entity) Slice() time.Duration { return e.slice }

// Queued reports whether e is a member, waiting or current, of some queue.
func (e *Entity) Queued() bool { return e.place != absent }

func checkWeight(w Weight) {
	if w == 0 {
		panic("eevdf: an entity's weight is zero")
	}
}

func clampSlice(slice time.Duration) time.Duration {
	return min(max(slice, abi.MinSlice), abi.MaxSlice)
}

// virtual converts a time of the order of a slice to e's virtual time.
func (e *Entity) virtual(t time.Duration) VirtualDuration {
	return VirtualDuration(uint64(t) * unitWeight / uint64(e.weight))
}

// setDeadline puts the deadline at exactly the v that running for e.left gives.
func (e *Entity) setDeadline() {
	e.deadline = e.v + VirtualTime((uint64(e.left)*unitWeight+uint64(e.remainder))/uint64(e.weight))
}

// longestRun is the most that run takes at once, so that its sums fit in 64 bits.
const longestRun = 1 << 50 * time.Nanosecond // 13 days

// run adds t of running to e.v, and returns by how much that grew.
func (e *Entity) run(t time.Duration) VirtualDuration {
	work, w := uint64(t)*unitWeight+uint64(e.remainder), uint64(e.weight)
	own, remainder := work/w, work%w
	e.v, e.remainder = e.v+VirtualTime(own), uint32(remainder)
	return VirtualDuration(own)
}

// outranks reports whether e runs before f, if both are eligible, without need
// of a tie-break.
func (e *Entity) outranks(f *Entity) bool {
	if e.policy != f.policy && max(e.policy, f.policy) == Idle {
		return f.policy == Idle
	}
	return e.deadline.before(f.deadline)
}

// precedes reports whether e runs before f when both wait and are eligible.
func (e *Entity) precedes(f *Entity) bool {
	if e.policy != f.policy && max(e.policy, f.policy) == Idle {
		return f.policy == Idle
	}
	ahead := e.deadline.sub(f.deadline)
	return ahead < 0 || ahead == 0 && e.ticket < f.ticket
}
