package inet

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// This file finds the Ethernet addresses of neighbours, by ARP (RFC 826) and neighbour discovery (RFC 4861), and
// the router and prefix of IPv6 (RFC 4862, but with no check for a duplicate address).

// A neighbor that has not been heard from for a while is asked again, and goes on being used meanwhile.
type neighbor struct {
	ip      wire.Addr // zero if the entry is free
	mac     wire.MAC  // zero until it has answered
	heardAt abi.Time
	usedAt  abi.Time
	asked   int // times, without an answer
	askAt   abi.Time
	waiting packet.List
}

type neighborCache struct {
	entries [abi.MaxNeighbors]neighbor
	last    *neighbor // that was found
}

const (
	neighborLife = time.Minute
	askInterval  = time.Second
	maxAsks      = 3
	// maxWaiting is in bytes of memory, for one neighbour. The longest datagram fits.
	maxWaiting = 64 * packet.Footprint
)

func (n *neighbor) known() bool { return n.mac != wire.MAC{} }

func (c *neighborCache) find(ip wire.Addr) *neighbor {
	if c.last != nil && c.last.ip == ip {
		return c.last
	}
	for i := range c.entries {
		if n := &c.entries[i]; n.ip == ip {
			c.last = n
			return n
		}
	}
	return nil
}

// newNeighbor reuses an entry. One that has never answered goes first, so forged senders cannot push out the gateway.
func (st *Stack) newNeighbor(ip wire.Addr) *neighbor {
	worth := func(n *neighbor) abi.Time {
		if n.known() && n.usedAt != 0 {
			return n.usedAt.Add(neighborLife)
		}
		return n.usedAt
	}
	n := &st.neighbors.entries[0]
	for i := range st.neighbors.entries {
		if other := &st.neighbors.entries[i]; other.ip == (wire.Addr{}) || n.ip != (wire.Addr{}) && worth(other) < worth(n) {
			n = other
		}
	}
	for n.waiting.First() != nil {
		st.drop(n.waiting.Pop(), abi.DropNoNeighbor)
	}
	*n = neighbor{ip: ip}
	return n
}

// sendToNeighbor takes over a packet that begins with its IP header.
func (st *Stack) sendToNeighbor(ip wire.Addr, p *packet.Buffer) {
	n := st.neighbors.find(ip)
	if n == nil {
		n = st.newNeighbor(ip)
	}
	n.usedAt = st.Now
	switch {
	case n.known():
		st.transmitIP(n.mac, p)
	case n.waiting.Memory() < maxWaiting && !(st.pool.Tight() && n.waiting.First() != nil):
		n.waiting.Push(p)
	default:
		st.drop(p, abi.DropNoNeighbor)
	}
	if n.asked == 0 && (!n.known() || st.Now.Since(n.heardAt) > neighborLife) {
		st.ask(n)
	}
}

func (st *Stack) ask(n *neighbor) {
	n.asked, n.askAt = n.asked+1, st.Now.Add(askInterval)
	st.choresBy(n.askAt)
	if n.ip.Is4() {
		st.sendARP(wire.GroupMAC(wire.Broadcast), wire.ARP{Target: n.ip})
	} else {
		st.sendDiscovery(st.sourceFor(n.ip), n.ip.SolicitedNode(), wire.ICMP{Message: wire.NeighborSolicitation}, n.ip)
	}
}

func (st *Stack) sendARP(to wire.MAC, h wire.ARP) {
	p := st.pool.New(packet.Headroom)
	if p == nil {
		st.drop(nil, abi.DropNoMemory)
		return
	}
	h.SenderMAC, h.Sender = st.MAC, st.sourceFor(h.Target)
	h.Put(p.Append(wire.ARPSize))
	st.transmit(to, wire.TypeARP, p)
}

func (st *Stack) sendDiscovery(from, to wire.Addr, h wire.ICMP, target wire.Addr) {
	p := st.pool.New(packet.Headroom)
	if p != nil {
		d := wire.Discovery{Target: target, MAC: st.MAC}
		p.Truncate(len(d.Put(p.Append(wire.DiscoverySize), h.Message)))
	}
	st.sendICMP(from, to, h, p)
}

