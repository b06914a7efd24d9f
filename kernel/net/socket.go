//go:build linux

package net

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A Socket is the open file of one. This file has what all families share: the waiting, and the choice between
// internet.go and unix.go, whose calls never wait and are EAGAIN instead.
type Socket struct {
	vfs.File
	Kind
	settings

	inet  *inet.Socket // one of these two
	local *unixEnd

	standing kernel.Standing // of the thread for which inet's Owner was last chosen
	// reading keeps what has arrived in place, while one thread copies it out with no other lock held.
	reading kernel.Mutex
}

// A Kind is socket(2)'s three arguments.
type Kind struct{ Family, Type, Protocol int16 }

// An Address is a socket's. Its Family is 0 if there is none.
type Address struct {
	Family  int16
	IP      wire.AddrPort
	Name    UnixName
	Inode   vfs.Inode  // what a Name that is a path leads to; the caller keeps its reference
	Program abi.TaskID // that has a Unix socket, or one of netlink
}

// A Message is what a program sends or receives in one call.
type Message struct {
	Data  vm.Vector
	Flags int     // MSG_DONTWAIT and the like
	Peer  Address // to which it goes, if not the socket's own; or from which it came

	// Of a datagram. On the way out, each may be zero.
	Local           wire.Addr
	HopLimit, Class uint8
	Truncated       bool

	Files *Parcel // or nil. Whichever side is left holding it must free it
}

var sockets mem.Cache[Socket]

// SocketOf returns the socket that f is, or nil.
func SocketOf(f *vfs.File) *Socket {
	s, _ := f.Operations().(*Socket)
	return s
}

func newSocket(k Kind, flags int, tier mem.Tier) *Socket {
	s := sockets.New(tier)
	if s != nil {
		s.InitSocket(s, flags)
		s.Kind = k
		s.settings.init()
	}
	return s
}

// Open returns a new socket. Of the flags, only O_NONBLOCK counts.
func Open(k Kind, flags int, tier mem.Tier) (*Socket, unix.Errno) {
	if err := k.complete(); err != 0 {
		return nil, err
	}
	s := newSocket(k, flags, tier)
	if s == nil {
		return nil, unix.ENOMEM
	}
	if opened := k.IsInternet() && s.openInet() || !k.IsInternet() && s.openUnix(tier); !opened {
		sockets.Delete(s)
		return nil, unix.ENOMEM
	}
	return s, 0
}

// IsInternet reports whether k is of IPv4 or IPv6.
func (k Kind) IsInternet() bool { return k.Family == unix.AF_INET || k.Family == unix.AF_INET6 }

// complete checks k, and fills in the protocol that goes without saying.
func (k *Kind) complete() unix.Errno {
	either := func(protocol int16) bool { return k.Protocol == 0 || k.Protocol == protocol }
	ping := k.Family == unix.AF_INET && k.Protocol == unix.IPPROTO_ICMP || k.Family == unix.AF_INET6 && k.Protocol == unix.IPPROTO_ICMPV6
	switch {
	case k.Family == unix.AF_UNIX && !either(unix.AF_UNIX):
	case k.Family == unix.AF_UNIX && (k.Type == unix.SOCK_STREAM || k.Type == unix.SOCK_DGRAM || k.Type == unix.SOCK_SEQPACKET):
		k.Protocol = 0
		return 0
	case k.Family == unix.AF_NETLINK && k.Protocol != unix.NETLINK_ROUTE:
	case k.Family == unix.AF_NETLINK && (k.Type == unix.SOCK_RAW || k.Type == unix.SOCK_DGRAM):
		return 0
	case k.Family == unix.AF_UNIX || k.Family == unix.AF_NETLINK:
		return unix.ESOCKTNOSUPPORT
	case !k.IsInternet():
		return unix.EAFNOSUPPORT
	case k.Type == unix.SOCK_STREAM && either(unix.IPPROTO_TCP):
		k.Protocol = unix.IPPROTO_TCP
		return 0
	case k.Type == unix.SOCK_DGRAM && either(unix.IPPROTO_UDP):
		k.Protocol = unix.IPPROTO_UDP
		return 0
	case k.Type == unix.SOCK_DGRAM && ping:
		return 0
	case k.Type == unix.SOCK_RAW:
		return unix.EPERM // as for a program without privilege, for which many have another way
	case k.Type != unix.SOCK_STREAM && k.Type != unix.SOCK_DGRAM:
		return unix.ESOCKTNOSUPPORT
	}
	return unix.EPROTONOSUPPORT
}

// IsStream reports whether k carries bytes, and not messages.
func (k Kind) IsStream() bool { return k.Type == unix.SOCK_STREAM }

