//go:build linux

package linux

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/net/wire"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The control messages of sendmsg and recvmsg.

func controlSpace(size uintptr) uintptr { return (size + 7) &^ 7 }

// loadControl adds what they say to m.
func loadControl(t *proc.Thread, s *net.Socket, m *net.Message, b vm.Buffer) unix.Errno {
	const maxControl = 20 << 10
	if b.Len > maxControl {
		return unix.ENOBUFS
	}
	for b.Len >= unix.SizeofCmsghdr {
		var h unix.Cmsghdr
		if err := vm.Load(&h, b.Address); err != 0 {
			return err
		}
		size := uintptr(h.Len)
		if size < unix.SizeofCmsghdr || size > b.Len {
			return unix.EINVAL
		}
		var err unix.Errno
		switch value := b.First(size).After(unix.SizeofCmsghdr); {
		case h.Level == unix.SOL_SOCKET && h.Type == unix.SCM_RIGHTS && s.Family == unix.AF_UNIX:
			err = loadFiles(t, m, value)
		case s.IsInternet() && !s.IsStream():
			err = loadDatagramControl(m, &h, value)
		default:
			err = unix.EINVAL
		}
		if err != 0 {
			return err
		}
		b = b.After(min(controlSpace(size), b.Len))
	}
	return 0
}

func loadFiles(t *proc.Thread, m *net.Message, fds vm.Buffer) unix.Errno {
	for fds.Len >= 4 {
		var fd int32
		if m.Files == nil {
			m.Files = net.NewParcel(t.Process().Tier())
		}
		if m.Files == nil {
			return unix.ENOMEM
		}
		if err := fds.Take(vm.BytesOf(&fd)); err != 0 {
			return err
		}
		f := t.Process().Files().Get(vfs.FD(fd))
		if f == nil {
			return unix.EBADF
		}
		if !m.Files.Add(f) {
			f.Unref()
			return unix.EINVAL
		}
	}
	return 0
}

func loadDatagramControl(m *net.Message, h *unix.Cmsghdr, value vm.Buffer) (err unix.Errno) {
	is := func(level, kind int32) bool { return h.Level == level && h.Type == kind }
	switch {
	case is(unix.SOL_IP, unix.IP_PKTINFO):
		var info unix.Inet4Pktinfo
		err = loadOption(&info, value)
		m.Local = wire.AddrOf(info.Spec_dst[:])
	case is(unix.SOL_IPV6, unix.IPV6_PKTINFO):
		var info unix.Inet6Pktinfo
		err = loadOption(&info, value)
		m.Local = wire.AddrOf(info.Addr[:])
	case is(unix.SOL_IP, unix.IP_TTL) || is(unix.SOL_IPV6, unix.IPV6_HOPLIMIT):
		m.HopLimit, err = loadByte(value)
	case is(unix.SOL_IP, unix.IP_TOS) || is(unix.SOL_IPV6, unix.IPV6_TCLASS):
		m.Class, err = loadByte(value)
	default:
		err = unix.EINVAL
	}
	return err
}

// loadByte reads one, or an int that holds one. -1 asks for the default.
func loadByte(value vm.Buffer) (uint8, unix.Errno) {
	var n int32
	if err := value.Take(value.Fit(vm.BytesOf(&n))); err != 0 {
		return 0, err
	}
	return uint8(max(n, 0)), flagIf(n < -1 || n > math.MaxUint8, unix.EINVAL)
}

// A controlWriter gives a program control messages, as far as it has room.
type controlWriter struct {
	room      vm.Buffer
	truncated bool
}

func (c *controlWriter) add(level, kind int32, value []byte) {
	size, b := unix.SizeofCmsghdr+uintptr(len(value)), c.room
	if size > b.Len || b.Put(vm.BytesOf(&unix.Cmsghdr{Len: uint64(size), Level: level, Type: kind})) != 0 || b.Put(value) != 0 {
		c.truncated = true
		return
	}
	c.room = c.room.After(min(controlSpace(size), c.room.Len))
}

// describe adds all that s's options ask to be told of a message, and the files that came with it.
func (c *controlWriter) describe(t *proc.Thread, s *net.Socket, m *net.Message) {
	if m.Files != nil {
		c.addFiles(t, m)
	}
	if !s.IsInternet() || m.Peer.Family == 0 {
		return
	}
	is4, index, hops, class := m.Local.Is4(), net.InterfaceOf(m.Local), int32(m.HopLimit), int32(m.Class)
	if is4 && s.Has(net.TellAddress4) {
		info := unix.Inet4Pktinfo{Ifindex: index}
		m.Local.Put(info.Addr[:])
		info.Spec_dst = info.Addr
		c.add(unix.SOL_IP, unix.IP_PKTINFO, vm.BytesOf(&info))
	}
	if is4 && s.Has(net.TellHopLimit4) {
		c.add(unix.SOL_IP, unix.IP_TTL, vm.BytesOf(&hops))
	}
	if is4 && s.Has(net.TellClass4) {
		c.add(unix.SOL_IP, unix.IP_TOS, vm.BytesOf(&m.Class))
	}
	if s.Has(net.TellAddress6) {
		c.add(unix.SOL_IPV6, unix.IPV6_PKTINFO, vm.BytesOf(&unix.Inet6Pktinfo{Addr: m.Local.Bytes(), Ifindex: uint32(index)}))
	}
	if !is4 && s.Has(net.TellHopLimit6) {
		c.add(unix.SOL_IPV6, unix.IPV6_HOPLIMIT, vm.BytesOf(&hops))
	}
	if !is4 && s.Has(net.TellClass6) {
		c.add(unix.SOL_IPV6, unix.IPV6_TCLASS, vm.BytesOf(&class))
	}
}

// addFiles gives each a descriptor. Those that do not fit are closed, as on Linux.
func (c *controlWriter) addFiles(t *proc.Thread, m *net.Message) {
	var fds [abi.MaxPassedFiles]int32
	count := 0
	for _, f := range m.Files.Files() {
		if c.room.Len < unix.SizeofCmsghdr+4*uintptr(count+1) {
			break
		}
		fd, err := install(t, f.Ref(), 0, m.Flags&unix.MSG_CMSG_CLOEXEC != 0)
		if err != 0 {
			break
		}
		fds[count] = int32(fd)
		count++
	}
	if count > 0 {
		c.add(unix.SOL_SOCKET, unix.SCM_RIGHTS, vm.BytesOf(&fds)[:4*count])
	}
	c.truncated = c.truncated || count < len(m.Files.Files())
}
