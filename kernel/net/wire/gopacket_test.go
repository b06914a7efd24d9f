package wire

import (
	"bytes"
	"encoding/binary"
	"net"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"pgregory.net/rapid"
)

// In these tests gopacket writes a header. Put must give the same bytes, and Parse must give back the fields.

func serialize(t rapid.TB, all ...gopacket.SerializableLayer) []byte {
	b := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(b, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, all...); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func netIP(a Addr) net.IP {
	b := a.Bytes()
	if a.Is4() {
		return b[12:]
	}
	return b[:]
}

func drawAddr(t *rapid.T, is4 bool) Addr {
	if is4 {
		return Addr{lo: mapped | uint64(rapid.Uint32().Draw(t, "address"))}
	}
	return Addr{0x2001<<48 | uint64(rapid.Uint32().Draw(t, "network")), rapid.Uint64().Draw(t, "host")}
}

func draw[T any](t *rapid.T) T { return rapid.Make[T]().Draw(t, "field") }

func drawData(t *rapid.T) []byte { return rapid.SliceOf(rapid.Byte()).Draw(t, "data") }

// drawNetwork returns a header for gopacket's checksums, and a function that fills in ours.
func drawNetwork(t *rapid.T, is4 bool, p Protocol) (gopacket.NetworkLayer, func([]byte)) {
	from, to := drawAddr(t, is4), drawAddr(t, is4)
	seal := func(b []byte) {
		var sum Sum
		if p != ProtocolICMP4 {
			sum = PseudoHeader(from, to, p, len(b))
		}
		sum.Add(b)
		checksum := sum.Checksum()
		if checksum == 0 && p == ProtocolUDP {
			checksum = 0xffff
		}
		put16(b[p.ChecksumAt():], checksum)
	}
	if is4 {
		return &layers.IPv4{SrcIP: netIP(from), DstIP: netIP(to)}, seal
	}
	return &layers.IPv6{SrcIP: netIP(from), DstIP: netIP(to)}, seal
}

func agree[H comparable](t rapid.TB, ours, theirs []byte, parsed, want H) {
	if !bytes.Equal(ours, theirs) {
		t.Fatalf("Put gives\n%x, and gopacket\n%x", ours, theirs)
	}
	if parsed != want {
		t.Fatalf("Parse gives\n%+v, not\n%+v", parsed, want)
	}
}

func TestEthernetAndARPAgreeWithGopacket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type both struct {
			Ethernet
			ARP
		}
		e, a := Ethernet{draw[MAC](t), draw[MAC](t), TypeARP}, ARP{draw[bool](t), draw[MAC](t), draw[MAC](t), drawAddr(t, true), drawAddr(t, true)}
		theirs := serialize(t, &layers.Ethernet{DstMAC: e.To[:], SrcMAC: e.From[:], EthernetType: layers.EthernetTypeARP}, &layers.ARP{
			AddrType: layers.LinkTypeEthernet, Protocol: layers.EthernetTypeIPv4, Operation: layers.ARPRequest + flagIf[uint16](a.Reply, 1),
			SourceHwAddress: a.SenderMAC[:], SourceProtAddress: netIP(a.Sender), DstHwAddress: a.TargetMAC[:], DstProtAddress: netIP(a.Target),
		})
		var parsed both
		ours := make([]byte, len(theirs))
		e.Put(ours)
		a.Put(ours[EthernetSize:])
		parsed.Ethernet.Parse(theirs)
		parsed.ARP.Parse(theirs[EthernetSize:])
		agree(t, ours, theirs, parsed, both{e, a})
	})
}

func TestIPAgreesWithGopacket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		is4, data := draw[bool](t), gopacket.Payload(drawData(t))
		h := IP{drawAddr(t, is4), drawAddr(t, is4), ProtocolUDP, draw[uint8](t), draw[uint8](t), len(data), draw[Fragment](t)}
		h.Offset &^= 7
		var theirs []byte
		ip6 := &layers.IPv6{Version: 6, TrafficClass: h.Class, NextHeader: layers.IPProtocolUDP, HopLimit: h.HopLimit, SrcIP: netIP(h.From), DstIP: netIP(h.To)}
		switch {
		case is4:
			h.ID &= 0xffff
			theirs = serialize(t, &layers.IPv4{
				Version: 4, TOS: h.Class, Id: uint16(h.ID), FragOffset: h.Offset / 8, TTL: h.HopLimit, Protocol: layers.IPProtocolUDP, SrcIP: netIP(h.From), DstIP: netIP(h.To),
				Flags: flagIf(h.More, layers.IPv4MoreFragments) | flagIf(h.DontFragment, layers.IPv4DontFragment),
			}, data)
		case h.IsPart():
			h.DontFragment, ip6.NextHeader = false, layers.IPProtocolIPv6Fragment
			theirs = serialize(t, ip6, &layers.IPv6Fragment{NextHeader: layers.IPProtocolUDP, FragmentOffset: h.Offset / 8, MoreFragments: h.More, Identification: h.ID}, data)
		default:
			h.Fragment = Fragment{}
			theirs = serialize(t, ip6, data)
		}
		var parsed IP
		ours := make([]byte, h.Size())
		h.Put(ours)
		agree(t, ours, theirs[:parsed.Parse(theirs)], parsed, h)
	})
}

