// Package hpet reads the counter of a PC's High Precision Event Timer (IA-PC
// HPET Specification 1.0a, section 2.3).
package hpet

import "github.com/lagom-os/lagom/arch/bus"

// A Timer is an HPET.
type Timer struct{ Base bus.Register }

// Registers, and their bits.
const (
	period        = 0x04 // of a tick, in femtoseconds
	longestPeriod = 100e6

	configuration = 0x10
	enable        = 1 << 0

	mainCounter = 0xf0
)

// Start sets t counting and returns its frequency, or 0 if it is not there.
func (t Timer) Start() (hz uint64) {
	femtoseconds := uint64((t.Base + period).Read())
	if femtoseconds == 0 || femtoseconds > longestPeriod {
		return 0
	}
	(t.Base + configuration).Write((t.Base + configuration).Read() | enable)
	return 1e15 / femtoseconds
}

// Read returns the low half of the count.
func (t Timer) Read() uint32 { return (t.Base + mainCounter).Read() }
