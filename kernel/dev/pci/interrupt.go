package pci

import (
	"errors"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
)

var (
	errNoPin  = errors.New("the firmware does not say where the PCI device's interrupt pin leads")
	errNoMSIX = errors.New("the PCI device has no MSI-X")
)

// EnablePin lets f interrupt by its pin, and returns the line. Other functions may have the same one.
func (f *Function) EnablePin() (arch.Line, error) {
	const pins = len(f.bus.Pins[0])
	pin := int(uint8(f.Read(interruptPin)>>8)) - 1 // there, 1 is INTA and 0 is none
	if pin < 0 || pin >= pins {
		return arch.Line{}, errNoPin
	}
	at := f.address
	for ; at.bus() != 0; at = f.bus.above(at) { // each bridge rotates them (PCI-to-PCI Bridge Specification, 9.1)
		pin = (pin + at.slot()) % pins
	}
	line := f.bus.Pins[at.slot()][pin]
	if line == (arch.Line{}) {
		return line, errNoPin
	}
	f.changeCommand(0, disablePin)
	return line, nil
}

// An MSIX is a function's table of the messages that it interrupts with (6.8.2).
// Only the first is used, since one CPU takes all interrupts.
type MSIX struct{ first bus.Register }

// The capability's fields, and those of an entry in the table.
const (
	msixMaskAll = 1 << 30
	msixEnable  = 1 << 31

	msixTable   Offset = 4 // its offset, with the index of its BAR in the low bits
	msixBARBits uint32 = 7

	entryAddressLow, entryAddressHigh, entryData, entryControl = 0, 4, 8, 12
	entrySize                                                  = 16
	entryMasked                                                = 1 << 0
)

// EnableMSIX has f, after Enable, interrupt by messages and not by its pin. It sends none before SetFirst.
func (f *Function) EnableMSIX() (MSIX, error) {
	var capability Offset
	for capability = range f.Capabilities(msixCapability) {
		break
	}
	if capability == 0 {
		return MSIX{}, errNoMSIX
	}
	table := f.Read(capability + msixTable)
	first, err := f.Map(uint8(table&msixBARBits), table&^msixBARBits, entrySize)
	if err != nil {
		return MSIX{}, err
	}
	(first + entryControl).Write((first + entryControl).Read() | entryMasked)
	f.write(capability, f.Read(capability)&^msixMaskAll|msixEnable)
	return MSIX{first}, nil
}

// SetFirst sets the table's first message, and unmasks it.
func (t MSIX) SetFirst(m arch.Message) {
	(t.first + entryAddressLow).Write(uint32(m.Address))
	(t.first + entryAddressHigh).Write(uint32(m.Address >> 32))
	(t.first + entryData).Write(m.Data)
	(t.first + entryControl).Write((t.first + entryControl).Read() &^ entryMasked)
}
