package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// What the calls on sockets are given. The machine has only loopback.

// openSockets gives a troop its own, from listener on.
func openSockets(seed *random, flags uintptr) {
	var address unix.RawSockaddrInet4
	var ends [2]int32
	size := uintptr(unsafe.Sizeof(address))
	call(unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_STREAM | flags})
	call(unix.SYS_LISTEN, args{listener, 4})
	call(unix.SYS_GETSOCKNAME, args{listener, addressOf(&address), addressOf(&size)})
	call(unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_STREAM | flags})
	call(unix.SYS_CONNECT, args{client, addressOf(&address), size})
	call(unix.SYS_ACCEPT4, args{listener, 0, 0, flags})
	call(unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_DGRAM | flags})
	call(unix.SYS_BIND, args{datagrams, addressOf(&address), size})
	call(unix.SYS_CONNECT, args{datagrams, addressOf(&address), size})
	call(unix.SYS_SOCKETPAIR, args{unix.AF_UNIX, seed.socketType() | flags, 0, addressOf(&ends)})
	troop.port = address.Port
	for range 3 { // so that there is something to accept
		fd := uintptr(call(unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_STREAM}))
		call(unix.SYS_CONNECT, args{fd, addressOf(&address), size})
		call(unix.SYS_CLOSE, args{fd})
	}
}

func (r *random) socketType() uintptr {
	return r.oneOf(unix.SOCK_STREAM, unix.SOCK_STREAM, unix.SOCK_DGRAM, unix.SOCK_SEQPACKET)
}

func (m *monkey) newSocket() args {
	family := m.oneOf(unix.AF_INET, unix.AF_INET, unix.AF_INET6, unix.AF_UNIX, unix.AF_UNIX, unix.AF_NETLINK)
	return args{family, m.socketType() | m.optional(unix.SOCK_NONBLOCK), m.oneOf(0, 0, 0, unix.IPPROTO_ICMP), m.buffer()}
}

// socket returns one that the troop started with, or one that it may have opened since.
func (m *monkey) socket() uintptr {
	return m.fd(client, server, datagrams, pairOne, pairTwo, firstUnused+m.upTo(3))
}

func (m *monkey) freshSocket() uintptr {
	return m.oneOf(m.socket(), firstUnused+m.upTo(2), firstUnused+m.upTo(4))
}

// address returns one, and its size.
func (m *monkey) address() (uintptr, uintptr) {
	port := uint16(m.oneOf(0, uintptr(troop.port), uintptr(troop.port), m.below(3)<<8))
	switch m.below(4) {
	case 0:
		return in(m, unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: port, Addr: [16]byte{15: byte(m.below(2))}}), unix.SizeofSockaddrInet6
	case 1: // a path, or an abstract name
		return in(m, [...]byte{unix.AF_UNIX, 0, byte(m.oneOf(0, 's')), byte('a' + m.below(3))}), 4
	}
	return in(m, unix.RawSockaddrInet4{Family: unix.AF_INET, Port: port, Addr: [4]byte{127, 0, 0, 1}}), unix.SizeofSockaddrInet4
}

func socketAndAddress(m *monkey) args {
	address, size := m.address()
	return args{m.freshSocket(), address, size}
}

func socketAndRoom(m *monkey) args { return args{m.socket(), m.buffer(), in(m, m.upTo(7))} }

func (m *monkey) accept() args {
	return args{m.oneOf(listener, listener, m.freshSocket()), m.optional(m.buffer()), in(m, m.upTo(7)), m.optional(unix.SOCK_NONBLOCK)}
}

func (m *monkey) option() args {
	level := m.oneOf(unix.SOL_SOCKET, unix.SOL_SOCKET, unix.SOL_TCP, unix.SOL_IP, unix.SOL_IPV6)
	return args{m.socket(), level, m.oneOf(m.below(22), m.below(70)), in(m, [...]uintptr{m.upTo(16), m.upTo(10)}), 16}
}

func (m *monkey) messageFlags() uintptr {
	return m.someOf(unix.MSG_DONTWAIT, unix.MSG_DONTWAIT, unix.MSG_PEEK, unix.MSG_TRUNC, unix.MSG_WAITALL, unix.MSG_NOSIGNAL)
}

// message returns the address of an mmsghdr, which may pass two descriptors.
func (m *monkey) message() uintptr {
	const controlSize = unix.SizeofCmsghdr + 8
	address, size := m.address()
	control := in(m, [...]uint32{controlSize, 0, unix.SOL_SOCKET, unix.SCM_RIGHTS, uint32(m.socket()), uint32(m.fd())})
	return in(m, [8]uintptr{m.oneOf(0, 0, address), size, m.vector(), m.below(3), control, m.optional(controlSize)})
}

func oneMessage(m *monkey) args { return args{m.socket(), m.message(), m.messageFlags()} }
func messages(m *monkey) args   { return args{m.socket(), m.message(), m.below(3), m.messageFlags()} }

func (m *monkey) sendto() args {
	address, size := m.address()
	return args{m.socket(), m.buffer(), m.length(), m.messageFlags(), m.optional(address), size}
}

func (m *monkey) readOption() args {
	a := m.option()
	a[4] = in(m, m.upTo(7))
	return a
}
