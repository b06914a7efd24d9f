//go:build linux

package linux

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that make sockets, and join them.

const socketFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC

func withSocket(t *proc.Thread, fd vfs.FD, use func(*net.Socket) (uintptr, unix.Errno)) (uintptr, unix.Errno) {
	return withFile(t, fd, func(f *vfs.File) (uintptr, unix.Errno) {
		if s := net.SocketOf(f); s != nil {
			return use(s)
		}
		return 0, unix.ENOTSOCK
	})
}

// kind returns the first three arguments. Any that is too large becomes one that is unknown.
func (a *args) kind() net.Kind {
	narrow := func(n int) int16 { return int16(min(uint(n), math.MaxInt16)) }
	return net.Kind{Family: narrow(a.int(0)), Type: narrow(a.int(1) &^ socketFlags), Protocol: narrow(a.int(2))}
}

// socket(family, type, protocol) opens one of TCP, UDP or ping, a Unix socket, or one of netlink
// that lists the interfaces. A raw socket is EPERM.
func socket(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	s, err := net.Open(a.kind(), a.int(1), t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	return install(t, &s.File, 0, a.int(1)&unix.SOCK_CLOEXEC != 0)
}

// socketpair(family, type, protocol, fds) opens two Unix sockets that are connected.
func socketpair(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if err := vm.Store(a[3], &[2]int32{}); err != 0 {
		return 0, err
	}
	one, other, err := net.OpenPair(a.kind(), a.int(1), t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	return 0, installPair(t, &one.File, &other.File, a[3], a.int(1)&unix.SOCK_CLOEXEC != 0)
}

// bind(fd, address, length) gives a socket its address.
func bind(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) {
		var address net.Address
		err := loadAddress(s, &address, a.address(1))
		switch {
		case err != 0:
		case address.Family != s.Family:
			err = unix.EAFNOSUPPORT
		case address.Name.IsPath() && s.IsNamed():
			err = unix.EINVAL
		case address.Name.IsPath():
			if err = makeSocket(t, &address); err == 0 {
				err = findSocket(t, &address)
			}
		}
		if err == 0 {
			err = s.Bind(&address)
		}
		if err == 0 && !s.IsStream() {
			s.Announce()
		}
		address.Inode.Unref()
		return 0, err
	})
}

// listen(fd, backlog) has a socket take connections.
func listen(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) {
		var own net.Address
		err := s.Listen(a.int(1))
		if err == 0 {
			s.Announce()
		}
		if err == 0 && s.IsInternet() && net.MachineReach() == net.LoopbackOnly && s.Name(&own, false) == 0 && own.IP.Addr.IsAny() {
			proc.ExplainPort(uint16(own.IP.Port))
		}
		return 0, err
	})
}

// accept(fd, address, length) takes the next connection.
func accept(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return accept4(t, &args{a[0], a[1], a[2]})
}

// accept4(fd, address, length, flags) does the same, with SOCK_NONBLOCK and SOCK_CLOEXEC.
func accept4(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	flags := a.int(3)
	if flags&^socketFlags != 0 {
		return 0, unix.EINVAL
	}
	return withSocket(t, a.fd(0), func(l *net.Socket) (uintptr, unix.Errno) {
		if t.Process().Files().Full() { // so that the connection stays where it is
			return 0, tooManyFiles(t)
		}
		s, err := l.Accept(flags, t.Process().Tier())
		if err != 0 {
			return 0, err
		}
		if a[1] != 0 {
			var peer net.Address
			s.Name(&peer, true) // it is filled in though the peer has gone
			err = storeAddress(a[1], a[2], &peer)
		}
		if err != 0 {
			s.Unref()
			return 0, err
		}
		return install(t, &s.File, 0, flags&unix.SOCK_CLOEXEC != 0)
	})
}

// explainedRoute passes on a result, and tells the user what to do about a machine that has no way out.
func explainedRoute(err unix.Errno) unix.Errno {
	if err == unix.ENETUNREACH && net.MachineReach() != net.Everywhere {
		proc.Explain(proc.NoWayOut)
	}
	return err
}

// connect(fd, address, length) gives a socket its peer.
func connect(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) {
		var address net.Address
		err := loadAddress(s, &address, a.address(1))
		if err == 0 {
			err = findSocket(t, &address)
		}
		if err == 0 {
			err = s.Connect(&address, t.Process().Tier())
		}
		address.Inode.Unref()
		return 0, explainedRoute(err)
	})
}

// shutdown(fd, how) ends reading, writing or both.
func shutdown(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) {
		how := a.int(1)
		if how < unix.SHUT_RD || how > unix.SHUT_RDWR {
			return 0, unix.EINVAL
		}
		return 0, s.Shutdown(how != unix.SHUT_WR, how != unix.SHUT_RD)
	})
}

func socketName(t *proc.Thread, a *args, ofPeer bool) (uintptr, unix.Errno) {
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) {
		var address net.Address
		if err := s.Name(&address, ofPeer); err != 0 {
			return 0, err
		}
		return 0, storeAddress(a[1], a[2], &address)
	})
}

// getsockname(fd, address, length) reads a socket's address.
func getsockname(t *proc.Thread, a *args) (uintptr, unix.Errno) { return socketName(t, a, false) }

// getpeername(fd, address, length) reads its peer's.
func getpeername(t *proc.Thread, a *args) (uintptr, unix.Errno) { return socketName(t, a, true) }
