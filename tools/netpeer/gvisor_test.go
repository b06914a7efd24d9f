package netpeer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand"
	"runtime"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/link/ethernet"
	"gvisor.dev/gvisor/pkg/tcpip/network/arp"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A gVisor implements netsim.Host.
//
// Its TCP takes in segments on goroutines of its own, one for each CPU. Pausing the stack waits until they have
// nothing left to do. So it is given one CPU, and stays paused except in Deliver: time passes only while it is idle.
type gVisor struct {
	netsim.Station
	world *netsim.World
	stack *stack.Stack
	link  *channel.Endpoint
	out   func(frame []byte)
}

const nic = 1

func newGVisor(w *netsim.World, at netsim.Station, congestion tcpip.CongestionControlOption) *gVisor {
	runtime.GOMAXPROCS(1)
	mac, sack := at.Ethernet(), tcpip.TCPSACKEnabled(true)
	g := &gVisor{Station: at, world: w, out: func([]byte) {}}
	g.link = channel.New(1, wire.EthernetSize+netsim.MTU, tcpip.LinkAddress(mac[:]))
	g.link.AddNotify(g)
	g.stack = stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{arp.NewProtocol, ipv4.NewProtocol, ipv6.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
		Clock:              clock{w},
		RandSource:         rand.NewSource(int64(at)),
		SecureRNG:          rand.New(rand.NewSource(int64(at))),
	})
	must(g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &sack))
	must(g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &congestion))
	must(g.stack.CreateNIC(nic, ethernet.New(g.link)))
	for _, p := range []wire.Prefix{{Addr: at.IPv4(), Bits: 16}, {Addr: at.IPv6(), Bits: 64}} {
		address, protocol := convert(p.Addr)
		prefix := tcpip.AddressWithPrefix{Address: address, PrefixLen: p.Bits}
		must(g.stack.AddProtocolAddress(nic, tcpip.ProtocolAddress{Protocol: protocol, AddressWithPrefix: prefix}, stack.AddressProperties{}))
		g.stack.AddRoute(tcpip.Route{Destination: prefix.Subnet(), NIC: nic})
	}
	g.stack.Pause()
	return g
}

// dropTailProbes has g recover by RFC 6675 and not by RACK. After probing with a FIN, gVisor can be left with lost data
// and no timer, whoever its peer is.
func (g *gVisor) dropTailProbes() {
	must(g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPRecovery)))
}

func (g *gVisor) dropSACK() {
	must(g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPSACKEnabled)))
}

func (g *gVisor) stop() {
	g.stack.Resume()
	g.stack.Destroy()
}

func must(err tcpip.Error) {
	if err != nil {
		panic(err.String())
	}
}

func convert(a wire.Addr) (tcpip.Address, tcpip.NetworkProtocolNumber) {
	b := a.Bytes()
	if a.Is4() {
		return tcpip.AddrFromSlice(b[12:]), ipv4.ProtocolNumber
	}
	return tcpip.AddrFrom16(b), ipv6.ProtocolNumber
}

func (g *gVisor) Plug(out func(frame []byte)) { g.out = out }

// WriteNotify implements channel.Notification.
func (g *gVisor) WriteNotify() {
	p := g.link.Read()
	defer p.DecRef()
	g.out(bytes.Join(p.AsSlices(), nil))
}

func (g *gVisor) Deliver(frame []byte) {
	p := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(frame)})
	defer p.DecRef()
	g.stack.Resume()
	g.link.InjectInbound(0, p)
	g.stack.Pause()
}

func (g *gVisor) watch(q *waiter.Queue, ready func()) {
	const all = waiter.ReadableEvents | waiter.WritableEvents | waiter.EventErr | waiter.EventHUp
	entry := waiter.NewFunctionEntry(all, func(waiter.EventMask) { g.world.After(0, ready) })
	q.EventRegister(&entry)
}

func (g *gVisor) open(protocol tcpip.NetworkProtocolNumber, ready func()) tcpip.Endpoint {
	q := new(waiter.Queue)
	g.watch(q, ready)
	e, err := g.stack.NewEndpoint(tcp.ProtocolNumber, protocol, q)
	must(err)
	return e
}

func (g *gVisor) Dial(to wire.AddrPort, ready func()) (netsim.Stream, error) {
	address, protocol := convert(to.Addr)
	e := g.open(protocol, ready)
	return stream{e}, asError(e.Connect(tcpip.FullAddress{NIC: nic, Addr: address, Port: uint16(to.Port)}))
}

func (g *gVisor) AcceptOne(port wire.Port, accepted func(netsim.Stream), ready func()) error {
	var l tcpip.Endpoint
	l = g.open(ipv6.ProtocolNumber, func() {
		if e, q, err := l.Accept(nil); err == nil {
			l.Close()
			g.watch(q, ready)
			accepted(stream{e})
		}
	})
	// With a backlog of 1 it would answer with a cookie.
	return errors.Join(asError(l.Bind(tcpip.FullAddress{Port: uint16(port)})), asError(l.Listen(8)))
}

// Leaks leaves out CLOSING, where gVisor stays for ever if the acknowledgement of its FIN overtakes the peer's FIN.
func (g *gVisor) Leaks() error {
	for _, e := range g.stack.RegisteredEndpoints() {
		if state := e.(*tcp.Endpoint).EndpointState(); state != tcp.StateClosing {
			return fmt.Errorf("gVisor is left with a connection in %v", state)
		}
	}
	return nil
}

func asError(err tcpip.Error) error {
	switch err.(type) {
	case nil, *tcpip.ErrWouldBlock, *tcpip.ErrConnectStarted:
		return nil
	case *tcpip.ErrClosedForReceive:
		return io.EOF
	}
	return fmt.Errorf("gVisor: %s", err)
}

// A stream implements netsim.Stream.
type stream struct{ tcpip.Endpoint }

func (s stream) Read(p []byte) (int, error) {
	w := tcpip.SliceWriter(p)
	result, err := s.Endpoint.Read(&w, tcpip.ReadOptions{})
	return result.Count, asError(err)
}

func (s stream) Write(p []byte) (int, error) {
	n, err := s.Endpoint.Write(bytes.NewReader(p), tcpip.WriteOptions{})
	return int(n), asError(err)
}

func (s stream) CloseWrite() { s.Shutdown(tcpip.ShutdownWrite) }

// A clock implements tcpip.Clock.
type clock struct{ world *netsim.World }

func (c clock) Now() time.Time { return time.Unix(0, int64(c.world.Now())) }

func (c clock) NowMonotonic() tcpip.MonotonicTime {
	return tcpip.MonotonicTime{}.Add(c.world.Now().Since(0))
}

func (c clock) AfterFunc(d time.Duration, f func()) tcpip.Timer {
	t := &timer{world: c.world, call: f}
	t.Reset(d)
	return t
}

type timer struct {
	world    *netsim.World
	call     func()
	settings int // counts them, and only the last stands
	armed    bool
}

func (t *timer) Stop() bool {
	was := t.armed
	t.armed = false
	return was
}

func (t *timer) Reset(d time.Duration) {
	t.settings++
	t.armed = true
	setting := t.settings
	t.world.After(d, func() {
		if setting == t.settings && t.Stop() {
			t.call()
		}
	})
}
