package packet_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/packet/packettest"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

func TestQueueAgreesWithASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q packet.Queue
		var model []byte
		pool, outside := packettest.NewPool(12), packettest.NewPool(1000)
		random := rand.NewChaCha8([32]byte{})
		sizes := rapid.OneOf(rapid.IntRange(1, 3*packet.Size), rapid.SampledFrom([]int{packet.Size - 1, packet.Size, packet.Size + 1}))
		draw := func(t *rapid.T) []byte {
			data := make([]byte, sizes.Draw(t, "size"))
			random.Read(data)
			return data
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				data := draw(t)
				n := q.Write(pool, packettest.Chain(outside, 7, data).All())
				if n < len(data) && packettest.InUse(pool) < 12 {
					t.Fatalf("it took %d of %d bytes, with memory to spare", n, len(data))
				}
				model = append(model, data[:n]...)
			},
			"adopt": func(t *rapid.T) {
				data := draw(t)
				if chain := packettest.Chain(pool, 0, data); chain != nil {
					q.Adopt(pool, chain)
					model = append(model, data...)
				}
			},
			"drop": func(t *rapid.T) {
				n := min(sizes.Draw(t, "size"), len(model))
				q.Drop(pool, n)
				model = model[n:]
			},
			"move": func(t *rapid.T) {
				var other packet.Queue
				most, held := sizes.Draw(t, "size"), other.Write(pool, packettest.Chain(outside, 0, []byte{7}).All())
				n := q.MoveTo(pool, &other, most)
				if n > most || n < len(model) && n+packet.Size <= most {
					t.Fatalf("it moved %d of %d bytes, with room for %d", n, len(model), most)
				}
				if other.Len() != held+n || !bytes.Equal(packettest.Bytes(other.All())[held:], model[:n]) {
					t.Fatalf("the %d bytes that it moved are wrong", n)
				}
				other.Clear(pool)
				model = model[n:]
			},
			"from": func(t *rapid.T) {
				if len(model) == 0 {
					t.Skip()
				}
				at := rapid.IntRange(0, len(model)-1).Draw(t, "offset")
				if !bytes.Equal(packettest.Bytes(q.From(at)), model[at:]) {
					t.Fatalf("the bytes from %d are wrong", at)
				}
				var want wire.Sum
				want.Add(model[at:])
				if got := q.All().After(at).AddTo(wire.Sum{}); got.Checksum() != want.Checksum() {
					t.Fatalf("the checksum from %d is wrong", at)
				}
			},
			"": func(t *rapid.T) {
				if q.Len() != len(model) || !bytes.Equal(packettest.Bytes(q.All()), model) {
					t.Fatalf("its %d bytes are not the model's %d", q.Len(), len(model))
				}
				if n := packettest.InUse(pool); n > 2*len(model)/packet.Size+2 {
					t.Fatalf("%d bytes take %d buffers", len(model), n)
				}
			},
		})
		q.Clear(pool)
		if n := packettest.InUse(pool); n != 0 {
			t.Fatalf("%d buffers are left", n)
		}
	})
}

func TestAllowanceFallsAsThePoolFills(t *testing.T) {
	for _, c := range []struct{ taken, wanted, allowed int }{
		{49, 1 << 20, 1 << 20},
		{50, 1 << 20, packet.FairShare},
		{50, 4096, 4096},
		{74, 1 << 20, packet.FairShare},
		{75, 1 << 20, packet.Size},
	} {
		pool := packettest.NewPool(100)
		pool.NewChain(0, c.taken*packet.Size)
		if got := pool.Allowance(c.wanted); got != c.allowed {
			t.Errorf("with %d%% taken, Allowance(%d) = %d, want %d", c.taken, c.wanted, got, c.allowed)
		}
	}
}

func TestFailedChainTakesNothing(t *testing.T) {
	var empty packet.Pool
	empty.Init(&packettest.Source[packet.Buffer]{Empty: true}, 1<<20)
	for name, pool := range map[string]*packet.Pool{"past the limit": packettest.NewPool(3), "with no memory": &empty} {
		if b := pool.NewChain(1, 3*packet.Size); b != nil || packettest.InUse(pool) != 0 {
			t.Errorf("%s: it gave %p, and counts %d buffers", name, b, packettest.InUse(pool))
		}
	}
}

func TestListKeepsOrderAndCountsMemory(t *testing.T) {
	var l packet.List
	pool := packettest.NewPool(10)
	long, short := pool.NewChain(0, 3*packet.Size), pool.New(0)
	l.Push(long)
	l.Push(short)
	if l.Memory() != 4*packet.Footprint || l.Pop() != long || l.Memory() != packet.Footprint {
		t.Errorf("it has the wrong packet first, or counts %d bytes", l.Memory())
	}
	l.Push(long)
	l.Clear(pool)
	if l.Pop() != nil || l.Memory() != 0 || packettest.InUse(pool) != 0 {
		t.Errorf("it counts %d bytes, and %d buffers are left", l.Memory(), packettest.InUse(pool))
	}
}
