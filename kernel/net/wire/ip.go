package wire

// A Protocol says what follows an IP header.
type Protocol uint8

// The protocols that are known here, and IPv6's extension headers.
const (
	ProtocolICMP4 Protocol = 1
	ProtocolTCP   Protocol = 6
	ProtocolUDP   Protocol = 17
	ProtocolICMP6 Protocol = 58

	hopByHop           Protocol = 0
	routing            Protocol = 43
	fragmentHeader     Protocol = 44
	destinationOptions Protocol = 60
)

// The sizes of the headers that Put writes.
const (
	IPv4Size     = 20
	IPv6Size     = 40
	fragmentSize = 8
)

// IP is the header of either version (RFC 791, RFC 8200).
type IP struct {
	From, To Addr
	Protocol Protocol
	HopLimit uint8
	Class    uint8 // the type of service, or traffic class
	Length   int   // of what follows the header
	Fragment
}

// A Fragment says which part of a datagram a packet is.
type Fragment struct {
	ID           uint32
	Offset       uint16
	More         bool
	DontFragment bool // only IPv4 says so
}

// IsPart reports whether the packet is less than a whole datagram.
func (f Fragment) IsPart() bool { return f.More || f.Offset != 0 }

// The flags of IPv4, beside its offset.
const dontFragment, moreFragments = 1 << 14, 1 << 13

// Parse returns the size of the header that b begins with, or 0. Options and extension headers
// count, and are passed over. b may be shorter than the header says, as it is in an ICMP error.
func (h *IP) Parse(b []byte) (size int) {
	switch {
	case len(b) >= IPv4Size && b[0]>>4 == 4:
		size = h.parse4(b)
	case len(b) >= IPv6Size && b[0]>>4 == 6:
		size = h.parse6(b)
	}
	if h.Length < 0 {
		return 0
	}
	return size
}

func (h *IP) parse4(b []byte) (size int) {
	size = 4 * int(b[0]&0xf)
	if size < IPv4Size || size > len(b) {
		return 0
	}
	flags := get16(b[6:])
	*h = IP{
		From: AddrOf(b[12:16]), To: AddrOf(b[16:20]), Protocol: Protocol(b[9]), HopLimit: b[8], Class: b[1], Length: int(get16(b[2:])) - size,
		Fragment: Fragment{uint32(get16(b[4:])), flags << 3, flags&moreFragments != 0, flags&dontFragment != 0},
	}
	return size
}

func (h *IP) parse6(b []byte) (size int) {
	const maxExtensions = 4
	*h = IP{From: AddrOf(b[8:24]), To: AddrOf(b[24:40]), Protocol: Protocol(b[6]), HopLimit: b[7], Class: byte(get16(b) >> 4)}
	if h.From.Is4() || h.To.Is4() {
		return 0
	}
	size = IPv6Size
	for n := 0; h.Protocol.extends() && !h.IsPart(); n++ {
		e := b[size:]
		if n == maxExtensions || len(e) < 8 || h.Protocol == routing && e[3] != 0 { // that has hops left
			return 0
		}
		size += 8
		if h.Protocol == fragmentHeader {
			h.Fragment = Fragment{ID: get32(e[4:]), Offset: get16(e[2:]) &^ 7, More: e[3]&1 != 0}
		} else {
			size += 8 * int(e[1])
		}
		if size > len(b) {
			return 0
		}
		h.Protocol = Protocol(e[0])
	}
	h.Length = IPv6Size + int(get16(b[4:])) - size
	return size
}

func (p Protocol) extends() bool {
	return p == hopByHop || p == routing || p == fragmentHeader || p == destinationOptions
}

// Size returns the room that Put needs.
func (h *IP) Size() int {
	if !h.To.Is4() && h.IsPart() {
		return IPv6Size + fragmentSize
	}
	return HeaderSize(h.To)
}

// HeaderSize is that for a whole datagram to an address.
func HeaderSize(to Addr) int {
	if to.Is4() {
		return IPv4Size
	}
	return IPv6Size
}

// Put fills b.
func (h *IP) Put(b []byte) {
	if h.To.Is4() {
		h.put4(b)
	} else {
		h.put6(b)
	}
}

func (h *IP) put4(b []byte) {
	flags := h.Offset>>3 | flagIf[uint16](h.More, moreFragments) | flagIf[uint16](h.DontFragment, dontFragment)
	b[0], b[1] = 4<<4|IPv4Size/4, h.Class
	put16(b[2:], uint16(IPv4Size+h.Length))
	put16(b[4:], uint16(h.ID))
	put16(b[6:], flags)
	b[8], b[9], b[10], b[11] = h.HopLimit, byte(h.Protocol), 0, 0
	h.From.Put(b[12:16])
	h.To.Put(b[16:20])
	var sum Sum
	sum.Add(b[:IPv4Size])
	put16(b[10:], sum.Checksum())
}

func (h *IP) put6(b []byte) {
	put32(b, 6<<28|uint32(h.Class)<<20)
	put16(b[4:], uint16(h.Size()-IPv6Size+h.Length))
	b[6], b[7] = byte(h.Protocol), h.HopLimit
	h.From.Put(b[8:24])
	h.To.Put(b[24:40])
	if h.IsPart() {
		b[6], b[40], b[41] = byte(fragmentHeader), byte(h.Protocol), 0
		put16(b[42:], h.Offset|flagIf[uint16](h.More, 1))
		put32(b[44:], h.ID)
	}
}

func flagIf[F ~uint8 | ~uint16](set bool, flag F) F {
	if set {
		return flag
	}
	return 0
}
