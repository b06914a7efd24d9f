package wire

import (
	"encoding/binary"
	"math/bits"
)

// A Sum is the internet checksum of the bytes that have been added to it (RFC 1071). It
// adds them in the machine's order, eight at a time, and swaps the result.
type Sum struct {
	total uint64
	odd   bool // it has had an odd number of bytes
}

// PseudoHeader returns the Sum that a segment's or a datagram's begins with.
func PseudoHeader(from, to Addr, protocol Protocol, length int) Sum {
	if from.Is4() {
		from.lo, to.lo = from.lo&^mapped, to.lo&^mapped
	}
	total := addAround(addAround(from.hi, from.lo), addAround(to.hi, to.lo))
	return Sum{total: bits.ReverseBytes64(addAround(total, uint64(length)+uint64(protocol)))}
}

// Add takes in the next bytes.
func (s *Sum) Add(p []byte) {
	le, odd := binary.LittleEndian, len(p)%2 != 0
	var total, carry uint64
	for ; len(p) >= 32; p = p[32:] {
		total, carry = bits.Add64(total, le.Uint64(p), carry)
		total, carry = bits.Add64(total, le.Uint64(p[8:]), carry)
		total, carry = bits.Add64(total, le.Uint64(p[16:]), carry)
		total, carry = bits.Add64(total, le.Uint64(p[24:]), carry)
	}
	for ; len(p) >= 8; p = p[8:] {
		total, carry = bits.Add64(total, le.Uint64(p), carry)
	}
	var last uint64
	if len(p) >= 4 {
		last, p = uint64(le.Uint32(p)), p[4:]
	}
	for i, b := range p {
		last += uint64(b) << (8 * i)
	}
	total = addAround(total, last+carry)
	if s.odd { // each byte belongs in the other half of its pair
		total = bits.RotateLeft64(total, 8)
	}
	s.total, s.odd = addAround(s.total, total), s.odd != odd
}

// addAround is ones' complement addition.
func addAround(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum + carry
}

// Partial returns s for a device to go on from.
func (s Sum) Partial() uint16 {
	total := s.total
	for total > 0xffff {
		total = total>>16 + total&0xffff
	}
	return bits.ReverseBytes16(uint16(total))
}

// Checksum returns what belongs in a header, whose own field was zero. Summed with a right one, it is 0.
func (s Sum) Checksum() uint16 { return ^s.Partial() }
