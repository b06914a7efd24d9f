package pci

import "github.com/lagom-os/lagom/arch/bus"

// An ECAM is a ConfigSpace that lies in memory, with a page for each function
// (PCI Express Base Specification, 7.2.2).
type ECAM struct{ Base bus.Register }

const (
	functionSize = 4096
	// ECAMSize is the bytes that one bus takes.
	ECAMSize = Slots * functionsPerSlot * functionSize
)

func (e *ECAM) word(function Address, at Offset) bus.Register {
	return e.Base + bus.Register(function)*functionSize + bus.Register(at)
}

// Read implements ConfigSpace.
func (e *ECAM) Read(function Address, at Offset) uint32 { return e.word(function, at).Read() }

// Write implements ConfigSpace.
func (e *ECAM) Write(function Address, at Offset, value uint32) { e.word(function, at).Write(value) }
