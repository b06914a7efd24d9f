package inet_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

func TestBadFramesAreDroppedAndCounted(t *testing.T) {
	here, there := at(us.IPv4(), 7), at(peer.IPv4(), 9)
	changed := func(from, to wire.AddrPort, offset int, bits byte) []byte {
		b := datagram(from, to, "data").Bytes()
		b[offset] ^= bits
		return b
	}
	unsummed := datagram(at(peer.IPv6(), 9), at(us.IPv6(), 7), "data")
	clear(unsummed.Payload[6:8])
	for _, c := range []struct {
		name  string
		frame []byte
		why   abi.Drop
	}{
		{"half a header", make([]byte, 7), abi.DropMalformed},
		{"cut short", datagram(there, here, "data").Bytes()[:44], abi.DropMalformed},
		{"for another station", changed(there, here, 5, 8), abi.DropNotOurs},
		{"for another address", datagram(there, at(addr("10.0.0.3"), 7), "").Bytes(), abi.DropNotOurs},
		{"for loopback", datagram(there, at(wire.Loopback4, 7), "").Bytes(), abi.DropNotOurs},
		{"from loopback", datagram(at(wire.Loopback4, 9), here, "").Bytes(), abi.DropNotOurs},
		{"from this machine", datagram(here, here, "").Bytes(), abi.DropNotOurs},
		{"from everyone", datagram(at(addr("10.0.255.255"), 9), here, "").Bytes(), abi.DropNotOurs},
		{"a damaged header", changed(there, here, 22, 1), abi.DropChecksum},
		{"damaged data", changed(there, here, 43, 1), abi.DropChecksum},
		{"a length beyond the packet", changed(there, here, 38, 1), abi.DropMalformed},
		{"no checksum in IPv6", unsummed.Bytes(), abi.DropMalformed},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, netsim.Config{})
			s := r.onPort(udp, 7)
			r.Deliver(c.frame)
			r.expect(s)
			equal(r, abi.DropNames[c.why].Name, r.dropped(c.why), 1)
		})
	}
}

func TestFullSocketDropsAtOnce(t *testing.T) {
	r := newRig(t, netsim.Config{})
	s := r.onPort(udp, 7)
	s.Conn.ReceiveBuffer = 2 * packet.Footprint
	for i, data := range []string{"a", "b", "c"} {
		equal(r, "wanted", r.Receive(r.Chain(0, r.datagram(data).Bytes())), i < 2)
	}
	r.expect(s, "a", "b")
	equal(r, "dropped", r.dropped(abi.DropSocketFull), 1)
}

func TestReassembly(t *testing.T) {
	data := strings.Repeat("0123456", 8) // 64 bytes with its header
	for _, c := range []struct {
		name    string
		pieces  [][2]int
		gap     time.Duration
		whole   bool
		dropped int
	}{
		{"in order", [][2]int{{0, 24}, {24, 48}, {48, 64}}, 0, true, 0},
		{"backwards", [][2]int{{48, 64}, {24, 48}, {0, 24}}, 0, true, 0},
		{"with a repeat", [][2]int{{0, 24}, {48, 64}, {0, 24}, {24, 48}}, 0, true, 1},
		{"with a gap", [][2]int{{0, 24}, {48, 64}}, 0, false, 0},
		{"an overlap with the one before spoils it", [][2]int{{0, 24}, {16, 32}, {24, 64}}, 0, false, 2},
		{"and with the one after", [][2]int{{24, 64}, {16, 32}, {0, 24}}, 0, false, 2},
		{"just in time", [][2]int{{0, 24}, {24, 64}}, 14 * time.Second, true, 0},
		{"too late", [][2]int{{0, 24}, {24, 64}}, 15 * time.Second, false, 2},
	} {
		inBothVersions(t, c.name, func(r *rig) {
			s := r.onPort(udp, 7)
			for _, p := range c.pieces {
				r.arrive(fragment(r.datagram(data), 1, p[0], p[1]))
				r.world.Run(c.gap)
			}
			if c.whole {
				r.expect(s, data)
			}
			r.expect(s)
			equal(r, "fragments dropped", r.dropped(abi.DropFragment), c.dropped)
		})
	}
}

