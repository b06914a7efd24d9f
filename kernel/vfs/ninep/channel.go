//go:build linux

package ninep

import (
	"errors"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs/ninep/protocol"
)

// A channel carries calls over a virtio device. It implements protocol.Transport.
//
// A task brings its own memory for a call, and the interrupt handler does all else: it frees the
// call's tag and its place in the queue, and sends the next that waits. So a task that is starved
// keeps nothing from any other. A signal does not end the wait, since the device may write to the
// call's memory until it answers, and a write that was given up could still overtake a later one.
type channel struct {
	device *virtio.Device

	lock     kernel.Lock
	queue    virtio.Queue
	inFlight [maxInFlight]*request // by tag
	freeTags uint32                // a bit for each
	backlog  list.List[request]    // in the order of their coming
	broken   bool
}

const (
	maxInFlight = 32
	maxPieces   = 4 // of one call, each a descriptor in the queue
)

// A request is a Call on its way.
type request struct {
	call protocol.Call // first, so that each leads to the other

	// Guarded by the channel's lock.
	link     list.Link[request]
	waiter   *kernel.Task // nil if it was posted
	done     bool
	received int
}

var requests mem.Cache[request]

func requestOf(c *protocol.Call) *request { return (*request)(unsafe.Pointer(c)) }

var errSmallQueue = errors.New("the 9P device's queue is too small")

// start takes over a device that has been negotiated with.
func (ch *channel) start(device *virtio.Device) error {
	if err := ch.queue.Init(device, 0, maxInFlight*maxPieces); err != nil {
		return err
	}
	tags := ch.queue.Room() / maxPieces
	if tags == 0 {
		return errSmallQueue
	}
	ch.device, ch.freeTags = device, uint32(uint64(1)<<tags-1)
	return device.Start(ch)
}

// NewCall may use the reserve, so that a program that was killed for want of memory can still store its pages.
func (ch *channel) NewCall() *protocol.Call {
	return (*protocol.Call)(unsafe.Pointer(requests.New(mem.Vital)))
}

func (ch *channel) FreeCall(c *protocol.Call) { requests.Delete(requestOf(c)) }

var hostWait = kernel.Reason{Name: "share", State: abi.Uninterruptible}

func (ch *channel) Exchange(c *protocol.Call) (received int, err unix.Errno) {
	r, t := requestOf(c), kernel.Current()
	r.waiter = t
	ch.submit(r)
	t.Await(&hostWait, abi.Never, func() bool {
		ch.lock.Lock()
		defer ch.lock.Unlock()
		return r.done
	})
	if r.received == 0 {
		return 0, unix.EIO
	}
	return r.received, 0
}

func (ch *channel) Post(c *protocol.Call) { ch.submit(requestOf(c)) }

func (ch *channel) submit(r *request) {
	ch.lock.Lock()
	defer ch.lock.Unlock()
	if ch.broken {
		r.finish(0)
		return
	}
	ch.backlog.Append(r, &r.link)
	ch.sendBacklog()
}

// sendBacklog gives the device as many calls as there are tags for. The lock is held.
func (ch *channel) sendBacklog() {
	for ch.freeTags != 0 && ch.backlog.Len() > 0 {
		r, tag := ch.backlog.First(), bits.TrailingZeros32(ch.freeTags)
		ch.backlog.Remove(&r.link)
		ch.freeTags &^= 1 << tag
		ch.inFlight[tag] = r
		c := &r.call
		c.SetTag(uint16(tag))
		// A free tag stands for room in the queue, so this cannot fail.
		ch.queue.Add(virtio.Token(tag), virtio.ToDevice(c.Head), virtio.ToDevice(c.Data), virtio.ToDevice(c.Tail),
			virtio.FromDevice(c.Reply), virtio.FromDevice(c.Into))
	}
	ch.queue.Kick()
}

// finish ends a request, whose reply has some length, or none if the device has failed. The channel's lock is held.
func (r *request) finish(received int) {
	if r.waiter == nil {
		requests.Delete(r)
		return
	}
	r.done, r.received = true, received
	r.waiter.Wake()
}

// HandleInterrupt implements kernel.InterruptHandler.
func (ch *channel) HandleInterrupt() {
	ch.lock.Lock()
	defer ch.lock.Unlock()
	for used, ok := ch.queue.Take(); ok; used, ok = ch.queue.Take() {
		ch.inFlight[used.Token].finish(used.Written)
		ch.inFlight[used.Token] = nil
		ch.freeTags |= 1 << used.Token
	}
	if err := ch.queue.Err(); err == nil {
		ch.sendBacklog()
	} else if !ch.broken {
		ch.giveUp(err)
	}
}

// giveUp fails every call, now and from now on. The lock is held.
func (ch *channel) giveUp(cause error) {
	ch.broken = true
	if ch.device.Reset() != nil {
		kernel.Fatalf("a shared folder's device has failed, and cannot be stopped: %s", cause.Error())
	}
	kernel.Reportf(abi.Stderr, "lagom: a shared folder can be used no more: %s", cause.Error())
	for tag, r := range &ch.inFlight {
		if r != nil {
			r.finish(0)
			ch.inFlight[tag] = nil
		}
	}
	for r := range ch.backlog.All() {
		ch.backlog.Remove(&r.link)
		r.finish(0)
	}
}
