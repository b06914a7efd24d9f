package inet_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// These targets fail on a panic, on any of the faults that a Machine looks for, or on a leak.

var frameEnd = []byte("\xfe\xedEND")

// FuzzFrames gives frames to a machine that has sockets of each kind. It mends their checksums first.
func FuzzFrames(f *testing.F) {
	for _, r := range []*rig{{local: us.IPv4(), remote: peer.IPv4()}, new(rig).useIPv6()} {
		long, syn := r.datagram(strings.Repeat("x", 40)), wire.TCP{From: 9, To: 80, Flags: wire.SYN, MSS: 1460, Timestamped: true}
		for _, frames := range [][]netsim.Frame{
			{arp(wire.ARP{SenderMAC: peer.Ethernet(), Sender: peer.IPv4(), Target: us.IPv4()}), r.datagram("hello")},
			{advertisement("2001:db8::", 9), discovery(peer.IPv6(), us.IPv6(), wire.ICMP{Message: wire.NeighborAdvertisement}, wire.Discovery{Target: peer.IPv6()})},
			{fragment(long, 1, 0, 16), fragment(long, 1, 32, 48), fragment(long, 1, 16, 32)},
			{icmp(r.remote, r.local, wire.ICMP{Message: wire.EchoRequest}, nil)},
			{r.complaint(wire.ICMP{Message: wire.TooBig}, datagram(at(r.local, 7), at(r.remote, 9), ""))},
			{r.segment(syn, ""), r.segment(wire.TCP{From: 1000, To: 80, Seq: 101, Flags: wire.RST}, "")},
		} {
			var seed []byte
			for _, frame := range frames {
				seed = slices.Concat(seed, frame.Bytes(), frameEnd)
			}
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, frames []byte) {
		r := newRig(t, netsim.Config{Memory: 256 << 10}).meet()
		s := r.onPort(udp, 7)
		r.onPort(wire.ProtocolICMP4, 7)
		r.call(r.onPort(tcp, 80), 1000)
		for frame := range bytes.SplitSeq(frames, frameEnd) {
			r.Deliver(mend(slices.Clone(frame)))
			r.world.Run(100 * time.Millisecond)
		}
		r.received(s)
	})
}

func mend(frame []byte) []byte {
	var ip wire.IP
	if len(frame) < wire.EthernetSize {
		return frame
	}
	packet := frame[wire.EthernetSize:]
	size := ip.Parse(packet)
	if size == 0 || size+ip.Length > len(packet) {
		return frame
	}
	if size == wire.IPv4Size {
		ip.Put(packet)
	}
	if !ip.IsPart() && ip.Length >= ip.Protocol.ChecksumAt()+2 {
		netsim.Frame{IP: ip}.With(ip.Protocol, packet[size:][:ip.Length])
	}
	return frame
}

// FuzzCalls has the programs of two machines, which have little memory and a bad cable between them, make any calls
// on a few sockets. Each four bytes are a call.
func FuzzCalls(f *testing.F) {
	for seed := range byte(50) {
		calls := make([]byte, 4*250)
		rand.NewChaCha8([32]byte{seed}).Read(calls)
		f.Add(calls)
	}
	f.Fuzz(func(t *testing.T, calls []byte) {
		w, config := netsim.NewWorld(), netsim.Config{Memory: 256 << 10}
		programs := [2]program{{rig: rig{Machine: w.NewMachine(us, config)}}, {rig: rig{Machine: w.NewMachine(peer, config)}}}
		w.Join(programs[0].Machine, programs[1].Machine, netsim.Cable{Delay: time.Millisecond, Loss: 0.1, Repeat: 0.1, Reorder: 0.1}, 0)
		for i := range programs {
			programs[i].t = t
			programs[i].slots[0] = programs[i].onPort(tcp, 80)
		}
		for calls = calls[:min(len(calls), 2000)]; len(calls) >= 4; calls = calls[4:] {
			programs[calls[0]%2].call(w, calls[0]/2, calls[1], calls[2], calls[3])
		}
		for i := range programs {
			for slot := range programs[i].slots {
				programs[i].close(slot, false)
			}
		}
		w.Run(time.Hour)
		for i := range programs {
			if err := programs[i].Leaks(); err != nil {
				t.Error(err)
			}
		}
	})
}

type program struct {
	rig
	slots    [4]*netsim.Socket
	datagram [4]bool
}

func (p *program) close(slot int, aborts bool) {
	if s := p.slots[slot]; s != nil {
		p.Call(func(w *inet.Work) { p.Close(w, s.Socket, aborts) })
		p.slots[slot] = nil
	}
}

func (p *program) call(world *netsim.World, what, which, a, b byte) {
	addresses := [...]wire.Addr{{}, wire.Any4, wire.Loopback4, wire.Loopback6, us.IPv4(), us.IPv6(), peer.IPv4(), peer.IPv6()}
	slot, where, data := int(which%4), at(addresses[a%8], 80+wire.Port(b%8/7)), make([]byte, 1+int(a)*int(b))
	if p.slots[slot] == nil {
		p.datagram[slot] = which >= 224
		protocol := tcp
		if p.datagram[slot] {
			protocol = udp
		}
		p.slots[slot] = p.NewSocket(protocol, addresses[which/4%4/3])
		p.slots[slot].ReusePort = true
	}
	switch s := p.slots[slot]; what % 20 {
	case 0:
		p.Bind(s.Socket, where)
	case 1:
		p.Listen(s.Socket, int(a%3))
	case 2, 3, 4:
		s.Connect(where)
	case 5, 6, 7:
		if accepted, err := s.Accept(); err == 0 {
			slot = 1 + int(a%3)
			p.close(slot, false)
			p.slots[slot], p.datagram[slot] = accepted, false
		}
	case 8, 9, 10:
		if p.datagram[slot] {
			p.send(s, where, string(data))
		} else {
			s.Write(data)
		}
	case 11, 12:
		if p.datagram[slot] {
			p.received(s)
		} else {
			s.Read(data)
		}
	case 13:
		p.Call(func(w *inet.Work) { p.Shutdown(w, s.Socket, a%2 == 0, b%2 == 0) })
	case 14:
		p.close(slot, a%4 == 0)
	case 15:
		s.SetOwner([...]*inet.Owner{&p.Program, &p.Nobody}[a%2])
		p.Disconnect(s.Socket)
	case 16:
		if a < 32 {
			p.Configure(&abi.IPConfig{Address: abi.Prefix{IP: netsim.Station(1 + b%3).IPv4().Bytes(), Bits: 16}})
		}
	default:
		world.Run(time.Millisecond << (a % 16))
	}
}
