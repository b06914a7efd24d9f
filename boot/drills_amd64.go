//go:build linux && drills

package main

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
)

// vectors are the contents of X0 to X15.
type vectors [16][2]uint64

// The alarm is the CMOS clock's periodic interrupt (MC146818 data sheet). It holds
// its line until register C is read, so the line may be taken as level-triggered.
const (
	alarmIRQ = 8

	cmosIndex, cmosData bus.Port = 0x70, 0x71

	cmosStatusB, cmosStatusC = 0x0b, 0x0c
	cmosPeriodic             = 1 << 6
)

func alarmLine() arch.Line {
	route, _ := tables.ISA(alarmIRQ)
	return arch.Line{IOAPIC: arch.Phys(route.IOAPIC), Pin: route.Pin, Level: true}
}

func raiseAlarm() {
	defer arch.DisableInterrupts().Restore()
	bus.Out8(cmosIndex, cmosStatusB)
	bus.Out8(cmosData, bus.In8(cmosData)|cmosPeriodic)
}

func quietAlarm() {
	bus.Out8(cmosIndex, cmosStatusB)
	bus.Out8(cmosData, bus.In8(cmosData)&^cmosPeriodic)
	bus.Out8(cmosIndex, cmosStatusC)
	bus.In8(cmosData)
}

// alarmInService reads the xAPIC's in-service bits of vectors 32 to 63.
func alarmInService() bool {
	const inService = 0x110
	return (bus.Register(found.devices.LocalAPIC.Pointer()) + inService).Read() != 0
}

// raiseStray takes an interrupt on a vector that the kernel never gives out.
func raiseStray()

// advanceClock writes the calling CPU's TSC, as some firmware does. KVM obeys, and TCG does not.
func advanceClock(by time.Duration) {
	const msrTSC = 0x10
	count := arch.TheClock().Origin + uint64((arch.Uptime()+by)/time.Millisecond)*(arch.CounterHz()/1000)
	bus.WriteMSR(msrTSC, count)
}

// drillEntryMap has nothing to check, since a PC's MTRRs keep its devices uncached.
func drillEntryMap() {}
