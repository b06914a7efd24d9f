package inet

import (
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/tcp"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// sendICMP takes over a message's body, which has packet.Headroom or is nil for want of memory.
func (st *Stack) sendICMP(from, to wire.Addr, h wire.ICMP, p *packet.Buffer) {
	if p == nil {
		st.drop(nil, abi.DropNoMemory)
		return
	}
	p.From.Addr, p.To.Addr, p.Protocol = from, to, wire.ICMPFor(to)
	if h.Message.IsDiscovery() {
		p.HopLimit = wire.OnLinkHops
	}
	h.Put(p.Prepend(wire.ICMPSize), p.Protocol)
	st.send(p)
}

// refuseDatagram answers one that is for a closed port, and frees it.
func (st *Stack) refuseDatagram(p *packet.Buffer) {
	if from, to := p.To.Addr, p.From.Addr; st.isLocal(from) && st.mayAnswer() {
		p.RewindToIP()
		quote := p.All().First(leastMTU(to) - wire.IPv6Size - wire.ICMPSize)
		st.sendICMP(from, to, wire.ICMP{Message: wire.PortUnreachable}, st.pool.Copy(packet.Headroom, quote))
	}
	st.drop(p, abi.DropNoSocket)
}

// inputICMP takes over a message whose checksum is right.
func (st *Stack) inputICMP(w *Work, p *packet.Buffer) {
	var h wire.ICMP
	h.Parse(p.Bytes(), p.Protocol)
	switch body := p.Bytes()[wire.ICMPSize:]; {
	case h.Message.IsDiscovery():
		st.inputDiscovery(p, &h, body)
	case !st.isLocal(p.To.Addr) || h.Message == wire.Unknown:
		st.drop(nil, abi.DropNotOurs)
	case h.Message == wire.EchoRequest:
		h.Message = wire.EchoReply
		st.sendICMP(p.To.Addr, p.From.Addr, h, st.pool.Copy(packet.Headroom, p.All().After(wire.ICMPSize)))
	case h.Message == wire.EchoReply:
		p.From.Port, p.To.Port = 0, wire.Port(h.Rest>>16)
		if s := st.receiver(p.Protocol, &Flow{p.To, p.From}); s != nil {
			st.enqueue(s, p)
			return
		}
		st.drop(nil, abi.DropNoSocket)
	default:
		st.inputError(w, body, &h)
	}
	st.pool.Free(p)
}

// inputError passes on an error about a packet that this machine has sent to another, of which it has the start.
func (st *Stack) inputError(w *Work, quote []byte, h *wire.ICMP) {
	var ip wire.IP
	var echo wire.ICMP
	size := ip.Parse(quote)
	if size == 0 || len(quote) < size+8 || ip.Offset != 0 || !st.isLocal(ip.From) || st.isLocal(ip.To) {
		st.drop(nil, abi.DropMalformed)
		return
	}
	f, start := Flow{wire.AddrPort{Addr: ip.From}, wire.AddrPort{Addr: ip.To}}, quote[size:]
	if ip.Protocol == wire.ICMPFor(ip.To) && echo.Parse(start, ip.Protocol) {
		f.Local.Port = wire.Port(echo.Rest >> 16)
	} else {
		f.Local.Port, f.Remote.Port = wire.Ports(start)
	}
	st.reportError(w, ip.Protocol, &f, wire.SeqOf(start), h)
}

func errnoFor(m wire.Message) syscall.Errno {
	switch m {
	case wire.NetworkUnreachable:
		return syscall.ENETUNREACH
	case wire.PortUnreachable:
		return syscall.ECONNREFUSED
	}
	return syscall.EHOSTUNREACH
}

// reportError tells the socket that has a flow. For TCP, seq is that of the segment in question.
func (st *Stack) reportError(w *Work, protocol wire.Protocol, f *Flow, seq wire.Seq, h *wire.ICMP) {
	to := f.Remote.Addr
	mtu := max(int(uint16(h.Rest)), leastMTU(to))
	if protocol != wire.ProtocolTCP {
		switch s := st.receiver(protocol, f); {
		case s == nil:
		case h.Message == wire.TooBig:
			st.narrowPath(to, mtu)
		case s.phase == connected && (h.Message == wire.PortUnreachable || protocol != wire.ProtocolUDP): // the rest may pass
			s.Conn.Err = errnoFor(h.Message)
			s.publish(Failed)
		}
		return
	}
	s := st.connection(f)
	if s == nil || s.Conn.State() == tcp.Closed {
		return
	}
	if h.Message != wire.TooBig {
		s.Conn.Unreachable(seq, errnoFor(h.Message))
	} else if s.Conn.TooBig(seq, mssFor(to, mtu)) {
		st.narrowPath(to, mtu)
	}
	st.add(w, s)
}
