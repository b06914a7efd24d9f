package inet

import (
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// This file says who has which port. The tables are trees, which no choice of addresses can make slow.

// The ports that are given out when a program names none. They are Linux's.
const firstEphemeral, ephemerals = 32768, 28232

func (f *Flow) before(g *Flow) bool {
	switch {
	case f.Local.Port != g.Local.Port:
		return f.Local.Port < g.Local.Port
	case f.Local.Addr != g.Local.Addr:
		return f.Local.Addr.Less(g.Local.Addr)
	case f.Remote.Port != g.Remote.Port:
		return f.Remote.Port < g.Remote.Port
	}
	return f.Remote.Addr.Less(g.Remote.Addr)
}

func (st *Stack) flowFrom(f *Flow) *Socket {
	return st.flows.Search(func(s *Socket) bool { return !s.Flow.before(f) })
}

// connection returns the one of TCP that has a flow, or nil.
func (st *Stack) connection(f *Flow) *Socket {
	if s := st.flowFrom(f); s != nil && s.Flow == *f {
		return s
	}
	return nil
}

// A binding orders the sockets that have a port.
type binding uint32

func bindingOf(p wire.Protocol, port wire.Port) binding { return binding(p)<<16 | binding(port) }
func (s *Socket) binding() binding                      { return bindingOf(s.protocol, s.Local.Port) }

// nextBound returns the socket with a binding that comes after another, or nil. A nil one gives the first.
func (st *Stack) nextBound(b binding, after *Socket) *Socket {
	var s *Socket
	if after == nil {
		s = st.bindings.Search(func(s *Socket) bool { return s.binding() >= b })
	} else {
		s = after.inTable.Next()
	}
	if s == nil || s.binding() != b {
		return nil
	}
	return s
}

// sharers returns how many sockets have a binding.
func (st *Stack) sharers(b binding) (n int) {
	for s := st.nextBound(b, nil); s != nil; s = st.nextBound(b, s) {
		n++
	}
	return n
}

func (st *Stack) enterBindings(s *Socket) {
	s.table = &st.bindings
	st.bindings.Insert(s, &s.inTable, func(a, b *Socket) bool {
		return a.binding() < b.binding() || a.binding() == b.binding() && a.serial < b.serial
	})
}

func (st *Stack) enterFlows(s *Socket) {
	s.table, s.onLoop = &st.flows, st.isLocal(s.Remote.Addr)
	st.flows.Insert(s, &s.inTable, func(a, b *Socket) bool { return a.Flow.before(&b.Flow) })
}

func (st *Stack) leaveTable(s *Socket) {
	if s.table != nil {
		s.table.Remove(&s.inTable)
		s.table = nil
	}
}

// covers reports whether what is sent to an address could be for s.
func (s *Socket) covers(a wire.Addr) bool {
	switch s.Local.Addr {
	case wire.Addr{}:
		return !a.Is4() || !s.V6Only
	case wire.Any4:
		return a.Is4()
	}
	return a == s.Local.Addr
}

// receiver returns the listener or the socket of datagrams that a flow is for, or nil. The most specific wins.
// Those that share a port divide the flows between them.
func (st *Stack) receiver(p wire.Protocol, f *Flow) (found *Socket) {
	b, best, equals := bindingOf(p, f.Local.Port), -1, uint64(0)
	for s := st.nextBound(b, nil); s != nil; s = st.nextBound(b, s) {
		if !s.covers(f.Local.Addr) || s.isStream() && s.phase != listening || s.phase == connected && !s.hears(f.Remote) {
			continue
		}
		switch score := int(eventsIf(s.phase == connected, 4) | eventsIf(!s.Local.Addr.IsAny(), 2) | eventsIf(s.Local.Addr == wire.Any4, 1)); {
		case score > best:
			found, best, equals = s, score, 1
		case score == best:
			equals++
			if !s.ReusePort || st.secret.hashFlow(f, forRandom, equals)%equals == 0 {
				found = s
			}
		}
	}
	return found
}

// hears reports whether a connected socket takes datagrams from somewhere. A ping has no port to come from.
func (s *Socket) hears(from wire.AddrPort) bool {
	return from.Addr == s.Remote.Addr && (from.Port == s.Remote.Port || s.protocol != wire.ProtocolUDP)
}

// portFree reports whether s may have a port, at its address. If it shares, its options can allow company.
func (st *Stack) portFree(s *Socket, port wire.Port, shares bool) bool {
	b, company := bindingOf(s.protocol, port), 0
	for other := st.nextBound(b, nil); other != nil; other = st.nextBound(b, other) {
		if other == s {
			continue
		}
		company++
		allowed := s.ReusePort && other.ReusePort || s.ReuseAddr && other.ReuseAddr && other.phase != listening
		if (s.covers(other.Local.Addr) || other.covers(s.Local.Addr)) && !(shares && allowed) {
			return false
		}
	}
	if s.isStream() && !(shares && (s.ReuseAddr || s.ReusePort)) && st.hasConnection(s, port) {
		return false
	}
	return company < abi.MaxPortSharers
}

// hasConnection reports whether any has a port at an address that s covers.
func (st *Stack) hasConnection(s *Socket, port wire.Port) bool {
	// IPv4's addresses lie among IPv6's, and a socket that is only for IPv6 must look beyond them too.
	for _, from := range [...]wire.Addr{s.Local.Addr, wire.Broadcast} {
		c := st.flowFrom(&Flow{Local: wire.AddrPort{Addr: from, Port: port}})
		if c != nil && c.Local.Port == port && s.covers(c.Local.Addr) {
			return true
		}
	}
	return false
}

// choosePort tries ports at random (RFC 6056), and returns 0 if it has had no luck.
func (st *Stack) choosePort(usable func(wire.Port) bool) wire.Port {
	const tries = 128
	for range tries {
		if port := wire.Port(firstEphemeral + st.random()%ephemerals); usable(port) {
			return port
		}
	}
	return 0
}

// Bind gives s its address and port. Port 0 is any that is free.
func (st *Stack) Bind(s *Socket, local wire.AddrPort) syscall.Errno {
	switch a := local.Addr; {
	case s.table != nil || s.phase != fresh || a.Is4() && s.V6Only:
		return syscall.EINVAL
	case !a.IsAny() && !st.isLocal(a) && (s.isStream() || !st.isGroup(a)):
		return syscall.EADDRNOTAVAIL
	}
	old, chosen := s.Local.Addr, local.Port != 0
	s.Local.Addr = local.Addr
	if !chosen {
		local.Port = st.choosePort(func(port wire.Port) bool { return st.portFree(s, port, false) })
	}
	if local.Port == 0 || !st.portFree(s, local.Port, true) {
		s.Local.Addr = old
		return syscall.EADDRINUSE
	}
	s.Local, s.named, s.ownsPort = local, !local.Addr.IsAny(), chosen
	st.enterBindings(s)
	return 0
}

// ensurePort binds s if it has no port.
func (st *Stack) ensurePort(s *Socket) syscall.Errno {
	if s.table != nil {
		return 0
	}
	return st.Bind(s, wire.AddrPort{Addr: s.Local.Addr})
}
