package wire

// An EtherType says what a frame holds.
type EtherType uint16

// The types that are known here.
const (
	TypeIPv4 EtherType = 0x0800
	TypeARP  EtherType = 0x0806
	TypeIPv6 EtherType = 0x86dd
)

// The sizes of the two headers.
const (
	EthernetSize = 14
	ARPSize      = 28
)

// Ethernet is a frame's header.
type Ethernet struct {
	To, From MAC
	Type     EtherType
}

// Parse reports whether b has a header.
func (h *Ethernet) Parse(b []byte) bool {
	if len(b) < EthernetSize {
		return false
	}
	*h = Ethernet{MAC(b), MAC(b[6:]), EtherType(get16(b[12:]))}
	return true
}

// Put fills b.
func (h *Ethernet) Put(b []byte) {
	*(*MAC)(b), *(*MAC)(b[6:]) = h.To, h.From
	put16(b[12:], uint16(h.Type))
}

// ARP asks who has an IPv4 address, or answers (RFC 826).
type ARP struct {
	Reply                bool
	SenderMAC, TargetMAC MAC
	Sender, Target       Addr
}

// arpStart says that it is for Ethernet and IPv4, and has the top half of the operation.
const arpStart = "\x00\x01\x08\x00\x06\x04\x00"

const arpRequest, arpReply = 1, 2

// Parse reports whether b is a request or a reply.
func (h *ARP) Parse(b []byte) bool {
	if len(b) < ARPSize || string(b[:7]) != arpStart || b[7] != arpRequest && b[7] != arpReply {
		return false
	}
	*h = ARP{b[7] == arpReply, MAC(b[8:]), MAC(b[18:]), AddrOf(b[14:18]), AddrOf(b[24:28])}
	return true
}

// Put fills b.
func (h *ARP) Put(b []byte) {
	copy(b, arpStart)
	b[7] = arpRequest
	if h.Reply {
		b[7] = arpReply
	}
	*(*MAC)(b[8:]), *(*MAC)(b[18:]) = h.SenderMAC, h.TargetMAC
	h.Sender.Put(b[14:18])
	h.Target.Put(b[24:28])
}
