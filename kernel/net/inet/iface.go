package inet

import (
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// This file has the one interface's addresses, and the way to any other.

// A Link is an Ethernet device.
type Link interface {
	// Transmit takes over a frame, unless it has no room. If the frame's ChecksumAt is set, the device is to finish
	// that. If its Cut is, the device is to cut it into segments.
	Transmit(*packet.Buffer) bool
}

// A Device says what a Link is, and can do.
type Device struct {
	MAC          wire.MAC
	MTU          int
	Checksums    bool
	Cuts4, Cuts6 bool // TCP's segments, for each version of IP
	Inbound      bool // programs may only answer those who have called
}

type iface struct {
	link Link // or nil
	Device

	config            abi.IPConfig
	ip4               wire.Prefix
	broadcast         wire.Addr // ip4's own, if it has one
	linkLocal, global wire.Prefix
	gateway, router   wire.Addr // of IPv4 and of IPv6, or zero

	solicitAt     abi.Time // for a router
	solicitations int
	narrowPaths   [16]narrowPath
}

// A narrowPath is one whose MTU has turned out to be less than the link's.
type narrowPath struct {
	to    wire.Addr
	mtu   int
	until abi.Time
}

// Attach gives st its interface, which has only a link-local address so far.
func (st *Stack) Attach(link Link, d Device) {
	st.link, st.Device = link, d
	st.linkLocal = wire.Prefix{Addr: wire.LinkLocal.WithInterface(d.MAC), Bits: 64}
	if !d.Inbound {
		st.solicitAt, st.solicitations = st.Now, 3
		st.choresBy(st.Now)
	}
}

// HasLink reports whether there is more than loopback.
func (st *Stack) HasLink() bool { return st.link != nil }

// Configure sets up IPv4.
func (st *Stack) Configure(c *abi.IPConfig) syscall.Errno {
	p, gateway := wire.Prefix{Addr: wire.AddrOf(c.Address.IP[:]), Bits: int(c.Address.Bits)}, wire.AddrOf(c.Gateway[:])
	switch a := p.Addr; {
	case st.link == nil:
		return syscall.ENODEV
	case p.Bits > 32 || a != wire.Addr{} && (!a.Is4() || a == wire.Any4 || a.IsLoopback() || a.IsMulticast() || a == wire.Broadcast):
		return syscall.EINVAL
	case gateway != wire.Addr{} && (!gateway.Is4() || gateway == a || p.Bits < 32 && !p.Contains(gateway)):
		return syscall.EINVAL
	}
	st.config, st.ip4, st.gateway, st.broadcast = *c, p, gateway, wire.Addr{}
	if p.Bits < 31 && p.Addr.Is4() {
		st.broadcast = p.Last()
	}
	return 0
}

// isLocal reports whether an address is this machine's.
func (st *Stack) isLocal(a wire.Addr) bool {
	return a.IsLoopback() || a != wire.Addr{} && (a == st.ip4.Addr || a == st.linkLocal.Addr || a == st.global.Addr)
}

func (st *Stack) isBroadcast(a wire.Addr) bool {
	return a == wire.Broadcast || a == st.broadcast && a.Is4()
}

// isGroup reports whether an address is more than one machine's.
func (st *Stack) isGroup(a wire.Addr) bool { return a.IsMulticast() || st.isBroadcast(a) }

// nextHop returns the neighbour through which an address is reached, or zero.
func (st *Stack) nextHop(to wire.Addr) wire.Addr {
	switch {
	case st.link == nil:
		return wire.Addr{}
	case st.isGroup(to) || to.IsLinkLocal() || st.ip4.Contains(to) || st.global.Contains(to):
		return to
	case to.Is4():
		return st.gateway
	}
	return st.router
}

// sourceFor returns the address from which to send to another machine's.
func (st *Stack) sourceFor(to wire.Addr) wire.Addr {
	switch {
	case to.Is4() && st.ip4.Addr.Is4():
		return st.ip4.Addr
	case to.Is4():
		return wire.Any4 // which is how DHCP begins
	case to.IsLinkLocal() || to.IsMulticast() || st.global == wire.Prefix{}:
		return st.linkLocal.Addr
	}
	return st.global.Addr
}

// route completes the addresses of a flow from s, or says why there is no way.
func (st *Stack) route(s *Socket, f *Flow) syscall.Errno {
	from, to := &f.Local.Addr, &f.Remote.Addr
	switch {
	case !to.IsAny():
	case *to == wire.Any4 && from.Is4() && st.isLocal(*from):
		*to = *from
	case *to == wire.Any4 || from.Is4():
		*to = wire.Loopback4
	default:
		*to = wire.Loopback6
	}
	chosen := from.IsLoopback() || !from.IsAny() && !st.isGroup(*from)
	switch local := st.isLocal(*to); {
	case *from != wire.Addr{} && from.Is4() != to.Is4() || to.Is4() && s.V6Only:
		return syscall.ENETUNREACH
	case local && chosen:
	case local && to.IsLoopback() && to.Is4():
		*from = wire.Loopback4
	case local:
		*from = *to
	case st.nextHop(*to) == wire.Addr{} || st.Inbound && !s.solicits:
		return syscall.ENETUNREACH
	case from.IsLoopback():
		return syscall.EINVAL
	case st.isBroadcast(*to) && !s.Broadcast:
		return syscall.EACCES
	case !chosen:
		*from = st.sourceFor(*to)
	}
	return 0
}

// pathMTU returns the largest packet that is thought to get through to another machine.
func (st *Stack) pathMTU(to wire.Addr) int {
	for i := range st.narrowPaths {
		if p := &st.narrowPaths[i]; st.Now < p.until && p.to == to {
			return p.mtu
		}
	}
	return st.MTU
}

// leastMTU returns how far a path's is believed to drop.
func leastMTU(to wire.Addr) int {
	if to.Is4() {
		return 552
	}
	return 1280
}

// narrowPath notes a path's MTU for a while (RFC 1191, RFC 8201).
func (st *Stack) narrowPath(to wire.Addr, mtu int) {
	place := &st.narrowPaths[0]
	for i := range st.narrowPaths {
		p := &st.narrowPaths[i]
		if p.to == to {
			place = p
			break
		}
		if p.until < place.until {
			place = p
		}
	}
	*place = narrowPath{to, min(mtu, st.pathMTU(to)), st.Now.Add(10 * time.Minute)}
}
