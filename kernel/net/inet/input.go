package inet

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// Receive takes over a frame from the link, and queues it for whoever is to pay for it. It
// reports false if that was in vain: the frame has been dropped, or is for no program.
func (st *Stack) Receive(p *packet.Buffer) (wanted bool) {
	var h wire.Ethernet
	count(&st.received, len(p.Bytes()))
	switch {
	case !h.Parse(p.Bytes()):
		st.drop(p, abi.DropMalformed)
	case h.To != st.MAC && !h.To.IsGroup():
		st.drop(p, abi.DropNotOurs)
	case h.Type == wire.TypeARP:
		p.Skip(wire.EthernetSize)
		st.addChore(aboutNeighbors, p)
	case h.Type == wire.TypeIPv4 || h.Type == wire.TypeIPv6:
		p.Skip(wire.EthernetSize)
		return st.receiveIP(p)
	default:
		st.drop(p, abi.DropNotOurs)
	}
	return false
}

func (st *Stack) receiveIP(p *packet.Buffer) (wanted bool) {
	var h wire.IP
	var sum wire.Sum
	size := h.Parse(p.Bytes())
	if h.To.Is4() {
		sum.Add(p.Bytes()[:size])
	}
	switch {
	case size == 0 || size+h.Length > len(p.Bytes()):
		st.drop(p, abi.DropMalformed)
		return false
	case h.To.Is4() && sum.Checksum() != 0:
		st.drop(p, abi.DropChecksum)
		return false
	case !st.accepts(&h):
		st.drop(p, abi.DropNotOurs)
		return false
	}
	p.MarkIP()
	p.Skip(size)
	p.Truncate(h.Length)
	p.From.Addr, p.To.Addr, p.Protocol, p.HopLimit, p.Class, p.Fragment = h.From, h.To, h.Protocol, h.HopLimit, h.Class, h.Fragment
	if h.IsPart() {
		st.addChore(fragments, p)
		return false
	}
	return st.deliver(p)
}

// accepts reports whether a packet from the link is for this machine, and from where it could be.
func (st *Stack) accepts(h *wire.IP) bool {
	switch {
	case st.isLocal(h.From) || st.isGroup(h.From) || h.To.IsLoopback():
		return false
	case st.isLocal(h.To):
		return !h.From.IsAny()
	case h.Protocol == wire.ProtocolICMP6:
		return h.To == wire.AllNodes || h.To == st.linkLocal.Addr.SolicitedNode() // which is the global address's too
	}
	return h.Protocol == wire.ProtocolUDP && st.isBroadcast(h.To)
}

// deliver finds whose a whole datagram is. It begins with its protocol's header.
func (st *Stack) deliver(p *packet.Buffer) (wanted bool) {
	var s *Socket
	var icmp wire.ICMP
	switch {
	case p.Protocol == wire.ProtocolTCP && len(p.Bytes()) >= wire.TCPSize:
		p.From.Port, p.To.Port = wire.Ports(p.Bytes())
		f := Flow{p.To, p.From}
		if s = st.connection(&f); s == nil {
			s = st.receiver(p.Protocol, &f)
		}
	case p.Protocol == wire.ProtocolUDP && trimUDP(p):
		return st.deliverUDP(p)
	case p.Protocol == wire.ICMPFor(p.To.Addr) && icmp.Parse(p.Bytes(), p.Protocol):
		if icmp.Message.IsDiscovery() {
			st.addChore(aboutNeighbors, p)
			return false
		}
	case p.Protocol == wire.ProtocolTCP || p.Protocol == wire.ProtocolUDP || p.Protocol == wire.ICMPFor(p.To.Addr):
		st.drop(p, abi.DropMalformed)
		return false
	default:
		st.drop(p, abi.DropNotOurs)
		return false
	}
	if s != nil {
		return st.enqueue(s, p)
	}
	st.addChore(unclaimed, p)
	return false
}

