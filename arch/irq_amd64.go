package arch

import (
	"errors"
	"slices"

	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/arch/internal/apic"
)

// Here an IRQ is a vector.
const (
	TimerIRQ IRQ = vectorTimer
	IPI      IRQ = vectorIPI
	IRQs         = stubs // every IRQ is below this
)

// A Line is a device's input to one of the Machine's I/O APICs.
type Line struct {
	IOAPIC           Phys
	Pin              uint32
	Level, ActiveLow bool
}

func (l *Line) controller() apic.IO { return apic.IO{Base: directMap + bus.Register(l.IOAPIC)} }

// lines has the Line of each vector that has been given out, from vectorFirstDevice
// on. That of a message's vector is zero.
var lines struct {
	all   [vectorStray - vectorFirstDevice]Line
	count IRQ
}

var (
	errLargeBootID = errors.New("the boot CPU's APIC id is over 254, where the serial port's interrupt cannot reach it")
	errNoVector    = errors.New("the devices have more than 45 interrupts")
	errNoIOAPIC    = errors.New("a device's interrupt leads to an I/O APIC beyond the first 16")
)

// IRQ returns the one by which l arrives. The first call for a pin gives it a vector.
func (l Line) IRQ() (IRQ, error) {
	if l.IOAPIC == 0 || !slices.Contains(machine.IOAPICs[:], l.IOAPIC) {
		return 0, errNoIOAPIC
	}
	for i := range lines.count {
		if lines.all[i].IOAPIC == l.IOAPIC && lines.all[i].Pin == l.Pin {
			return vectorFirstDevice + i, nil
		}
	}
	return newVector(l)
}

func newVector(l Line) (IRQ, error) {
	switch {
	case bootCPU > apic.MaxNarrowID:
		return 0, errLargeBootID
	case int(lines.count) == len(lines.all):
		return 0, errNoVector
	}
	lines.all[lines.count] = l
	lines.count++
	return vectorFirstDevice + lines.count - 1, nil
}

// HasMSI says that NewMessage works.
const HasMSI = true

// NewMessage returns an IRQ that has no line, and the Message that raises it on the
// boot CPU (Intel SDM volume 3, section 11.11).
func NewMessage() (IRQ, Message, error) {
	const interruptAddress, destinationShift = 0xfee00000, 12
	i, err := newVector(Line{})
	return i, Message{Address: interruptAddress | Phys(bootCPU)<<destinationShift, Data: uint32(i)}, err
}

// line returns the Line that has i, or nil.
func (i IRQ) line() *Line {
	if i-vectorFirstDevice >= lines.count || lines.all[i-vectorFirstDevice].IOAPIC == 0 {
		return nil
	}
	return &lines.all[i-vectorFirstDevice]
}

// Route directs l, whose IRQ is i, to the boot CPU, and leaves it masked.
func (l Line) Route(i IRQ) {
	l.controller().Route(apic.Line{Pin: l.Pin, Level: l.Level, ActiveLow: l.ActiveLow}, bootCPU, apic.Vector(i))
}

// Unmask lets i interrupt, after Route. It does nothing if i is no Line's.
func (i IRQ) Unmask() {
	if l := i.line(); l != nil {
		l.controller().Unmask(l.Pin)
	}
}

// Mask undoes Unmask.
func (i IRQ) Mask() {
	if l := i.line(); l != nil {
		l.controller().Mask(l.Pin)
	}
}

// End tells the controller that i, which the calling CPU has taken, is handled.
// The local APIC passes that on to the I/O APIC if the line is level-triggered.
func (i IRQ) End() { localAPIC.End() }
