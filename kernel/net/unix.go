//go:build linux

package net

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/vfs"
)

// This file has the names and connections of Unix sockets, and unixdata.go what goes through them.

// A UnixName is a path, or an abstract name, which begins with a NUL. It may be empty.
type UnixName struct {
	Len   uint8
	Bytes [108]byte
}

// All returns its bytes.
func (n *UnixName) All() []byte { return n.Bytes[:n.Len] }

// IsPath reports whether it is one.
func (n *UnixName) IsPath() bool { return n.Len > 0 && n.Bytes[0] != 0 }

// A unixEnd is a Unix socket, or one of netlink. It lasts while its Socket is open or it is another's peer.
type unixEnd struct {
	events atomic.Uint32

	// All the rest is guarded by unixLock.
	socket  *Socket // nil once that is closed
	kind    Kind
	refs    int
	program abi.TaskID // that opened it, or listens
	name    UnixName
	inode   vfs.Inode // if its name is a path
	byName  tree.Node[unixEnd]
	peer    *unixEnd

	readEnded, writeEnded bool
	err                   unix.Errno
	data                  packet.Queue // a stream's
	messages              packet.List  // or else these, each after its sender's name

	listening bool
	backlog   int
	pending   list.List[unixEnd] // connections that have not been accepted
	listener  *unixEnd           // whose pending it is in
	inPending list.Link[unixEnd]
	refused   bool // its listener has closed without accepting it

	// Those that have found it full. Each is not Writable until it has room.
	blocked   list.List[unixEnd]
	blockedOn *unixEnd
	inBlocked list.Link[unixEnd]

	parcels  int // in its data or messages, or its pending connections'
	inParcel int // how many hold it
}

var (
	unixLock  kernel.PreemptibleLock
	unixNames tree.Tree[unixEnd]
	unixEnds  mem.Cache[unixEnd]
	lastName  uint32 // of those that are made up
)

func (s *Socket) openUnix(tier mem.Tier) bool {
	e := unixEnds.New(tier)
	if e != nil {
		s.local, e.socket, e.kind, e.refs, e.program = e, s, s.Kind, 1, kernel.Current().Standing().PID
		e.change(func() {})
	}
	return e != nil
}

// OpenPair returns two Unix sockets that are each other's peers.
func OpenPair(k Kind, flags int, tier mem.Tier) (a, b *Socket, err unix.Errno) {
	if k.Family != unix.AF_UNIX {
		return nil, nil, cmp.Or(k.complete(), unix.EOPNOTSUPP)
	}
	a, err = Open(k, flags, tier)
	if err != 0 {
		return nil, nil, err
	}
	b, err = Open(k, flags, tier)
	if err != 0 {
		a.Unref()
		return nil, nil, err
	}
	unixLock.Lock()
	a.local.pairWith(b.local)
	unixLock.Unlock()
	return a, b, 0
}

// change makes one under the lock, and tells those who wait.
func (e *unixEnd) change(do func()) {
	unixLock.Lock()
	do()
	e.publish(0)
	unixLock.Unlock()
}

// connects reports whether e is of a type that has connections.
func (e *unixEnd) connects() bool {
	return e.kind.Type == unix.SOCK_STREAM || e.kind.Type == unix.SOCK_SEQPACKET
}

// publish is like inet's.
func (e *unixEnd) publish(again kernel.Events) {
	if e.socket == nil {
		return
	}
	events := flagIf(e.data.Len() > 0 || e.messages.First() != nil || e.pending.Len() > 0, vfs.Readable) |
		flagIf(e.readEnded, vfs.Readable|kernel.Events(inet.ReadEnded)) |
		flagIf(!e.listening && (e.blockedOn == nil || e.writeEnded), vfs.Writable) |
		flagIf(e.err != 0, vfs.Failed) |
		flagIf(e.readEnded && e.writeEnded || e.connects() && e.peer == nil && !e.listening && e.blockedOn == nil, vfs.HungUp)
	if news := events & (^kernel.Events(e.events.Swap(uint32(events))) | again); news != 0 {
		e.socket.Notify(news)
	}
}