// deliverUDP is deliver for a datagram whose Details have its ports.
func (st *Stack) deliverUDP(p *packet.Buffer) (wanted bool) {
	switch s := st.receiver(wire.ProtocolUDP, &Flow{p.To, p.From}); {
	case s != nil && st.isBroadcast(p.To.Addr):
		return st.enqueueForAll(s, p)
	case s != nil:
		return st.enqueue(s, p)
	case st.isLocal(p.From.Addr): // the sender hears at once
		st.drop(nil, abi.DropNoSocket)
		st.reportError(nil, p.Protocol, &Flow{p.From, p.To}, 0, &wire.ICMP{Message: wire.PortUnreachable})
		st.pool.Free(p)
	default:
		st.addChore(unclaimed, p)
	}
	return false
}

// trimUDP reads a datagram's header, and reports whether it makes sense.
func trimUDP(p *packet.Buffer) bool {
	var h wire.UDP
	if !h.Parse(p.Bytes()) || !h.HasChecksum && !p.To.Addr.Is4() && !p.Verified {
		return false
	}
	p.From.Port, p.To.Port, p.Verified = h.From, h.To, p.Verified || !h.HasChecksum
	size, held := wire.UDPSize+h.Length, p.All().Len
	if size < held && p.Next() == nil {
		p.Truncate(size)
		return true
	}
	return size == held
}

// sumOf returns the checksum of a packet that begins with its protocol's header.
func sumOf(p *packet.Buffer) wire.Sum {
	all := p.All()
	if p.Protocol == wire.ProtocolICMP4 {
		return all.AddTo(wire.Sum{})
	}
	return all.AddTo(wire.PseudoHeader(p.From.Addr, p.To.Addr, p.Protocol, all.Len))
}

func verify(p *packet.Buffer) bool { return p.Verified || sumOf(p).Checksum() == 0 }

// chores are the packets that are for no program. Each kind has a short queue of its own, so
// that a flood of one cannot shut out the others.
type chores struct {
	waiting  [choreKinds]packet.List
	turn     choreKind
	choresAt abi.Time // when a neighbour, a datagram or the search for a router may next need attention
	answerAt abi.Time // see mayAnswer
}

type choreKind uint8

const (
	aboutNeighbors choreKind = iota
	fragments
	unclaimed // ICMP, and what is for a closed port
	choreKinds
)

func (st *Stack) addChore(kind choreKind, p *packet.Buffer) {
	l := &st.waiting[kind]
	if l.Memory() >= abi.MaxChores*packet.Footprint {
		st.drop(p, abi.DropBudget)
		return
	}
	l.Push(p)
	if l.First() == p {
		st.Nobody.worker.Wake()
	}
}

func (st *Stack) choresBy(at abi.Time) {
	st.choresAt = min(st.choresAt, at)
	st.Nobody.wakeBy(at)
}

// doChore does one, if there is any.
func (st *Stack) doChore(w *Work) bool {
	if st.choresAt <= st.Now {
		st.choresAt = abi.Never
		st.expireNeighbors(w)
		st.expireDatagrams()
		st.solicitRouter()
		return true
	}
	for range choreKinds {
		st.turn = (st.turn + 1) % choreKinds
		p := st.waiting[st.turn].Pop()
		switch {
		case p == nil:
			continue
		case st.turn == fragments:
			st.reassemble(p)
		case p.Protocol == wire.ProtocolTCP:
			st.inputPacket(w, p)
		case p.Protocol == 0:
			st.inputARP(p)
		case !verify(p):
			st.drop(p, abi.DropChecksum)
		case p.Protocol == wire.ProtocolUDP:
			st.refuseDatagram(p)
		default:
			st.inputICMP(w, p)
		}
		return true
	}
	return false
}

// mayAnswer holds ICMP's errors to 1,000 a second, in bursts of 50.
func (st *Stack) mayAnswer() bool {
	const spacing, burst = time.Millisecond, 50
	if st.answerAt > st.Now {
		return false
	}
	st.answerAt = max(st.answerAt, st.Now.Add(-burst*spacing)).Add(spacing)
	return true
}
