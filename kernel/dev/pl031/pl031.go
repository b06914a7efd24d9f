// Package pl031 reads Arm's PL031 real-time clock (PrimeCell Real Time Clock
// Technical Reference Manual, DDI 0224, chapter 3), which is taken to keep UTC.
package pl031

import "github.com/lagom-os/lagom/arch/bus"

// A Clock is a PL031.
type Clock struct{ Base bus.Register }

const data = 0x00 // the register that counts

// Read returns the seconds since 1970.
func (c Clock) Read() int64 { return int64((c.Base + data).Read()) }
