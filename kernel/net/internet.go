//go:build linux

package net

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// This file is the sockets of IPv4 and IPv6.

// A watcher is a Socket, as the stack knows it.
type watcher Socket

// Notify implements inet.Watcher.
func (w *watcher) Notify(events inet.Events) { w.File.Notify(kernel.Events(events)) }

func (s *Socket) openInet() bool {
	var address wire.Addr
	if s.Family == unix.AF_INET {
		address = wire.Any4
	}
	t := kernel.Current()
	s.standing = t.Standing()
	owner := enterAs(t)
	defer leave()
	if owner != nil {
		s.inet = stack.Open(wire.Protocol(s.Protocol), address, owner, (*watcher)(s))
	}
	if s.inet != nil {
		s.applyInet()
	}
	return s.inet != nil
}

// enterAsOwner is enter. From now on, s's work is done with the caller's priority.
func (s *Socket) enterAsOwner() {
	t := kernel.Current()
	standing := t.Standing()
	if standing == s.standing {
		enter()
	} else if owner := enterAs(t); owner != nil {
		s.standing = standing
		s.inet.SetOwner(owner)
	}
}

// catchUp takes in the segments that wait for s, in the caller's own time. The lock is held before and after.
func (s *Socket) catchUp() {
	var w inet.Work
	if stack.CatchUp(&w, s.inet) {
		finish(&w)
		enter()
	}
}

func (s *Socket) acceptInet(tier mem.Tier) (*Socket, unix.Errno) {
	accepted := newSocket(s.Kind, 0, tier)
	if accepted == nil {
		return nil, unix.ENOMEM
	}
	var err unix.Errno
	s.enterAsOwner()
	accepted.settings, accepted.standing = s.settings, s.standing
	accepted.inet, err = stack.Accept(s.inet, (*watcher)(accepted))
	if err == 0 {
		accepted.applyInet()
	}
	leave()
	if err != 0 {
		sockets.Delete(accepted)
		return nil, err
	}
	return accepted, 0
}

func (s *Socket) connectInet(a *Address) unix.Errno {
	var w inet.Work
	s.enterAsOwner()
	defer finish(&w)
	if a.Family == unix.AF_UNSPEC {
		return stack.Disconnect(s.inet)
	}
	return stack.Connect(&w, s.inet, a.IP)
}

// sendStream sends one piece of a message.
func (s *Socket) sendStream(m *Message) (uintptr, unix.Errno) {
	if n := m.Data.Len; 0 < n && n <= packet.Size && s.inet.SeemsWritable() && s.sendShort(m) {
		return n, 0
	}
	enter()
	s.catchUp()
	room, err := s.inet.Room()
	leave()
	n := min(m.Data.Len, uintptr(room))
	if n == 0 {
		return 0, err
	}
	data, err := m.gather(0, int(n))
	if err != 0 {
		return 0, err
	}
	var w inet.Work
	enter()
	err = stack.Write(&w, s.inet, data)
	finish(&w)
	return flagIf(err == 0, n), err
}

// sendShort saves a turn at the lock, by copying a message before it knows that there is room.
// If anything is amiss, it reports false and leaves all as it was.
func (s *Socket) sendShort(m *Message) (sent bool) {
	whole := m.Data
	if data, err := m.gather(0, int(whole.Len)); err == 0 {
		var w inet.Work
		enter()
		s.catchUp()
		c := &s.inet.Conn
		if sent = c.Err == 0 && c.CanWrite() && c.Room() >= int(whole.Len); sent {
			stack.Write(&w, s.inet, data)
		} else {
			pool.Free(data)
		}
		finish(&w)
	}
	if !sent {
		m.Data = whole
	}
	return sent
}

func (s *Socket) receiveStream(m *Message) (uintptr, unix.Errno) {
	s.enterAsOwner()
	s.catchUp()
	data, err := s.inet.Unread()
	if data.Len > 0 {
		stack.Reading(s.inet)
	}
	leave()
	if data.Len == 0 {
		return 0, err
	}
	n, err := m.scatter(data)
	if m.Flags&unix.MSG_PEEK == 0 {
		var w inet.Work
		enter()
		stack.Consume(&w, s.inet, n)
		finish(&w)
	}
	return uintptr(n), err
}

func (s *Socket) sendDatagram(m *Message) (uintptr, unix.Errno) {
	n := m.Data.Len
	if n > inet.MaxDatagram {
		return 0, unix.EMSGSIZE
	}
	p, err := m.gather(packet.Headroom, int(n))
	if err != 0 {
		return 0, err
	}
	p.To, p.From.Addr, p.HopLimit, p.Class = m.Peer.IP, m.Local, m.HopLimit, m.Class
	enter()
	err = stack.Send(s.inet, p)
	leave()
	return flagIf(err == 0, n), err
}

func (s *Socket) receiveDatagram(m *Message) (n uintptr, err unix.Errno) {
	for peeks := m.Flags&unix.MSG_PEEK != 0; ; {
		enter()
		p, err := s.inet.NextDatagram()
		if p != nil && !peeks {
			stack.TakeDatagram(s.inet)
		}
		leave()
		if p == nil {
			return 0, err
		}
		if data, intact := inet.Payload(p); intact {
			m.Peer.Family, m.Peer.IP, m.Local, m.HopLimit, m.Class = s.Family, p.From, p.To.Addr, p.HopLimit, p.Class
			n, err = m.scatterDatagram(data)
			if !peeks {
				pool.Free(p)
			}
			return n, err
		}
		enter()
		if peeks {
			stack.TakeDatagram(s.inet)
		}
		stack.DropDamaged(p)
		leave()
	}
}

func (s *Socket) closeInet() {
	var w inet.Work
	if s.Lingers && s.Linger > 0 && s.IsStream() && s.Shutdown(false, true) == 0 {
		delivered := func() bool { return s.inet.Events()&inet.Delivered != 0 }
		s.Queue().Await(kernel.Events(inet.Delivered), &lingerWait, kernel.Now().Add(s.Linger), delivered)
	}
	enter()
	stack.Close(&w, s.inet, s.Lingers && s.Linger == 0)
	finish(&w)
}

// A Reach is how much of the world a machine's network takes in.
type Reach uint8

// The reaches.
const (
	LoopbackOnly Reach = iota
	InboundOnly
	Everywhere
)

// MachineReach returns this machine's, which the boot has fixed.
func MachineReach() Reach {
	switch {
	case !stack.HasLink():
		return LoopbackOnly
	case stack.Inbound:
		return InboundOnly
	}
	return Everywhere
}

// InterfaceOf returns the index of the one that has an address of the machine's.
func InterfaceOf(a wire.Addr) int32 {
	if a.IsLoopback() {
		return loopbackIndex
	}
	return CardIndex
}
