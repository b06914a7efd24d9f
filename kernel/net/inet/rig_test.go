package inet_test

import (
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/packet/packettest"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

const (
	us   netsim.Station = 1
	peer netsim.Station = 2

	tcp, udp = wire.ProtocolTCP, wire.ProtocolUDP
)

// A rig is a machine whose link a test plays. At the end it closes every socket, and checks that nothing is left.
type rig struct {
	*netsim.Machine
	t       *testing.T
	world   *netsim.World
	sent    []netsim.Frame
	sockets []*netsim.Socket
	// The two ends' addresses, of the version that is being tested.
	local, remote wire.Addr
}

func newRig(t *testing.T, c netsim.Config) *rig {
	r := &rig{t: t, world: netsim.NewWorld(), local: us.IPv4(), remote: peer.IPv4()}
	r.Machine = r.world.NewMachine(us, c)
	r.world.Run(time.Minute) // the search for a router ends
	r.Plug(func(frame []byte) { r.sent = append(r.sent, netsim.ReadFrame(frame)) })
	t.Cleanup(func() {
		if t.Failed() {
			return
		}
		for _, s := range r.sockets {
			if s.Socket != nil {
				s.Close()
			}
		}
		r.world.Run(5 * time.Minute)
		if err := r.Leaks(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// inBothVersions runs a test over IPv4 and over IPv6, on a machine that knows the peer's Ethernet address.
func inBothVersions(t *testing.T, name string, test func(*rig)) {
	t.Run(name+"/IPv4", func(t *testing.T) { test(newRig(t, netsim.Config{}).meet()) })
	t.Run(name+"/IPv6", func(t *testing.T) { test(newRig(t, netsim.Config{}).useIPv6().meet()) })
}

func (r *rig) useIPv6() *rig {
	r.local, r.remote = us.IPv6(), peer.IPv6()
	return r
}

// meet has the peer ask for the machine's Ethernet address, and so give its own.
func (r *rig) meet() *rig {
	r.arrive(arp(wire.ARP{SenderMAC: peer.Ethernet(), Sender: peer.IPv4(), Target: us.IPv4()}))
	r.arrive(discovery(peer.IPv6(), us.IPv6().SolicitedNode(), wire.ICMP{Message: wire.NeighborSolicitation}, wire.Discovery{Target: us.IPv6(), MAC: peer.Ethernet()}))
	r.sent = nil
	return r
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func addr(s string) wire.Addr { return wire.AddrOf(netip.MustParseAddr(s).AsSlice()) }

func at(a wire.Addr, port wire.Port) wire.AddrPort { return wire.AddrPort{Addr: a, Port: port} }

// What the peer sends.

func frame(from, to wire.Addr) netsim.Frame {
	return netsim.Frame{Ethernet: wire.Ethernet{To: us.Ethernet(), From: peer.Ethernet()}, IP: wire.IP{From: from, To: to, HopLimit: wire.OnLinkHops}}
}

func arp(h wire.ARP) netsim.Frame {
	f := netsim.Frame{Ethernet: wire.Ethernet{To: wire.GroupMAC(wire.Broadcast), From: h.SenderMAC}, Payload: make([]byte, wire.ARPSize)}
	h.Put(f.Payload)
	return f
}

func icmp(from, to wire.Addr, h wire.ICMP, body []byte) netsim.Frame {
	b := append(make([]byte, wire.ICMPSize), body...)
	h.Put(b, wire.ICMPFor(to))
	return frame(from, to).With(wire.ICMPFor(to), b)
}

func discovery(from, to wire.Addr, h wire.ICMP, d wire.Discovery) netsim.Frame {
	return icmp(from, to, h, d.Put(make([]byte, wire.DiscoverySize), h.Message))
}

func datagram(from, to wire.AddrPort, data string) netsim.Frame {
	b := append(make([]byte, wire.UDPSize), data...)
	(&wire.UDP{From: from.Port, To: to.Port, Length: len(data)}).Put(b)
	return frame(from.Addr, to.Addr).With(udp, b)
}

// datagram returns one from the peer's port 9 to the machine's port 7.
func (r *rig) datagram(data string) netsim.Frame {
	return datagram(at(r.remote, 9), at(r.local, 7), data)
}

func (r *rig) segment(h wire.TCP, data string) netsim.Frame {
	return frame(r.remote, r.local).WithTCP(h, []byte(data))
}

// complaint returns an ICMP error about a frame.
func (r *rig) complaint(h wire.ICMP, about netsim.Frame) netsim.Frame {
	return icmp(r.remote, r.local, h, about.Bytes()[wire.EthernetSize:][:about.IP.Size()+8])
}

// fragment returns the part of a frame's payload between two offsets.
func fragment(f netsim.Frame, id, start, end int) netsim.Frame {
	f.IP.Fragment = wire.Fragment{ID: uint32(id), Offset: uint16(start), More: end < len(f.Payload)}
	f.Payload = f.Payload[start:min(end, len(f.Payload))]
	return f
}

// arrive delivers some frames, and then lets the workers run.
func (r *rig) arrive(frames ...netsim.Frame) {
	for _, f := range frames {
		r.Deliver(f.Bytes())
	}
	r.world.Run(0)
}

// What the machine sends.

// take returns the frames since the last call, of which there must be so many.
func (r *rig) take(n int) []netsim.Frame {
	r.t.Helper()
	frames := r.sent
	r.sent = nil
	equal(r, "frames sent", len(frames), n)
	for _, f := range frames {
		if f.Ethernet.Type != wire.TypeARP && !f.IP.IsPart() {
			equal(r, "checksum", f.Checksum(), 0)
		}
	}
	return frames
}

func (r *rig) takeTCP() wire.TCP {
	r.t.Helper()
	h, _ := r.take(1)[0].TCP()
	return h
}

func icmpOf(f netsim.Frame) (h wire.ICMP, body []byte) {
	h.Parse(f.Payload, f.IP.Protocol)
	return h, f.Payload[wire.ICMPSize:]
}

func (r *rig) dropped(why abi.Drop) int { return int(r.Network().Dropped[why]) }

// What the program does.

func (r *rig) open(p wire.Protocol, family wire.Addr) *netsim.Socket {
	s := r.NewSocket(p, family)
	r.sockets = append(r.sockets, s)
	return s
}

// bound returns a socket for both versions, which listens if it is of TCP.
func (r *rig) bound(p wire.Protocol, local wire.AddrPort, options inet.Options) *netsim.Socket {
	r.t.Helper()
	s := r.open(p, wire.Addr{})
	s.Options = options
	equal(r, "bind", r.Bind(s.Socket, local), 0)
	if p == tcp {
		equal(r, "listen", r.Listen(s.Socket, abi.MaxBacklog), 0)
	}
	return s
}

func (r *rig) onPort(p wire.Protocol, port wire.Port) *netsim.Socket {
	r.t.Helper()
	return r.bound(p, wire.AddrPort{Port: port}, inet.Options{})
}

func (r *rig) accept(l *netsim.Socket) *netsim.Socket {
	r.t.Helper()
	s, err := l.Accept()
	equal(r, "accept", err, 0)
	r.sockets = append(r.sockets, s)
	return s
}

func (r *rig) send(s *netsim.Socket, to wire.AddrPort, data string) syscall.Errno {
	p := r.Chain(packet.Headroom, []byte(data))
	if p == nil {
		return syscall.ENOBUFS
	}
	p.To = to
	return r.Send(s.Socket, p)
}

// received returns the undamaged datagrams that wait.
func (r *rig) received(s *netsim.Socket) (all []string) {
	for p, _ := s.NextDatagram(); p != nil; p, _ = s.NextDatagram() {
		data, intact := inet.Payload(p)
		r.TakeDatagram(s.Socket)
		if intact {
			all = append(all, string(packettest.Bytes(data)))
			r.Pool.Free(p)
		} else {
			r.DropDamaged(p)
		}
	}
	return all
}

func (r *rig) expect(s *netsim.Socket, want ...string) {
	r.t.Helper()
	if got := r.received(s); !slices.Equal(got, want) {
		r.t.Fatalf("it has received %.40q, want %.40q", got, want)
	}
}

func read(s *netsim.Socket) string {
	b := make([]byte, 1<<16)
	n, _ := s.Read(b)
	return string(b[:n])
}

// syn has the peer call port 80 from some port, and returns the acknowledgement that would end the handshake.
func (r *rig) syn(port wire.Port) wire.TCP {
	r.t.Helper()
	r.arrive(r.segment(wire.TCP{From: port, To: 80, Seq: 100, Flags: wire.SYN, Window: 60000, MSS: 1460, SACKPermitted: true, Scales: true, Scale: 2}, ""))
	answer := r.takeTCP()
	equal(r, "the answer's flags", answer.Flags, wire.SYN|wire.ACK)
	return wire.TCP{From: port, To: 80, Seq: 101, Ack: answer.Seq + 1, Flags: wire.ACK, Window: 15000}
}

// call goes on to end it, and has the connection accepted.
func (r *rig) call(l *netsim.Socket, port wire.Port) (*netsim.Socket, wire.TCP) {
	r.t.Helper()
	ack := r.syn(port)
	r.arrive(r.segment(ack, ""))
	return r.accept(l), ack
}