func (e *unixEnd) setPeer(peer *unixEnd) {
	if peer != nil {
		peer.refs++
	}
	e.peer.unref()
	e.peer = peer
	e.publish(0)
}

func (e *unixEnd) pairWith(other *unixEnd) {
	e.setPeer(other)
	other.setPeer(e)
}

func (e *unixEnd) unref() {
	if e != nil {
		e.refs--
		if e.refs == 0 {
			unixEnds.Delete(e)
		}
	}
}

// namedBefore orders paths by their inodes, after all abstract names.
func (e *unixEnd) namedBefore(inode vfs.Inode, name *UnixName) bool {
	switch {
	case e.inode.Exists() && inode.Exists():
		return e.inode.Before(inode)
	case e.inode.Exists() || inode.Exists():
		return inode.Exists()
	}
	return string(e.name.All()) < string(name.All())
}

// named returns the socket that is bound to an address, or nil.
func named(a *Address) *unixEnd {
	e := unixNames.Search(func(e *unixEnd) bool { return !e.namedBefore(a.Inode, &a.Name) })
	if e == nil || !e.inode.Is(a.Inode) || !a.Inode.Exists() && string(e.name.All()) != string(a.Name.All()) {
		return nil
	}
	return e
}

// IsNamed reports whether s is a Unix socket that has been bound.
func (s *Socket) IsNamed() bool {
	unixLock.Lock()
	defer unixLock.Unlock()
	return s.local.name.Len > 0
}

// bind makes up an abstract name, if it is given none.
func (e *unixEnd) bind(a *Address) unix.Errno {
	if e.kind.Family == unix.AF_NETLINK {
		return 0
	}
	unixLock.Lock()
	defer unixLock.Unlock()
	if a.Name.Len == 0 {
		lastName++
		a.Name.Len = uint8(len(text.Append(a.Name.Bytes[:1], "%x", uint64(lastName))))
	}
	switch {
	case e.name.Len > 0:
		return unix.EINVAL
	case named(a) != nil:
		return unix.EADDRINUSE
	}
	e.name, e.inode = a.Name, a.Inode.Ref()
	unixNames.Insert(e, &e.byName, func(a, b *unixEnd) bool { return a.namedBefore(b.inode, &b.name) })
	return 0
}

func (e *unixEnd) address(a *Address, ofPeer bool) unix.Errno {
	unixLock.Lock()
	defer unixLock.Unlock()
	if ofPeer {
		e = e.peer
	}
	if e == nil {
		return unix.ENOTCONN
	}
	a.Name, a.Program = e.name, e.program
	return 0
}

func (e *unixEnd) listen(backlog int) (err unix.Errno) {
	e.change(func() {
		switch {
		case !e.connects():
			err = unix.EOPNOTSUPP
		case e.name.Len == 0 || e.peer != nil:
			err = unix.EINVAL
		default:
			e.listening, e.backlog, e.program = true, int(min(uint(backlog), abi.MaxBacklog)), kernel.Current().Standing().PID
		}
	})
	return err
}

// target returns the socket at an address, if e can talk to it.
func (e *unixEnd) target(a *Address) (*unixEnd, unix.Errno) {
	switch to := named(a); {
	case to == nil:
		return nil, unix.ECONNREFUSED
	case to.kind.Type != e.kind.Type:
		return nil, unix.EPROTOTYPE
	case e.connects() && (!to.listening || to.readEnded):
		return nil, unix.ECONNREFUSED
	case !e.connects() && to.peer != nil && to.peer != e:
		return nil, unix.EPERM
	default:
		return to, 0
	}
}

