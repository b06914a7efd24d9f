package wire

// ICMPSize is that of the header.
const ICMPSize = 8

// ICMP is the header of either version (RFC 792, RFC 4443), which number their messages differently.
type ICMP struct {
	Message Message
	Rest    uint32 // an echo's identifier and number, an MTU, or flags
}

// A Message is what an ICMP packet says.
type Message uint8

// The messages. The errors come last.
const (
	Unknown Message = iota
	EchoRequest
	EchoReply
	RouterSolicitation
	RouterAdvertisement
	NeighborSolicitation
	NeighborAdvertisement

	NetworkUnreachable
	HostUnreachable // or anything else that is unreachable, and has no name here
	PortUnreachable
	TooBig
	TimeExceeded
)

// IsError reports whether m is about a packet, whose start follows the header.
func (m Message) IsError() bool { return m >= NetworkUnreachable }

// IsDiscovery reports whether m belongs to neighbour discovery (RFC 4861).
func (m Message) IsDiscovery() bool { return RouterSolicitation <= m && m <= NeighborAdvertisement }

type typeAndCode [2]byte

// numbers has each message's for IPv4, if it has any, and for IPv6.
var numbers = [...][2]typeAndCode{
	EchoRequest:           {{8, 0}, {128, 0}},
	EchoReply:             {{0, 0}, {129, 0}},
	RouterSolicitation:    {1: {133, 0}},
	RouterAdvertisement:   {1: {134, 0}},
	NeighborSolicitation:  {1: {135, 0}},
	NeighborAdvertisement: {1: {136, 0}},
	NetworkUnreachable:    {{3, 0}, {1, 0}},
	HostUnreachable:       {{3, 1}, {1, 3}},
	PortUnreachable:       {{3, 3}, {1, 4}},
	TooBig:                {{3, 4}, {2, 0}},
	TimeExceeded:          {{11, 0}, {3, 0}},
}

func (m Message) number(p Protocol) typeAndCode {
	return numbers[m][flagIf[uint8](p == ProtocolICMP6, 1)]
}

// ICMPFor returns the version of ICMP that goes with an address.
func ICMPFor(a Addr) Protocol {
	if a.Is4() {
		return ProtocolICMP4
	}
	return ProtocolICMP6
}

// Parse reports whether b has a header.
func (h *ICMP) Parse(b []byte, p Protocol) bool {
	if len(b) < ICMPSize {
		return false
	}
	*h = ICMP{Rest: get32(b[4:])}
	if b[0] == HostUnreachable.number(p)[0] {
		h.Message = HostUnreachable
	}
	for m := EchoRequest; int(m) < len(numbers); m++ {
		if m.number(p) == typeAndCode(b) && (p == ProtocolICMP6 || !m.IsDiscovery()) {
			h.Message = m
		}
	}
	return true
}

// Put fills b, and leaves its checksum 0.
func (h *ICMP) Put(b []byte, p Protocol) {
	*(*typeAndCode)(b), b[2], b[3] = h.Message.number(p), 0, 0
	put32(b[4:], h.Rest)
}

// The flags of a NeighborAdvertisement, and the hop limit which shows that no router has passed a message on.
const (
	Solicited     = 1 << 30
	Override      = 1 << 29
	OnLinkHops    = 255
	DiscoverySize = 24 // at most, for Put
)

// Discovery is what follows the header of a message of neighbour discovery.
type Discovery struct {
	Target Addr   // of one about a neighbour
	MAC    MAC    // the sender's, or zero
	Prefix Prefix // from which a router says to make an address, if any
}

const (
	optionSourceMAC = 1
	optionTargetMAC = 2
	optionPrefix    = 3
)

// Parse reports whether b is well formed.
func (d *Discovery) Parse(b []byte, m Message) bool {
	const autonomous = 0x40
	*d = Discovery{}
	switch {
	case m == RouterAdvertisement && len(b) >= 8:
		b = b[8:]
	case m >= NeighborSolicitation && len(b) >= 16:
		d.Target, b = AddrOf(b[:16]), b[16:]
	default:
		return false
	}
	for len(b) > 0 {
		if len(b) < 8 || b[1] == 0 || 8*int(b[1]) > len(b) {
			return false
		}
		switch option := b[:8*int(b[1])]; {
		case option[0] == optionSourceMAC || option[0] == optionTargetMAC:
			d.MAC = MAC(option[2:])
		case option[0] == optionPrefix && len(option) == 32 && option[2] == 64 && option[3]&autonomous != 0 && get32(option[4:]) > 0:
			d.Prefix = Prefix{AddrOf(option[16:]), 64}
		}
		b = b[8*int(b[1]):]
	}
	return !d.MAC.IsGroup() && !d.Target.IsMulticast() && !d.Target.Is4()
}

// Put writes a solicitation or a neighbour's advertisement, and returns the part of b that it used.
func (d *Discovery) Put(b []byte, m Message) []byte {
	size := 0
	if m != RouterSolicitation {
		d.Target.Put(b[:16])
		size = 16
	}
	b[size], b[size+1] = optionSourceMAC, 1
	if m == NeighborAdvertisement {
		b[size] = optionTargetMAC
	}
	*(*MAC)(b[size+2:]) = d.MAC
	return b[:size+8]
}
