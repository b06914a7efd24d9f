package inet

import (
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/tcp"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// This file joins a tcp.Conn to its addresses.

// MaxBurst is the most data in a segment over loopback, or in one that the link cuts up.
const MaxBurst = 8 * packet.Size

// maxWrite bounds the work of a Write, and of a step.
const maxWrite = 4 * MaxBurst

// path returns what a connection is to know. Its ISS is RFC 6528's: a secret offset for each flow, on a clock.
func (st *Stack) path(f *Flow) tcp.Path {
	const tick = 64 * time.Nanosecond
	hash := st.secret.hashFlow(f, forISS, 0)
	p := tcp.Path{MSS: MaxBurst + wire.TimestampSize, ISS: wire.Seq(hash) + wire.Seq(st.Now.Since(0)/tick), ClockBase: wire.Seq(hash >> 32)}
	p.Local = st.isLocal(f.Remote.Addr)
	if to := f.Remote.Addr; !p.Local {
		p.MSS = mssFor(to, st.pathMTU(to))
		if st.Cuts4 && to.Is4() || st.Cuts6 && !to.Is4() {
			p.Burst = MaxBurst
		}
	}
	return p
}

func mssFor(to wire.Addr, mtu int) int { return mtu - wire.HeaderSize(to) - wire.TCPSize }

// Connect gives s a peer. For TCP it is then EINPROGRESS, and a later call says how that has gone.
func (st *Stack) Connect(w *Work, s *Socket, remote wire.AddrPort) syscall.Errno {
	if !s.isStream() {
		return st.connectDatagrams(s, remote)
	}
	if s.phase != fresh {
		return st.ConnectOutcome(s)
	}
	f := Flow{s.Local, remote}
	if err := st.route(s, &f); err != 0 {
		return err
	}
	if st.isGroup(f.Remote.Addr) {
		return syscall.ENETUNREACH
	}
	if s.table == nil {
		f.Local.Port = st.choosePort(func(port wire.Port) bool {
			f.Local.Port = port
			return f.Local != f.Remote && st.nextBound(bindingOf(s.protocol, port), nil) == nil && st.connection(&f) == nil
		})
	}
	if f.Local.Port == 0 || st.connection(&f) != nil {
		return syscall.EADDRNOTAVAIL
	}
	st.leaveTable(s)
	s.Flow, s.phase = f, connecting
	st.enterFlows(s)
	s.Conn.Init(st.pool)
	s.Conn.Connect(st.Now, st.path(&f))
	s.publish(0)
	st.add(w, s)
	return syscall.EINPROGRESS
}

// ConnectOutcome is what a further connect(2) returns. After a failure s can be used again.
func (st *Stack) ConnectOutcome(s *Socket) syscall.Errno {
	switch state := s.Conn.State(); {
	case s.phase != connecting:
		return syscall.EISCONN
	case state == tcp.SynSent || state == tcp.SynReceived:
		return syscall.EALREADY
	case state != tcp.Closed || s.Conn.Unread().Len > 0: // which a reader may be copying
		s.phase = connected
		return 0
	}
	err := s.TakeError()
	st.retire(s)
	s.phase = fresh
	s.unname()
	if err == 0 {
		return syscall.ECONNABORTED
	}
	return err
}

// unname takes back the address that a route has given s, if its program chose none.
func (s *Socket) unname() {
	s.Remote = wire.AddrPort{}
	if !s.named {
		s.Local.Addr = s.anyAddr
	}
}

// Room returns how much a stream can take now, or why it can take nothing.
func (s *Socket) Room() (int, syscall.Errno) {
	switch c := &s.Conn; {
	case c.Err != 0:
		return 0, s.TakeError()
	case c.State() == tcp.SynSent || c.State() == tcp.SynReceived && !c.WriteEnded():
		return 0, syscall.EAGAIN
	case !c.CanWrite():
		return 0, syscall.EPIPE
	case c.Room() == 0:
		s.publish(0) // memory may have become tight
		return 0, syscall.EAGAIN
	default:
		return min(c.Room(), maxWrite), 0
	}
}

// Write takes over a chain of data, for which there has just been Room. If s has been reset since, it is dropped.
func (st *Stack) Write(w *Work, s *Socket, data *packet.Buffer) syscall.Errno {
	if !s.Conn.CanWrite() {
		st.pool.Free(data)
		_, err := s.Room()
		return err
	}
	idle := s.Conn.Idle()
	s.Conn.Write(data)
	if !s.onLoop || !idle || !st.handOver(s) || !s.Conn.Idle() { // if all has gone at once, nothing else has changed
		st.add(w, s)
	}
	return 0
}

// handOver moves data straight to the other end of a connection over loopback, and reports whether it could.
func (st *Stack) handOver(s *Socket) bool {
	if !s.Conn.CanHandOver() {
		return false
	}
	peer := st.connection(&Flow{s.Remote, s.Local})
	if peer == nil {
		return false
	}
	unread := peer.Conn.Unread().Len
	n := s.Conn.HandOver(st.Now, &peer.Conn, maxWrite)
	if n > 0 {
		count(&st.looped, n)
		st.announceData(peer, unread)
	}
	return n > 0
}

// Unread returns a stream's data, which only Consume and Close take away. At the stream's end it returns none, and no error.
func (s *Socket) Unread() (packet.Span, syscall.Errno) {
	switch c := &s.Conn; {
	case c.Unread().Len > 0:
		return c.Unread(), 0
	case c.Err == syscall.EPIPE: // the FIN came before the reset
		return packet.Span{}, 0
	case c.Err != 0:
		return packet.Span{}, s.TakeError()
	case c.ReadEnded():
		return packet.Span{}, 0
	case c.State() == tcp.Closed:
		return packet.Span{}, syscall.ENOTCONN
	}
	return packet.Span{}, syscall.EAGAIN
}

// Consume drops n bytes of what is Unread.
func (st *Stack) Consume(w *Work, s *Socket, n int) {
	s.Conn.Consume(n)
	if s.Conn.Quiet() && s.queue.First() == nil && s.Conn.State() == tcp.Established {
		s.publish(0) // which is all that would come of a Step
	} else {
		st.add(w, s)
	}
}

// Review has w look at s again, after a change to its options.
func (st *Stack) Review(w *Work, s *Socket) {
	if s.Conn.Idle() { // Go sets five on each connection, and then only the time of a keep-alive can have changed
		s.setTimer(s.Conn.Deadline())
	} else {
		st.add(w, s)
	}
}

// output sends a connection's next segment, if it has one.
func (st *Stack) output(w *Work, s *Socket) bool {
	var seg tcp.Segment
	if !s.Conn.Output(st.Now, &seg, s.queue.First() == nil) {
		return false
	}
	st.sendSegment(w, &s.Flow, &s.Options, &seg)
	return true
}

func (st *Stack) sendSegment(w *Work, f *Flow, options *Options, seg *tcp.Segment) {
	seg.From, seg.To = f.Local.Port, f.Remote.Port
	if st.isLocal(f.Remote.Addr) {
		st.loopSegment(w, f, seg)
		return
	}
	if !st.isLocal(f.Local.Addr) { // the interface has lost that address, and the segment may be of loopback's size
		st.drop(nil, abi.DropNotOurs)
		return
	}
	p := st.pool.Copy(packet.Headroom, seg.Data)
	if p == nil {
		st.drop(nil, abi.DropNoMemory)
		return
	}
	seg.Put(p.Prepend(seg.Size()))
	p.Details = packet.Details{From: f.Local, To: f.Remote, Protocol: wire.ProtocolTCP, HopLimit: options.HopLimit, Class: options.Class}
	p.Fragment.DontFragment = true
	if seg.Data.Len > seg.Cut {
		p.Cut = uint16(seg.Cut)
	}
	st.send(p)
}

// loopSegment delivers one to this machine. Its data is read straight from the sender's queue, unless the sender is
// connected to itself: the segment's own acknowledgement would then change that queue.
func (st *Stack) loopSegment(w *Work, f *Flow, seg *tcp.Segment) {
	var copied *packet.Buffer
	if f.Local == f.Remote && seg.Data.Len > 0 {
		copied = st.pool.Copy(0, seg.Data)
		if copied == nil {
			st.drop(nil, abi.DropNoMemory)
			return
		}
		seg.Data = copied.All()
	}
	count(&st.looped, seg.Data.Len)
	st.inputSegment(w, &Flow{f.Remote, f.Local}, seg)
	st.pool.Free(copied)
}

// inputQueued takes in the first of the segments that wait for s.
func (st *Stack) inputQueued(w *Work, s *Socket) {
	st.traceInput(s)
	st.inputPacket(w, s.queue.Pop())
	st.inputAt = 0
}

// inputPacket takes in a packet of TCP from the link, and frees it.
func (st *Stack) inputPacket(w *Work, p *packet.Buffer) {
	var seg tcp.Segment
	size := seg.Parse(p.Bytes())
	switch {
	case size == 0:
		st.drop(p, abi.DropMalformed)
	case !verify(p):
		st.drop(p, abi.DropChecksum)
	default:
		seg.Data = p.All().After(size)
		st.inputSegment(w, &Flow{p.To, p.From}, &seg)
		st.pool.Free(p)
	}
}

func (st *Stack) inputSegment(w *Work, f *Flow, seg *tcp.Segment) {
	s := st.connection(f)
	if s != nil && (s.Conn.State() == tcp.Closed || s.Conn.Supersedes(&seg.TCP) && st.receiver(wire.ProtocolTCP, f) != nil) {
		s.Conn.Abort()
		st.add(nil, s)
		st.retire(s)
		s = nil
	}
	if s != nil {
		st.inputConnection(w, s, seg)
	} else if l := st.receiver(wire.ProtocolTCP, f); l != nil {
		st.inputListener(w, l, f, seg)
	} else {
		st.drop(nil, abi.DropNoSocket)
		st.refuse(w, f, seg)
	}
}

func (st *Stack) inputConnection(w *Work, s *Socket, seg *tcp.Segment) {
	c, l := &s.Conn, s.parent
	handshaking := l != nil && s.family == &l.handshaking
	if handshaking && l.full() && !seg.Has(wire.RST) {
		st.overflow(l)
		return
	}
	unread := c.Unread().Len
	st.add(w, s)
	switch c.Input(st.Now, seg) {
	case tcp.Ignored:
		st.drop(nil, abi.DropOutOfPlace)
	case tcp.NoMemory:
		st.drop(nil, abi.DropNoMemory)
	case tcp.Refused:
		st.refuse(w, &s.Flow, seg)
	}
	if handshaking && c.State() >= tcp.Established {
		st.halfOpen--
		s.join(&l.acceptable)
		s.openedAt = st.announce(l, abi.ArrivedConnection, st.inputAt)
	}
	st.announceData(s, unread)
}

// announceData follows an arrival at a connection that had so much unread before it.
func (st *Stack) announceData(s *Socket, unread int) {
	if grew := s.Conn.Unread().Len > unread; grew && unread == 0 {
		s.dataAt = st.announce(s, abi.ArrivedData, st.inputAt)
	} else {
		s.publish(eventsIf(grew, Readable))
	}
}

func (st *Stack) refuse(w *Work, f *Flow, seg *tcp.Segment) {
	if reset, ok := tcp.Refusal(seg); ok {
		st.sendSegment(w, f, &Options{}, &reset)
	}
}
