package pci

import "github.com/lagom-os/lagom/arch/bus"

// Ports is a PC's ConfigSpace: one port selects a word, and another moves it (3.2.2.3.2).
// On a machine without PCI nothing answers at either, which reads as an empty bus.
type Ports struct{}

const (
	selectPort, dataPort bus.Port = 0xcf8, 0xcfc
	selectEnable                  = 1 << 31
)

func selectWord(function Address, at Offset) {
	bus.Out32(selectPort, selectEnable|uint32(function)<<8|uint32(at))
}

// Read implements ConfigSpace.
func (*Ports) Read(function Address, at Offset) uint32 {
	selectWord(function, at)
	return bus.In32(dataPort)
}

// Write implements ConfigSpace.
func (*Ports) Write(function Address, at Offset, value uint32) {
	selectWord(function, at)
	bus.Out32(dataPort, value)
}
