//go:build linux

package main

import (
	"cmp"
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket is one on loopback, whose calls are raw so that actors may make them.
type socket int

// socketPatience is how long a read waits, before its actor looks whether the play has ended.
const socketPatience = 50 * time.Millisecond

// read returns 0 if nothing has come in that time.
func (s socket) read(p []byte) (int, error) {
	n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(s), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return 0, nil
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0:
		return 0, io.ErrUnexpectedEOF
	}
	return int(n), nil
}

// write is for a short message, for which there is always room.
func (s socket) write(p []byte) error {
	_, _, errno := unix.RawSyscall(unix.SYS_WRITE, uintptr(s), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	return os.NewSyscallError("write", errorOf(errno))
}

// sockets are those of one stage. They keep the first error.
type sockets struct {
	open []socket
	err  error
}

func (all *sockets) check(err error) {
	all.err = cmp.Or(all.err, os.NewSyscallError("making a socket", err))
}

func (all *sockets) add(fd int, err error) socket {
	all.check(err)
	if err == nil {
		all.open = append(all.open, socket(fd))
		all.check(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, new(unix.NsecToTimeval(int64(socketPatience)))))
	}
	return socket(fd)
}

// pair returns two of a type, of which the first is connected to the second's port.
func (all *sockets) pair(kind int) (from, to socket) {
	from, to = all.add(unix.Socket(unix.AF_INET, kind, 0)), all.add(unix.Socket(unix.AF_INET, kind, 0))
	all.check(unix.Bind(int(to), &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	if kind == unix.SOCK_STREAM {
		all.check(unix.Listen(int(to), 1))
	}
	address, err := unix.Getsockname(int(to))
	all.check(err)
	if all.err == nil {
		all.check(unix.Connect(int(from), address))
	}
	return from, to
}

func (all *sockets) datagrams() (from, to socket) { return all.pair(unix.SOCK_DGRAM) }

func (all *sockets) connection() (client, server socket) {
	client, listener := all.pair(unix.SOCK_STREAM)
	fd, _, err := unix.Accept(int(listener))
	return client, all.add(fd, err)
}

func (all *sockets) close() {
	for _, s := range all.open {
		unix.Close(int(s))
	}
}
