package inet

import (
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/tcp"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// Listen has s take connections, of which so many may wait to be accepted.
func (st *Stack) Listen(s *Socket, backlog int) syscall.Errno {
	switch {
	case !s.isStream():
		return syscall.EOPNOTSUPP
	case s.phase != fresh && s.phase != listening:
		return syscall.EINVAL
	case s.table != nil && !st.portFree(s, s.Local.Port, true) && s.phase == fresh:
		return syscall.EADDRINUSE
	}
	if err := st.ensurePort(s); err != 0 {
		return err
	}
	s.phase, s.backlog = listening, int(min(uint(backlog), abi.MaxBacklog))
	s.publish(0)
	return 0
}

// Accept returns the connection that has waited longest.
func (st *Stack) Accept(l *Socket, watcher Watcher) (*Socket, syscall.Errno) {
	s := l.acceptable.First()
	switch {
	case l.phase != listening:
		return nil, syscall.EINVAL
	case s == nil:
		return nil, syscall.EAGAIN
	}
	s.join(nil)
	s.parent, s.watcher = nil, watcher
	s.SetOwner(l.owner)
	st.traceRead(l, &s.openedAt)
	l.publish(0)
	return s, 0
}

// full allows one more than the backlog, as Linux does.
func (l *Socket) full() bool { return l.acceptable.Len() > l.backlog }

// overflow drops a segment for a full listener. The peer will send it again.
func (st *Stack) overflow(l *Socket) {
	l.drops++
	st.drop(nil, abi.DropListenerFull)
}

// inputListener takes in a segment of a flow that has no connection.
func (st *Stack) inputListener(w *Work, l *Socket, f *Flow, seg *tcp.Segment) {
	switch flags := seg.Flags & (wire.SYN | wire.ACK | wire.RST); {
	case flags == wire.ACK:
		st.redeemCookie(w, l, f, seg)
	case flags != wire.SYN:
		st.drop(nil, abi.DropOutOfPlace)
		if seg.Has(wire.ACK) {
			st.refuse(w, f, seg)
		}
	case l.full():
		st.overflow(l)
	case st.halfOpen >= abi.MaxHalfOpen:
		st.sendCookie(w, l, f, seg)
	default:
		if s := st.newChild(l, f); s != nil {
			s.Conn.Accept(st.Now, st.path(f), &seg.TCP)
			st.add(w, s)
		}
	}
}

// newChild returns a half-open connection of l's, or nil.
func (st *Stack) newChild(l *Socket, f *Flow) *Socket {
	s := st.Open(wire.ProtocolTCP, l.anyAddr, l.owner, nil)
	if s == nil {
		st.drop(nil, abi.DropNoMemory)
		return nil
	}
	s.Flow, s.Options, s.Conn.Options, s.phase, s.parent = *f, l.Options, l.Conn.Options, connected, l
	st.enterFlows(s)
	s.join(&l.handshaking)
	st.halfOpen++
	return s
}

// retire takes a connection that has ended out of the table. If it never got as far as its listener, nobody wants it.
func (st *Stack) retire(s *Socket) {
	st.leaveTable(s)
	if s.ownsPort && !s.closed && st.sharers(s.binding()) < abi.MaxPortSharers {
		st.enterBindings(s)
	}
	if s.parent != nil && s.family == &s.parent.handshaking {
		st.disown(s)
	}
}

// disown closes a connection that has not been accepted.
func (st *Stack) disown(s *Socket) {
	l := s.parent
	if s.family == &l.handshaking {
		st.halfOpen--
	}
	s.join(nil)
	s.parent, s.closed = nil, true
	if l.closed && l.holds == 0 { // it may have been waiting for just this
		l.schedule()
	}
}

// abandonChild resets one of the connections of a socket that listens no more.
func (st *Stack) abandonChild(w *Work, l *Socket) {
	s := l.acceptable.First()
	if s == nil {
		s = l.handshaking.First()
	}
	st.disown(s)
	st.Close(w, s, true)
}

// A SYN cookie is the number of a SYN's answer, made so that the connection can be opened from the peer's reply alone
// (RFC 4987). It is used once too many are half open, and costs no memory. Its top 24 bits are a hash, and the rest
// has the SYN's options: an index into cookieMSS, whether it permits SACK, and its scale or noScale.
const (
	cookieLife = time.Minute // or up to twice that
	noScale    = 0xf
)

var cookieMSS = [8]uint16{64, 536, 1200, 1220, 1360, 1440, 1460, 8960}

func (st *Stack) cookie(f *Flow, peerISS wire.Seq, options uint8, age int) wire.Seq {
	era := uint64(st.Now.Since(0)/cookieLife) - uint64(age)
	return wire.Seq(st.secret.hashFlow(f, forCookie, era<<40|uint64(options)<<32|uint64(peerISS)))<<8 | wire.Seq(options)
}

func packOptions(syn *wire.TCP) (options uint8) {
	for i, mss := range &cookieMSS {
		if mss <= syn.MSS || syn.MSS == 0 && mss == 536 {
			options = uint8(i) << 5
		}
	}
	options |= uint8(eventsIf(syn.SACKPermitted, 1<<4))
	if syn.Scales {
		return options | syn.Scale
	}
	return options | noScale
}

func unpackOptions(options uint8, syn *wire.TCP) {
	syn.MSS, syn.SACKPermitted, syn.Scales = cookieMSS[options>>5], options&(1<<4) != 0, options&noScale != noScale
	if syn.Scales {
		syn.Scale = options & noScale
	}
}

func (st *Stack) sendCookie(w *Work, l *Socket, f *Flow, syn *tcp.Segment) {
	path := st.path(f)
	path.ISS = st.cookie(f, syn.Seq, packOptions(&syn.TCP), 0)
	var answer tcp.Segment
	c := &st.cookieConn
	c.Options = l.Conn.Options
	c.Init(st.pool)
	c.Accept(st.Now, path, &syn.TCP)
	c.Output(st.Now, &answer, true)
	st.cookies++
	st.cookieAt = st.Now
	st.sendSegment(w, f, &l.Options, &answer)
}

func (st *Stack) redeemCookie(w *Work, l *Socket, f *Flow, seg *tcp.Segment) {
	cookie, syn := seg.Ack-1, wire.TCP{Seq: seg.Seq - 1, Flags: wire.SYN, Timestamped: seg.Timestamped, Timestamp: seg.Timestamp}
	expected, options := st.cookies > 0 && st.Now.Since(st.cookieAt) < 2*cookieLife, uint8(cookie)
	switch valid := expected && (cookie == st.cookie(f, syn.Seq, options, 0) || cookie == st.cookie(f, syn.Seq, options, 1)); {
	case !valid && expected && (seg.Data.Len > 0 || seg.Has(wire.FIN)):
		// It may follow a first segment that was lost. Only that one has the number that the cookie was made from.
		st.drop(nil, abi.DropNoSocket)
	case !valid:
		st.drop(nil, abi.DropNoSocket)
		st.refuse(w, f, seg)
	case l.full():
		st.overflow(l)
	default:
		if s := st.newChild(l, f); s != nil {
			path := st.path(f)
			path.ISS = cookie
			unpackOptions(options, &syn)
			s.Conn.Resume(st.Now, path, &syn)
			st.inputConnection(w, s, seg)
		}
	}
}
