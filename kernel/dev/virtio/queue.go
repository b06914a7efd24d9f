package virtio

import (
	"errors"
	"math/bits"

	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A Queue is a Ring that a device has been given. Its driver embeds it.
type Queue struct {
	Ring
	index    uint16
	doorbell doorbell
}

// A doorbell is the register to which a queue's index is written, to say that it has new chains.
type doorbell struct {
	register bus.Register
	wide     bool // it has 32 bits, and not 16
}

const maxQueueSize = 1 << 15

var (
	errNoQueue     = errors.New("the virtio device lacks a queue that its type requires")
	errQueueMemory = errors.New("there is too little memory for a virtio queue")
)

// Init makes q the queue with that index of a device that is between Negotiate and Start. Its
// Size is the largest power of two that exceeds neither the wanted one nor the device's limit.
func (q *Queue) Init(d *Device, index uint16, wanted int) error {
	size := min(wanted, d.transport.queueLimit(index), maxQueueSize)
	if size < 1 {
		return errNoQueue
	}
	size = 1 << (bits.Len(uint(size)) - 1)
	_, _, sharedSize := sharedOffsets(size)
	shared := mem.NewSlice[byte](sharedSize, mem.Vital)
	if shared == nil {
		return errQueueMemory
	}
	slots := mem.NewSlice[slot](size, mem.Vital)
	if slots == nil {
		mem.DeleteSlice(shared)
		return errQueueMemory
	}
	var err error
	q.index = index
	q.doorbell, err = d.transport.enableQueue(index, q.init(slots, shared, mem.DMAAddress(shared)))
	return err
}

// Kick tells the device of the chains that have been added. It costs an exit to the
// hypervisor, so a driver adds all that it has first. The device must have been started.
func (q *Queue) Kick() {
	switch {
	case !q.needsKick():
	case q.doorbell.wide:
		q.doorbell.register.Write(uint32(q.index))
	default:
		q.doorbell.register.Write16(q.index)
	}
}

// ToDevice returns p as a Buffer for the device to read. It may be any of the kernel's
// memory, and must be left alone until its chain has been taken back.
func ToDevice(p []byte) Buffer { return Buffer{address: mem.DMAAddress(p), length: uint32(len(p))} }

// FromDevice returns p as a Buffer for the device to fill, likewise.
func FromDevice(p []byte) Buffer {
	return Buffer{address: mem.DMAAddress(p), length: uint32(len(p)), writable: true}
}
