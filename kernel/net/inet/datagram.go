package inet

import (
	"math"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// This file is UDP, and the sockets that send pings. One of those has the echo's identifier as its port.

// MaxDatagram is the most that IPv6 can carry in one of UDP. IPv4 carries its header's size less.
const MaxDatagram = math.MaxUint16 - wire.UDPSize

func (st *Stack) connectDatagrams(s *Socket, remote wire.AddrPort) syscall.Errno {
	f := Flow{s.Local, remote}
	if !s.named {
		f.Local.Addr = s.anyAddr
	}
	if err := st.route(s, &f); err != 0 {
		return err
	}
	if err := st.ensurePort(s); err != 0 {
		return err
	}
	s.Local.Addr, s.Remote, s.phase = f.Local.Addr, f.Remote, connected
	return 0
}

// Disconnect has a socket of datagrams hear from everyone again.
func (st *Stack) Disconnect(s *Socket) syscall.Errno {
	if s.isStream() {
		return syscall.EAFNOSUPPORT
	}
	s.phase = fresh
	s.unname()
	return 0
}

// Send takes over a datagram, which has packet.Headroom. Its To may be zero if s is connected, and its From may name the
// address to send from. A HopLimit or a Class that is 0 is the socket's.
func (st *Stack) Send(s *Socket, p *packet.Buffer) syscall.Errno {
	err := st.address(s, p)
	if err == 0 {
		err = st.addHeader(s, p)
	}
	if err != 0 {
		st.pool.Free(p)
		return err
	}
	st.send(p)
	return 0
}

func (st *Stack) address(s *Socket, p *packet.Buffer) syscall.Errno {
	switch {
	case s.Conn.Err != 0:
		return s.TakeError()
	case s.Conn.WriteEnded():
		return syscall.EPIPE
	case p.To != wire.AddrPort{}:
	case s.phase != connected:
		return syscall.EDESTADDRREQ
	default:
		p.To = s.Remote
	}
	if err := st.ensurePort(s); err != 0 {
		return syscall.EAGAIN
	}
	f := Flow{s.Local, p.To}
	if !p.From.Addr.IsAny() {
		if !st.isLocal(p.From.Addr) {
			return syscall.EINVAL
		}
		f.Local.Addr = p.From.Addr
	}
	err := st.route(s, &f)
	p.From, p.To, p.Protocol, p.Fragment.DontFragment = f.Local, f.Remote, s.protocol, s.DontFragment
	if p.HopLimit == 0 {
		p.HopLimit = s.HopLimit
	}
	if p.Class == 0 {
		p.Class = s.Class
	}
	return err
}

func (st *Stack) addHeader(s *Socket, p *packet.Buffer) syscall.Errno {
	var echo wire.ICMP
	size := p.All().Len
	switch {
	case s.protocol == wire.ProtocolUDP && p.To.Port == 0:
		return syscall.EINVAL
	case s.protocol == wire.ProtocolUDP:
		h := wire.UDP{From: p.From.Port, To: p.To.Port, Length: size}
		size += wire.UDPSize
		h.Put(p.Prepend(wire.UDPSize))
	case wire.ICMPFor(p.To.Addr) != s.protocol || !echo.Parse(p.Bytes(), s.protocol) || echo.Message != wire.EchoRequest:
		return syscall.EINVAL
	default:
		echo.Rest = uint32(p.From.Port)<<16 | echo.Rest&0xffff
		echo.Put(p.Bytes(), s.protocol)
	}
	switch header := wire.HeaderSize(p.To.Addr); {
	case size > math.MaxUint16 || p.To.Addr.Is4() && header+size > math.MaxUint16:
		return syscall.EMSGSIZE
	case s.DontFragment && !st.isLocal(p.To.Addr) && header+size > st.pathMTU(p.To.Addr):
		return syscall.EMSGSIZE
	}
	return 0
}

// enqueue gives s a packet that begins with its protocol's header, and reports false if there is no room.
func (st *Stack) enqueue(s *Socket, p *packet.Buffer) bool {
	if held := s.queue.Memory(); held > 0 && held >= s.queueLimit() || held >= packet.FairShare && st.pool.Tight() {
		s.drops++
		st.drop(p, abi.DropSocketFull)
		return false
	}
	s.queue.Push(p)
	if s.isStream() {
		if st.Traced.Load() {
			p.Stamp = st.note(abi.EventQueued, s, p.Stamp)
		}
		s.schedule()
	} else {
		s.solicits = s.solicits || !st.isLocal(p.From.Addr)
		p.Stamp = st.announce(s, abi.ArrivedDatagram, p.Stamp)
	}
	return true
}

// enqueueForAll gives a broadcast to s, and a copy to each other socket that hears it. It reports whether any had room.
func (st *Stack) enqueueForAll(s *Socket, p *packet.Buffer) (wanted bool) {
	for other := st.nextBound(s.binding(), nil); other != nil; other = st.nextBound(s.binding(), other) {
		if other == s || !other.covers(p.To.Addr) || other.phase == connected && !other.hears(p.From) {
			continue
		}
		copied := st.pool.Copy(0, p.All())
		if copied == nil {
			st.drop(nil, abi.DropNoMemory)
			continue
		}
		copied.Details = p.Details
		wanted = st.enqueue(other, copied) || wanted
	}
	return st.enqueue(s, p) || wanted
}

// queueLimit is in bytes of memory. A connection's allows a whole window of full segments.
func (s *Socket) queueLimit() int {
	if s.isStream() {
		return max(2*s.Conn.ReceiveBuffer, 64*packet.Footprint)
	}
	return s.Conn.ReceiveBuffer
}

// NextDatagram returns the oldest, which only TakeDatagram and Close take away, or nil. Whether it is whole is for
// Payload to say. At the end of a socket that has been shut down it returns no error.
func (s *Socket) NextDatagram() (*packet.Buffer, syscall.Errno) {
	switch p := s.queue.First(); {
	case s.Conn.Err != 0:
		return nil, s.TakeError()
	case p != nil || s.Conn.ReadEnded():
		return p, 0
	}
	return nil, syscall.EAGAIN
}

// Payload returns what a program gets of a datagram, and whether that is undamaged. It needs no lock, so the
// checksum costs only the reader.
func Payload(p *packet.Buffer) (data packet.Span, intact bool) {
	return payloadOf(p), p.Protocol != wire.ProtocolUDP || verify(p)
}

func payloadOf(p *packet.Buffer) packet.Span {
	if p.Protocol == wire.ProtocolUDP {
		return p.All().After(wire.UDPSize)
	}
	return p.All()
}

// TakeDatagram takes out the oldest, which the caller must free.
func (st *Stack) TakeDatagram(s *Socket) {
	st.traceRead(s, &s.queue.Pop().Stamp)
	s.publish(0)
}

// DropDamaged counts and frees one that was not whole.
func (st *Stack) DropDamaged(p *packet.Buffer) { st.drop(p, abi.DropChecksum) }