// learn notes a neighbour's address. Unless it has asked for this machine, only an entry that exists is changed.
func (st *Stack) learn(ip wire.Addr, mac wire.MAC, asking bool) {
	if ip.IsAny() || st.isGroup(ip) || st.isLocal(ip) || mac.IsGroup() || mac == (wire.MAC{}) {
		return
	}
	n := st.neighbors.find(ip)
	if n == nil && asking {
		n = st.newNeighbor(ip)
	}
	if n != nil {
		n.mac, n.heardAt, n.asked = mac, st.Now, 0
		for n.waiting.First() != nil {
			st.transmitIP(mac, n.waiting.Pop())
		}
	}
}

// expireNeighbors asks again those that have not answered, or gives up on them.
func (st *Stack) expireNeighbors(w *Work) {
	for i := range st.neighbors.entries {
		switch n := &st.neighbors.entries[i]; {
		case n.asked == 0:
		case st.Now < n.askAt:
			st.choresBy(n.askAt)
		case n.asked < maxAsks:
			st.ask(n)
		case n.waiting.First() != nil: // one in each step
			p := n.waiting.Pop()
			st.inputError(w, p.Bytes(), &wire.ICMP{Message: wire.HostUnreachable})
			st.drop(p, abi.DropNoNeighbor)
			st.choresBy(st.Now)
			return
		default:
			*n = neighbor{}
		}
	}
}

func (st *Stack) inputARP(p *packet.Buffer) {
	var h wire.ARP
	if !h.Parse(p.Bytes()) {
		st.drop(p, abi.DropMalformed)
		return
	}
	asking := !h.Reply && h.Target == st.ip4.Addr && !h.SenderMAC.IsGroup()
	st.learn(h.Sender, h.SenderMAC, asking)
	if asking {
		st.sendARP(h.SenderMAC, wire.ARP{Reply: true, TargetMAC: h.SenderMAC, Target: h.Sender})
	}
	st.pool.Free(p)
}

func (st *Stack) inputDiscovery(p *packet.Buffer, h *wire.ICMP, body []byte) {
	var d wire.Discovery
	switch from := p.From.Addr; {
	case p.HopLimit != wire.OnLinkHops || p.Next() != nil || !d.Parse(body, h.Message):
		st.drop(nil, abi.DropMalformed)
	case h.Message == wire.NeighborAdvertisement:
		if n := st.neighbors.find(d.Target); n != nil && d.MAC == (wire.MAC{}) {
			d.MAC = n.mac
		} else if n != nil && n.known() && n.mac != d.MAC && h.Rest&wire.Override == 0 { // RFC 4861, 7.2.5
			return
		}
		st.learn(d.Target, d.MAC, false)
	case h.Message == wire.NeighborSolicitation && st.isLocal(d.Target) && !d.Target.IsLoopback():
		answer := wire.ICMP{Message: wire.NeighborAdvertisement, Rest: wire.Solicited | wire.Override}
		if from.IsAny() { // it is checking that the address is free
			from, answer.Rest = wire.AllNodes, wire.Override
		}
		st.learn(from, d.MAC, true)
		st.sendDiscovery(d.Target, from, answer, d.Target)
	case h.Message == wire.RouterAdvertisement && from.IsLinkLocal() && !st.Inbound:
		st.learn(from, d.MAC, true)
		st.noteRouter(from, uint16(h.Rest) > 0, d.Prefix)
	}
}

// noteRouter follows an advertisement. A router and a prefix last until they are withdrawn or replaced.
func (st *Stack) noteRouter(from wire.Addr, routes bool, prefix wire.Prefix) {
	st.solicitations = 0
	if routes {
		st.router = from
	} else if st.router == from {
		st.router = wire.Addr{}
	}
	own := wire.Prefix{Addr: prefix.Addr.WithInterface(st.MAC), Bits: prefix.Bits}
	if own.Bits != 0 && !own.Addr.IsLinkLocal() && !own.Addr.IsMulticast() && !own.Contains(wire.Any4) {
		st.global = own
	}
}

func (st *Stack) solicitRouter() {
	const interval = 4 * time.Second
	if st.solicitations > 0 && st.Now >= st.solicitAt {
		st.solicitations, st.solicitAt = st.solicitations-1, st.Now.Add(interval)
		st.sendDiscovery(st.linkLocal.Addr, wire.AllRouters, wire.ICMP{Message: wire.RouterSolicitation}, wire.Addr{})
	}
	if st.solicitations > 0 {
		st.choresBy(st.solicitAt)
	}
}
