package apic

import "github.com/lagom-os/lagom/arch/bus"

// IO is an I/O APIC, which turns devices' lines into vectors.
type IO struct{ Base bus.Register }

// A Line is one input of an I/O APIC.
type Line struct {
	Pin              uint32
	Level, ActiveLow bool
}

const (
	ioSelect = 0x00
	ioWindow = 0x10

	version        = 0x01 // its third byte is the last pin
	redirection    = 0x10 // two registers for each pin
	activeLow      = 1 << 13
	levelTriggered = 1 << 15
)

// MaskAll silences every line. Firmware may leave some routed to its own vectors.
func (io IO) MaskAll() {
	(io.Base + ioSelect).Write(version)
	for pin := range (io.Base+ioWindow).Read()>>16&0x7f + 1 {
		io.write(redirection+2*pin, masked)
	}
}

// Route delivers a line to a CPU as the given vector.
func (io IO) Route(line Line, to ID, v Vector) {
	entry := uint32(v)
	if line.ActiveLow {
		entry |= activeLow
	}
	if line.Level {
		entry |= levelTriggered
	}
	io.write(redirection+2*line.Pin+1, uint32(to)<<24)
	io.write(redirection+2*line.Pin, entry)
}

func (io IO) write(register, value uint32) {
	(io.Base + ioSelect).Write(register)
	(io.Base + ioWindow).Write(value)
}

// MaskLegacy silences the two 8259s, which firmware leaves running.
func MaskLegacy() {
	const firstMask, secondMask bus.Port = 0x21, 0xa1
	bus.Out8(firstMask, 0xff)
	bus.Out8(secondMask, 0xff)
}
