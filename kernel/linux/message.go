//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that send and receive through a socket.

// A msghdr is Linux's.
type msghdr struct {
	name                 uintptr
	nameSize             uint32
	vector, count        uintptr
	control, controlSize uintptr
	flags                int32
}

// An mmsghdr is Linux's too.
type mmsghdr struct {
	_     msghdr
	moved uint32
}

// send sends a message, to an address if one is given.
func send(t *proc.Thread, s *net.Socket, m *net.Message, to vm.Buffer) (n uintptr, err unix.Errno) {
	if m.Flags&unix.MSG_OOB != 0 {
		return 0, unix.EOPNOTSUPP
	}
	if to.Address != 0 && to.Len != 0 {
		if err = loadAddress(s, &m.Peer, to); err == 0 {
			err = findSocket(t, &m.Peer)
		}
	}
	if err == 0 {
		n, err = s.Send(m)
	}
	m.Peer.Inode.Unref()
	if err == unix.EPIPE && n == 0 && s.Type != unix.SOCK_DGRAM && m.Flags&unix.MSG_NOSIGNAL == 0 {
		t.Raise(unix.SIGPIPE)
	}
	return partialResult(n, explainedRoute(err))
}

func receive(s *net.Socket, m *net.Message) (uintptr, unix.Errno) {
	switch {
	case m.Flags&unix.MSG_OOB != 0:
		return 0, unix.EINVAL
	case m.Flags&unix.MSG_ERRQUEUE != 0:
		return 0, unix.EAGAIN
	}
	return partialResult(s.Receive(m))
}

// writeSocket and readSocket are write(2) and read(2).
func writeSocket(t *proc.Thread, s *net.Socket, data vm.Vector) (uintptr, unix.Errno) {
	var m net.Message // a literal would be built twice, and it is large
	m.Data = data
	return send(t, s, &m, vm.Buffer{})
}

func readSocket(s *net.Socket, data vm.Vector) (uintptr, unix.Errno) {
	if data.Len == 0 {
		return 0, 0
	}
	var m net.Message
	m.Data = data
	n, err := receive(s, &m)
	m.Files.Free()
	return n, err
}

// sendto(fd, buffer, length, flags, address, size) sends. There is no urgent data.
func sendto(t *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno) {
	s := net.SocketOf(f)
	if s == nil {
		return 0, unix.ENOTSOCK
	}
	var m net.Message
	m.Data, m.Flags = vm.VectorOf(a.buffer(1)), a.int(3)
	return send(t, s, &m, a.address(4))
}

// recvfrom(fd, buffer, length, flags, address, size) receives, with MSG_PEEK, MSG_TRUNC, MSG_WAITALL and MSG_DONTWAIT.
func recvfrom(_ *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno) {
	s := net.SocketOf(f)
	switch {
	case s == nil:
		return 0, unix.ENOTSOCK
	case a[2] > 0 && a.int(3) == 0 && s.WouldBlock():
		return 0, unix.EAGAIN
	}
	var m net.Message
	m.Data, m.Flags = vm.VectorOf(a.buffer(1)), a.int(3)
	n, err := receive(s, &m)
	m.Files.Free()
	if err == 0 && a[4] != 0 {
		err = storeAddress(a[4], a[5], &m.Peer)
	}
	return n, err
}

func (h *msghdr) load(at uintptr, m *net.Message) (err unix.Errno) {
	if err := vm.Load(h, at); err != 0 {
		return err
	}
	if h.count > vm.MaxVector {
		return unix.EMSGSIZE
	}
	m.Data, err = vm.LoadVector(h.vector, h.count)
	return err
}

func sendMessage(t *proc.Thread, s *net.Socket, at uintptr, flags int) (n uintptr, err unix.Errno) {
	var h msghdr
	m := net.Message{Flags: flags}
	if err = h.load(at, &m); err == 0 {
		err = loadControl(t, s, &m, vm.Buffer{Address: h.control, Len: h.controlSize})
	}
	if err == 0 {
		n, err = send(t, s, &m, vm.Buffer{Address: h.name, Len: uintptr(h.nameSize)})
	}
	m.Files.Free()
	return n, err
}

func receiveMessage(t *proc.Thread, s *net.Socket, at uintptr, flags int) (n uintptr, err unix.Errno) {
	var h msghdr
	m := net.Message{Flags: flags}
	if err = h.load(at, &m); err == 0 {
		n, err = receive(s, &m)
	}
	defer m.Files.Free()
	if err == 0 && h.name != 0 {
		h.nameSize, err = putAddress(vm.Buffer{Address: h.name, Len: uintptr(h.nameSize)}, &m.Peer)
	}
	if err != 0 {
		return 0, err
	}
	c := controlWriter{room: vm.Buffer{Address: h.control, Len: h.controlSize}}
	c.describe(t, s, &m)
	h.controlSize -= c.room.Len
	h.flags = int32(flagIf(m.Truncated, unix.MSG_TRUNC) | flagIf(c.truncated, unix.MSG_CTRUNC) | flags&unix.MSG_CMSG_CLOEXEC)
	return n, vm.Store(at, &h)
}

// sendmsg(fd, message, flags) sends a vector. It can pass descriptors, or choose a datagram's source, hop limit and class.
func sendmsg(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) { return sendMessage(t, s, a[1], a.int(2)) })
}

// recvmsg(fd, message, flags) receives the same.
func recvmsg(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) { return receiveMessage(t, s, a[1], a.int(2)) })
}

// eachMessage goes through the mmsghdrs in a call's second and third arguments, until one fails.
func eachMessage(t *proc.Thread, a *args, move func(s *net.Socket, at uintptr, isFirst bool) (uintptr, unix.Errno)) (uintptr, unix.Errno) {
	return partialResult(withSocket(t, a.fd(0), func(s *net.Socket) (done uintptr, err unix.Errno) {
		for ; done < min(uintptr(uint32(a[2])), vm.MaxVector); done++ {
			at := a[1] + done*unsafe.Sizeof(mmsghdr{})
			n, err := move(s, at, done == 0)
			if moved := uint32(n); err == 0 {
				err = vm.Store(at+unsafe.Offsetof(mmsghdr{}.moved), &moved)
			}
			if err != 0 {
				return done, err
			}
		}
		return done, 0
	}))
}

// sendmmsg(fd, messages, count, flags) sends several.
func sendmmsg(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return eachMessage(t, a, func(s *net.Socket, at uintptr, _ bool) (uintptr, unix.Errno) { return sendMessage(t, s, at, a.int(3)) })
}

// recvmmsg(fd, messages, count, flags, timeout) receives several. A time-out is EINVAL.
func recvmmsg(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[4] != 0 {
		return 0, unix.EINVAL
	}
	return eachMessage(t, a, func(s *net.Socket, at uintptr, isFirst bool) (uintptr, unix.Errno) {
		return receiveMessage(t, s, at, a.int(3)|flagIf(!isFirst && a.int(3)&unix.MSG_WAITFORONE != 0, unix.MSG_DONTWAIT))
	})
}