func TestOldestDatagramGivesWayPastTheLimit(t *testing.T) {
	data := strings.Repeat("0123456", 8)
	for others, want := range map[int][]string{abi.MaxReassemblies - 1: {data}, abi.MaxReassemblies: nil} {
		r := newRig(t, netsim.Config{})
		s := r.onPort(udp, 7)
		for id := range 1 + others {
			r.arrive(fragment(r.datagram(data), 1+id, 0, 24))
			r.world.Run(time.Millisecond)
		}
		r.arrive(fragment(r.datagram(data), 1, 24, 64))
		r.expect(s, want...)
	}
}

func TestOnlySoManyPacketsWaitForNoProgram(t *testing.T) {
	r := newRig(t, netsim.Config{})
	for range abi.MaxChores + 1 {
		r.Receive(r.Chain(0, r.datagram("").Bytes()))
	}
	equal(r, "dropped", r.dropped(abi.DropBudget), 1)
	r.world.Run(0)
}

func TestLongestDatagramGoesInFragments(t *testing.T) {
	inBothVersions(t, "there and back", func(r *rig) {
		longest := inet.MaxDatagram
		if r.local.Is4() {
			longest -= wire.IPv4Size
		}
		s, data := r.onPort(udp, 7), strings.Repeat("0123456", 10_000)
		equal(r, "a byte more", r.send(s, at(r.remote, 7), data[:longest+1]), syscall.EMSGSIZE)
		equal(r, "send", r.send(s, at(r.remote, 7), data[:longest]), 0)
		for _, f := range r.sent { // the checksum is the same with the addresses swapped
			f.Ethernet.To, f.IP.From, f.IP.To = us.Ethernet(), r.remote, r.local
			r.arrive(f)
		}
		r.expect(s, data[:longest])
	})
}

func TestICMP(t *testing.T) {
	refusal := wire.ICMP{Message: wire.PortUnreachable}
	inBothVersions(t, "a ping is answered", func(r *rig) {
		r.arrive(icmp(r.remote, r.local, wire.ICMP{Message: wire.EchoRequest, Rest: 77}, []byte("hello")))
		h, body := icmpOf(r.take(1)[0])
		equal(r, "header", h, wire.ICMP{Message: wire.EchoReply, Rest: 77})
		equal(r, "body", string(body), "hello")
	})
	inBothVersions(t, "a ping socket hears only its own answers", func(r *rig) {
		s := r.open(wire.ICMPFor(r.local), wire.Addr{})
		r.send(s, at(r.remote, 0), string(icmp(r.local, r.remote, wire.ICMP{Message: wire.EchoRequest, Rest: 5}, nil).Payload))
		h, _ := icmpOf(r.take(1)[0])
		equal(r, "identifier and number", h.Rest, uint32(s.Local.Port)<<16|5)
		answer := icmp(r.remote, r.local, wire.ICMP{Message: wire.EchoReply, Rest: h.Rest}, nil)
		r.arrive(icmp(r.remote, r.local, wire.ICMP{Message: wire.EchoReply, Rest: 5}, nil), answer)
		r.expect(s, string(answer.Payload))
	})
	inBothVersions(t, "a closed port is reported with a quote", func(r *rig) {
		r.arrive(r.datagram("data"))
		h, body := icmpOf(r.take(1)[0])
		equal(r, "header", h, refusal)
		equal(r, "quote", string(body), string(r.datagram("data").Bytes()[wire.EthernetSize:]))
	})
	inBothVersions(t, "such reports are rationed", func(r *rig) {
		for range 200 {
			r.arrive(r.datagram(""))
		}
		r.take(51)
	})
	inBothVersions(t, "a refusal reaches only a connected socket", func(r *rig) {
		s := r.onPort(udp, 7)
		r.send(s, at(r.remote, 9), "x")
		complaint := r.complaint(refusal, r.take(1)[0])
		r.arrive(complaint)
		equal(r, "unconnected", s.TakeError(), 0)
		s.Connect(at(r.remote, 9))
		r.arrive(complaint)
		equal(r, "connected", s.TakeError(), syscall.ECONNREFUSED)
	})
	inBothVersions(t, "the link cannot speak for loopback", func(r *rig) {
		s := r.onPort(udp, 7)
		s.Connect(at(r.local, 9))
		r.arrive(r.complaint(refusal, datagram(s.Local, s.Remote, "")))
		equal(r, "error", s.TakeError(), 0)
	})
	inBothVersions(t, "a narrow path is remembered for ten minutes", func(r *rig) {
		s, data := r.onPort(udp, 7), strings.Repeat("x", 1400)
		s.DontFragment = true
		r.send(s, at(r.remote, 9), data)
		r.arrive(r.complaint(wire.ICMP{Message: wire.TooBig, Rest: 1300}, r.take(1)[0]))
		equal(r, "at once", r.send(s, at(r.remote, 9), data), syscall.EMSGSIZE)
		r.world.Run(10 * time.Minute)
		equal(r, "later", r.send(s, at(r.remote, 9), data), 0)
	})
}

