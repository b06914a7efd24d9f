// Package packettest has memory for tests of the network, which run on the host.
package packettest

import "github.com/lagom-os/lagom/kernel/net/packet"

// A Source implements packet.Source. It panics if an object is freed twice. It clears one that is freed and never
// gives it out again, so a later use goes wrong at once.
type Source[T any] struct {
	// Empty makes New fail.
	Empty bool
	live  map[*T]bool
	made  int
}

// New implements packet.Source.
func (s *Source[T]) New() *T {
	if s.Empty {
		return nil
	}
	if s.live == nil {
		s.live = map[*T]bool{}
	}
	object := new(T)
	s.live[object] = true
	s.made++
	return object
}

// Delete implements packet.Source.
func (s *Source[T]) Delete(object *T) {
	if !s.live[object] {
		panic("an object is freed twice")
	}
	delete(s.live, object)
	var zero T
	*object = zero
}

// Live returns how many objects have not been freed.
func (s *Source[T]) Live() int { return len(s.live) }

// Made returns how many there have ever been.
func (s *Source[T]) Made() int { return s.made }

// NewPool returns one with room for so many Buffers.
func NewPool(buffers int64) *packet.Pool {
	p := new(packet.Pool)
	p.Init(new(Source[packet.Buffer]), buffers*packet.Footprint)
	return p
}

// InUse returns how many Buffers a Pool has given out.
func InUse(p *packet.Pool) int {
	used, _ := p.Usage()
	return int(used / packet.Footprint)
}

// Chain returns a copy of some bytes, or nil.
func Chain(p *packet.Pool, headroom int, data []byte) *packet.Buffer {
	first := p.NewChain(headroom, len(data))
	for b := first; b != nil; b = b.Next() {
		data = data[copy(b.Bytes(), data):]
	}
	return first
}

// Bytes returns a copy of a Span's.
func Bytes(s packet.Span) []byte {
	data := make([]byte, s.Len)
	s.Read(data)
	return data
}
