package inet_test

import (
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// floodMemory is the network's in a machine of 64 MiB.
const floodMemory = 64 << 20 / abi.NetworkShare

// serveDuring has a good client exchange 1 MiB each way while some attack is made ten times in each millisecond.
// The pool must never run out, for then the driver would drop the good client's frames with the rest.
func (r *rig) serveDuring(attack func(n int)) {
	const good netsim.Station = 3
	client, peak, over := r.world.NewMachine(good, netsim.Config{}), 0, false
	r.world.Join(client, r.Machine, netsim.Cable{Delay: 200 * time.Microsecond}, 0)
	var tick func(n int)
	tick = func(n int) {
		attack(n)
		peak = max(peak, r.Buffers.Live()*packet.Footprint)
		if !over {
			r.world.After(100*time.Microsecond, func() { tick(n + 1) })
		}
	}
	tick(0)
	r.world.Run(300 * time.Millisecond)
	r.world.After(2*time.Second, func() { over = true })
	took, err := r.world.Complete(netsim.Exchange{Client: client, Server: r.Machine, To: at(r.local, 81), Up: 1 << 20, Down: 1 << 20})
	over = true
	r.t.Logf("the client took %v, and the pool held up to %d KiB of %d", took, peak>>10, floodMemory>>10)
	if err != nil || took >= 2*time.Second || peak >= floodMemory || r.dropped(abi.DropNoMemory) > 0 {
		r.t.Errorf("%d packets were dropped for want of memory; the client's error is %v", r.dropped(abi.DropNoMemory), err)
	}
}

func TestClientIsServedDuringASYNFlood(t *testing.T) {
	r := newRig(t, netsim.Config{Memory: floodMemory})
	r.onPort(tcp, 80)
	r.serveDuring(func(n int) {
		forged := netsim.Station(1000 + n%50_000)
		r.Deliver(frame(forged.IPv4(), r.local).WithTCP(wire.TCP{From: 9, To: 80, Flags: wire.SYN}, nil).Bytes())
		if live := r.Sockets.Live(); live > abi.MaxHalfOpen+3 {
			t.Fatalf("there are %d sockets", live)
		}
	})
	if r.Network().SYNCookies == 0 {
		t.Error("no cookie was sent")
	}
}

func TestClientIsServedDuringAFloodOfFragments(t *testing.T) {
	r := newRig(t, netsim.Config{Memory: floodMemory})
	whole := r.datagram(strings.Repeat("x", 60_000))
	r.serveDuring(func(n int) {
		const pieces = 120 // of each datagram, none of which is ever whole
		r.Deliver(fragment(whole, n/pieces, n%pieces*16, n%pieces*16+8).Bytes())
	})
}

// fill writes until there is no more room.
func (r *rig) fill(s *netsim.Socket) {
	r.t.Helper()
	for n := 1; n > 0; {
		var err error
		n, err = s.Write(zeros[:])
		equal(r, "write", err, nil)
	}
}

var zeros [64 << 10]byte

// hoarder has a peer call from some port and offer a window, and the program write all that it can. The peer
// acknowledges none of that.
func (r *rig) hoarder(l *netsim.Socket, port wire.Port, window uint16) (*netsim.Socket, wire.TCP) {
	r.t.Helper()
	r.sent = nil
	ack := r.syn(port)
	ack.Window = window
	r.arrive(r.segment(ack, ""))
	s := r.accept(l)
	r.fill(s)
	r.world.Run(0)
	return s, ack
}

func TestClientIsServedBesidePeersThatNeverRead(t *testing.T) {
	for _, c := range []struct {
		name   string
		peers  wire.Port
		window uint16
		resets bool
	}{
		{"few enough to be kept", 1000, 0, false},
		{"more than there are buffers", 10_000, 0, true},
		{"that offer a window and fall silent", 10_000, 15000, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, netsim.Config{Memory: floodMemory}).meet()
			l := r.onPort(tcp, 80)
			for port := range c.peers {
				r.hoarder(l, 2000+port, c.window)
				r.world.Run(time.Millisecond)
			}
			r.serveDuring(func(int) {})
			equal(r, "some were reset", r.dropped(abi.DropStalled) > 0, c.resets)
		})
	}
}

func TestThePeerThatHasNotReadForLongestIsResetFirst(t *testing.T) {
	r := newRig(t, netsim.Config{Memory: 1 << 20}).meet()
	r.Defaults.SendBuffer = 4 * packet.Size
	l := r.onPort(tcp, 80)
	prompt, _ := r.call(l, 1000)
	prompt.Write([]byte("on its way"))
	slow, slowAck := r.hoarder(l, 1001, 25)
	stuck, _ := r.hoarder(l, 1002, 0)
	slowAck.Ack += 100
	r.arrive(r.segment(slowAck, ""))
	for port := wire.Port(2000); r.dropped(abi.DropStalled) == 0; port++ {
		r.hoarder(l, port, 0)
	}
	reset := r.takeTCP()
	equal(r, "the port", reset.To, 1002)
	equal(r, "the flags", reset.Flags, wire.RST|wire.ACK)
	equal(r, "its program is woken", stuck.Events()&inet.Failed, inet.Failed)
	equal(r, "its error", stuck.TakeError(), syscall.ECONNABORTED)
	equal(r, "the others are connected", prompt.Connected() && slow.Connected(), true)
}

func TestClientIsServedBesidePeersThatLeaveAGap(t *testing.T) {
	const memory = 1 << 20
	r := newRig(t, netsim.Config{Memory: memory}).meet()
	l := r.onPort(tcp, 80)
	for port := range wire.Port(memory / packet.Footprint) {
		_, ack := r.call(l, 2000+port)
		ack.Seq++
		r.arrive(r.segment(ack, "x"))
		r.take(1)
	}
	s, ack := r.call(l, 1000)
	r.arrive(r.segment(ack, "hello"))
	equal(r, "data", read(s), "hello")
}

func TestOrphansAreBounded(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	l := r.onPort(tcp, 80)
	for port := range wire.Port(abi.MaxOrphans + 10) {
		s, _ := r.call(l, 2000+port)
		s.Close()
		r.world.Run(0)
		r.sent = nil
	}
	equal(r, "sockets", r.Sockets.Live(), 1+abi.MaxOrphans)
}

func TestIdleConnectionIsSmall(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	s, ack := r.call(r.onPort(tcp, 80), 1000)
	s.Write([]byte("hello"))
	ack.Ack += 5
	r.arrive(r.segment(ack, "world"))
	equal(r, "data", read(s), "world")
	equal(r, "buffers", r.Buffers.Live(), 0)
	size := unsafe.Sizeof(inet.Socket{})
	t.Logf("a Socket takes %d bytes", size)
	if size > (4096-64)/3 {
		t.Error("three no longer fit in a slab, so each takes 2 KiB")
	}
}
