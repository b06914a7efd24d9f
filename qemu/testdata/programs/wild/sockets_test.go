package wild

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

var loopback = bytesOf(unix.RawSockaddrInet4{Family: unix.AF_INET, Port: 1, Addr: [4]byte{127, 0, 0, 1}})

func (s scene) socket(kind int) arg {
	return s.descriptor(unix.Socket(unix.AF_INET, kind|unix.SOCK_NONBLOCK, 0))
}

// many is more than a row has wild values, each of which may use up a connection or a message.
const many = 100

// listener has connections to accept.
func (s scene) listener() arg {
	l := s.socket(unix.SOCK_STREAM)
	s.check(unix.Listen(int(l.good), many))
	address, err := unix.Getsockname(int(l.good))
	s.check(err)
	for range many {
		unix.Connect(int(s.socket(unix.SOCK_STREAM).good), address)
	}
	return l
}

// pair returns an end that has messages to receive.
func (s scene) pair() arg {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK, 0)
	other := s.descriptor(fds[1], err)
	for range many {
		unix.Write(int(other.good), make([]byte, 8))
	}
	return s.descriptor(fds[0], nil)
}

// message is a msghdr of some size, with one buffer.
func (s scene) message(size uintptr) arg {
	return s.inOut(bytesOf([8]uintptr{2: s.vector().good, 3: 1})[:size])
}

func (s scene) room(size int32) arg { return s.inOut(bytesOf(size)) }

func init() {
	const headerSize, batchSize = unsafe.Sizeof(unix.Msghdr{}), unsafe.Sizeof(unix.Msghdr{}) + 4
	address := func(s scene) args { return args{s.socket(unix.SOCK_DGRAM), s.in(loopback), word(len(loopback))} }
	accept := func(s scene) args { return args{s.listener(), s.out(16), s.room(16)} }
	name := func(s scene) args { return args{s.pair(), s.out(2), s.room(2)} }
	calls = append(calls, []call{
		{"socket", unix.SYS_SOCKET, 0, func(scene) args { return args{word(unix.AF_INET), word(unix.SOCK_STREAM), word(0)} }},
		{"socketpair", unix.SYS_SOCKETPAIR, 0, func(s scene) args { return args{word(unix.AF_UNIX), word(unix.SOCK_STREAM), word(0), s.out(8)} }},
		{"bind", unix.SYS_BIND, 0, address},
		{"connect", unix.SYS_CONNECT, 0, address},
		{"listen", unix.SYS_LISTEN, 0, func(s scene) args { return args{s.listener(), loose(word(1))} }},
		{"accept", unix.SYS_ACCEPT, 0, accept},
		{"accept4", unix.SYS_ACCEPT4, 0, func(s scene) args { return append(accept(s), word(0)) }},
		{"shutdown", unix.SYS_SHUTDOWN, 0, func(s scene) args { return args{s.pair(), word(unix.SHUT_WR)} }},
		{"getsockname", unix.SYS_GETSOCKNAME, 0, name},
		{"getpeername", unix.SYS_GETPEERNAME, 0, name},
		{"setsockopt", unix.SYS_SETSOCKOPT, 0, func(s scene) args {
			return args{s.socket(unix.SOCK_STREAM), word(unix.SOL_TCP), word(unix.TCP_NODELAY), s.in(make([]byte, 4)), loose(word(4))}
		}},
		{"getsockopt", unix.SYS_GETSOCKOPT, 0, func(s scene) args {
			return args{s.socket(unix.SOCK_STREAM), word(unix.SOL_TCP), word(unix.TCP_NODELAY), s.out(4), s.room(4)}
		}},
		{"sendto", unix.SYS_SENDTO, 0, func(s scene) args {
			return args{s.socket(unix.SOCK_DGRAM), s.in(make([]byte, 8)), length(8), loose(word(0)), s.in(loopback), word(len(loopback))}
		}},
		{"recvfrom", unix.SYS_RECVFROM, 0, func(s scene) args { return args{s.pair(), s.out(8), loose(length(8)), loose(word(0))} }},
		{"sendmsg", unix.SYS_SENDMSG, 0, func(s scene) args { return args{s.pair(), s.messageIn(headerSize), loose(word(0))} }},
		{"recvmsg", unix.SYS_RECVMSG, 0, func(s scene) args { return args{s.pair(), s.message(headerSize), loose(word(0))} }},
		{"sendmmsg", unix.SYS_SENDMMSG, 0, func(s scene) args { return args{s.pair(), s.message(batchSize), loose(word(1))} }},
		{"recvmmsg", unix.SYS_RECVMMSG, 0, func(s scene) args { return args{s.pair(), s.message(batchSize), loose(word(1))} }},
	}...)
}

// messageIn is message, for one that the kernel only reads.
func (s scene) messageIn(size uintptr) arg {
	return s.in(bytesOf([8]uintptr{2: s.vector().good, 3: 1})[:size])
}
