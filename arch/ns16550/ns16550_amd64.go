// Package ns16550 drives the PC's serial port, a 16550 UART (National
// Semiconductor PC16550D data sheet, section 8).
package ns16550

import "github.com/lagom-os/lagom/arch/bus"

// A UART is a 16550 in I/O space.
type UART struct{ Base bus.Port }

// Registers, and their bits.
const (
	data        = 0
	divisorLow  = 0
	divisorHigh = 1

	interruptEnable = 1
	onReceive       = 1 << 0
	onSendEmpty     = 1 << 1

	fifoControl = 2
	fifoEnable  = 1 << 0
	fifoReset   = 3 << 1
	triggerAt14 = 3 << 6 // fewer bytes interrupt too, after four characters' time

	lineControl  = 3
	eightBits    = 3
	divisorLatch = 1 << 7

	modemControl = 4
	dtrAndRTS    = 3
	out2         = 1 << 3 // on a PC, connects the interrupt line

	lineStatus = 5
	received   = 1 << 0
	fifoEmpty  = 1 << 5
	allSent    = 1 << 6
	absent     = 0xff // what an empty bus reads as

	fifoSize = 16
)

// Init sets 115200 baud, 8N1, with interrupts off.
func (u UART) Init() {
	bus.Out8(u.Base+interruptEnable, 0)
	bus.Out8(u.Base+lineControl, divisorLatch)
	bus.Out8(u.Base+divisorLow, 1)
	bus.Out8(u.Base+divisorHigh, 0)
	bus.Out8(u.Base+lineControl, eightBits)
	bus.Out8(u.Base+fifoControl, fifoEnable|fifoReset|triggerAt14)
	bus.Out8(u.Base+modemControl, dtrAndRTS|out2)
}

// Present reports whether there is a UART at all. One that is missing takes
// any output and has no input, but it never interrupts to ask for more.
func (u UART) Present() bool { return bus.In8(u.Base+lineStatus) != absent }

// Send queues as much of p as the UART has room for, and returns how much.
func (u UART) Send(p []byte) int {
	if bus.In8(u.Base+lineStatus)&fifoEmpty == 0 {
		return 0
	}
	p = p[:min(len(p), fifoSize)]
	for _, b := range p {
		bus.Out8(u.Base+data, b)
	}
	return len(p)
}

// Idle reports whether everything queued has been sent.
func (u UART) Idle() bool { return bus.In8(u.Base+lineStatus)&allSent != 0 }

// Receive returns the next byte of input, if there is one.
func (u UART) Receive() (byte, bool) {
	if status := bus.In8(u.Base + lineStatus); status&received == 0 || status == absent {
		return 0, false
	}
	return bus.In8(u.Base + data), true
}

// InterruptOn chooses what interrupts: input, room to send, both or neither.
func (u UART) InterruptOn(input, room bool) {
	var causes uint8
	if input {
		causes |= onReceive
	}
	if room {
		causes |= onSendEmpty
	}
	// The PC's line is edge-triggered. Dropping it first gives a cause that
	// still stands an edge of its own.
	bus.Out8(u.Base+interruptEnable, 0)
	bus.Out8(u.Base+interruptEnable, causes)
}
