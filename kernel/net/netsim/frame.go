package netsim

import (
	"encoding/binary"
	"slices"

	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A Station is a place on the link, whose number gives its addresses.
type Station uint16

// Gateway is every Machine's, for IPv4.
const Gateway Station = 254

// Ethernet returns s's address there.
func (s Station) Ethernet() wire.MAC { return wire.MAC{2, 0, 0, 0, byte(s >> 8), byte(s)} }

// IPv4 returns s's address in 10.0.0.0/16.
func (s Station) IPv4() wire.Addr { return wire.AddrOf([]byte{10, 0, byte(s >> 8), byte(s)}) }

// IPv6 returns s's link-local address.
func (s Station) IPv6() wire.Addr { return wire.LinkLocal.WithInterface(s.Ethernet()) }

// A Frame is one of IP, or else of ARP, whose IP is zero.
type Frame struct {
	Ethernet wire.Ethernet
	IP       wire.IP
	Payload  []byte
}

// ReadFrame takes apart one that is well formed.
func ReadFrame(b []byte) (f Frame) {
	f.Ethernet.Parse(b)
	f.Payload = b[wire.EthernetSize:]
	if f.Ethernet.Type != wire.TypeARP {
		size := f.IP.Parse(f.Payload)
		f.Payload = f.Payload[size:][:f.IP.Length]
	}
	return f
}

// Bytes puts f together. It works out the type and the length.
func (f Frame) Bytes() []byte {
	var header []byte
	f.Ethernet.Type = wire.TypeARP
	if f.IP != (wire.IP{}) {
		f.Ethernet.Type, f.IP.Length = wire.TypeIPv6, len(f.Payload)
		if f.IP.To.Is4() {
			f.Ethernet.Type = wire.TypeIPv4
		}
		header = make([]byte, f.IP.Size())
		f.IP.Put(header)
	}
	b := slices.Concat(make([]byte, wire.EthernetSize), header, f.Payload)
	f.Ethernet.Put(b)
	return b
}

// TCP returns f's segment.
func (f Frame) TCP() (h wire.TCP, data []byte) {
	size := h.Parse(f.Payload)
	return h, f.Payload[size:]
}

// WithTCP returns f with a segment as its payload.
func (f Frame) WithTCP(h wire.TCP, data []byte) Frame {
	header := make([]byte, h.Size())
	h.Put(header)
	return f.With(wire.ProtocolTCP, append(header, data...))
}

// With returns f with a payload, in which it fills in the checksum.
func (f Frame) With(protocol wire.Protocol, payload []byte) Frame {
	f.IP.Protocol, f.Payload = protocol, payload
	field := payload[protocol.ChecksumAt():][:2]
	clear(field)
	binary.BigEndian.PutUint16(field, f.Checksum())
	return f
}

// Checksum is 0 if the payload's is right.
func (f Frame) Checksum() uint16 {
	var sum wire.Sum
	if f.IP.Protocol != wire.ProtocolICMP4 {
		sum = wire.PseudoHeader(f.IP.From, f.IP.To, f.IP.Protocol, len(f.Payload))
	}
	sum.Add(f.Payload)
	return sum.Checksum()
}
