package inet

import (
	"sync/atomic"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/tcp"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A Socket is one of TCP or UDP, or sends pings. It outlives its Close for as long as TCP needs it.
type Socket struct {
	// Conn is Closed unless it is a connection. Every kind of socket keeps its pending error there.
	Conn tcp.Conn
	Flow
	Options

	protocol wire.Protocol
	serial   uint64
	watcher  Watcher // nil before it is accepted, and after Close
	events   atomic.Uint32
	closed   bool
	phase    phase
	anyAddr  wire.Addr // what its address is when it has none
	named    bool      // its program chose its address
	ownsPort bool      // and its port, which so outlasts a connection
	solicits bool      // it has had a datagram from the link, and so may answer there
	onLoop   bool      // it is a connection over loopback

	drops uint32
	queue packet.List // segments that TCP has yet to see, or datagrams

	// The times of the events, if any, that announced it to its listener, and its oldest unread data.
	openedAt, dataAt abi.Time

	// A listener's connections that have not been accepted, each of which has it as parent.
	handshaking, acceptable list.List[Socket]
	backlog                 int
	parent                  *Socket

	table *tree.Tree[Socket] // the Stack's bindings or flows, or nil
	owner *Owner
	dueAt abi.Time // its place among its owner's timers, which may be earlier than it need be
	holds int32    // by a Work

	stalledAt wire.Seq // what the peer had acknowledged when it joined the Stack's stalled
	inStalled list.Link[Socket]

	bySerial, inTable, inTimers tree.Node[Socket]
	inReady, inFamily           list.Link[Socket] // inFamily is for its parent's lists, and later for the orphans'
	family                      *list.List[Socket]
}

// A phase is how far a program has got with a socket.
type phase uint8

const (
	fresh phase = iota
	listening
	connecting // the program has yet to be told how that went
	connected
)

// A Flow is a socket's two ends.
type Flow struct{ Local, Remote wire.AddrPort }

// Options are what a program may choose at any time, beside those of the Conn.
type Options struct {
	V6Only               bool
	ReuseAddr, ReusePort bool
	Broadcast            bool
	DontFragment         bool
	HopLimit, Class      uint8
}

// Events are a socket's state, in the bits of epoll.
type Events uint32

// The events.
const (
	Readable  Events = 0x1
	Writable  Events = 0x4
	Failed    Events = 0x8
	HungUp    Events = 0x10
	ReadEnded Events = 0x2000
	// Delivered is none of epoll's. The peer has acknowledged everything, the FIN too.
	Delivered Events = 1 << 16
)

func eventsIf(holds bool, events Events) Events {
	if holds {
		return events
	}
	return 0
}

// A Watcher is told of the events that have come to hold, and of each arrival. It must not call the Stack.
type Watcher interface{ Notify(Events) }

// Events returns those that hold. It alone needs no lock.
func (s *Socket) Events() Events { return Events(s.events.Load()) }

func (s *Socket) isStream() bool { return s.protocol == wire.ProtocolTCP }

// Listening reports whether s is a listener.
func (s *Socket) Listening() bool { return s.phase == listening }

// Connected reports whether s has a peer.
func (s *Socket) Connected() bool {
	if s.isStream() {
		return s.Conn.State() >= tcp.Established && s.Conn.State() != tcp.TimeWait
	}
	return s.phase == connected
}

func (s *Socket) currentEvents() Events {
	c := &s.Conn
	events := eventsIf(c.Err != 0, Failed) | eventsIf(c.ReadEnded(), Readable|ReadEnded) | eventsIf(c.ReadEnded() && c.WriteEnded(), HungUp)
	switch {
	case s.phase == listening:
		return eventsIf(s.acceptable.Len() > 0, Readable)
	case !s.isStream():
		return events | Writable | eventsIf(s.queue.First() != nil, Readable)
	case c.State() == tcp.Closed:
		return events | Writable | HungUp | Delivered | eventsIf(c.Unread().Len > 0, Readable)
	case c.State() < tcp.Established:
		return events
	case c.WriteEnded():
		events |= Writable | eventsIf(c.Delivered(), Delivered)
	}
	return events | eventsIf(c.Unread().Len > 0, Readable) | eventsIf(c.Roomy(), Writable)
}

// NothingToRead reports true only if a read would be EAGAIN. It needs no lock: whatever
// arrives meanwhile is published later, and so is not missed by whoever then waits.
func (s *Socket) NothingToRead() bool {
	return s.Events()&(Readable|Failed|HungUp) == 0 && s.queue.First() == nil && s.phase != listening
}

// SeemsWritable reports, with no lock, whether a stream is likely to have Room.
func (s *Socket) SeemsWritable() bool { return s.Events()&(Writable|Failed|HungUp) == Writable }

// publish brings s's events up to date. Those in again are told though they held before, since an edge-triggered
// watcher is owed one for each arrival.
func (s *Socket) publish(again Events) {
	old, events := s.Events(), s.currentEvents()
	if events != old {
		s.events.Store(uint32(events))
	}
	if news := events & (^old | again); news != 0 && s.watcher != nil {
		s.watcher.Notify(news)
	}
}

// TakeError returns the pending error, and forgets it.
func (s *Socket) TakeError() syscall.Errno {
	err := s.Conn.Err
	if err != 0 {
		s.Conn.Err = 0
		s.publish(0)
	}
	return err
}

// Open returns a new socket, or nil. It is one of IPv4 if its address is Any4, and of IPv6 if that is "::".
func (st *Stack) Open(protocol wire.Protocol, address wire.Addr, owner *Owner, watcher Watcher) *Socket {
	s := st.source.New()
	if s == nil {
		return nil
	}
	st.lastSerial++
	s.protocol, s.serial, s.Local.Addr, s.anyAddr, s.owner = protocol, st.lastSerial, address, address, owner
	owner.sockets++
	s.Conn.Init(st.pool)
	s.publish(0)
	s.watcher = watcher
	st.sockets.Insert(s, &s.bySerial, func(a, b *Socket) bool { return a.serial < b.serial })
	return s
}

// Close ends the program's use of s. If it aborts, unsent data is dropped and the peer is reset.
func (st *Stack) Close(w *Work, s *Socket, aborts bool) {
	s.watcher, s.closed = nil, true
	if aborts {
		s.Conn.Abort()
	}
	s.Conn.Orphan(st.Now)
	if s.Conn.State() == tcp.Closed {
		st.leaveTable(s)
	}
	st.add(w, s)
}

// Shutdown ends reading, writing or both.
func (st *Stack) Shutdown(w *Work, s *Socket, reading, writing bool) (err syscall.Errno) {
	if s.phase == listening {
		if reading { // its connections are reset, as they are after a Close
			s.phase = fresh
			s.publish(HungUp)
			st.add(w, s)
		}
		return 0
	}
	if s.phase == fresh || s.isStream() && s.Conn.State() == tcp.Closed {
		return syscall.ENOTCONN
	}
	if reading {
		s.Conn.CloseRead()
	}
	if writing {
		s.Conn.CloseWrite()
	}
	st.add(w, s)
	return 0
}

// join moves s to a list, or with nil out of the one that it is in.
func (s *Socket) join(family *list.List[Socket]) {
	if s.family != nil {
		s.family.Remove(&s.inFamily)
	}
	s.family = family
	if family != nil {
		family.Append(s, &s.inFamily)
	}
}

func (st *Stack) free(s *Socket) {
	st.leaveTable(s)
	st.sockets.Remove(&s.bySerial)
	s.join(nil)
	s.leaveOwner()
	s.queue.Clear(st.pool)
	s.Conn.Init(st.pool)
	st.source.Delete(s)
}

// Describe fills d.
func (s *Socket) Describe(d *abi.Socket) {
	status := s.Conn.Status()
	*d = abi.Socket{
		Serial: s.serial, Local: s.Local.Addr.Bytes(), Remote: s.Remote.Addr.Bytes(), LocalPort: uint16(s.Local.Port), RemotePort: uint16(s.Remote.Port),
		Protocol: uint8(s.protocol), State: abi.SocketState(s.Conn.State()), Program: s.owner.Program,
		Unread: uint32(s.Conn.Unread().Len), Unsent: uint32(s.Conn.Unsent()),
		MSS: uint32(status.MSS), Window: uint32(status.Window), RoundTrip: status.RoundTrip, Resent: status.Resent, Drops: s.drops,
	}
	switch {
	case s.phase == listening:
		d.State, d.Unread, d.Unsent = abi.Listening, uint32(s.acceptable.Len()), uint32(s.backlog)
	case !s.isStream():
		d.Unread = uint32(s.queue.Memory())
		if s.phase == connected {
			d.State = abi.SocketState(tcp.Established)
		}
	}
}

// Held returns the bytes that a read would find, and those that the peer has yet to acknowledge.
func (s *Socket) Held() (unread, unsent int) {
	if p := s.queue.First(); p != nil && !s.isStream() {
		return payloadOf(p).Len, 0
	}
	return s.Conn.Unread().Len, s.Conn.Unsent()
}
