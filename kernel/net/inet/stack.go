// Package inet is TCP/IP: one interface and loopback, and the sockets of TCP, UDP and ping. Like package rq it has no
// clock and no lock, and so runs on the host too. Its user holds one lock round each call, and each does bounded work.
//
// Receive only finds out whose a frame is, and queues it there. The work is done later, in steps:
//
//	                ┌─ a TCP socket's backlog ──→ its program's own call, or else its Owner
//	frame → Receive ┼─ a UDP socket's queue ────→ its program's read
//	                └─ the chores ──────────────→ Nobody: ARP, ICMP, fragments, closed ports
//
// A call that leaves something to do notes it in a Work, and its caller then calls Step until that is done, with the
// lock dropped in between. What goes over loopback is delivered within the sender's step.
package inet

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/tcp"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A Stack is a machine's TCP/IP.
type Stack struct {
	// Now is for the user to set before each call.
	Now abi.Time
	// Nobody does the chores, and sees to the connections that programs have finished with.
	Nobody Owner

	pool   *packet.Pool
	source packet.Source[Socket]
	secret Secret
	draws  uint64 // counts the random numbers

	sockets    tree.Tree[Socket] // all, by serial
	lastSerial uint64
	bindings   tree.Tree[Socket] // those that have a port, but for connections of TCP
	flows      tree.Tree[Socket] // those
	halfOpen   int
	cookieAt   abi.Time          // when the last cookie was sent
	cookieConn tcp.Conn          // room for making one
	orphans    list.List[Socket] // that have data or a FIN to deliver
	lingering  list.List[Socket] // that have not
	stalled    list.List[Socket] // see hoard.go

	iface
	neighbors  neighborCache
	reassembly [abi.MaxReassemblies]datagram
	chores
	counters
	tracing
}

type counters struct {
	received, sent, looped abi.Traffic
	dropped                [abi.Drops]uint64
	cookies                uint64
}

// Init readies a Stack that has only loopback. The Worker is for Nobody.
func (st *Stack) Init(pool *packet.Pool, source packet.Source[Socket], secret Secret, w Worker) {
	st.pool, st.source, st.secret, st.choresAt = pool, source, secret, abi.Never
	st.Nobody.Init(w, 0)
}

// drop counts a packet, and frees it. p may be nil.
func (st *Stack) drop(p *packet.Buffer, why abi.Drop) {
	st.dropped[why]++
	st.pool.Free(p)
}

func count(t *abi.Traffic, bytes int) {
	t.Packets++
	t.Bytes += uint64(bytes)
}

// Undelivered reports whether a connection that its program has closed has something left to deliver.
func (st *Stack) Undelivered() bool { return st.orphans.Len() > 0 }

func prefixFor(p wire.Prefix) abi.Prefix { return abi.Prefix{IP: p.Addr.Bytes(), Bits: uint8(p.Bits)} }

// Describe fills in all but WantsDHCP.
func (st *Stack) Describe(n *abi.Network) {
	n.HasLink, n.Inbound, n.MAC, n.MTU = st.link != nil, st.Inbound, st.MAC, uint32(st.MTU)
	n.IPv4, n.LinkLocal, n.Global, n.Router = st.config, prefixFor(st.linkLocal), prefixFor(st.global), st.router.Bytes()
	n.Received, n.Sent, n.Looped, n.SYNCookies = st.received, st.sent, st.looped, st.cookies
	copy(n.Dropped[:], st.dropped[:])
	used, limit := st.pool.Usage()
	n.Memory, n.MemoryLimit = uint64(used), uint64(limit)
}

// DescribeAfter describes the first socket after a serial number, if there is one. It may have no port yet.
func (st *Stack) DescribeAfter(serial uint64, d *abi.Socket) (found bool) {
	s := st.sockets.Search(func(s *Socket) bool { return s.serial > serial })
	if s != nil {
		s.Describe(d)
	}
	return s != nil
}
