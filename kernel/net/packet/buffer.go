// Package packet has the memory in which the network keeps its bytes. There is one kind of Buffer, which holds a
// whole Ethernet frame. Whatever is longer is a chain of them:
//
//	a packet   is a chain, whose first Buffer has its Details
//	a List     is packets that wait their turn
//	a Queue    is a stream's bytes, in one chain
//	a Span     is a view of some of a chain's bytes
//
// All come from a Pool, which bounds the memory that the network takes. Only the Pool may be shared without a lock.
package packet

import (
	"sync/atomic"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

const (
	// Size is the most that a Buffer holds. With its other fields, two fit in a slab.
	Size = 1888
	// Headroom is enough for every header that can go in front of a packet's data.
	Headroom = 136
	// Footprint is the memory that a Buffer takes.
	Footprint = 2048
)

// A Buffer holds a run of bytes, with room before and after them.
type Buffer struct {
	header
	bytes [Size]byte
}

type header struct {
	next       *Buffer // in its chain
	nextPacket *Buffer // in a List
	start, end int16
	mark       int16 // where a header begins: IP's on the way in, and the one after that on the way out
	Details
}

// Details are what is known of a packet, beyond its bytes.
type Details struct {
	From, To   wire.AddrPort
	Attachment unsafe.Pointer // its socket's own business
	Stamp      abi.Time       // of its last event in a trace, or 0
	Fragment   wire.Fragment
	Seq        wire.Seq // of TCP data that has come out of order
	Protocol   wire.Protocol
	HopLimit   uint8
	Class      uint8
	Verified   bool // its checksum is right

	// What the device is to do, for one that goes out.
	ChecksumAt uint8  // if not 0: finish the checksum that lies so far into the header of TCP or UDP
	Cut        uint16 // if not 0: cut it into segments with so much data each
}

// Bytes returns those of b alone.
func (b *Buffer) Bytes() []byte { return b.bytes[b.start:b.end] }

func (b *Buffer) len() int { return int(b.end - b.start) }

// Next returns the Buffer after b in its chain, or nil.
func (b *Buffer) Next() *Buffer { return b.next }

// SetNext replaces what follows b.
func (b *Buffer) SetNext(next *Buffer) { b.next = next }

// Room returns how many bytes Append could add.
func (b *Buffer) Room() int { return Size - int(b.end) }

// Append adds n bytes to the end of b, and returns them to be filled.
func (b *Buffer) Append(n int) []byte {
	b.end += int16(n)
	return b.bytes[int(b.end)-n : b.end]
}

// Prepend does the same at its start.
func (b *Buffer) Prepend(n int) []byte {
	b.start -= int16(n)
	return b.Bytes()[:n]
}

// Skip drops n bytes from the start of b.
func (b *Buffer) Skip(n int) { b.start += int16(n) }

// Truncate keeps only b's first n bytes.
func (b *Buffer) Truncate(n int) { b.end = b.start + int16(n) }

// MarkIP notes that b now begins with its IP header.
func (b *Buffer) MarkIP() { b.mark = b.start }

// RewindToIP goes back to that.
func (b *Buffer) RewindToIP() { b.start = b.mark }

// MarkTransport notes that b now begins with its header of TCP or UDP.
func (b *Buffer) MarkTransport() { b.mark = b.start }

// TransportAt returns how far into b's bytes that is by now.
func (b *Buffer) TransportAt() int { return int(b.mark - b.start) }

// All returns the bytes of the chain that begins with b, which may be nil.
func (b *Buffer) All() Span {
	s := Span{first: b}
	for ; b != nil; b = b.next {
		s.Len += b.len()
	}
	return s
}

func (b *Buffer) count() (n int) {
	for ; b != nil; b = b.next {
		n++
	}
	return n
}

// A Source makes and frees objects. New returns nil if memory has run out.
type Source[T any] interface {
	New() *T
	Delete(*T)
}

// A Pool gives out Buffers, up to a limit. Once half are taken it is Tight, and then a socket that holds
// FairShare or more gets none. Once three quarters are, that goes for a stream that holds one Buffer's worth. Enough streams
// can fill it even so. At seven eighths it is Critical, and its user takes Buffers back from those that hoard them. So
// they cannot shut out those that keep up, nor take the Buffers in which acknowledgements arrive.
type Pool struct {
	source Source[Buffer] // which need not clear them
	limit  int64
	used   atomic.Int64
}

// FairShare is in bytes.
const FairShare = 8 * Size

// Init readies a Pool that may take up so many bytes.
func (p *Pool) Init(source Source[Buffer], limit int64) { p.source, p.limit = source, limit/Footprint }

// Usage returns the bytes that p has given out, and its limit.
func (p *Pool) Usage() (used, limit int64) { return p.used.Load() * Footprint, p.limit * Footprint }

// Tight reports whether half of p is in use.
func (p *Pool) Tight() bool { return 2*p.used.Load() >= p.limit }

// Critical reports whether seven eighths are.
func (p *Pool) Critical() bool { return 8*p.used.Load() >= 7*p.limit }

// Allowance returns how much a stream may hold just now, if it would like to hold so many bytes.
func (p *Pool) Allowance(wanted int) int {
	switch used := p.used.Load(); {
	case 2*used < p.limit:
		return wanted
	case 4*used < 3*p.limit:
		return min(wanted, FairShare)
	}
	return min(wanted, Size)
}

// New returns an empty Buffer with some room before its start, or nil.
func (p *Pool) New(headroom int) (b *Buffer) {
	if p.used.Add(1) <= p.limit {
		b = p.source.New()
	}
	if b == nil {
		p.used.Add(-1)
		return nil
	}
	b.header = header{start: int16(headroom), end: int16(headroom)}
	return b
}

// NewChain returns a chain of n bytes that are yet to be filled, or nil.
func (p *Pool) NewChain(headroom, n int) *Buffer {
	first := p.New(headroom)
	for b := first; b != nil; b = b.next {
		part := min(n, b.Room())
		b.end += int16(part)
		n -= part
		if n == 0 {
			return first
		}
		b.next = p.New(0)
	}
	p.Free(first)
	return nil
}

// Copy returns a new chain with the bytes of s, or nil.
func (p *Pool) Copy(headroom int, s Span) *Buffer {
	first := p.NewChain(headroom, s.Len)
	for b := first; b != nil; b = b.next {
		s.Read(b.Bytes())
	}
	return first
}

// Free gives back a chain, which may be nil.
func (p *Pool) Free(b *Buffer) {
	for b != nil {
		b = p.FreeFirst(b)
	}
}

// FreeFirst gives back one Buffer, and returns the rest of its chain.
func (p *Pool) FreeFirst(b *Buffer) (rest *Buffer) {
	rest = b.next
	p.source.Delete(b)
	p.used.Add(-1)
	return rest
}

const _ = (4096-64)/2 - unsafe.Sizeof(Buffer{}) // see Size
