package sys

import (
	"cmp"
	"context"
	"encoding/binary"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

func (lagom) Network(r *abi.Network) error { return abi.Call(r) }
func (lagom) Sockets(r *abi.Sockets) error { return abi.Call(r) }

// An icmp is what differs between the two versions of it.
type icmp struct {
	family, protocol       int
	level, hops, tellsHops int // of the options
	request                byte
}

var (
	icmp4 = icmp{unix.AF_INET, unix.IPPROTO_ICMP, unix.SOL_IP, unix.IP_TTL, unix.IP_RECVTTL, 8}
	icmp6 = icmp{unix.AF_INET6, unix.IPPROTO_ICMPV6, unix.SOL_IPV6, unix.IPV6_UNICAST_HOPS, unix.IPV6_RECVHOPLIMIT, 128}
)

// An echoSocket is one of ICMP's datagrams. The kernel fills in the identifier and the checksum.
type echoSocket struct {
	*os.File
	request byte
	buffer  []byte
}

const sequenceAt = 6

func (lagom) OpenEcho(to netip.Addr, hopLimit uint8) (EchoSocket, error) {
	version, peer := icmp6, unix.Sockaddr(&unix.SockaddrInet6{Addr: to.As16()})
	if to.Is4() {
		version, peer = icmp4, &unix.SockaddrInet4{Addr: to.As4()}
	}
	fd, err := unix.Socket(version.family, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, version.protocol)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(
		unix.SetsockoptInt(fd, version.level, version.hops, int(hopLimit)),
		unix.SetsockoptInt(fd, version.level, version.tellsHops, 1),
		unix.Connect(fd, peer),
	)
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &echoSocket{os.NewFile(uintptr(fd), "ping"), version.request, make([]byte, 1<<16)}, nil
}

func (s *echoSocket) Send(sequence uint16, data []byte) error {
	header := [EchoHeaderSize]byte{s.request}
	binary.BigEndian.PutUint16(header[sequenceAt:], sequence)
	_, err := s.Write(append(header[:], data...))
	if failure, ok := err.(*os.PathError); ok {
		return failure.Err
	}
	return err
}

func (s *echoSocket) Receive(ctx context.Context, until time.Time) (Echo, error) {
	conn, err := s.SyscallConn()
	if err := cmp.Or(err, s.SetReadDeadline(until)); err != nil {
		return Echo{}, err
	}
	defer context.AfterFunc(ctx, func() { s.SetReadDeadline(time.Unix(1, 0)) })()
	var n, controlSize int
	control := make([]byte, unix.CmsgSpace(4))
	waitErr := conn.Read(func(fd uintptr) bool {
		n, controlSize, _, _, err = unix.Recvmsg(int(fd), s.buffer, control, 0)
		return err != unix.EAGAIN
	})
	if err := cmp.Or(ctx.Err(), waitErr, err); err != nil {
		return Echo{}, err
	}
	if n < EchoHeaderSize || controlSize < unix.CmsgLen(4) {
		return Echo{}, unix.EBADMSG
	}
	hops := binary.NativeEndian.Uint32(control[unix.CmsgLen(0):])
	return Echo{binary.BigEndian.Uint16(s.buffer[sequenceAt:]), uint8(hops), s.buffer[EchoHeaderSize:n]}, nil
}
