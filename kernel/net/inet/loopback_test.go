package inet_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// loop returns the two ends of a connection over loopback.
func loop(m *netsim.Machine) [2]*netsim.Socket {
	l, caller := m.NewSocket(tcp, wire.Any4), m.NewSocket(tcp, wire.Any4)
	defer l.Close()
	m.Bind(l.Socket, at(wire.Loopback4, 80))
	m.Listen(l.Socket, 1)
	caller.Connect(at(wire.Loopback4, 80))
	called, _ := l.Accept()
	return [2]*netsim.Socket{caller, called}
}

func TestLoopbackCopiesNothing(t *testing.T) {
	m := netsim.NewWorld().NewMachine(us, netsim.Config{})
	ends := loop(m)
	for written := 0; written < 800<<10; written += 32 << 10 { // more than the window, so that some must wait
		ends[0].Write(make([]byte, 32<<10))
	}
	made := m.Buffers.Made()
	for read(ends[1]) != "" {
	}
	// The end of each window may cut a Buffer in two.
	if copies := m.Buffers.Made() - made; ends[0].Conn.Unsent() != 0 || copies > 4 {
		t.Errorf("%d bytes are unsent, and what waited was copied into %d buffers", ends[0].Conn.Unsent(), copies)
	}
}

// Sequence numbers and timestamps go half way round in 2 GiB and in 25 days.
func TestLoopbackTakesSegmentsAfterLongWithoutAny(t *testing.T) {
	w := netsim.NewWorld()
	ends := loop(w.NewMachine(us, netsim.Config{}))
	for range 30 {
		w.Run(24 * time.Hour)
		ends[0].Write([]byte("day"))
		read(ends[1])
	}
	ends[0].CloseWrite()
	if _, err := ends[1].Read(make([]byte, 1)); err != io.EOF {
		t.Errorf("after the other end has closed, a read gives %v", err)
	}
}

// An answer that goes by Buffers carries no acknowledgement, for which Nagle's rule would then wait.
func TestLoopbackDelaysNoAcknowledgement(t *testing.T) {
	w := netsim.NewWorld()
	m := w.NewMachine(us, netsim.Config{Memory: 100 * packet.Footprint})
	m.Defaults.NoDelay = false
	w.Run(time.Minute)
	ends, ballast := loop(m), m.Chain(0, make([]byte, 60*packet.Size))
	for turn := range 8 {
		if turn == 5 { // until now the pool has been tight, and all has gone by segments
			m.Pool.Free(ballast)
		}
		ends[turn%2].Write([]byte("word"))
		if got := read(ends[1-turn%2]); got != "word" {
			t.Fatalf("in turn %d, %q has arrived", turn, got)
		}
	}
}

// Data goes by Buffers or by segments, as the window and the pool allow. Either way it never waits for a timer.
func TestLoopbackDeliversAllWhicheverWayItGoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, random := netsim.NewWorld(), rand.NewChaCha8([32]byte{})
		m := w.NewMachine(us, netsim.Config{Memory: rapid.SampledFrom([]int64{0, 400 << 10}).Draw(t, "memory")})
		buffers := rapid.SampledFrom([]int{4 << 10, 20_000, 512 << 10})
		m.Defaults.SendBuffer, m.Defaults.ReceiveBuffer = buffers.Draw(t, "send buffer"), buffers.Draw(t, "receive buffer")
		m.Defaults.NoDelay = rapid.Bool().Draw(t, "no delay")
		ends, sizes := loop(m), rapid.OneOf(rapid.IntRange(1, 100), rapid.IntRange(1, 40*packet.Size))

		var unread [2][]byte // by the end that is to read it
		receive := func(end, most int) {
			w.Run(0)
			got := make([]byte, most)
			n, _ := ends[end].Read(got)
			if !bytes.HasPrefix(unread[end], got[:n]) || n == 0 && len(unread[end]) > 0 {
				t.Fatalf("with %d bytes to come, end %d has read %d, or the wrong ones", len(unread[end]), end, n)
			}
			unread[end] = unread[end][n:]
		}
		either := rapid.IntRange(0, 1)
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				end, data := either.Draw(t, "end"), make([]byte, sizes.Draw(t, "size"))
				random.Read(data)
				n, _ := ends[end].Write(data)
				unread[1-end] = append(unread[1-end], data[:n]...)
			},
			"read": func(t *rapid.T) { receive(either.Draw(t, "end"), sizes.Draw(t, "size")) },
			"wait": func(t *rapid.T) { w.Run(time.Duration(rapid.IntRange(0, 3000).Draw(t, "ms")) * time.Millisecond) },
		})
		for end := range ends {
			ends[1-end].CloseWrite()
			for len(unread[end]) > 0 {
				receive(end, 1<<16)
			}
		}
		ends[0].Close()
		ends[1].Close()
		w.Run(0)
		if err := m.Leaks(); err != nil {
			t.Fatal(err)
		}
	})
}
