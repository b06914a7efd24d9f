package inet_test

import (
	"syscall"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

func TestWhoMayShareAPort(t *testing.T) {
	type claim struct {
		address string
		inet.Options
	}
	var none inet.Options
	reuseAddr, reusePort, v6Only := inet.Options{ReuseAddr: true}, inet.Options{ReusePort: true}, inet.Options{V6Only: true}
	for _, c := range []struct {
		name          string
		protocol      wire.Protocol
		first, second claim
		want          syscall.Errno
	}{
		{"not at one address", udp, claim{"10.0.0.1", none}, claim{"10.0.0.1", none}, syscall.EADDRINUSE},
		{"at two", tcp, claim{"10.0.0.1", none}, claim{"127.0.0.1", none}, 0},
		{"not under a wildcard", tcp, claim{"0.0.0.0", none}, claim{"10.0.0.1", none}, syscall.EADDRINUSE},
		{"nor over one", tcp, claim{"10.0.0.1", none}, claim{"0.0.0.0", none}, syscall.EADDRINUSE},
		{"IPv6's wildcard covers IPv4", tcp, claim{"::", none}, claim{"0.0.0.0", none}, syscall.EADDRINUSE},
		{"unless it is only for IPv6", tcp, claim{"::", v6Only}, claim{"0.0.0.0", none}, 0},
		{"SO_REUSEADDR shares UDP", udp, claim{"::", reuseAddr}, claim{"::", reuseAddr}, 0},
		{"but not with a listener", tcp, claim{"::", reuseAddr}, claim{"::", reuseAddr}, syscall.EADDRINUSE},
		{"SO_REUSEPORT does", tcp, claim{"::", reusePort}, claim{"::", reusePort}, 0},
		{"if both have it", tcp, claim{"::", none}, claim{"::", reusePort}, syscall.EADDRINUSE},
		{"not at another machine's address", tcp, claim{"::1", none}, claim{"10.0.0.2", none}, syscall.EADDRNOTAVAIL},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, netsim.Config{})
			r.bound(c.protocol, at(addr(c.first.address), 80), c.first.Options)
			s := r.open(c.protocol, wire.Addr{})
			s.Options = c.second.Options
			equal(r, "bind", r.Bind(s.Socket, at(addr(c.second.address), 80)), c.want)
		})
	}
}

func TestConnectionKeepsItsPortFromAllButSOReuseAddr(t *testing.T) {
	for _, options := range []inet.Options{{}, {V6Only: true}} {
		r := newRig(t, netsim.Config{}).meet()
		l := r.onPort(tcp, 80)
		r.call(l, 1000)
		r.useIPv6().call(l, 1000)
		l.Close()
		s := r.open(tcp, wire.Addr{})
		s.Options = options
		equal(r, "without it", r.Bind(s.Socket, wire.AddrPort{Port: 80}), syscall.EADDRINUSE)
		s.ReuseAddr = true
		equal(r, "with it", r.Bind(s.Socket, wire.AddrPort{Port: 80}), 0)
	}
}

func TestMostSpecificSocketGetsADatagram(t *testing.T) {
	r, shared := newRig(t, netsim.Config{}), inet.Options{ReuseAddr: true}
	connected, named, wild := r.bound(udp, at(r.local, 7), shared), r.bound(udp, at(r.local, 7), shared), r.bound(udp, at(wire.Addr{}, 7), shared)
	connected.Connect(at(r.remote, 9))
	r.arrive(r.datagram("connected"), datagram(at(r.remote, 10), at(r.local, 7), "named"), r.useIPv6().datagram("wild"))
	r.expect(connected, "connected")
	r.expect(named, "named")
	r.expect(wild, "wild")
}

func TestSOReusePortDividesFlowsEvenlyAndKeepsEachTogether(t *testing.T) {
	const sharers, flows = 4, 400
	r := newRig(t, netsim.Config{})
	for range sharers {
		r.bound(udp, at(r.local, 7), inet.Options{ReusePort: true})
	}
	var shares [sharers]int
	for port := range wire.Port(flows) {
		f := datagram(at(r.remote, 1000+port), at(r.local, 7), "x")
		r.arrive(f, f)
		for i, s := range r.sockets {
			if n := len(r.received(s)); n != 0 {
				equal(r, "datagrams of one flow", n, 2)
				shares[i]++
			}
		}
	}
	for _, n := range shares {
		if n < 70 || n > 130 { // 3.5 standard deviations
			t.Errorf("the shares are %v", shares)
		}
	}
}

func TestSharersOfAPortAreBounded(t *testing.T) {
	r := newRig(t, netsim.Config{})
	for range abi.MaxPortSharers {
		r.bound(udp, at(r.local, 7), inet.Options{ReusePort: true})
	}
	s := r.open(udp, wire.Any4)
	s.ReusePort = true
	equal(r, "one more", r.Bind(s.Socket, at(r.local, 7)), syscall.EADDRINUSE)
}
