package arch

import (
	"errors"

	"github.com/lagom-os/lagom/arch/internal/gic"
)

// Here an IRQ is the GIC's ID. The timer's differs between machines, and so
// goes by a number that is none.
const (
	TimerIRQ = IRQ(gic.Spurious)
	IPI      = IRQ(ipiID)
	IRQs     = TimerIRQ + 1 // every IRQ is below this
)

// A Line is an input of the GIC.
type Line struct {
	ID   uint32
	Edge bool // rather than level-triggered
}

var errNotShared = errors.New("the device tree gives a device an interrupt that is not a shared one (SPI)")

// IRQ returns the one by which l arrives.
func (l Line) IRQ() (IRQ, error) {
	if !gic.ID(l.ID).Shared() {
		return 0, errNotShared
	}
	return IRQ(l.ID), nil
}

// HasMSI says that NewMessage does not work: neither an ITS nor a GICv2m has a driver.
const HasMSI = false

var errNoMSI = errors.New("arm64 has no message-signalled interrupts")

// NewMessage fails.
func NewMessage() (IRQ, Message, error) { return 0, Message{}, errNoMSI }

// Route directs l, whose IRQ is i, to the boot CPU, and leaves it masked.
func (l Line) Route(i IRQ) {
	i.Mask()
	distributor.SetTrigger(gic.ID(i), l.Edge)
	distributor.Route(gic.ID(i), bootCPU)
}

// Unmask lets i interrupt, after Route.
func (i IRQ) Unmask() { distributor.Unmask(gic.ID(i)) }

// Mask undoes Unmask. It does nothing if i is no Line's.
func (i IRQ) Mask() {
	if gic.ID(i).Shared() {
		distributor.Mask(gic.ID(i))
	}
}

// End tells the controller that i, which the calling CPU has taken, is handled.
func (i IRQ) End() {
	if !gic.ID(i).Software() {
		gic.End(gic.ID(i))
	}
}
