//go:build linux

package linux

import (
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

// loadOption reads an option's value, which must be all there.
func loadOption[T any](v *T, b vm.Buffer) unix.Errno {
	if b.Len < unsafe.Sizeof(*v) {
		return unix.EINVAL
	}
	return vm.Load(v, b.Address)
}

func timeoutOf(s *net.Socket, level, name int) *time.Duration {
	switch {
	case level == unix.SOL_SOCKET && name == unix.SO_RCVTIMEO:
		return &s.ReceiveTimeout
	case level == unix.SOL_SOCKET && name == unix.SO_SNDTIMEO:
		return &s.SendTimeout
	}
	return nil
}

// setsockopt(fd, level, name, value, length) sets one of the options that package net uses, or SO_REUSEPORT, a time-out,
// TCP_USER_TIMEOUT, a hop limit, a class, or what to tell of each datagram. Multicast's are ENOPROTOOPT.
func setsockopt(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	level, name, b := a.int(1), a.int(2), a.address(3)
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) {
		if timeout := timeoutOf(s, level, name); timeout != nil {
			return 0, setTimeout(timeout, b)
		}
		if level == unix.SOL_SOCKET && name == unix.SO_LINGER {
			var l unix.Linger
			err := loadOption(&l, b)
			if err == 0 {
				s.Lingers, s.Linger = l.Onoff != 0, time.Duration(uint32(l.Linger))*time.Second
			}
			return 0, err
		}
		var value int32
		if err := loadOption(&value, b); err != 0 {
			return 0, err
		}
		return 0, s.SetOption(level, name, value)
	})
}

func setTimeout(timeout *time.Duration, b vm.Buffer) unix.Errno {
	var v unix.Timeval
	if err := loadOption(&v, b); err != 0 {
		return err
	}
	if v.Usec < 0 || v.Usec >= 1e6 {
		return unix.EDOM
	}
	*timeout = time.Duration(min(v.Sec, math.MaxInt32))*time.Second + time.Duration(v.Usec)*time.Microsecond
	if v.Sec < 0 { // no wait at all
		*timeout = 1
	}
	return 0
}

// getsockopt(fd, level, name, value, length) reads those, and SO_ERROR, SO_TYPE, SO_PEERCRED and the main figures of TCP_INFO.
func getsockopt(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	level, name := a.int(1), a.int(2)
	var room int32
	answer := func(value []byte) unix.Errno {
		b := vm.Buffer{Address: a[3], Len: uintptr(room)}
		size := int32(len(b.Fit(value)))
		if err := b.Put(value[:size]); err != 0 {
			return err
		}
		return vm.Store(a[4], &size)
	}
	return withSocket(t, a.fd(0), func(s *net.Socket) (uintptr, unix.Errno) {
		switch err, timeout := vm.Load(&room, a[4]), timeoutOf(s, level, name); {
		case err != 0:
			return 0, err
		case room < 0:
			return 0, unix.EINVAL
		case timeout != nil:
			return 0, answer(vm.BytesOf(&unix.Timeval{Sec: int64(*timeout / time.Second), Usec: int64(*timeout % time.Second / time.Microsecond)}))
		case level == unix.SOL_SOCKET && name == unix.SO_LINGER:
			return 0, answer(vm.BytesOf(&unix.Linger{Onoff: int32(flagIf(s.Lingers, 1)), Linger: int32(s.Linger / time.Second)}))
		case level == unix.SOL_SOCKET && name == unix.SO_PEERCRED:
			var peer net.Address
			s.Name(&peer, true)
			return 0, answer(vm.BytesOf(&unix.Ucred{Pid: int32(peer.Program)}))
		case level == unix.SOL_TCP && name == unix.TCP_INFO && s.Protocol == unix.IPPROTO_TCP:
			info := tcpInfo(s)
			return 0, answer(vm.BytesOf(&info))
		}
		value, err := s.Option(level, name)
		if err != 0 {
			return 0, err
		}
		return 0, answer(vm.BytesOf(&value))
	})
}

// tcpStates has Linux's number for each abi.SocketState.
var tcpStates = [len(abi.SocketStates)]uint8{
	unix.BPF_TCP_CLOSE, unix.BPF_TCP_SYN_SENT, unix.BPF_TCP_SYN_RECV, unix.BPF_TCP_ESTABLISHED, unix.BPF_TCP_CLOSE_WAIT, unix.BPF_TCP_FIN_WAIT1,
	unix.BPF_TCP_FIN_WAIT2, unix.BPF_TCP_CLOSING, unix.BPF_TCP_LAST_ACK, unix.BPF_TCP_TIME_WAIT, unix.BPF_TCP_LISTEN,
}

func tcpInfo(s *net.Socket) unix.TCPInfo {
	var d abi.Socket
	s.Describe(&d)
	return unix.TCPInfo{
		State: tcpStates[d.State], Snd_mss: d.MSS, Rtt: uint32(d.RoundTrip / time.Microsecond), Snd_cwnd: d.Window / max(d.MSS, 1), Total_retrans: d.Resent,
	}
}
