//go:build linux

package net

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
	"github.com/lagom-os/lagom/kernel/dev/virtio/ethernet"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
	"github.com/lagom-os/lagom/rq"
)

// A driver joins the stack to a network card. Its task takes in the frames, and does no more than find out whose
// each is. That is urgent, since any may be for anyone.
//
// But a flood could keep it busy with frames that it only throws away. While that lasts it runs in the fair
// class, with a small share, and what it has no time for is dropped by the host.
type driver struct {
	kernel.Task
	bell       kernel.Doorbell
	unflushed  atomic.Bool
	starved    atomic.Uint64 // frames that were dropped for want of a buffer to lend in their place
	interrupts interruptTimes

	// The task's own.
	flooded   bool
	wasted    int // frames, since periodEnd was set
	periodEnd abi.Time

	lock               kernel.PreemptibleLock // under the stack's
	device             ethernet.Card
	receiving, sending [ethernet.QueueSize]*packet.Buffer // by token
	nextToken          virtio.Token
	backlog            packet.List // frames for which the device has no room yet
	awaitsRoom         bool        // and so has asked for an interrupt when one has been sent
}

var card driver

var (
	urgent    = rq.Attributes{Policy: abi.PolicyFIFO, Priority: 50}
	underLoad = rq.Attributes{Nice: choreNice, Slice: floodSlice}
	cardWait  = kernel.Reason{Name: "frame", State: abi.Uninterruptible}
)

const (
	// A flood is more than floodWaste frames thrown away in one floodPeriod. It is over after a period with few.
	floodWaste  = 32
	floodPeriod = 20 * time.Millisecond
	// floodSlice is short, so that a frame does not wait long. With the shortest, so many more switches would delay timers.
	floodSlice = 3 * abi.MinSlice

	refillBatch = 32
	maxBacklog  = 1024 * packet.Footprint
)

// start reports whether the machine has a card. It can send from then on, and receives after TakeFrames.
func (d *driver) start(inbound bool) bool {
	for device := range virtio.Devices(virtio.Network) {
		if err := d.device.Open(device, d); err != nil {
			kernel.Reportf(abi.Stderr, "lagom: the network stays unused: %s", err.Error())
			return false
		}
		spec := kernel.Spec{Name: abi.NameOf(abi.CardTask), Body: d, Attributes: urgent, Affinity: abi.Only(kernel.BootCPU), Tier: mem.Vital}
		if d.Init(&spec) != 0 || !startNobody() || !d.fill() {
			kernel.Fatalf("cannot boot: there is too little memory for the network")
		}
		c := &d.device
		enter()
		stack.Attach(d, inet.Device{MAC: c.MAC, MTU: c.MTU, Checksums: c.Checksums, Cuts4: c.Cuts4, Cuts6: c.Cuts6, Inbound: inbound})
		leave()
		return true
	}
	return false
}

// TakeFrames starts the driver's task, if there is a card. It is the boot's last step: that runs as
// an idle task, and so would never end while a flood kept the driver busy.
func TakeFrames() {
	if stack.HasLink() {
		card.Start()
	}
}

func newFrame() *packet.Buffer {
	return pool.NewChain(0, ethernet.HeaderSize+wire.EthernetSize+4+ethernet.MaxMTU) // with room for a VLAN's tag
}

func (d *driver) fill() bool {
	for token := range virtio.Token(d.device.Receive.Size()) {
		p := newFrame()
		if p == nil {
			return false
		}
		d.lock.Lock()
		d.lend(token, p)
		d.lock.Unlock()
	}
	return true
}

func (d *driver) lend(token virtio.Token, p *packet.Buffer) {
	d.receiving[token] = p
	d.device.Receive.Add(token, virtio.FromDevice(p.Bytes()))
}

// HandleInterrupt implements kernel.InterruptHandler.
func (d *driver) HandleInterrupt() {
	kernel.WakeAfter(&lock)
	kernel.WakeAfter(&d.lock)
	if !stack.Traced.Load() {
		d.bell.Ring()
		return
	}
	cause := kernel.BeginCause(abi.Event{Kind: abi.EventInterrupt})
	first, count := d.device.Receive.Waiting()
	d.interrupts.note(cause.At, first, count)
	d.bell.Ring()
	cause.End()
}

// Release implements kernel.Body.
func (d *driver) Release() {}

// Run implements kernel.Body.
func (d *driver) Run() {
	d.bell.Attend()
	for {
		if err := d.poll(); err != nil {
			kernel.Reportf(abi.Stderr, "lagom: the network has stopped: %s", err.Error())
			d.Await(&cardWait, abi.Never, func() bool { return false })
		}
		until := abi.Never
		if d.flooded {
			until = d.periodEnd
		}
		d.bell.Await(&cardWait, until)
		d.weigh(true)
	}
}

