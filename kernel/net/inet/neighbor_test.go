package inet_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

func (r *rig) takeARP() (h wire.ARP) {
	r.t.Helper()
	h.Parse(r.take(1)[0].Payload)
	return h
}

// macFor returns where a datagram for an address goes.
func (r *rig) macFor(a wire.Addr) wire.MAC {
	r.t.Helper()
	r.sent = nil
	equal(r, "send", r.send(r.open(udp, wire.Addr{}), at(a, 9), "x"), 0)
	return r.take(1)[0].Ethernet.To
}

func TestARPAnswersOnlyForItsOwnAddress(t *testing.T) {
	r := newRig(t, netsim.Config{})
	r.arrive(arp(wire.ARP{SenderMAC: peer.Ethernet(), Sender: r.remote, Target: addr("10.0.0.3")}))
	r.take(0)
	r.arrive(arp(wire.ARP{SenderMAC: peer.Ethernet(), Sender: r.remote, Target: r.local}))
	equal(r, "answer", r.takeARP(), wire.ARP{Reply: true, SenderMAC: us.Ethernet(), TargetMAC: peer.Ethernet(), Sender: r.local, Target: r.remote})
}

func TestPacketsWaitForTheNextHop(t *testing.T) {
	for to, hop := range map[wire.Addr]netsim.Station{peer.IPv4(): peer, addr("192.0.2.1"): netsim.Gateway} {
		r := newRig(t, netsim.Config{})
		s, answer := r.open(udp, wire.Any4), arp(wire.ARP{Reply: true, SenderMAC: hop.Ethernet(), Sender: hop.IPv4(), Target: r.local})
		r.arrive(answer) // to no question, so it is not kept
		r.send(s, at(to, 9), "one")
		r.send(s, at(to, 9), "two")
		equal(r, "question", r.takeARP(), wire.ARP{SenderMAC: us.Ethernet(), Sender: r.local, Target: hop.IPv4()})
		r.arrive(answer)
		for i, f := range r.take(2) {
			equal(r, "next hop", f.Ethernet.To, hop.Ethernet())
			equal(r, "data", string(f.Payload[wire.UDPSize:]), []string{"one", "two"}[i])
		}
	}
}

func TestSilentNeighborFailsAConnection(t *testing.T) {
	for _, to := range []wire.Addr{peer.IPv4(), peer.IPv6()} {
		r := newRig(t, netsim.Config{})
		s := r.open(tcp, wire.Addr{})
		s.Connect(at(to, 80))
		r.world.Run(3*time.Second - 1)
		r.take(3)
		equal(r, "before it gives up", s.Connect(at(to, 80)), syscall.EALREADY)
		r.world.Run(1)
		equal(r, "afterwards", s.Connect(at(to, 80)), syscall.EHOSTUNREACH)
	}
}

func TestStaleNeighborIsUsedWhileItIsAskedAgain(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	r.world.Run(2 * time.Minute)
	r.send(r.open(udp, wire.Any4), at(r.remote, 9), "x")
	frames := r.take(2)
	equal(r, "the datagram's next hop", frames[0].Ethernet.To, peer.Ethernet())
	equal(r, "what follows it", frames[1].Ethernet.Type, wire.TypeARP)
}

func TestStrangersDoNotPushOutANeighborInUse(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	r.macFor(r.remote)
	for s := netsim.Station(1000); s < 1000+3*abi.MaxNeighbors; s++ {
		r.world.Run(time.Millisecond)
		r.arrive(arp(wire.ARP{SenderMAC: s.Ethernet(), Sender: s.IPv4(), Target: r.local}), datagram(at((s+1000).IPv4(), 9), at(r.local, 7), ""))
	}
	equal(r, "next hop", r.macFor(r.remote), peer.Ethernet())
}

func TestSolicitationIsAnswered(t *testing.T) {
	for _, c := range []struct {
		name             string
		from, target, to wire.Addr // to is zero for no answer
		hops             uint8
		flags            uint32
	}{
		{"from a neighbour", peer.IPv6(), us.IPv6(), peer.IPv6(), 255, wire.Solicited | wire.Override},
		{"from one that would take the address", wire.Addr{}, us.IPv6(), wire.AllNodes, 255, wire.Override},
		{"not through a router", peer.IPv6(), us.IPv6(), wire.Addr{}, 254, 0},
		{"not for loopback", peer.IPv6(), wire.Loopback6, wire.Addr{}, 255, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, netsim.Config{})
			f := discovery(c.from, us.IPv6().SolicitedNode(), wire.ICMP{Message: wire.NeighborSolicitation}, wire.Discovery{Target: c.target, MAC: peer.Ethernet()})
			f.IP.HopLimit = c.hops
			r.arrive(f)
			if c.to == (wire.Addr{}) {
				r.take(0)
				return
			}
			answer := r.take(1)[0]
			h, body := icmpOf(answer)
			var d wire.Discovery
			d.Parse(body, h.Message)
			equal(r, "to", answer.IP.To, c.to)
			equal(r, "header", h, wire.ICMP{Message: wire.NeighborAdvertisement, Rest: c.flags})
			equal(r, "body", d, wire.Discovery{Target: us.IPv6(), MAC: us.Ethernet()})
		})
	}
}

func TestOnlyAnOverrideMovesANeighbor(t *testing.T) {
	const other netsim.Station = 3
	for flags, want := range map[uint32]netsim.Station{wire.Solicited: peer, wire.Override: other} {
		r := newRig(t, netsim.Config{}).useIPv6().meet()
		r.arrive(discovery(r.remote, r.local, wire.ICMP{Message: wire.NeighborAdvertisement, Rest: flags}, wire.Discovery{Target: r.remote, MAC: other.Ethernet()}))
		equal(r, "next hop", r.macFor(r.remote), want.Ethernet())
	}
}

// advertisement returns one in which the peer offers a prefix of 64 bits, and to be a router for so many seconds.
func advertisement(prefix string, seconds uint32) netsim.Frame {
	mac, p := peer.Ethernet(), addr(prefix).Bytes()
	body := slices.Concat(make([]byte, 8), []byte{1, 1}, mac[:], []byte{3, 4, 64, 0xc0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0}, p[:])
	return icmp(peer.IPv6(), wire.AllNodes, wire.ICMP{Message: wire.RouterAdvertisement, Rest: seconds}, body)
}

func TestRouterGivesAnAddressAndAWayOut(t *testing.T) {
	r, far := newRig(t, netsim.Config{}), addr("2001:db8:9::1")
	s := r.open(udp, wire.Addr{})
	equal(r, "before it", r.send(s, at(far, 9), "x"), syscall.ENETUNREACH)
	r.arrive(advertisement("2001:db8::", 1800))
	equal(r, "with it", r.send(s, at(far, 9), "x"), 0)
	f := r.take(1)[0]
	equal(r, "next hop", f.Ethernet.To, peer.Ethernet())
	equal(r, "source", f.IP.From, addr("2001:db8::ff:fe00:1"))
	r.arrive(advertisement("2001:db8::", 0))
	equal(r, "after it", r.send(s, at(far, 9), "x"), syscall.ENETUNREACH)
}

func TestReservedPrefixesAreIgnored(t *testing.T) {
	for _, prefix := range []string{"::", "::1234", "::ffff:1.2.3.4", "fe80::", "ff02::"} {
		r := newRig(t, netsim.Config{})
		r.arrive(advertisement(prefix, 1800))
		equal(r, prefix, r.Network().Global, abi.Prefix{})
	}
}
