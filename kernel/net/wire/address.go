// Package wire has the formats of the internet's packets, and nothing that remembers one.
//
// Each header is a struct. Its Parse checks what it is given, which may be anything, and
// its Put fills room that the caller has made.
package wire

import "encoding/binary"

// Numbers are in the network's order.

func get16(b []byte) uint16    { return binary.BigEndian.Uint16(b) }
func get32(b []byte) uint32    { return binary.BigEndian.Uint32(b) }
func get64(b []byte) uint64    { return binary.BigEndian.Uint64(b) }
func put16(b []byte, v uint16) { binary.BigEndian.PutUint16(b, v) }
func put32(b []byte, v uint32) { binary.BigEndian.PutUint32(b, v) }
func put64(b []byte, v uint64) { binary.BigEndian.PutUint64(b, v) }

// An Addr is an IP address. One of IPv4 is held as IPv6 maps it, under ::ffff:0:0/96.
type Addr struct{ hi, lo uint64 }

const mapped = 0xffff << 32

// The addresses that have a meaning of their own. The zero Addr is "::".
var (
	Any4       = Addr{lo: mapped}
	Broadcast  = Addr{lo: mapped | 0xffffffff}
	Loopback4  = Addr{lo: mapped | 0x7f000001}
	Loopback6  = Addr{lo: 1}
	AllNodes   = Addr{0xff02 << 48, 1}
	AllRouters = Addr{0xff02 << 48, 2}
	LinkLocal  = Addr{hi: 0xfe80 << 48}
)

// AddrOf reads an address of 4 bytes or of 16.
func AddrOf(b []byte) Addr {
	if len(b) == 4 {
		return Addr{lo: mapped | uint64(get32(b))}
	}
	return Addr{get64(b), get64(b[8:])}
}

// Put writes a to 4 bytes or to 16.
func (a Addr) Put(b []byte) {
	if len(b) == 4 {
		put32(b, uint32(a.lo))
		return
	}
	put64(b, a.hi)
	put64(b[8:], a.lo)
}

// Bytes returns a as IPv6 has it.
func (a Addr) Bytes() (b [16]byte) {
	a.Put(b[:])
	return b
}

// Is4 reports whether a is of IPv4.
func (a Addr) Is4() bool { return a.hi == 0 && a.lo>>32 == mapped>>32 }

// IsAny reports whether a is 0.0.0.0 or "::".
func (a Addr) IsAny() bool { return a == Addr{} || a == Any4 }

// IsLoopback reports whether a is ::1, or in 127.0.0.0/8.
func (a Addr) IsLoopback() bool { return a == Loopback6 || a.Is4() && byte(a.lo>>24) == 127 }

// IsMulticast reports whether a is a group's.
func (a Addr) IsMulticast() bool { return a.hi>>56 == 0xff || a.Is4() && uint32(a.lo)>>28 == 0xe }

// IsLinkLocal reports whether a is in fe80::/10.
func (a Addr) IsLinkLocal() bool { return a.hi>>54 == LinkLocal.hi>>54 }

// Less orders addresses as numbers.
func (a Addr) Less(b Addr) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

// Words returns a's two halves, to be hashed.
func (a Addr) Words() (hi, lo uint64) { return a.hi, a.lo }

// SolicitedNode returns the group in which a's owner listens for those who seek it (RFC 4291, 2.7.1).
func (a Addr) SolicitedNode() Addr { return Addr{0xff02 << 48, 0x1ff<<24 | a.lo&0xffffff} }

// WithInterface returns a's first half, followed by the identifier that a MAC address gives (RFC 4291, appendix A).
func (a Addr) WithInterface(m MAC) Addr {
	const universal = 0x02
	return Addr{a.hi, get64([]byte{m[0] ^ universal, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]})}
}

// A Prefix is an address, and how many of its first bits it shares with its neighbours. The zero Prefix is none.
type Prefix struct {
	Addr Addr
	Bits int // of 32, for IPv4
}

// hostBits returns the mask of what is not shared.
func (p Prefix) hostBits() Addr {
	bits := p.Bits
	if p.Addr.Is4() {
		bits += 96
	}
	return Addr{^uint64(0) >> min(bits, 64), ^uint64(0) >> max(bits-64, 0)}
}

// Contains reports whether a shares those bits.
func (p Prefix) Contains(a Addr) bool {
	host := p.hostBits()
	return !p.Addr.IsAny() && (a.hi^p.Addr.hi)&^host.hi == 0 && (a.lo^p.Addr.lo)&^host.lo == 0
}

// Last returns the highest address that p contains. In IPv4, that is its broadcast address.
func (p Prefix) Last() Addr {
	host := p.hostBits()
	return Addr{p.Addr.hi | host.hi, p.Addr.lo | host.lo}
}

// A Port tells apart the sockets of one address.
type Port uint16

// An AddrPort is one end of a flow.
type AddrPort struct {
	Addr Addr
	Port Port
}

// A MAC is an Ethernet address.
type MAC [6]byte

// IsGroup reports whether m is for more than one station.
func (m MAC) IsGroup() bool { return m[0]&1 != 0 }

// GroupMAC returns the Ethernet address of a multicast address, or else of a broadcast.
func GroupMAC(a Addr) MAC {
	switch {
	case !a.IsMulticast():
		return MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	case a.Is4():
		return MAC{0x01, 0x00, 0x5e, byte(a.lo>>16) & 0x7f, byte(a.lo >> 8), byte(a.lo)}
	}
	return MAC{0x33, 0x33, byte(a.lo >> 24), byte(a.lo >> 16), byte(a.lo >> 8), byte(a.lo)}
}
