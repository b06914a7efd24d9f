package wire

// The sizes of the headers, without options.
const (
	UDPSize = 8
	TCPSize = 20
)

// ChecksumAt returns where a protocol's header has its checksum.
func (p Protocol) ChecksumAt() int {
	switch p {
	case ProtocolTCP:
		return 16
	case ProtocolUDP:
		return 6
	}
	return 2
}

// Ports returns those with which a header of UDP or TCP begins.
func Ports(b []byte) (from, to Port) { return Port(get16(b)), Port(get16(b[2:])) }

// UDP is a datagram's header (RFC 768).
type UDP struct {
	From, To    Port
	Length      int // of what follows the header
	HasChecksum bool
}

// Parse reports whether b has a header.
func (h *UDP) Parse(b []byte) bool {
	if len(b) < UDPSize {
		return false
	}
	h.From, h.To = Ports(b)
	h.Length, h.HasChecksum = int(get16(b[4:]))-UDPSize, get16(b[6:]) != 0
	return h.Length >= 0
}

// Put fills b, and leaves its checksum 0.
func (h *UDP) Put(b []byte) {
	put64(b, uint64(h.From)<<48|uint64(h.To)<<32|uint64(UDPSize+h.Length)<<16)
}

// A Seq numbers the bytes of a TCP stream. It wraps round, so only near ones can be compared.
type Seq uint32

// Add returns the number n further on.
func (s Seq) Add(n int) Seq { return s + Seq(n) }

// Minus returns how far s is after another, which is negative if it is before.
func (s Seq) Minus(other Seq) int { return int(int32(s - other)) }

// Before reports whether s comes before another.
func (s Seq) Before(other Seq) bool { return s.Minus(other) < 0 }

// A Range runs from Start up to End, and leaves that out.
type Range struct{ Start, End Seq }

// Len returns how many numbers r holds.
func (r Range) Len() int { return r.End.Minus(r.Start) }

// Flags are a segment's control bits.
type Flags uint8

// The flags that are known here.
const (
	FIN Flags = 1 << iota
	SYN
	RST
	PSH
	ACK
)

// TCP is a segment's header (RFC 9293), with its options.
type TCP struct {
	From, To Port
	Seq, Ack Seq
	Flags    Flags
	Window   uint16

	// A SYN's.
	MSS           uint16 // or 0
	Scales        bool
	Scale         uint8
	SACKPermitted bool

	Timestamped     bool // RFC 7323
	Timestamp, Echo Seq
	SACKCount       uint8 // RFC 2018
	SACKs           [4]Range
}

// Has reports whether h has any of the flags.
func (h *TCP) Has(flags Flags) bool { return h.Flags&flags != 0 }

// The kinds of option.
const (
	optionEnd           = 0
	optionNothing       = 1
	optionMSS           = 2
	optionScale         = 3
	optionSACKPermitted = 4
	optionSACK          = 5
	optionTimestamp     = 8
)

// TimestampSize is the room that the option takes, with its padding.
const TimestampSize = 12

// SeqOf returns the number in the first 8 bytes of a header, which are all that an ICMP error must quote.
func SeqOf(b []byte) Seq { return Seq(get32(b[4:])) }

// Parse returns the size of the header that b begins with, or 0. It ignores the options from a malformed one on.
func (h *TCP) Parse(b []byte) (size int) {
	if len(b) < TCPSize {
		return 0
	}
	size = 4 * int(b[12]>>4)
	if size < TCPSize || size > len(b) {
		return 0
	}
	*h = TCP{Seq: SeqOf(b), Ack: Seq(get32(b[8:])), Flags: Flags(b[13]) & (FIN | SYN | RST | PSH | ACK), Window: get16(b[14:])}
	h.From, h.To = Ports(b)
	for options := b[TCPSize:size]; len(options) > 1 && options[0] != optionEnd; {
		length := int(options[1])
		switch {
		case options[0] == optionNothing:
			length = 1
		case length < 2 || length > len(options):
			return size
		default:
			h.parseOption(options[0], options[2:length])
		}
		options = options[length:]
	}
	return size
}

func (h *TCP) parseOption(kind byte, value []byte) {
	const maxScale = 14
	switch {
	case kind == optionTimestamp && len(value) == 8:
		h.Timestamped, h.Timestamp, h.Echo = true, Seq(get32(value)), Seq(get32(value[4:]))
	case kind == optionSACK:
		for ; len(value) >= 8 && int(h.SACKCount) < len(h.SACKs); value = value[8:] {
			h.SACKs[h.SACKCount] = Range{Seq(get32(value)), Seq(get32(value[4:]))}
			h.SACKCount++
		}
	case !h.Has(SYN):
	case kind == optionMSS && len(value) == 2:
		h.MSS = get16(value)
	case kind == optionScale && len(value) == 1:
		h.Scales, h.Scale = true, min(value[0], maxScale)
	case kind == optionSACKPermitted && len(value) == 0:
		h.SACKPermitted = true
	}
}

// SACKSize returns the room that h's blocks take.
func (h *TCP) SACKSize() int { return int(flagIf(h.SACKCount > 0, 4+8*h.SACKCount)) }

// Size returns the room that Put needs.
func (h *TCP) Size() int {
	return TCPSize + h.SACKSize() +
		int(flagIf[uint8](h.MSS != 0, 4)+flagIf[uint8](h.Scales, 4)+flagIf[uint8](h.SACKPermitted, 4)+flagIf[uint8](h.Timestamped, TimestampSize))
}

// Put fills b, which is Size bytes, and leaves its checksum 0.
func (h *TCP) Put(b []byte) {
	const padded = optionNothing<<24 | optionNothing<<16
	word := func(w uint32) {
		put32(b, w)
		b = b[4:]
	}
	size := uint32(len(b))
	word(uint32(h.From)<<16 | uint32(h.To))
	word(uint32(h.Seq))
	word(uint32(h.Ack))
	word(size/4<<28 | uint32(h.Flags)<<16 | uint32(h.Window))
	word(0)
	if h.MSS != 0 {
		word(optionMSS<<24 | 4<<16 | uint32(h.MSS))
	}
	if h.Scales {
		word(optionNothing<<24 | optionScale<<16 | 3<<8 | uint32(h.Scale))
	}
	if h.SACKPermitted {
		word(padded | optionSACKPermitted<<8 | 2)
	}
	if h.Timestamped {
		word(padded | optionTimestamp<<8 | 10)
		word(uint32(h.Timestamp))
		word(uint32(h.Echo))
	}
	if h.SACKCount > 0 {
		word(padded | optionSACK<<8 | uint32(2+8*h.SACKCount))
		for _, block := range h.SACKs[:h.SACKCount] {
			word(uint32(block.Start))
			word(uint32(block.End))
		}
	}
}
