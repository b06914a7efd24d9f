package netsim

import (
	"io"
	"syscall"

	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A Host is a machine with some stack.
type Host interface {
	IPv4() wire.Addr
	IPv6() wire.Addr
	// Plug says where its frames go, and Deliver gives it one.
	Plug(out func(frame []byte))
	Deliver(frame []byte)

	// Dial begins a connection. It has ready called, from the World, whenever an edge-triggered epoll would report it.
	Dial(to wire.AddrPort, ready func()) (Stream, error)
	// AcceptOne listens until it has a connection to give to accepted, and then treats that as Dial does.
	AcceptOne(port wire.Port, accepted func(Stream), ready func()) error
	// Leaks says what is left, when nothing should be.
	Leaks() error
}

// A Stream is a connection that never blocks: where it would, Read and Write return 0 and no error.
type Stream interface {
	io.ReadWriter
	CloseWrite()
	Close()
}

// A Socket is one of a Machine's, with the calls that the kernel makes for a program. It implements Stream.
type Socket struct {
	*inet.Socket
	machine *Machine
	ready   func() // or nil
}

// NewSocket returns one of IPv4 for Any4, and one of both versions for the zero address. It is nil if memory has run out.
func (m *Machine) NewSocket(protocol wire.Protocol, family wire.Addr) *Socket {
	s := &Socket{machine: m}
	s.Socket = m.Open(protocol, family, &m.Program, s)
	if s.Socket == nil {
		return nil
	}
	s.Conn.Options = m.Defaults
	return s
}

// Notify implements inet.Watcher.
func (s *Socket) Notify(inet.Events) {
	if s.ready != nil {
		s.machine.world.After(0, s.ready)
	}
}

// Dial implements Host.
func (m *Machine) Dial(to wire.AddrPort, ready func()) (Stream, error) {
	s := m.NewSocket(wire.ProtocolTCP, wire.Addr{})
	s.ready = ready
	if err := s.Connect(to); err != syscall.EINPROGRESS {
		return nil, err
	}
	return s, nil
}

// AcceptOne implements Host.
func (m *Machine) AcceptOne(port wire.Port, accepted func(Stream), ready func()) error {
	l := m.NewSocket(wire.ProtocolTCP, wire.Addr{})
	l.ready = func() {
		if s, err := l.Accept(); err == 0 {
			l.Close()
			s.ready = ready
			accepted(s)
		}
	}
	if err := m.Bind(l.Socket, wire.AddrPort{Port: port}); err != 0 {
		return err
	}
	return asError(m.Listen(l.Socket, 1))
}

func asError(err syscall.Errno) error {
	if err == 0 || err == syscall.EAGAIN {
		return nil
	}
	return err
}

// Connect is connect(2).
func (s *Socket) Connect(to wire.AddrPort) (err syscall.Errno) {
	s.machine.Call(func(w *inet.Work) { err = s.machine.Connect(w, s.Socket, to) })
	return err
}

// Accept is accept(2).
func (s *Socket) Accept() (accepted *Socket, err syscall.Errno) {
	if s.Socket == nil {
		return nil, syscall.EBADF
	}
	accepted = &Socket{machine: s.machine}
	accepted.Socket, err = s.machine.Accept(s.Socket, accepted)
	return accepted, err
}

func (s *Socket) catchUp() { s.machine.Call(func(w *inet.Work) { s.machine.CatchUp(w, s.Socket) }) }

func (s *Socket) Read(p []byte) (int, error) {
	s.catchUp()
	data, err := s.Unread()
	switch {
	case err != 0:
		return 0, asError(err)
	case data.Len == 0:
		return 0, io.EOF
	}
	n := data.Read(p)
	s.machine.Call(func(w *inet.Work) { s.machine.Consume(w, s.Socket, n) })
	return n, nil
}

func (s *Socket) Write(p []byte) (int, error) {
	s.catchUp()
	room, err := s.Room()
	if err != 0 {
		return 0, asError(err)
	}
	p = p[:min(len(p), room)]
	data := s.machine.Chain(0, p)
	if data == nil {
		return 0, syscall.ENOBUFS
	}
	s.machine.Call(func(w *inet.Work) { err = s.machine.Write(w, s.Socket, data) })
	return len(p), asError(err)
}

// CloseWrite is shutdown(2), for writing.
func (s *Socket) CloseWrite() {
	s.machine.Call(func(w *inet.Work) { s.machine.Shutdown(w, s.Socket, false, true) })
}

// Close is close(2).
func (s *Socket) Close() {
	s.machine.Call(func(w *inet.Work) { s.machine.Close(w, s.Socket, false) })
	s.Socket = nil
}
