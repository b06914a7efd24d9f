//go:build linux

package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func newSocket(kind int) int {
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	check("socket", err)
	return fd
}

// bound returns a socket on loopback, and its address.
func bound(kind int) (int, unix.Sockaddr) {
	fd := newSocket(kind)
	check("bind", unix.Bind(fd, &unix.SockaddrInet4{Addr: [...]byte{127, 0, 0, 1}}))
	address, err := unix.Getsockname(fd)
	check("getsockname", err)
	return fd, address
}

func connectUDP() ends {
	receiver, address := bound(unix.SOCK_DGRAM)
	sender := newSocket(unix.SOCK_DGRAM)
	check("connect", unix.Connect(sender, address))
	return ends{receiver, sender}
}

func connectTCP() ends {
	listener, address := bound(unix.SOCK_STREAM)
	check("listen", unix.Listen(listener, 1))
	client := newSocket(unix.SOCK_STREAM)
	check("connect", unix.Connect(client, address), unix.EINTR) // it then goes on by itself
	check("setsockopt", unix.SetsockoptInt(client, unix.SOL_TCP, unix.TCP_NODELAY, 1))
	server, err := call(unix.SYS_ACCEPT4, uintptr(listener), 0, 0, unix.SOCK_CLOEXEC)
	check("accept", err)
	check("close", unix.Close(listener))
	return ends{int(server), client}
}

// move reads or writes all of some words.
func move(what string, number uintptr, fd int, words []uint64) {
	for rest := bytesOf(words); len(rest) > 0; {
		n, err := call(number, uintptr(fd), uintptr(unsafe.Pointer(&rest[0])), uintptr(len(rest)), 0)
		if check(what, err); n == 0 {
			failf("%s: it ends %d bytes early", what, len(rest))
		}
		rest = rest[n:]
	}
}

// connectBriefly makes a connection, and sends some pages. It reads them all, or closes with them unread.
func (w *worker) connectBriefly() {
	c, stamp, words := connectTCP(), w.Uint64(), w.scratch[:1+w.IntN(len(w.scratch))]
	fill(words, stamp)
	move("sending", unix.SYS_WRITE, c[1], words)
	check("close", unix.Close(c[1]))
	if !w.oneIn(4) {
		clear(words)
		move("receiving", unix.SYS_READ, c[0], words)
		verify("a stream", words, stamp)
	}
	check("close", unix.Close(c[0]))
}
