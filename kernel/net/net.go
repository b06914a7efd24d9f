//go:build linux

// Package net is sockets, and the tasks that work for them. The protocols are in its sub-packages, which have
// no lock and no clock:
//
//	wire     the formats
//	packet   buffers, and the limit on them
//	tcp      one connection
//	inet     addresses, ports, and whose a packet is
//	netsim   a simulated link, for tests on the host
//
// The receiver's priority is the packet's. The driver's task only queues a frame at its socket. The rest is done in
// the program's own call if it is in one, and otherwise by a worker: a kernel task with the class, the nice and
// the group of the thread that last read from that socket. So a flood at a batch job is that job's to pay for.
//
// One lock guards all of TCP/IP, and is dropped after each segment. Programs' bytes are copied outside it. It
// leaves interrupts on, as the card's and the Unix sockets' do, so no protocol work holds up a more urgent task.
package net

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/vfs"
)

var (
	lock  kernel.PreemptibleLock
	stack inet.Stack

	pool         packet.Pool
	buffers      bufferSource
	inetSockets  socketSource
	wantsDHCP    bool
	relayed      bool // see abi.RelayWord
	configuredAt atomic.Int64
)

// Free buffers may take up a small share of the memory, and on each CPU a little more than both ends of a connection hold.
const spareShare, mostSpare = 256, 5 * defaultBuffer / 2

type bufferSource struct{ cache mem.Cache[packet.Buffer] }

func (s *bufferSource) New() *packet.Buffer     { return s.cache.Take(mem.Ordinary) }
func (s *bufferSource) Delete(b *packet.Buffer) { s.cache.Delete(b) }

type socketSource struct{ cache mem.Cache[inet.Socket] }

func (s *socketSource) New() *inet.Socket     { return s.cache.New(mem.Ordinary) }
func (s *socketSource) Delete(o *inet.Socket) { s.cache.Delete(o) }

// Settings are what the boot line says.
type Settings struct {
	IPv4                   abi.IPConfig
	DHCP, Inbound, Relayed bool
}

// Start brings up loopback, and the first virtio network device if there is one.
func Start(s *Settings) {
	var secret inet.Secret
	if !kernel.Random(unsafe.Slice((*byte)(unsafe.Pointer(&secret)), unsafe.Sizeof(secret))) {
		secret[0] = uint64(kernel.Now()) // such a machine cannot make a key for TLS either
	}
	total, _ := mem.Usage()
	// A bulk transfer takes and frees buffers by the hundred, and to get each from a new page would add a third to its cost.
	buffers.cache.KeepSpare(int(min(total/spareShare/uint64(kernel.Online().Len()), mostSpare) / packet.Footprint))
	pool.Init(&buffers, int64(total/abi.NetworkShare))
	stack.Init(&pool, &inetSockets, secret, &nobody)
	stack.Tracer = &stackTracer
	wantsDHCP, relayed = s.DHCP, s.Relayed
	if !card.start(s.Inbound) {
		if s.DHCP || s.IPv4 != (abi.IPConfig{}) {
			kernel.Reportf(abi.Stderr, "lagom: the boot line has ip=, but the machine has no virtio network device")
		}
		return
	}
	if Configure(&abi.Configure{IPv4: s.IPv4}) != 0 {
		kernel.Fatalf("boot line: cannot use ip=: the address is not one that a host may have, or the gateway is not on its network")
	}
}

// enter takes the lock. leave or finish must follow.
func enter() {
	lock.Lock()
	stack.Now = kernel.Now()
}

func leave() {
	lock.Unlock()
	if card.unflushed.Load() {
		card.flush()
	}
}

// finish does a call's Work, and leaves.
func finish(w *inet.Work) {
	for stack.Step(w) {
		lock.Unlock()
		enter()
	}
	leave()
}

// Describe answers a program's abi.Network.
func Describe(n *abi.Network) unix.Errno {
	enter()
	stack.Describe(n)
	leave()
	n.WantsDHCP = wantsDHCP
	n.Dropped[abi.DropNoMemory] += card.starved.Load()
	return 0
}

// Configure answers a program's abi.Configure.
func Configure(r *abi.Configure) unix.Errno {
	enter()
	defer leave()
	configuredAt.Store(int64(stack.Now))
	return stack.Configure(&r.IPv4)
}

// ConfiguredAt returns when that was last called.
func ConfiguredAt() abi.Time { return abi.Time(configuredAt.Load()) }

// List answers a program's abi.Sockets.
func List(r *abi.Sockets) unix.Errno {
	for r.Count = 0; int(r.Count) < len(r.Batch); {
		d := &r.Batch[r.Count]
		enter()
		found := stack.DescribeAfter(r.After, d)
		leave()
		if !found {
			break
		}
		r.After = d.Serial
		if d.LocalPort != 0 {
			r.Count++
		}
	}
	return 0
}

// Announce follows a listen, or the bind of a socket of datagrams. A host that relays keeps its clients waiting until then.
func (s *Socket) Announce() {
	var own Address
	if !relayed || !s.IsInternet() || s.Name(&own, false) != 0 || own.IP.Addr.IsLoopback() {
		return
	}
	var line [len("65535/tcp\n")]byte
	switch s.Protocol {
	case unix.IPPROTO_TCP:
		console.Print(abi.Ports, text.Append(line[:0], "%d/tcp\n", int(own.IP.Port)))
	case unix.IPPROTO_UDP:
		console.Print(abi.Ports, text.Append(line[:0], "%d/udp\n", int(own.IP.Port)))
	}
}

// Drain comes before the machine is powered off. It closes the sockets among the first program's
// files, and gives all closed connections a little time to deliver what they hold.
func Drain(files *vfs.Table) {
	const patience, step = 5 * time.Second, time.Millisecond
	if !stack.HasLink() {
		return
	}
	for fd := files.NextOpen(0); fd.Valid(); fd = files.NextOpen(fd + 1) {
		if f := files.Get(fd); f != nil {
			if SocketOf(f) != nil {
				files.Close(fd)
			}
			f.Unref()
		}
	}
	for until := kernel.Now().Add(patience); kernel.Now() < until; kernel.Sleep(step) {
		enter()
		waiting := stack.Undelivered()
		leave()
		if !waiting && card.idle() {
			return
		}
	}
}
