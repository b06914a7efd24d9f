//go:build linux

package linux

import (
	"math/bits"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/net/wire"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// Sockets' addresses, to and from programs.

// A sockaddr has room for one of any family.
type sockaddr [16]uint64

func as[T any](raw *sockaddr) *T { return (*T)(unsafe.Pointer(raw)) }

const familySize = 2

// address returns an argument and the socklen_t that follows it.
func (a *args) address(i int) vm.Buffer {
	return vm.Buffer{Address: a[i], Len: uintptr(uint32(a[i+1]))}
}

// loadAddress reads one that suits s, or that has no family.
func loadAddress(s *net.Socket, a *net.Address, b vm.Buffer) unix.Errno {
	var raw sockaddr
	size := b.Len
	if size < familySize || size > unsafe.Sizeof(raw) {
		return unix.EINVAL
	}
	if err := b.Take(b.Fit(vm.BytesOf(&raw))); err != 0 {
		return err
	}
	a.Family = *as[int16](&raw)
	switch {
	case a.Family == unix.AF_UNSPEC:
	case a.Family == unix.AF_INET && s.IsInternet() && (s.Family == unix.AF_INET || !s.IsStream()):
		in := as[unix.RawSockaddrInet4](&raw)
		a.IP = wire.AddrPort{Addr: wire.AddrOf(in.Addr[:]), Port: wire.Port(bits.ReverseBytes16(in.Port))}
		return flagIf(size < unix.SizeofSockaddrInet4, unix.EINVAL)
	case a.Family != s.Family && s.IsInternet():
		return unix.EAFNOSUPPORT
	case a.Family != s.Family:
		return unix.EINVAL
	case a.Family == unix.AF_INET6:
		in := as[unix.RawSockaddrInet6](&raw)
		a.IP = wire.AddrPort{Addr: wire.AddrOf(in.Addr[:]), Port: wire.Port(bits.ReverseBytes16(in.Port))}
		return flagIf(size < unsafe.Offsetof(in.Scope_id), unix.EINVAL)
	case a.Family == unix.AF_UNIX && size > unix.SizeofSockaddrUnix:
		return unix.EINVAL
	case a.Family == unix.AF_UNIX:
		name := vm.BytesOf(&raw)[familySize:size]
		if end := slices.Index(name, 0); end > 0 {
			name = name[:end]
		}
		a.Name.Len = uint8(copy(a.Name.Bytes[:], name))
	case as[unix.RawSockaddrNetlink](&raw).Groups != 0: // nothing would ever be announced
		return unix.EOPNOTSUPP
	}
	return 0
}

// withSocketPath calls use with the path in a Unix socket's address, and the directory that it starts at.
func withSocketPath(t *proc.Thread, a *net.Address, use func(from vfs.Inode, path string) unix.Errno) unix.Errno {
	return withPathRoom(t, func(room *vfs.PathRoom) unix.Errno {
		from := t.Process().Dir()
		defer from.Unref()
		return use(from, unsafe.String(&room[0], copy(room[:], a.Name.All())))
	})
}

// findSocket gives an address that is a path a reference to its inode.
func findSocket(t *proc.Thread, a *net.Address) unix.Errno {
	if !a.Name.IsPath() {
		return 0
	}
	var found vfs.Inode
	err := withSocketPath(t, a, func(from vfs.Inode, text string) (err unix.Errno) {
		path := vfs.PathOf(text)
		defer path.Free()
		found, err = vfs.Files.Walk(from, &path, vfs.FollowLink)
		return err
	})
	a.Inode = found
	return err
}

// makeSocket makes the file for an address that is a path.
func makeSocket(t *proc.Thread, a *net.Address) unix.Errno {
	err := withSocketPath(t, a, func(from vfs.Inode, text string) unix.Errno {
		path := vfs.PathOf(text)
		defer path.Free()
		place, err := vfs.Files.WalkToPlace(from, &path)
		if err != 0 {
			return err
		}
		defer place.Dir.Unref()
		return vfs.Files.Make(place, unix.S_IFSOCK|permissions(t, 0o777), "")
	})
	if err == unix.EEXIST {
		return unix.EADDRINUSE
	}
	return explained(err)
}

// encodeAddress fills raw, and returns how much of it counts.
func encodeAddress(raw *sockaddr, a *net.Address) (size uint32) {
	*as[int16](raw) = a.Family
	port := bits.ReverseBytes16(uint16(a.IP.Port))
	switch a.Family {
	case unix.AF_INET:
		in := as[unix.RawSockaddrInet4](raw)
		in.Port = port
		a.IP.Addr.Put(in.Addr[:])
		return unix.SizeofSockaddrInet4
	case unix.AF_INET6:
		in := as[unix.RawSockaddrInet6](raw)
		in.Port, in.Addr = port, a.IP.Addr.Bytes()
		if a.IP.Addr.IsLinkLocal() {
			in.Scope_id = net.CardIndex
		}
		return unix.SizeofSockaddrInet6
	case unix.AF_UNIX:
		size = familySize + uint32(copy(vm.BytesOf(raw)[familySize:], a.Name.All()))
		if a.Name.IsPath() {
			size++ // its NUL
		}
		return size
	case unix.AF_NETLINK:
		as[unix.RawSockaddrNetlink](raw).Pid = uint32(a.Program)
		return unix.SizeofSockaddrNetlink
	}
	return 0
}

// putAddress writes as much of one as b holds, and returns its whole size.
func putAddress(b vm.Buffer, a *net.Address) (uint32, unix.Errno) {
	var raw sockaddr
	size := encodeAddress(&raw, a)
	return size, b.Put(b.Fit(vm.BytesOf(&raw)[:size]))
}

// storeAddress writes one where a program has given a pointer, and a pointer to its length.
func storeAddress(at, sizeAt uintptr, a *net.Address) unix.Errno {
	var room int32
	if err := vm.Load(&room, sizeAt); err != 0 {
		return err
	}
	if room < 0 {
		return unix.EINVAL
	}
	size, err := putAddress(vm.Buffer{Address: at, Len: uintptr(room)}, a)
	if err != 0 {
		return err
	}
	return vm.Store(sizeAt, &size)
}