func TestUDPAgreesWithGopacket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := drawData(t)
		network, seal := drawNetwork(t, draw[bool](t), ProtocolUDP)
		h := UDP{draw[Port](t), draw[Port](t), len(data), true}
		layer := &layers.UDP{SrcPort: layers.UDPPort(h.From), DstPort: layers.UDPPort(h.To)}
		layer.SetNetworkLayerForChecksum(network)
		theirs, ours := serialize(t, layer, gopacket.Payload(data)), append(make([]byte, UDPSize), data...)
		var parsed UDP
		h.Put(ours)
		seal(ours)
		parsed.Parse(theirs)
		agree(t, ours, theirs, parsed, h)
	})
}

func TestTCPAgreesWithGopacket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := TCP{From: draw[Port](t), To: draw[Port](t), Seq: draw[Seq](t), Ack: draw[Seq](t), Flags: Flags(rapid.IntRange(0, 31).Draw(t, "flags")), Window: draw[uint16](t)}
		layer := &layers.TCP{
			SrcPort: layers.TCPPort(h.From), DstPort: layers.TCPPort(h.To), Seq: uint32(h.Seq), Ack: uint32(h.Ack), Window: h.Window,
			FIN: h.Has(FIN), SYN: h.Has(SYN), RST: h.Has(RST), PSH: h.Has(PSH), ACK: h.Has(ACK),
		}
		option := func(kind layers.TCPOptionKind, value any) {
			b, _ := binary.Append(nil, binary.BigEndian, value)
			padding := slices.Repeat([]layers.TCPOption{{OptionType: layers.TCPOptionKindNop}}, -(2+len(b))&3)
			layer.Options = append(append(layer.Options, padding...), layers.TCPOption{OptionType: kind, OptionData: b})
		}
		if h.Has(SYN) && draw[bool](t) {
			h.MSS = draw[uint16](t) | 1
			option(layers.TCPOptionKindMSS, h.MSS)
		}
		if h.Has(SYN) && draw[bool](t) {
			h.Scales, h.Scale = true, draw[uint8](t)%15
			option(layers.TCPOptionKindWindowScale, h.Scale)
		}
		if h.Has(SYN) && draw[bool](t) {
			h.SACKPermitted = true
			option(layers.TCPOptionKindSACKPermitted, []byte{})
		}
		if draw[bool](t) {
			h.Timestamped, h.Timestamp, h.Echo = true, draw[Seq](t), draw[Seq](t)
			option(layers.TCPOptionKindTimestamps, []Seq{h.Timestamp, h.Echo})
		}
		if !h.Has(SYN) && draw[bool](t) {
			h.SACKCount = uint8(copy(h.SACKs[:], rapid.SliceOfN(rapid.Make[Range](), 1, 4-int(flagIf[uint8](h.Timestamped, 1))).Draw(t, "blocks")))
			option(layers.TCPOptionKindSACK, h.SACKs[:h.SACKCount])
		}
		data := drawData(t)
		network, seal := drawNetwork(t, draw[bool](t), ProtocolTCP)
		layer.SetNetworkLayerForChecksum(network)
		theirs, ours := serialize(t, layer, gopacket.Payload(data)), append(make([]byte, h.Size()), data...)
		var parsed TCP
		h.Put(ours[:h.Size()])
		seal(ours)
		if size := parsed.Parse(theirs); size != h.Size() {
			t.Fatalf("Parse gives a size of %d, not %d", size, h.Size())
		}
		agree(t, ours, theirs, parsed, h)
	})
}

