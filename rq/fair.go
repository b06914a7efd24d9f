package rq

import (
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// A member competes in an EEVDF queue: a task, or a group's branch.
type member struct {
	entity   eevdf.Entity // must be first, for memberOf
	parent   *branch      // whose queue it is in, or last was
	isBranch bool
	params   fairParams // what a task's entity was last given
}

func memberOf(e *eevdf.Entity) *member { return (*member)(unsafe.Pointer(e)) }

// A branch is a group's part of one CPU: a queue of its own, which competes as
// one member of its parent's whenever it is neither empty nor throttled.
type branch struct {
	member // must be first, for branchOf
	queue  eevdf.Queue

	group          *Group // nil for the root, which uses none of the fields below
	limits         limits
	reported       eevdf.Load        // its part of group.load
	weighedAgainst int64             // the value of group.load from which its weight was worked out
	running        bool              // it counts in group.running
	present        list.Link[branch] // listed while it has members, and so counts in group.present
	earmarked      time.Duration     // the part of its group's quota that only this CPU may spend

	resumeAt  abi.Time // 0 unless it is throttled
	throttled list.Link[branch]
}

func branchOf(m *member) *branch { return (*branch)(unsafe.Pointer(m)) }

// below returns the branch that is current in b's queue, or nil.
func (b *branch) below() *branch {
	if e := b.queue.Current(); e != nil && memberOf(e).isBranch {
		return branchOf(memberOf(e))
	}
	return nil
}

// throttledAtAnyLevel reports whether b or a branch above it is throttled.
func (b *branch) throttledAtAnyLevel() bool {
	for ; b.group != nil; b = b.parent {
		if b.resumeAt != 0 {
			return true
		}
	}
	return false
}

// A fairTree is one CPU's fair class: a hierarchy of EEVDF queues that mirrors the groups. The
// running task is current in its branch, that branch in its parent, and so on up to the root.
type fairTree struct {
	cpu       abi.CPU
	root      branch
	ungrouped int               // tasks in the root
	present   list.List[branch] // the branches that have members
	throttled list.List[branch]
	resumeAt  abi.Time // when the first throttled branch resumes, or Never
}

func (f *fairTree) join(t *Task, how abi.Arrival) {
	f.attach(t)
	t.fair.parent.queue.Join(&t.fair.entity, how)
	if t.group == nil {
		f.ungrouped++
	}
	f.propagate(t.fair.parent, how)
}

// attach points t at its group's branch on this CPU, and updates its entity. It does not make
// t a member.
func (f *fairTree) attach(t *Task) {
	t.fair.parent = f.branchFor(t.group)
	f.updateParams(t)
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

// updateParams gives t's entity the weight, slice and policy of t's attributes.
func (f *fairTree) updateParams(t *Task) {
	b, e, a := t.fair.parent, &t.fair.entity, &t.attributes
	if t.fair.params == a.fairParams() {
		return
	}
	t.fair.params = a.fairParams()
	b.queue.SetWeight(e, a.weight())
	b.queue.SetSlice(e, a.Slice)
	b.queue.SetPolicy(e, a.fairPolicy())
	if e.Queued() {
		f.propagate(b, abi.ArrivedMoved)
	}
}

// propagate carries a change in b or its members up to the root. How a group competes on a CPU
// depends only on the members that it has now. So at each level propagate works out afresh
// whether the branch competes at all, and its weight, slice and policy.
func (f *fairTree) propagate(b *branch, how abi.Arrival) {
	for ; b.group != nil; b = b.parent {
		if b.queue.Len() == 0 {
			f.retire(b)
		} else if !b.present.Listed() {
			f.present.Append(b, &b.present)
			b.group.present.Add(1)
		}
		b.reweigh()
		if b.queue.Len() == 0 || b.resumeAt != 0 {
			continue
		}
		e, peers := &b.entity, &b.parent.queue
		if slice := b.queue.ShortestSlice(); slice != e.Slice() {
			peers.SetSlice(e, slice)
		}
		if b.policy() != e.Policy() {
			peers.SetPolicy(e, b.policy())
		}
		if !e.Queued() {
			peers.Join(e, max(how, abi.ArrivedWoken)) // a group is not new because a task in it is
		}
	}
}

// policy returns Idle if all of b's members are Idle, and otherwise Normal.
func (b *branch) policy() eevdf.Policy {
	if b.queue.IdleLen() == b.queue.Len() {
		return eevdf.Idle
	}
	return eevdf.Normal
}

// retire takes an empty branch out of its parent's queue and off every list, because its group
// may now be freed.
func (f *fairTree) retire(b *branch) {
	if b.resumeAt != 0 {
		f.unthrottle(b)
	}
	if b.entity.Queued() {
		b.withdraw()
	}
	if f.present.Remove(&b.present) {
		b.group.present.Add(-1)
	}
	b.earmark(0)
}

// reweighSome updates the weights of the next few branches, whose groups may have gained or
// lost members on other CPUs.
func (f *fairTree) reweighSome() {
	for range min(f.present.Len(), maxVisits) {
		b := f.present.First()
		f.present.Remove(&b.present)
		f.present.Append(b, &b.present)
		if b.group.load.Load() != b.weighedAgainst {
			f.propagate(b, abi.ArrivedMoved)
		}
	}
}

func (f *fairTree) leave(t *Task) {
	b := t.fair.parent
	b.queue.Leave(&t.fair.entity)
	if b == &f.root {
		f.ungrouped--
	} else {
		f.propagate(b, abi.ArrivedMoved)
	}
}

// withdraw takes b out of its parent's queue.
func (b *branch) withdraw() {
	b.putBack()
	b.setRunning(false)
	b.parent.queue.Leave(&b.entity)
}

// putBack makes the current member wait, in b and in each branch below it.
func (b *branch) putBack() {
	e := b.queue.Current()
	if e == nil {
		return
	}
	if m := memberOf(e); m.isBranch {
		branchOf(m).setRunning(false)
		branchOf(m).putBack()
	}
	b.queue.PutBack()
}

// putBack is called when another class takes the CPU.
func (f *fairTree) putBack() { f.root.putBack() }

// pick makes the best task current, and returns it, or nil if there is none.
func (f *fairTree) pick(now abi.Time) *Task {
	for {
		// Nothing is made current until the way down is known to be within its quotas.
		b, next := &f.root, f.root.queue.Pick()
		for next != nil && memberOf(next).isBranch {
			b = branchOf(memberOf(next))
			if b.allowance(now) <= 0 {
				break
			}
			next = b.queue.Pick()
		}
		if next == nil {
			return nil
		}
		if m := memberOf(next); !m.isBranch {
			m.makeCurrent()
			return taskOf(m)
		}
		f.throttle(b, now)
	}
}

// makeCurrent makes m current in its branch, and so on up to the root.
func (m *member) makeCurrent() {
	b := m.parent
	if b.group != nil {
		b.makeCurrent()
		b.setRunning(true)
	}
	if b.queue.Current() != &m.entity {
		b.putBack()
		b.queue.Take(&m.entity)
	}
}

// charge charges the running task and its groups. It reports whether the slice of any of them
// has ended while another member waits. A turn that was lent counts only against quotas.
func (f *fairTree) charge(ran time.Duration, now abi.Time, lent bool) (ended bool) {
	for b := &f.root; b != nil; b = b.below() {
		if b.group != nil {
			b.spend(ran, now)
		}
		if !lent && b.queue.Current() != nil && b.queue.Charge(ran) && b.queue.Len() > 1 {
			ended = true
		}
	}
	return ended
}

// repay is charge for the other side of a turn: it counts against everything but quotas.
func (f *fairTree) repay(lent time.Duration) (ended bool) {
	for b := &f.root; b != nil && b.queue.Current() != nil; b = b.below() {
		if b.queue.Charge(lent) && b.queue.Len() > 1 {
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
func (f *fairTree) nextPick(now abi.Time) abi.Time {
	at := abi.Never
	for b := &f.root; b != nil; b = b.below() {
		if after, needed := b.queue.NextPick(); needed {
			at = min(at, now.Add(after))
		}
		if b.limits.Quota != 0 {
			at = min(at, now.Add(b.quotaSlice(now)))
		}
	}
	return at
}

// waitingLevel returns the highest level among the members that are not current.
func (f *fairTree) waitingLevel() (top level) {
	for b := &f.root; b != nil; b = b.below() {
		members, idle := b.queue.Len(), b.queue.IdleLen()
		if e := b.queue.Current(); e != nil {
			members--
			if e.Policy() == eevdf.Idle {
				idle--
			}
		}
		top = max(top, levelAmong(members, idle))
	}
	return top
}

// share returns the part of its queue's fairLoad that is due to t. For a task that is not
// enqueued, it returns the task's weight.
func (t *Task) share() eevdf.Load {
	if t.place == inRealTime {
		return baselineLoad
	}
	share := eevdf.Load(t.attributes.weight())
	for b := t.fair.parent; t.place == inFair && b.group != nil; b = b.parent {
		share = share * eevdf.Load(b.entity.Weight()) / b.queue.TotalWeight()
	}
	return max(share, 1)
}