var (
	acceptWait  = kernel.Reason{Name: "accept", State: abi.Sleeping}
	connectWait = kernel.Reason{Name: "connect", State: abi.Sleeping}
	receiveWait = kernel.Reason{Name: "receive", State: abi.Sleeping}
	sendWait    = kernel.Reason{Name: "send", State: abi.Sleeping}
	lingerWait  = kernel.Reason{Name: "linger", State: abi.Sleeping}
)

// A patience is how long a call may wait in all. It begins with the first wait.
type patience struct {
	limit time.Duration // or 0 for ever
	until abi.Time
}

// await follows an EAGAIN. It returns 0 if the call is to try again.
func (s *Socket) await(events kernel.Events, reason *kernel.Reason, p *patience, flags int) unix.Errno {
	switch {
	case flags&unix.MSG_DONTWAIT != 0 || s.Flags()&unix.O_NONBLOCK != 0:
		return unix.EAGAIN
	case p.limit == 0:
		return s.Await(events, reason, abi.Never)
	case p.until == 0:
		p.until = kernel.Now().Add(p.limit)
	}
	switch s.Await(events, reason, p.until) {
	case unix.ETIMEDOUT:
		return unix.EAGAIN
	case kernel.ErrRestart: // to restart it would begin its time again
		return unix.EINTR
	}
	return 0
}

// Bind is bind(2).
func (s *Socket) Bind(a *Address) unix.Errno {
	if s.local != nil {
		return s.local.bind(a)
	}
	enter()
	defer leave()
	return stack.Bind(s.inet, a.IP)
}

// Listen is listen(2).
func (s *Socket) Listen(backlog int) unix.Errno {
	if s.local != nil {
		return s.local.listen(backlog)
	}
	s.enterAsOwner()
	defer leave()
	return stack.Listen(s.inet, backlog)
}

// Accept is accept4(2). The new socket has s's options.
func (s *Socket) Accept(flags int, tier mem.Tier) (accepted *Socket, err unix.Errno) {
	if s.Type != unix.SOCK_STREAM && s.Type != unix.SOCK_SEQPACKET {
		return nil, unix.EOPNOTSUPP
	}
	for p := (patience{limit: s.ReceiveTimeout}); err == 0; {
		if s.local != nil {
			accepted, err = s.local.accept()
		} else {
			accepted, err = s.acceptInet(tier)
		}
		if err != unix.EAGAIN {
			break
		}
		err = s.await(vfs.Readable, &acceptWait, &p, 0)
	}
	if err == 0 {
		accepted.SetFlags(flags & unix.O_NONBLOCK)
	}
	return accepted, err
}

// Connect is connect(2). An Address of no family undoes it, for a socket of datagrams.
func (s *Socket) Connect(a *Address, tier mem.Tier) (err unix.Errno) {
	p := patience{limit: s.SendTimeout}
	for s.local != nil && err == 0 {
		if err := s.local.connect(a, tier); err != unix.EAGAIN {
			return err
		}
		err = s.await(vfs.Writable, &connectWait, &p, 0)
	}
	if err != 0 {
		return err
	}
	for err = s.connectInet(a); err == unix.EINPROGRESS || err == unix.EALREADY; {
		switch waited := s.await(vfs.Writable, &connectWait, &p, 0); waited {
		case 0:
		case unix.EAGAIN:
			return err
		default:
			return waited
		}
		enter()
		err = stack.ConnectOutcome(s.inet)
		leave()
	}
	return err
}

// Shutdown is shutdown(2).
func (s *Socket) Shutdown(reading, writing bool) unix.Errno {
	if s.local != nil {
		return s.local.shutdown(reading, writing)
	}
	var w inet.Work
	enter()
	defer finish(&w)
	return stack.Shutdown(&w, s.inet, reading, writing)
}

// Name fills a with s's own address, or with its peer's.
func (s *Socket) Name(a *Address, ofPeer bool) unix.Errno {
	a.Family = s.Family
	if s.local != nil {
		return s.local.address(a, ofPeer)
	}
	enter()
	defer leave()
	if !ofPeer {
		a.IP = s.inet.Local
		return 0
	}
	a.IP = s.inet.Remote
	return flagIf(!s.inet.Connected(), unix.ENOTCONN)
}

// Send returns how much it sent, and why it stopped. A stream sends all, unless it may not wait.
func (s *Socket) Send(m *Message) (total uintptr, err unix.Errno) {
	for p := (patience{limit: s.SendTimeout}); err == 0; {
		var n uintptr
		switch {
		case s.local != nil:
			n, err = s.local.send(m)
		case s.IsStream():
			n, err = s.sendStream(m)
		default:
			n, err = s.sendDatagram(m)
		}
		total += n
		if err == unix.EAGAIN {
			err = s.await(vfs.Writable, &sendWait, &p, m.Flags)
		} else if !s.IsStream() || m.Data.Len == 0 {
			break
		}
	}
	return total, err
}