// poll takes in frames until there are none, and has the next one interrupt.
func (d *driver) poll() error {
	rx := &d.device.Receive
	for taken := 0; ; taken++ {
		d.lock.Lock()
		if taken%refillBatch == 0 {
			rx.SetInterrupts(false)
			rx.Kick()
			d.pump()
		}
		used, ok := rx.Take()
		if !ok {
			rx.Kick()
			rx.SetInterrupts(true)
			used, ok = rx.Take()
		}
		err := d.err()
		d.lock.Unlock()
		if !ok {
			d.flush()
			return err
		}
		d.weigh(d.receive(used))
	}
}

func (d *driver) err() error {
	if err := d.device.Receive.Err(); err != nil {
		return err
	}
	return d.device.Transmit.Err()
}

// receive passes a frame on, and reports whether a program wanted it.
func (d *driver) receive(used virtio.Used) (wanted bool) {
	interruptedAt := d.interrupts.take()
	p, fresh := d.receiving[used.Token], newFrame()
	if fresh == nil {
		d.starved.Add(1)
		p, fresh = nil, p
	}
	d.lock.Lock()
	d.lend(used.Token, fresh)
	d.lock.Unlock()
	if p == nil {
		return false
	}
	p.Verified, p.Stamp = ethernet.Verified(p.Bytes()), interruptedAt
	p.Truncate(max(used.Written, ethernet.HeaderSize))
	p.Skip(ethernet.HeaderSize)
	enter()
	wanted = stack.Receive(p)
	leave()
	return wanted
}

// weigh follows each frame, and moves d between the classes.
func (d *driver) weigh(wanted bool) {
	if wanted && !d.flooded {
		return
	}
	flooded := d.flooded
	if now := kernel.Now(); now >= d.periodEnd {
		flooded = flooded && d.wasted > floodWaste/4
		d.wasted, d.periodEnd = 0, now.Add(floodPeriod)
	}
	if !wanted {
		d.wasted++
	}
	flooded = flooded || d.wasted > floodWaste
	if flooded != d.flooded {
		d.flooded = flooded
		d.Configure(func(a *rq.Attributes) {
			*a = urgent
			if flooded {
				*a = underLoad
			}
		})
	}
}

// Transmit implements inet.Link. The device hears of the frame at the next flush.
func (d *driver) Transmit(p *packet.Buffer) bool {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.backlog.Memory() >= maxBacklog {
		return false
	}
	o := ethernet.Offload{TransportAt: p.TransportAt(), ChecksumAt: int(p.ChecksumAt), Cut: int(p.Cut), IPv4: p.To.Addr.Is4()}
	if o.Cut != 0 {
		o.HeadersSize = o.TransportAt + new(wire.TCP).Parse(p.Bytes()[o.TransportAt:])
	}
	o.Put(p.Prepend(ethernet.HeaderSize))
	d.backlog.Push(p)
	d.pump()
	return true
}

// pump frees some of the frames that have been sent, and lends the device some that wait. If any are
// still waiting after that, the task is woken to go on. The lock is held.
func (d *driver) pump() {
	const steps = 16
	tx := &d.device.Transmit
	for range steps {
		used, sent := tx.Take()
		if sent {
			pool.Free(d.sending[used.Token])
			d.sending[used.Token] = nil
		}
		if p := d.backlog.First(); p != nil && d.offer(p) {
			d.backlog.Pop()
		} else if !sent {
			if waits := p != nil; waits != d.awaitsRoom {
				d.awaitsRoom = waits
				tx.SetInterrupts(waits)
				continue // one may have come back just before
			}
			return
		}
	}
	if d.backlog.First() != nil {
		d.bell.Ring()
	}
}

// offer lends the device a frame, if it has room.
func (d *driver) offer(p *packet.Buffer) bool {
	var room [inet.MaxBurst/packet.Size + 2]virtio.Buffer
	pieces := room[:0]
	for b := p; b != nil; b = b.Next() {
		pieces = pieces[:len(pieces)+1]
		pieces[len(pieces)-1] = virtio.ToDevice(b.Bytes())
	}
	if d.device.Transmit.Room() < len(pieces) {
		return false
	}
	for d.sending[d.nextToken] != nil {
		d.nextToken = (d.nextToken + 1) % ethernet.QueueSize
	}
	if !d.device.Transmit.Add(d.nextToken, pieces...) {
		return false
	}
	d.sending[d.nextToken] = p
	d.unflushed.Store(true)
	return true
}

// flush tells the device of the frames that it has been lent. That is dear, so it is done once for each call.
func (d *driver) flush() {
	d.lock.Lock()
	if d.unflushed.Swap(false) {
		d.device.Transmit.Kick()
	}
	d.lock.Unlock()
}

// idle reports whether the device has sent every frame.
func (d *driver) idle() bool {
	if !d.bell.Attended() {
		return true
	}
	d.lock.Lock()
	defer d.lock.Unlock()
	d.pump()
	return d.device.Transmit.Room() == d.device.Transmit.Size()
}