func TestICMPAgreesWithGopacket(t *testing.T) {
	four, six := layers.CreateICMPv4TypeCode, layers.CreateICMPv6TypeCode
	const unreachable4, unreachable6 = layers.ICMPv4TypeDestinationUnreachable, layers.ICMPv6TypeDestinationUnreachable
	for _, c := range []struct {
		message Message
		four    layers.ICMPv4TypeCode
		six     layers.ICMPv6TypeCode
	}{
		{EchoRequest, four(layers.ICMPv4TypeEchoRequest, 0), six(layers.ICMPv6TypeEchoRequest, 0)},
		{EchoReply, four(layers.ICMPv4TypeEchoReply, 0), six(layers.ICMPv6TypeEchoReply, 0)},
		{NetworkUnreachable, four(unreachable4, layers.ICMPv4CodeNet), six(unreachable6, layers.ICMPv6CodeNoRouteToDst)},
		{HostUnreachable, four(unreachable4, layers.ICMPv4CodeHost), six(unreachable6, layers.ICMPv6CodeAddressUnreachable)},
		{PortUnreachable, four(unreachable4, layers.ICMPv4CodePort), six(unreachable6, layers.ICMPv6CodePortUnreachable)},
		{TooBig, four(unreachable4, layers.ICMPv4CodeFragmentationNeeded), six(layers.ICMPv6TypePacketTooBig, 0)},
		{TimeExceeded, four(layers.ICMPv4TypeTimeExceeded, 0), six(layers.ICMPv6TypeTimeExceeded, 0)},
	} {
		rapid.Check(t, func(t *rapid.T) {
			h, is4, p := ICMP{c.message, draw[uint32](t)}, draw[bool](t), ProtocolICMP6
			if is4 {
				p = ProtocolICMP4
			}
			network, seal := drawNetwork(t, is4, p)
			theirs := serialize(t, &layers.ICMPv4{TypeCode: c.four, Id: uint16(h.Rest >> 16), Seq: uint16(h.Rest)})
			if !is4 {
				layer := &layers.ICMPv6{TypeCode: c.six}
				layer.SetNetworkLayerForChecksum(network)
				theirs = serialize(t, layer, &layers.ICMPv6Echo{Identifier: uint16(h.Rest >> 16), SeqNumber: uint16(h.Rest)})
			}
			var parsed ICMP
			ours := make([]byte, ICMPSize)
			h.Put(ours, p)
			seal(ours)
			parsed.Parse(theirs, p)
			agree(t, ours, theirs, parsed, h)
		})
	}
}

func TestDiscoveryAgreesWithGopacket(t *testing.T) {
	type both struct {
		ICMP
		Discovery
	}
	mac := MAC{2, 3, 4, 5, 6, 7}
	target := LinkLocal.WithInterface(mac)
	source := layers.ICMPv6Options{{Type: layers.ICMPv6OptSourceAddress, Data: mac[:]}}
	const autonomous, solicitedAndOverride = 0x40, 0x60
	prefix := append([]byte{64, autonomous, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0}, net.ParseIP("2001:db8::")...)
	for _, c := range []struct {
		kind  uint8
		layer gopacket.SerializableLayer
		want  both
	}{
		{layers.ICMPv6TypeRouterSolicitation, &layers.ICMPv6RouterSolicitation{Options: source}, both{ICMP{RouterSolicitation, 0}, Discovery{MAC: mac}}},
		{layers.ICMPv6TypeRouterAdvertisement,
			&layers.ICMPv6RouterAdvertisement{RouterLifetime: 9, Options: append(source, layers.ICMPv6Option{Type: layers.ICMPv6OptPrefixInfo, Data: prefix})},
			both{ICMP{RouterAdvertisement, 9}, Discovery{MAC: mac, Prefix: Prefix{Addr{hi: 0x20010db8 << 32}, 64}}}},
		{layers.ICMPv6TypeNeighborSolicitation, &layers.ICMPv6NeighborSolicitation{TargetAddress: netIP(target), Options: source},
			both{ICMP{NeighborSolicitation, 0}, Discovery{Target: target, MAC: mac}}},
		{layers.ICMPv6TypeNeighborAdvertisement,
			&layers.ICMPv6NeighborAdvertisement{Flags: solicitedAndOverride, TargetAddress: netIP(target), Options: layers.ICMPv6Options{{Type: layers.ICMPv6OptTargetAddress, Data: mac[:]}}},
			both{ICMP{NeighborAdvertisement, Solicited | Override}, Discovery{Target: target, MAC: mac}}},
	} {
		theirs, m := append([]byte{c.kind, 0, 0, 0}, serialize(t, c.layer)...), c.want.Message
		// A host never writes a router's advertisement, and never reads a solicitation for one.
		ours, parsed := theirs, c.want
		if m != RouterAdvertisement {
			ours = append(make([]byte, ICMPSize), c.want.Discovery.Put(make([]byte, DiscoverySize), m)...)
			c.want.ICMP.Put(ours, ProtocolICMP6)
		}
		if m != RouterSolicitation {
			parsed = both{}
			parsed.ICMP.Parse(theirs, ProtocolICMP6)
			parsed.Discovery.Parse(theirs[ICMPSize:], m)
		}
		agree(t, ours, theirs, parsed, c.want)
	}
}
