package inet

import (
	"cmp"
	"encoding/binary"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// DefaultHopLimit is that of a packet for which nothing else has been asked.
const DefaultHopLimit = 64

// send takes over a packet that begins with its protocol's header, whose checksum is 0. Its Details say where it goes.
func (st *Stack) send(p *packet.Buffer) {
	p.HopLimit = cmp.Or(p.HopLimit, DefaultHopLimit)
	size := p.All().Len
	if st.isLocal(p.To.Addr) {
		count(&st.looped, size)
		p.Verified = true
		if p.Protocol == wire.ProtocolUDP {
			st.deliverUDP(p)
		} else {
			st.deliver(p)
		}
		return
	}
	h := wire.IP{From: p.From.Addr, To: p.To.Addr, Protocol: p.Protocol, HopLimit: p.HopLimit, Class: p.Class, Length: size}
	h.DontFragment = p.Fragment.DontFragment
	if !h.DontFragment {
		h.ID = uint32(st.random())
	}
	fits := h.DontFragment || h.Size()+size <= st.pathMTU(h.To)
	st.addChecksum(p, size, fits)
	if fits {
		st.sendIP(&h, p)
	} else {
		st.fragment(&h, p)
	}
}

// addChecksum leaves that to the device, if it can and the packet is to stay whole.
func (st *Stack) addChecksum(p *packet.Buffer, size int, whole bool) {
	var sum uint16
	if at := p.Protocol.ChecksumAt(); st.Checksums && whole && (p.Protocol == wire.ProtocolTCP || p.Protocol == wire.ProtocolUDP) {
		sum = wire.PseudoHeader(p.From.Addr, p.To.Addr, p.Protocol, size).Partial()
		p.ChecksumAt = uint8(at)
	} else if sum = sumOf(p).Checksum(); sum == 0 && p.Protocol == wire.ProtocolUDP {
		sum = 0xffff // since 0 means that there is none
	}
	binary.BigEndian.PutUint16(p.Bytes()[p.Protocol.ChecksumAt():], sum)
}

func (st *Stack) fragment(h *wire.IP, whole *packet.Buffer) {
	h.More = true
	each := (st.pathMTU(h.To) - h.Size()) &^ 7
	for rest := whole.All(); rest.Len > 0; rest = rest.After(h.Length) {
		h.Length, h.More = min(each, rest.Len), rest.Len > each
		p := st.pool.Copy(packet.Headroom, rest.First(each))
		if p == nil {
			st.drop(nil, abi.DropNoMemory)
			break
		}
		p.Details = whole.Details
		st.sendIP(h, p)
		h.Offset += uint16(each)
	}
	st.pool.Free(whole)
}

func (st *Stack) sendIP(h *wire.IP, p *packet.Buffer) {
	p.MarkTransport()
	h.Put(p.Prepend(h.Size()))
	switch hop := st.nextHop(h.To); {
	case hop == wire.Addr{}:
		st.drop(p, abi.DropNoNeighbor)
	case st.isGroup(hop):
		st.transmitIP(wire.GroupMAC(hop), p)
	default:
		st.sendToNeighbor(hop, p)
	}
}

func (st *Stack) transmitIP(to wire.MAC, p *packet.Buffer) {
	if p.To.Addr.Is4() {
		st.transmit(to, wire.TypeIPv4, p)
	} else {
		st.transmit(to, wire.TypeIPv6, p)
	}
}

func (st *Stack) transmit(to wire.MAC, kind wire.EtherType, p *packet.Buffer) {
	h := wire.Ethernet{To: to, From: st.MAC, Type: kind}
	h.Put(p.Prepend(wire.EthernetSize))
	if size := p.All().Len; st.link.Transmit(p) {
		count(&st.sent, size)
	} else {
		st.drop(p, abi.DropLinkFull)
	}
}
