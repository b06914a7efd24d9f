// Package cmos reads the PC's real-time clock (Motorola MC146818 data sheet),
// which is taken to keep UTC.
package cmos

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
)

const (
	indexPort bus.Port = 0x70
	dataPort  bus.Port = 0x71

	statusA  = 0x0a
	updating = 1 << 7

	statusB = 0x0b
	hours24 = 1 << 1
	binary  = 1 << 2

	afternoon = 1 << 7 // in the hour, unless hours24
)

// A date holds the registers as the clock stores them.
type date struct{ second, minute, hour, day, month, year, century, format uint8 }

func register(index uint8) uint8 {
	bus.Out8(indexPort, index)
	return bus.In8(dataPort)
}

func readDate(centuryRegister uint8) date {
	d := date{register(0), register(2), register(4), register(7), register(8), register(9), 0, register(statusB)}
	if centuryRegister != 0 {
		d.century = register(centuryRegister)
	}
	return d
}

// Read returns the seconds since 1970, unless the clock is absent or unset. ACPI
// names the century's register, or gives 0 for none.
func Read(centuryRegister uint8) (seconds int64, ok bool) {
	const longestUpdate = 5 * time.Millisecond // twice the data sheet's
	arch.Await(longestUpdate, func() bool {
		seconds, ok = readOnce(centuryRegister)
		return ok
	})
	return seconds, ok
}

// readOnce also fails if the clock is just then ticking over.
func readOnce(centuryRegister uint8) (seconds int64, ok bool) {
	busy := register(statusA)&updating != 0
	d := readDate(centuryRegister)
	if busy || d != readDate(centuryRegister) {
		return 0, false
	}
	return d.unix()
}

func (d date) number(stored uint8) int64 {
	if d.format&binary != 0 {
		return int64(stored)
	}
	return int64(stored>>4*10 + stored&0xf)
}

func (d date) unix() (seconds int64, ok bool) {
	hour := d.number(d.hour &^ afternoon)
	if d.format&hours24 == 0 {
		hour = hour%12 + int64(d.hour/afternoon)*12
	}
	year, month, day := 100*max(d.number(d.century), 20)+d.number(d.year), d.number(d.month), d.number(d.day)
	if month < 1 || month > 12 || day < 1 || day > 31 || hour > 23 || year > 2200 {
		return 0, false
	}
	// Begin the year in March, so that a leap day is its last.
	month -= 3
	if month < 0 {
		year, month = year-1, month+12
	}
	const daysTo1970 = 719468 // from 1 March of the year 0
	days := 365*year + year/4 - year/100 + year/400 + (153*month+2)/5 + day - 1 - daysTo1970
	return ((days*24+hour)*60+d.number(d.minute))*60 + d.number(d.second), true
}
