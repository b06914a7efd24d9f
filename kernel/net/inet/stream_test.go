package inet_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

func TestClosedPortResets(t *testing.T) {
	inBothVersions(t, "all but a reset", func(r *rig) {
		r.arrive(r.segment(wire.TCP{From: 9, To: 80, Seq: 100, Flags: wire.SYN}, ""))
		equal(r, "for a SYN", r.takeTCP(), wire.TCP{From: 80, To: 9, Ack: 101, Flags: wire.RST | wire.ACK})
		r.arrive(r.segment(wire.TCP{From: 9, To: 80, Ack: 555, Flags: wire.ACK}, "x"))
		equal(r, "for data", r.takeTCP(), wire.TCP{From: 80, To: 9, Seq: 555, Flags: wire.RST})
		r.arrive(r.segment(wire.TCP{From: 9, To: 80, Flags: wire.RST}, ""))
		r.take(0)
	})
}

func TestReceiveOnlyQueuesASegment(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	s, ack := r.call(r.onPort(tcp, 80), 1000)
	r.Deliver(r.segment(ack, "hello").Bytes())
	r.take(0)
	equal(r, "what the program's own call finds", read(s), "hello")
	equal(r, "acknowledged", r.takeTCP().Ack, ack.Seq+5)
}

func TestFullListenerLetsThePeerTryAgain(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	l := r.onPort(tcp, 80)
	r.Listen(l.Socket, 0)
	first, second := r.syn(1000), r.syn(1001)
	r.arrive(r.segment(first, ""), r.segment(second, "hello"), r.segment(wire.TCP{From: 1002, To: 80, Flags: wire.SYN}, ""))
	r.take(0)
	equal(r, "dropped", r.dropped(abi.DropListenerFull), 2)
	r.accept(l)
	r.arrive(r.segment(second, "hello"))
	equal(r, "data", read(r.accept(l)), "hello")
}

func TestClosedListenerResetsItsConnections(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	l := r.onPort(tcp, 80)
	for port := range wire.Port(300) { // more than one Work has steps for
		r.arrive(r.segment(r.syn(1000+port), ""))
	}
	r.syn(999)
	l.Close()
	r.world.Run(0)
	for _, f := range r.take(301) {
		h, _ := f.TCP()
		equal(r, "flags", h.Flags, wire.RST|wire.ACK)
	}
	equal(r, "sockets", r.Sockets.Live(), 0)
}

func TestSYNCookies(t *testing.T) {
	// flooded returns a listener that has just answered with a cookie, and the reply to that.
	flooded := func(r *rig) (*netsim.Socket, wire.TCP) {
		l := r.onPort(tcp, 80)
		for port := range wire.Port(abi.MaxHalfOpen) {
			r.syn(2000 + port)
		}
		ack := r.syn(1000)
		equal(r, "sockets", r.Sockets.Live(), 1+abi.MaxHalfOpen)
		return l, ack
	}
	refused := func(r *rig, ack wire.TCP) {
		r.meet().arrive(r.segment(ack, ""))
		equal(r, "flags", r.takeTCP().Flags, wire.RST)
	}
	inBothVersions(t, "keep the SYN's options", func(r *rig) {
		l, ack := flooded(r)
		ack.Window = 730 // two segments of IPv4, once it is scaled
		r.arrive(r.segment(ack, ""))
		ack.Seq += 10
		r.arrive(r.segment(ack, "early"))
		equal(r, "blocks", r.takeTCP().SACKCount, 1)
		r.accept(l).Write(make([]byte, 5000))
		equal(r, "the packet's size", len(r.take(2)[0].Bytes()), wire.EthernetSize+netsim.MTU)
	})
	inBothVersions(t, "cannot be changed", func(r *rig) {
		_, ack := flooded(r)
		for bit := range 32 {
			forged := ack
			forged.Ack ^= 1 << bit
			refused(r, forged)
		}
		ack.From++
		refused(r, ack)
	})
	inBothVersions(t, "last a minute", func(r *rig) {
		l, ack := flooded(r)
		r.world.Run(time.Minute)
		r.arrive(r.segment(ack, "hello"))
		equal(r, "data", read(r.accept(l)), "hello")
	})
	inBothVersions(t, "but not two", func(r *rig) {
		_, ack := flooded(r)
		r.world.Run(2 * time.Minute)
		refused(r, ack)
	})
	inBothVersions(t, "survive the loss of the first segments", func(r *rig) {
		l, ack := flooded(r)
		second := ack
		second.Seq += 5
		r.arrive(r.segment(second, "world"))
		r.take(0)
		r.arrive(r.segment(ack, "hello"))
		equal(r, "data", read(r.accept(l)), "hello")
	})
}

