//go:build linux && drills

package main

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
)

// vectors are the contents of V0 to V31.
type vectors [32][2]uint64

// The alarm is the match interrupt of the PL031 in QEMU's virt machine (DDI 0224, chapter 3).
const (
	alarmID = 34

	rtcMatch, rtcInterruptMask, rtcInterruptClear = 0x04, 0x10, 0x1c
)

func alarmLine() arch.Line { return alarmID }

// raiseAlarm matches the second that it is. If the clock ticks just then, it tries the next.
func raiseAlarm() {
	(rtc.Base + rtcInterruptMask).Write(1)
	for now := int64(-1); now != rtc.Read(); {
		now = rtc.Read()
		(rtc.Base + rtcMatch).Write(uint32(now))
	}
}

func quietAlarm() { (rtc.Base + rtcInterruptClear).Write(1) }

// alarmInService reads the distributor's active bit.
func alarmInService() bool {
	const activeBits = 0x300
	word := bus.Register(found.devices.Distributor.Start.Pointer()) + activeBits + alarmID/32*4
	return word.Read()>>(alarmID%32)&1 != 0
}

// raiseStray does nothing, since a GIC has no interrupt but its lines.
func raiseStray() {}
