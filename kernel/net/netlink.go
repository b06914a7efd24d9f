//go:build linux

package net

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file is as much of netlink as net.Interfaces needs: dumps of the links and of their addresses.

// The indexes of the two interfaces.
const loopbackIndex, CardIndex = 1, 2

// A dump is the answer to one request. It all fits in a Buffer.
type dump struct {
	*packet.Buffer
	request unix.NlMsghdr
	family  uint8
	last    *unix.NlMsghdr // of the message that is being written
}

func (e *unixEnd) askNetlink(m *Message) (uintptr, unix.Errno) {
	var d dump
	n := m.Data.Len
	if n <= unix.NLMSG_HDRLEN {
		return 0, unix.EINVAL
	}
	if m.Data.Take(vm.BytesOf(&d.request)) != 0 || m.Data.Take(vm.BytesOf(&d.family)) != 0 {
		return 0, unix.EFAULT
	}
	d.Buffer = pool.New(packet.Headroom)
	if d.Buffer == nil {
		return 0, unix.ENOBUFS
	}
	d.request.Pid = uint32(e.program)
	d.answer()
	unixLock.Lock()
	defer unixLock.Unlock()
	if e.room(e.socket.values[receiveBuffer]) == 0 {
		pool.Free(d.Buffer)
		return 0, unix.ENOBUFS
	}
	e.deliver(d.Buffer, &UnixName{})
	return n, 0
}

func (d *dump) answer() {
	var n abi.Network
	var status int32
	Describe(&n)
	switch dumps := d.request.Flags&unix.NLM_F_DUMP != 0; {
	case dumps && d.request.Type == unix.RTM_GETLINK:
		d.link(loopbackIndex, "lo\x00", unix.ARPHRD_LOOPBACK, unix.IFF_LOOPBACK, 1<<16, [6]byte{})
		if n.HasLink {
			d.link(CardIndex, "eth0\x00", unix.ARPHRD_ETHER, unix.IFF_BROADCAST, n.MTU, n.MAC)
		}
	case dumps && d.request.Type == unix.RTM_GETADDR:
		d.address(loopbackIndex, abi.Prefix{IP: wire.Loopback4.Bytes(), Bits: 8}, unix.RT_SCOPE_HOST)
		d.address(CardIndex, n.IPv4.Address, unix.RT_SCOPE_UNIVERSE)
		d.address(loopbackIndex, abi.Prefix{IP: wire.Loopback6.Bytes(), Bits: 128}, unix.RT_SCOPE_HOST)
		d.address(CardIndex, n.Global, unix.RT_SCOPE_UNIVERSE)
		d.address(CardIndex, n.LinkLocal, unix.RT_SCOPE_LINK)
	default:
		d.begin(unix.NLMSG_ERROR, vm.BytesOf(&unix.NlMsgerr{Error: -int32(unix.EOPNOTSUPP), Msg: d.request}))
		d.last.Flags = 0
		return
	}
	d.begin(unix.NLMSG_DONE, vm.BytesOf(&status))
}

// add appends to the last message, with padding.
func (d *dump) add(p []byte) {
	room := d.Append((len(p) + unix.NLMSG_ALIGNTO - 1) &^ (unix.NLMSG_ALIGNTO - 1))
	clear(room[copy(room, p):])
	d.last.Len += uint32(len(room))
}

func (d *dump) begin(kind uint16, body []byte) {
	d.last = (*unix.NlMsghdr)(unsafe.Pointer(&d.Append(unix.NLMSG_HDRLEN)[0]))
	*d.last = unix.NlMsghdr{Len: unix.NLMSG_HDRLEN, Type: kind, Flags: unix.NLM_F_MULTI, Seq: d.request.Seq, Pid: d.request.Pid}
	d.add(body)
}

func (d *dump) attribute(kind uint16, value []byte) {
	d.add(vm.BytesOf(&unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind}))
	d.add(value)
}

func (d *dump) link(index int32, name string, kind uint16, flags, mtu uint32, mac [6]byte) {
	d.begin(unix.RTM_NEWLINK, vm.BytesOf(&unix.IfInfomsg{Type: kind, Index: index, Flags: flags | unix.IFF_UP | unix.IFF_RUNNING}))
	d.attribute(unix.IFLA_IFNAME, unsafe.Slice(unsafe.StringData(name), len(name)))
	d.attribute(unix.IFLA_MTU, vm.BytesOf(&mtu))
	d.attribute(unix.IFLA_ADDRESS, mac[:])
}

func (d *dump) address(index uint32, p abi.Prefix, scope uint8) {
	family, bytes := uint8(unix.AF_INET6), p.IP[:]
	if wire.AddrOf(bytes).Is4() {
		family, bytes = unix.AF_INET, bytes[12:]
	}
	if p.IP != (abi.IP{}) && (d.family == unix.AF_UNSPEC || d.family == family) {
		d.begin(unix.RTM_NEWADDR, vm.BytesOf(&unix.IfAddrmsg{Family: family, Prefixlen: p.Bits, Flags: unix.IFA_F_PERMANENT, Scope: scope, Index: index}))
		d.attribute(unix.IFA_ADDRESS, bytes)
	}
}
