// Package pit reads the first counter of a PC's programmable interval timer
// (Intel 8254 data sheet).
package pit

import "github.com/lagom-os/lagom/arch/bus"

// The counter's frequency and width.
const (
	Hz   = 1193182
	Bits = 16
)

const (
	counter bus.Port = 0x40
	control bus.Port = 0x43

	latch     = 0 << 4
	bothBytes = 3 << 4 // in mode 0, which interrupts once and then goes on counting
)

// Start sets the counter running through its whole range.
func Start() {
	bus.Out8(control, bothBytes)
	bus.Out8(counter, 0xff)
	bus.Out8(counter, 0xff)
}

// Read returns a count that rises.
func Read() uint32 {
	bus.Out8(control, latch)
	low := bus.In8(counter)
	return ^(uint32(bus.In8(counter))<<8 | uint32(low))
}
