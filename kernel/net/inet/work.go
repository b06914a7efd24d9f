package inet

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel/net/tcp"
)

// An Owner is whoever pays for some sockets' work, when their program is not in a call that does it.
type Owner struct {
	Program abi.TaskID

	worker   Worker
	sockets  int
	retiring bool
	ready    list.List[Socket] // that have something to do
	timers   tree.Tree[Socket] // by dueAt
	alarm    abi.Time          // what the Worker was last asked for
}

// A Worker is an Owner's task. When it wakes it calls Serve, until that has nothing for it.
type Worker interface {
	Wake()
	// WakeAt replaces the last such request. The time may be Never.
	WakeAt(abi.Time)
}

// Init readies an Owner that has no sockets.
func (o *Owner) Init(w Worker, program abi.TaskID) {
	o.worker, o.Program, o.alarm = w, program, abi.Never
}

func (o *Owner) wakeBy(at abi.Time) {
	if at < o.alarm {
		o.alarm = at
		o.worker.WakeAt(at)
	}
}

// schedule has s's owner look at it.
func (s *Socket) schedule() {
	if o := s.owner; !s.inReady.Listed() {
		o.ready.Append(s, &s.inReady)
		if o.ready.Len() == 1 {
			o.worker.Wake()
		}
	}
}

// setTimer moves s's timer only forward. Deadlines nearly always move back, and to ring in vain now and then is cheaper.
func (s *Socket) setTimer(at abi.Time) {
	o := s.owner
	if s.inTimers.Listed() {
		if s.dueAt <= at {
			return
		}
		o.timers.Remove(&s.inTimers)
	}
	if at != abi.Never {
		s.dueAt = at
		o.timers.Insert(s, &s.inTimers, func(a, b *Socket) bool { return a.dueAt < b.dueAt })
		o.wakeBy(at)
	}
}

// leaveOwner reports whether s was ready.
func (s *Socket) leaveOwner() (wasReady bool) {
	o := s.owner
	if s.inTimers.Listed() {
		o.timers.Remove(&s.inTimers)
	}
	o.sockets--
	if o.Retired() {
		o.worker.Wake()
	}
	return o.ready.Remove(&s.inReady)
}

// Retire has o's Worker woken when its last socket has gone.
func (o *Owner) Retire() { o.retiring = true }

// Retired reports whether that has happened.
func (o *Owner) Retired() bool { return o.retiring && o.sockets == 0 }

// SetOwner hands s over.
func (s *Socket) SetOwner(o *Owner) {
	if o == s.owner {
		return
	}
	wasReady := s.leaveOwner()
	s.owner = o
	o.sockets++
	s.setTimer(s.Conn.Deadline())
	if wasReady {
		s.schedule()
	}
}

// A Work is what a call has left to do: a socket, and any that it has stirred over loopback. They cannot be freed meanwhile.
type Work struct {
	sockets [3]*Socket
	count   int
	steps   int
}

// maxSteps is how many a Work may take. The rest goes to the sockets' owners.
const maxSteps = 256

// add notes that s may have something to do. With no Work, or a full one, that is left to its owner.
func (st *Stack) add(w *Work, s *Socket) {
	if w != nil {
		for _, held := range w.sockets[:w.count] {
			if held == s {
				return
			}
		}
	}
	if w == nil || w.count == len(w.sockets) {
		s.schedule()
		return
	}
	w.sockets[w.count] = s
	w.count++
	s.holds++
}

// CatchUp has w take in the segments that wait for s, and reports whether there are any.
func (st *Stack) CatchUp(w *Work, s *Socket) bool {
	if !s.isStream() || s.queue.First() == nil || s.phase == listening {
		return false
	}
	st.add(w, s)
	return true
}

// Step takes in one segment or sends one, and reports whether there may be more to do.
func (st *Stack) Step(w *Work) (more bool) {
	w.steps++
	for w.count > 0 {
		s := w.sockets[w.count-1]
		if w.steps > maxSteps {
			s.schedule()
		} else if st.advance(w, s) {
			return true
		}
		w.count--
		s.holds--
		st.settle(s)
	}
	return false
}

// advance does one thing for s, if there is any.
func (st *Stack) advance(w *Work, s *Socket) bool {
	switch {
	case !s.isStream():
		return false
	case s.onLoop && st.handOver(s):
	case st.output(w, s):
	case s.queue.First() != nil:
		st.inputQueued(w, s)
	case (s.closed || s.phase != listening) && s.handshaking.Len()+s.acceptable.Len() > 0:
		st.abandonChild(w, s)
	default:
		return false
	}
	return true
}

// settle follows any change to s. It may free it.
func (st *Stack) settle(s *Socket) {
	c := &s.Conn
	if s.onLoop && c.State() == tcp.TimeWait && !s.inReady.Listed() && s.holds == 0 { // nothing of it can still be on its way
		c.Abort()
	}
	if c.State() == tcp.Closed && s.table == &st.flows {
		st.retire(s)
	}
	if c.Stalled() || s.inStalled.Listed() {
		st.noteStall(s)
	}
	if st.pool.Critical() {
		st.resetHoarders()
	}
	s.publish(0)
	if s.closed && c.Finished() && s.holds == 0 && s.handshaking.Len()+s.acceptable.Len() == 0 {
		st.free(s)
		return
	}
	if s.closed && c.State() != tcp.Closed {
		st.keepOrphan(s)
	}
	s.setTimer(c.Deadline())
}

// keepOrphan files a connection that its program has closed. If there are too many, the oldest goes.
func (st *Stack) keepOrphan(s *Socket) {
	family := &st.orphans
	if s.Conn.Delivered() {
		family = &st.lingering
	}
	if s.family != family {
		s.join(family)
	}
	if s.Conn.Unsent() == 0 {
		s.SetOwner(&st.Nobody)
	}
	if oldest := family.First(); family.Len() > abi.MaxOrphans {
		oldest.join(nil)
		oldest.Conn.Abort()
		oldest.schedule()
	}
}

// Serve does a step of o's work, and leaves the rest of that in w. It reports false if there was none, and the
// Worker is then woken when there is.
func (st *Stack) Serve(w *Work, o *Owner) bool {
	s := o.timers.First()
	if s != nil && s.dueAt <= st.Now {
		o.timers.Remove(&s.inTimers)
		s.Conn.Expire(st.Now)
		st.add(w, s)
		return true
	}
	chored := o == &st.Nobody && st.doChore(w)
	if ready := o.ready.First(); ready != nil {
		o.ready.Remove(&ready.inReady)
		st.add(w, ready)
		return true
	}
	if chored {
		return true
	}
	alarm := abi.Never
	if s != nil {
		alarm = s.dueAt
	}
	if o == &st.Nobody {
		alarm = min(alarm, st.choresAt)
	}
	if alarm != o.alarm {
		o.alarm = alarm
		o.worker.WakeAt(alarm)
	}
	return false
}
