package rq

import (
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/eevdf"
)

// A member competes in an EEVDF queue: a task, or a group's branch.
type member struct {
	entity   eevdf.Entity // first, for memberOf
	parent   *branch      // whose queue it is in, or last was
	isBranch bool
	tuned    tuning // what a task's entity has been given
}

func memberOf(e *eevdf.Entity) *member { return (*member)(unsafe.Pointer(e)) }

// A branch is a group's part of one CPU: a queue of its own, which competes as
// one member of its parent's whenever it is neither empty nor throttled.
type branch struct {
	member // first, for branchOf
	queue  eevdf.Queue

	group    *Group // nil for the root, as are the rest
	limits   limits
	reported eevdf.Load // its part of group.load
	running  bool       // it counts in group.running

	resumeAt      Time // 0 unless it is throttled
	nextThrottled *branch
}

func branchOf(m *member) *branch { return (*branch)(unsafe.Pointer(m)) }

// below returns the branch that is current in b's queue, or nil.
func (b *branch) below() *branch {
	if e := b.queue.Current(); e != nil && memberOf(e).isBranch {
		return branchOf(memberOf(e))
	}
	return nil
}

// heldBack reports whether b or a branch above it is throttled.
func (b *branch) heldBack() bool {
	for ; b.group != nil; b = b.parent {
		if b.resumeAt != 0 {
			return true
		}
	}
	return false
}

// A fairTree is one CPU's fair class. The running task is current in its
// branch, that branch in its parent, and so on up to the root.
type fairTree struct {
	cpu       CPU
	root      branch
	ungrouped int     // tasks in the root
	throttled *branch // a list
	resumeAt  Time    // the earliest on it, or Never
}

func (f *fairTree) join(t *Task, how eevdf.Arrival) {
	f.attach(t)
	if t.fair.parent.queue.Join(&t.fair.entity, how); t.group == nil {
		f.ungrouped++
	}
	f.grown(t.fair.parent, how, t.attributes.Slice)
}

// attach readies t, which is in no EEVDF queue, for its group's on this CPU.
func (f *fairTree) attach(t *Task) {
	t.fair.parent = f.branchFor(t.group)
	f.retune(t)
}

func (f *fairTree) branchFor(g *Group) *branch {
	if g == nil {
		return &f.root
	}
	b := &g.branches[f.cpu]
	b.parent = f.branchFor(g.parent)
	b.queue.SetRule(f.root.queue.Rule())
	return b
}

// retune gives t's entity the weight, slice and manner of its attributes.
func (f *fairTree) retune(t *Task) {
	b, e, a := t.fair.parent, &t.fair.entity, &t.attributes
	if t.fair.tuned == a.tuning() {
		return
	}
	t.fair.tuned = a.tuning()
	b.queue.SetWeight(e, a.weight())
	b.queue.SetSlice(e, a.Slice)
	b.queue.SetManner(e, a.manner())
	if e.Queued() {
		f.grown(b, eevdf.Moved, a.Slice)
	}
}

// grown is called when b has gained a member, with that slice. A group is as
// prompt as the promptest that has joined it since it was last empty.
func (f *fairTree) grown(b *branch, how eevdf.Arrival, slice time.Duration) {
	for ; b.group != nil; b = b.parent {
		b.reweigh()
		if b.resumeAt != 0 {
			return
		}
		if !b.entity.Queued() || slice < b.entity.Slice() {
			b.parent.queue.SetSlice(&b.entity, slice)
		}
		if !b.entity.Queued() {
			// A group is not new because a task in it is.
			b.parent.queue.Join(&b.entity, max(how, eevdf.Woken))
		}
	}
}

func (f *fairTree) leave(t *Task) {
	b := t.fair.parent
	if b.queue.Leave(&t.fair.entity); b == &f.root {
		f.ungrouped--
	} else {
		f.shrunk(b)
	}
}

// shrunk is called when b has lost a member.
func (f *fairTree) shrunk(b *branch) {
	for ; b.group != nil; b = b.parent {
		if b.queue.Len() == 0 && b.resumeAt != 0 {
			f.unthrottle(b) // its group may be removed now, so it must be on no list
		} else if b.queue.Len() == 0 && b.entity.Queued() {
			b.withdraw()
		}
		b.reweigh()
	}
}

// withdraw takes b out of its parent's queue.
func (b *branch) withdraw() {
	b.putBack()
	b.setRunning(false)
	b.parent.queue.Leave(&b.entity)
}

// putBack makes everything that is current below b wait.
func (b *branch) putBack() {
	for b != nil && b.queue.Current() != nil {
		below := b.below()
		b.queue.PutBack()
		if b = below; b != nil {
			b.setRunning(false)
		}
	}
}

// putBack is called when another class takes the CPU.
func (f *fairTree) putBack() { f.root.putBack() }

// pick makes the best task current, and returns it, or nil if there is none.
func (f *fairTree) pick(now Time) *Task {
	for b := &f.root; ; {
		next := b.queue.Pick()
		if next == nil {
			return nil
		}
		if next != b.queue.Current() {
			b.putBack()
			b.queue.Take(next)
		}
		if !memberOf(next).isBranch {
			return taskOf(memberOf(next))
		}
		b = branchOf(memberOf(next))
		if b.limits.left(now) <= 0 {
			f.throttle(b, now)
			b = &f.root
			continue
		}
		b.setRunning(true)
		b.reweigh() // the group's load on other CPUs may have changed
	}
}

// charge charges the running task and its groups, and reports whether the slice
// of any of them has ended with another waiting. A free run counts only against quotas.
func (f *fairTree) charge(ran time.Duration, now Time, free bool) (ended bool) {
	for b := &f.root; b != nil; b = b.below() {
		if b.group != nil {
			b.spend(ran, now)
		}
		if !free && b.queue.Current() != nil && b.queue.Charge(ran) && b.queue.Len() > 1 {
			ended = true
		}
	}
	return ended
}

// yield yields at every level, or a task alone in its group would yield to nobody.
func (f *fairTree) yield() {
	for b := &f.root; b != nil && b.queue.Current() != nil; b = b.below() {
		b.queue.Yield()
	}
}

// nextPick returns when pick must be called again if nothing else happens.
func (f *fairTree) nextPick(now Time) Time {
	at := Never
	for b := &f.root; b != nil; b = b.below() {
		if after, needed := b.queue.NextPick(); needed {
			at = min(at, now.Add(after))
		}
		if b.limits.Quota != 0 {
			at = min(at, now.Add(b.stint(now)))
		}
	}
	return at
}

// share returns the part of its queue's fairLoad that is t's or, if it is in
// none, its weight.
func (t *Task) share() eevdf.Load {
	if t.place == inTurns {
		return baselineLoad
	}
	share := eevdf.Load(t.attributes.weight())
	for b := t.fair.parent; t.place == inFair && b.group != nil; b = b.parent {
		share = share * eevdf.Load(b.entity.Weight()) / b.queue.TotalWeight()
	}
	return max(share, 1)
}
