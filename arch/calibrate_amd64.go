package arch

import (
	"errors"
	"math"

	"github.com/lagom-os/lagom/arch/bus"
)

// The ACPI power-management timer, whose frequency is fixed by the standard.
const (
	pmTimerHz   = 3579545
	pmTimerMask = 1<<24 - 1
)

var (
	errNoPMTimer   = errors.New("the ACPI tables name no power-management timer to calibrate the clock with")
	errDeadPMTimer = errors.New("the ACPI power-management timer does not count")
	errDeadTimer   = errors.New("the local APIC's timer does not count")
)

// A sample is a reading of some timer, and the counter at that moment.
type sample struct {
	value   uint32
	counter uint64
}

// sampleOf keeps the quickest of several readings, so that a hypervisor that
// takes the CPU away during one of them does not skew the clock.
func sampleOf(read func() uint32) (best sample) {
	quickest := uint64(math.MaxUint64)
	for range 16 {
		before := counter()
		value := read()
		if took := counter() - before; took < quickest {
			quickest, best = took, sample{value, before + took/2}
		}
	}
	return best
}

// calibrate measures the time-stamp counter and the local APIC's timer against
// the PM timer, over 20 ms, and starts the clock.
func calibrate(pmTimer bus.Port) error {
	if pmTimer == 0 {
		return errNoPMTimer
	}
	readPM := func() uint32 { return bus.In32(pmTimer) }
	readAPIC := func() uint32 { return localAPIC.TimerLeft() }

	localAPIC.SetTimer(math.MaxUint32)
	pmStart, apicStart := sampleOf(readPM), sampleOf(readAPIC)
	for (readPM()-pmStart.value)&pmTimerMask < pmTimerHz/50 {
		// There is no clock yet, but this is seconds on any CPU.
		if counter()-pmStart.counter > 1<<34 {
			return errDeadPMTimer
		}
	}
	pmEnd, apicEnd := sampleOf(readPM), sampleOf(readAPIC)
	localAPIC.SetTimer(0)

	hz := (pmEnd.counter - pmStart.counter) * pmTimerHz / uint64((pmEnd.value-pmStart.value)&pmTimerMask)
	timerHz := uint64(apicStart.value-apicEnd.value) * hz / (apicEnd.counter - apicStart.counter)
	if timerHz == 0 {
		return errDeadTimer
	}
	startClock(pmStart.counter, hz)
	timerScale = ratioOf(timerHz, hz) + 1
	return nil
}