func TestTimeWaitGivesWayOnlyToANewConnection(t *testing.T) {
	for _, c := range []struct {
		name    string
		listens bool
		seq     wire.Seq
		answer  wire.Flags
	}{
		{"a later SYN", true, 5000, wire.SYN | wire.ACK},
		{"an old SYN", true, 100, wire.ACK},
		{"a SYN that nobody listens for", false, 5000, wire.ACK},
	} {
		inBothVersions(t, c.name, func(r *rig) {
			l := r.onPort(tcp, 80)
			s, fin := r.call(l, 1000)
			s.Close()
			fin.Flags, fin.Ack = wire.FIN|wire.ACK, fin.Ack+1
			r.arrive(r.segment(fin, ""))
			r.take(2)
			if !c.listens {
				l.Close()
			}
			r.arrive(r.segment(wire.TCP{From: 1000, To: 80, Seq: c.seq, Flags: wire.SYN}, ""))
			equal(r, "flags", r.takeTCP().Flags, c.answer)
		})
	}
}

func TestConnectionFindsItsPathsMTU(t *testing.T) {
	inBothVersions(t, "within reason", func(r *rig) {
		s, _ := r.call(r.onPort(tcp, 80), 1000)
		s.Write(make([]byte, 1400))
		first, least := r.take(1)[0], 1280
		r.arrive(r.complaint(wire.ICMP{Message: wire.TooBig, Rest: 1300}, first))
		equal(r, "size", len(r.take(2)[0].Bytes()), wire.EthernetSize+1300)
		if r.local.Is4() {
			least = 552
		}
		r.arrive(r.complaint(wire.ICMP{Message: wire.TooBig, Rest: 68}, first))
		equal(r, "the least size", len(r.sent[0].Bytes()), wire.EthernetSize+least)
	})
}

func TestSocketMayConnectToItself(t *testing.T) {
	r := newRig(t, netsim.Config{})
	s := r.open(tcp, wire.Any4)
	r.Bind(s.Socket, at(wire.Loopback4, 80))
	s.Connect(s.Local)
	for _, word := range strings.Fields("each segment acknowledges the one before it") {
		s.Write([]byte(word))
		equal(r, "data", read(s), word)
	}
}

// A reader copies without the lock, so nothing but its own Consume may free what it was given.
func TestConnectDoesNotFreeWhatIsUnread(t *testing.T) {
	r := newRig(t, netsim.Config{})
	l, s := r.onPort(tcp, 80), r.open(tcp, wire.Any4)
	s.Connect(at(wire.Loopback4, 80))
	other := r.accept(l)
	other.Write([]byte("hello"))
	s.Write([]byte("unread, so that Close resets"))
	other.Close()
	s.Connect(at(wire.Loopback4, 80))
	equal(r, "connect", s.Connect(at(wire.Loopback4, 80)), syscall.EISCONN)
	equal(r, "data", read(s), "hello")
}

func TestConnectionWhoseAddressHasGoneSendsNothing(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	r.onPort(tcp, 80)
	s := r.open(tcp, wire.Any4)
	s.Connect(at(r.local, 80))
	now := addr("10.0.0.3")
	r.Configure(&abi.IPConfig{Address: abi.Prefix{IP: now.Bytes(), Bits: 16}})
	r.arrive(arp(wire.ARP{SenderMAC: peer.Ethernet(), Sender: r.local, Target: now}))
	r.take(1)
	s.Write(make([]byte, inet.MaxBurst))
	r.take(0)
}

// As on Linux, only a port that the program has named is kept.
func TestFailedConnectKeepsThePortThatWasChosen(t *testing.T) {
	refuse := func(r *rig, s *netsim.Socket) (from wire.Port) {
		equal(r, "connect", s.Connect(at(r.remote, 80)), syscall.EINPROGRESS)
		syn := r.takeTCP()
		r.arrive(r.segment(wire.TCP{From: 80, To: syn.From, Ack: syn.Seq + 1, Flags: wire.RST | wire.ACK}, ""))
		return syn.From
	}
	bindAnother := func(r *rig, port wire.Port) syscall.Errno {
		return r.Bind(r.open(tcp, wire.Addr{}).Socket, wire.AddrPort{Port: port})
	}
	inBothVersions(t, "by its program", func(r *rig) {
		s := r.open(tcp, wire.Addr{})
		r.Bind(s.Socket, wire.AddrPort{Port: 5000})
		for range 2 {
			equal(r, "the SYN's port", refuse(r, s), 5000)
			equal(r, "another's bind", bindAnother(r, 5000), syscall.EADDRINUSE)
			equal(r, "the outcome", s.Connect(at(r.remote, 80)), syscall.ECONNREFUSED)
		}
		equal(r, "a second bind", r.Bind(s.Socket, wire.AddrPort{Port: 5001}), syscall.EINVAL)
		equal(r, "listen", r.Listen(s.Socket, 1), 0)
		equal(r, "where", s.Local, wire.AddrPort{Port: 5000})
		s.Close()
		equal(r, "a bind after its close", bindAnother(r, 5000), 0)
	})
	inBothVersions(t, "but not by the stack", func(r *rig) {
		s := r.open(tcp, wire.Addr{})
		r.Bind(s.Socket, wire.AddrPort{})
		equal(r, "another's bind", bindAnother(r, refuse(r, s)), 0)
	})
}
