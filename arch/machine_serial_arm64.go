package arch

import (
	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/kernel/dev/ns16550"
	"github.com/lagom-os/lagom/kernel/dev/pl011"
)

// A SerialPort is a PL011 or a 16550. It is no interface, since what is sent
// through one would have to be on a heap. The zero value swallows its output.
type SerialPort struct {
	pl011   pl011.UART
	ns16550 ns16550.UART[bus.Bank]
	is16550 bool
}

// Serial is the console's UART. It is set up before Machine.Init, so that the
// errors of that can be shown. Its rate stays the firmware's.
var Serial SerialPort

// UsePL011 readies the PL011 at base.
func (s *SerialPort) UsePL011(base Phys) {
	s.pl011.Base = Region{base, PageSize}.mapped()
	s.pl011.Init()
}

// Use16550 readies the 16550 at base, which is wired as for a bus.Bank.
func (s *SerialPort) Use16550(base Phys, shift uint8, wide bool) {
	s.ns16550.Registers, s.is16550 = bus.Bank{Base: Region{base, 8 << shift}.mapped(), Shift: shift, Wide: wide}, true
	s.ns16550.Init()
}

func (s *SerialPort) model() string {
	switch {
	case s.is16550:
		return "16550"
	case s.pl011.Base != 0:
		return "PL011"
	}
	return ""
}

// Send queues as much of p as the UART has room for, and returns how much.
func (s *SerialPort) Send(p []byte) int {
	if s.is16550 {
		return s.ns16550.Send(p)
	}
	return s.pl011.Send(p)
}

// Idle reports whether everything queued has been sent.
func (s *SerialPort) Idle() bool {
	if s.is16550 {
		return s.ns16550.Idle()
	}
	return s.pl011.Idle()
}

// Receive returns the next byte of input, if there is one.
func (s *SerialPort) Receive() (byte, bool) {
	if s.is16550 {
		return s.ns16550.Receive()
	}
	return s.pl011.Receive()
}

// InterruptOn chooses what interrupts: input, room to send, both or neither.
func (s *SerialPort) InterruptOn(input, room bool) {
	if s.is16550 {
		s.ns16550.InterruptOn(input, room)
	} else {
		s.pl011.InterruptOn(input, room)
	}
}