// Receive returns how much it received, and why it stopped. With MSG_TRUNC that is a datagram's
// whole length, and a stream's bytes are dropped and not copied.
func (s *Socket) Receive(m *Message) (total uintptr, err unix.Errno) {
	wantsAll := s.IsStream() && m.Flags&(unix.MSG_WAITALL|unix.MSG_PEEK) == unix.MSG_WAITALL
	for p := (patience{limit: s.ReceiveTimeout}); err == 0; {
		var n uintptr
		n, err = s.receiveReady(m)
		total += n
		if err == unix.EAGAIN {
			err = s.await(vfs.Readable, &receiveWait, &p, m.Flags)
		} else if !wantsAll || n == 0 || m.Data.Len == 0 || m.Files != nil {
			break
		}
	}
	return total, err
}

// WouldBlock reports true only if Receive would do nothing, and be EAGAIN at once. It takes no lock.
func (s *Socket) WouldBlock() bool {
	return s.inet != nil && s.inet.NothingToRead() && s.Flags()&unix.O_NONBLOCK != 0 && (!s.IsStream() || s.standing == kernel.Current().Standing())
}

func (s *Socket) receiveReady(m *Message) (n uintptr, err unix.Errno) {
	for s.reading.Lock() != kernel.Ready {
		if kernel.Current().Program().MustLeaveCall() {
			return 0, kernel.ErrRestart
		}
	}
	switch {
	case s.local != nil:
		n, err = s.local.receive(m)
	case s.IsStream():
		n, err = s.receiveStream(m)
	default:
		n, err = s.receiveDatagram(m)
	}
	s.reading.Unlock()
	return n, err
}

// gather returns a chain with the next n bytes of a message.
func (m *Message) gather(headroom, n int) (*packet.Buffer, unix.Errno) {
	first := pool.NewChain(headroom, n)
	if first == nil {
		return nil, unix.ENOBUFS
	}
	for b := first; b != nil; b = b.Next() {
		if err := m.Data.Take(b.Bytes()); err != 0 {
			pool.Free(first)
			return nil, err
		}
	}
	return first, 0
}

// scatter gives a message as much of a stream's data as fits. It fails only if it has given none.
func (m *Message) scatter(data packet.Span) (n int, err unix.Errno) {
	data = data.First(int(min(m.Data.Len, uintptr(data.Len))))
	if m.Flags&unix.MSG_TRUNC != 0 {
		m.Data.Len -= uintptr(data.Len)
		return data.Len, 0
	}
	return m.copyOut(data)
}

func (m *Message) copyOut(data packet.Span) (n int, err unix.Errno) {
	for data.Len > 0 {
		piece := data.Next(packet.Size)
		if err := m.Data.Put(piece); err != 0 {
			return n, flagIf(n == 0, err)
		}
		n += len(piece)
	}
	return n, 0
}

// scatterDatagram gives a message as much of one as fits, and returns the call's result.
func (m *Message) scatterDatagram(data packet.Span) (uintptr, unix.Errno) {
	fits := int(min(m.Data.Len, uintptr(data.Len)))
	m.Truncated = fits < data.Len
	if n, _ := m.copyOut(data.First(fits)); n < fits {
		return 0, unix.EFAULT
	}
	if m.Flags&unix.MSG_TRUNC != 0 {
		return uintptr(data.Len), 0
	}
	return uintptr(fits), 0
}

func flagIf[F ~uintptr | ~uint32 | ~int32](set bool, flag F) F {
	if set {
		return flag
	}
	return 0
}

// Held returns the bytes that a read would find, and those that the peer has yet to take.
func (s *Socket) Held() (unread, unsent int) {
	if s.local != nil {
		return s.local.held()
	}
	enter()
	defer leave()
	return s.inet.Held()
}

// Read implements vfs.Operations, as do the next four.
func (s *Socket) Read(b vm.Buffer) (uintptr, unix.Errno) {
	m := Message{Data: vm.VectorOf(b), Flags: unix.MSG_DONTWAIT}
	n, err := s.Receive(&m)
	m.Files.Free()
	return n, err
}

func (s *Socket) Write(b vm.Buffer) (uintptr, unix.Errno) {
	return s.Send(&Message{Data: vm.VectorOf(b), Flags: unix.MSG_DONTWAIT})
}

func (s *Socket) Poll() kernel.Events {
	if s.local != nil {
		return kernel.Events(s.local.events.Load())
	}
	return kernel.Events(s.inet.Events() &^ inet.Delivered)
}

func (s *Socket) Memory() uint64 { return uint64(unsafe.Sizeof(*s) + unsafe.Sizeof(*s.inet)) }

func (s *Socket) Release() {
	if s.local != nil {
		s.local.close()
	} else {
		s.closeInet()
	}
	sockets.Delete(s)
}
