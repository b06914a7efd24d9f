package netsim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A Cable is a link of 100 Mbit/s between two hosts. Its faults are chances, for each frame of TCP in either
// direction. Other frames are spared, since a stack rightly gives up on a neighbour after three tries.
type Cable struct {
	Delay                          time.Duration // one way
	Loss, Repeat, Reorder, Corrupt float64
}

const byteTime = 80 * time.Nanosecond

// Join lays a cable between two hosts.
func (w *World) Join(a, b Host, c Cable, seed uint64) {
	a.Plug((&strand{Cable: c, world: w, to: b, random: rand.New(rand.NewPCG(seed, 0))}).carry)
	b.Plug((&strand{Cable: c, world: w, to: a, random: rand.New(rand.NewPCG(seed, 1))}).carry)
}

// A strand is one direction of a Cable.
type strand struct {
	Cable
	world     *World
	to        Host
	random    *rand.Rand
	busyUntil abi.Time
}

func (s *strand) carry(frame []byte) {
	s.busyUntil = max(s.busyUntil, s.world.now).Add(time.Duration(len(frame)) * byteTime)
	delay := s.busyUntil.Since(s.world.now) + s.Delay
	isTCP := ReadFrame(frame).IP.Protocol == wire.ProtocolTCP
	happens := func(chance float64) bool { return isTCP && s.random.Float64() < chance }
	late := func() time.Duration { return time.Duration(s.random.Float64() * 4 * float64(s.Delay)) }
	if happens(s.Repeat) {
		s.arrive(delay+late(), frame)
	}
	if happens(s.Reorder) {
		delay += late()
	}
	if happens(s.Corrupt) { // by one bit, which a checksum always shows
		frame = slices.Clone(frame)
		frame[s.random.IntN(len(frame))] ^= 1 << s.random.IntN(8)
	}
	if !happens(s.Loss) {
		s.arrive(delay, frame)
	}
}

func (s *strand) arrive(after time.Duration, frame []byte) {
	s.world.After(after, func() { s.to.Deliver(frame) })
}