func (e *unixEnd) connect(a *Address, tier mem.Tier) (err unix.Errno) {
	switch {
	case e.kind.Family == unix.AF_NETLINK:
		return 0
	case a.Family == unix.AF_UNSPEC && e.connects():
		return unix.EINVAL
	case e.connects():
		return e.call(a, tier)
	}
	e.change(func() {
		var to *unixEnd
		if a.Family != unix.AF_UNSPEC {
			to, err = e.target(a)
		}
		if err == 0 {
			e.setPeer(to)
		}
	})
	return err
}

// call makes the socket that a listener will accept, as e's peer.
func (e *unixEnd) call(a *Address, tier mem.Tier) unix.Errno {
	answer, err := Open(e.kind, 0, tier)
	if err != 0 {
		return err
	}
	unixLock.Lock()
	l, err := e.target(a)
	switch other := answer.local; {
	case e.peer != nil:
		err = unix.EISCONN
	case e.listening:
		err = unix.EINVAL
	case err != 0:
	case l.pending.Len() > l.backlog:
		e.blockOn(l)
		err = unix.EAGAIN
	default:
		other.name, other.program, other.listener = l.name, l.program, l
		e.blockOn(nil)
		e.pairWith(other)
		l.pending.Append(other, &other.inPending)
		l.publish(vfs.Readable)
	}
	unixLock.Unlock()
	if err != 0 {
		answer.Unref()
	}
	return err
}

// nextPending takes out the oldest connection that has not been accepted, or returns nil.
func (e *unixEnd) nextPending() (s *Socket) {
	e.change(func() {
		if next := e.pending.First(); next != nil {
			e.pending.Remove(&next.inPending)
			e.parcels -= next.parcels
			s, next.listener = next.socket, nil
		}
	})
	return s
}

func (e *unixEnd) accept() (*Socket, unix.Errno) {
	s := e.nextPending()
	switch {
	case s != nil:
		e.unblockAll()
		return s, 0
	case !e.listening || e.readEnded:
		return nil, unix.EINVAL
	}
	return nil, unix.EAGAIN
}

// blockOn notes that e waits for room in another, or with nil that it does not.
func (e *unixEnd) blockOn(full *unixEnd) {
	if e.blockedOn != nil {
		e.blockedOn.blocked.Remove(&e.inBlocked)
	}
	e.blockedOn = full
	if full != nil {
		full.blocked.Append(e, &e.inBlocked)
	}
	e.publish(0)
}

// unblockAll has those that found e full try again. It takes the lock for each.
func (e *unixEnd) unblockAll() {
	unixLock.Lock()
	for left := e.blocked.Len(); left > 0 && e.blocked.Len() > 0; left-- {
		e.blocked.First().blockOn(nil)
		unixLock.Unlock()
		unixLock.Lock()
	}
	unixLock.Unlock()
}

func (e *unixEnd) shutdown(reading, writing bool) unix.Errno {
	e.change(func() { e.end(reading, writing) })
	return 0
}

func (e *unixEnd) end(reading, writing bool) {
	e.readEnded, e.writeEnded = e.readEnded || reading, e.writeEnded || writing
	if p := e.peer; p != nil && e.connects() {
		p.readEnded, p.writeEnded = p.readEnded || writing, p.writeEnded || reading
		p.publish(0)
	}
}

func (e *unixEnd) close() {
	unixLock.Lock()
	e.socket = nil
	if e.byName.Listed() {
		unixNames.Remove(&e.byName)
	}
	if e.peer != nil && e.connects() && (e.data.Len() > 0 || e.messages.First() != nil || e.refused) {
		e.peer.err = unix.ECONNRESET
	}
	e.end(true, true)
	e.blockOn(nil)
	e.setPeer(nil)
	unixLock.Unlock()

	// Nothing can reach it now.
	e.unblockAll()
	for s := e.nextPending(); s != nil; s = e.nextPending() {
		s.local.refused = true
		s.Unref()
	}
	e.discardAll()
	e.inode.Unref()
	unixLock.Lock()
	e.unref()
	unixLock.Unlock()
}
