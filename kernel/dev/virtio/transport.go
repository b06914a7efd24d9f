package virtio

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/kernel"
)

// A transport is how a device's common registers are reached (section 4).
type transport interface {
	// open makes the registers accessible, and returns those that belong to the device's Type.
	open() (config window, err error)
	status() status
	setStatus(status)
	offeredFeatures() Features
	acceptFeatures(Features)
	// queueLimit returns the most descriptors that a queue may have, or 0 if there is no such queue.
	queueLimit(index uint16) int
	enableQueue(index uint16, ring ringLayout) (doorbell, error)
	// connect has the device's interrupts reach handler.
	connect(irq *kernel.IRQ, handler kernel.InterruptHandler) error
	// acknowledge quiets the device, and reports whether the interrupt was its own.
	acknowledge() bool
}

// A window is a stretch of mapped registers.
type window struct {
	base bus.Register
	size uint32
}

// at returns a register of some width, if it is aligned and lies within w.
func (w window) at(offset, width uint64) (r bus.Register, ok bool) {
	r = w.base + bus.Register(offset)
	return r, offset+width <= uint64(w.size) && uint64(r)%width == 0
}

// Both transports show the features 32 at a time, through a register that another one selects for.

func readFeatures(selector, value bus.Register) (f Features) {
	for half := range uint32(2) {
		selector.Write(half)
		f |= Features(value.Read()) << (32 * half)
	}
	return f
}

func writeFeatures(selector, value bus.Register, f Features) {
	for half := range uint32(2) {
		selector.Write(half)
		value.Write(uint32(f >> (32 * half)))
	}
}

// writeAddress sets a 64-bit register in halves, which is the only way that every device allows.
func writeAddress(r bus.Register, address arch.Phys) {
	r.Write(uint32(address))
	(r + 4).Write(uint32(address >> 32))
}