func TestBroadcast(t *testing.T) {
	r, all := newRig(t, netsim.Config{}).meet(), addr("10.0.255.255")
	s := r.onPort(udp, 7)
	r.arrive(datagram(at(r.remote, 9), at(all, 7), "heard"), datagram(at(r.remote, 9), at(all, 8), "not refused"))
	r.expect(s, "heard")
	equal(r, "without leave", r.send(s, at(all, 9), "x"), syscall.EACCES)
	s.Broadcast = true
	r.send(s, at(all, 9), "x")
	equal(r, "next hop", r.take(1)[0].Ethernet.To, wire.GroupMAC(wire.Broadcast))
}

func TestBroadcastReachesEverySocketOnItsPort(t *testing.T) {
	r, all, shared := newRig(t, netsim.Config{}), addr("10.0.255.255"), inet.Options{ReuseAddr: true}
	first, second, named := r.bound(udp, at(wire.Addr{}, 7), shared), r.bound(udp, at(wire.Addr{}, 7), shared), r.bound(udp, at(all, 7), shared)
	elsewhere, v6 := r.bound(udp, at(r.local, 7), shared), r.bound(udp, at(wire.Addr{}, 7), inet.Options{ReuseAddr: true, V6Only: true})
	r.arrive(datagram(at(r.remote, 9), at(all, 7), "to all"), r.datagram("to one"))
	r.expect(first, "to all")
	r.expect(second, "to all")
	r.expect(named, "to all")
	r.expect(elsewhere, "to one")
	r.expect(v6)
}

func TestInboundMachineOnlyAnswers(t *testing.T) {
	r := newRig(t, netsim.Config{Inbound: true}).meet()
	s := r.onPort(udp, 7)
	equal(r, "connect", r.open(tcp, wire.Any4).Connect(at(r.remote, 80)), syscall.ENETUNREACH)
	equal(r, "over loopback", r.send(s, at(wire.Loopback4, 7), "x"), 0)
	equal(r, "before it is called", r.send(s, at(r.remote, 9), "x"), syscall.ENETUNREACH)
	r.arrive(r.datagram("hello"), advertisement("2001:db8::", 1800))
	equal(r, "afterwards", r.send(s, at(r.remote, 9), "x"), 0)
	r.take(1)
	equal(r, "router", r.Network().Router, abi.IP{})
	r.call(r.onPort(tcp, 80), 1000)
}
