package arch

import (
	"errors"
	"math"
	"time"

	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/arch/internal/apic"
	"github.com/lagom-os/lagom/arch/internal/hpet"
	"github.com/lagom-os/lagom/arch/internal/pit"
	"github.com/lagom-os/lagom/arch/internal/tsc"
)

var (
	errNoFrequency = errors.New("the clock's frequency is unknown: neither CPUID nor KVM gives it, and no HPET, ACPI PM timer or PIT counts")
	errDeadTimer   = errors.New("the local APIC's timer does not count")
)

// A frequencySource returns the time-stamp counter's frequency, or 0.
type frequencySource struct {
	name string
	hz   func() uint64
}

// frequencySources are in order of trust.
var frequencySources = [...]frequencySource{
	{"kvmclock", func() uint64 { return kvmclock.known.Hz() }},
	{"hypervisor", fromHypervisor},
	{"CPUID 0x15", func() uint64 { return tsc.CPUID(cpuid).Crystal() }},
	{"HPET", againstHPET},
	{"PM timer", againstPMTimer},
	{"PIT", againstPIT},
	{"APIC timer", againstEmulatedAPIC},
	{"CPUID 0x16", func() uint64 { return tsc.CPUID(cpuid).Nominal() }},
}

func fromHypervisor() uint64 {
	if !underHypervisor.present() {
		return 0
	}
	return tsc.CPUID(cpuid).Hypervisor()
}

func againstHPET() uint64 {
	if machine.HPET == 0 {
		return 0
	}
	timer := hpet.Timer{Base: MapDevice(machine.HPET, PageSize)}
	hz := timer.Start()
	if hz == 0 {
		return 0
	}
	return tsc.Against(counter, tsc.Timer{Read: timer.Read, Bits: 32, Hz: hz})
}

func againstPMTimer() uint64 {
	if machine.PMTimer == 0 {
		return 0
	}
	// ACPI fixes its frequency, and its least width (section 4.8.3.3).
	return tsc.Against(counter, tsc.Timer{Read: func() uint32 { return bus.In32(machine.PMTimer) }, Bits: 24, Hz: 3579545})
}

func againstPIT() uint64 {
	pit.Start()
	return tsc.Against(counter, tsc.Timer{Read: pit.Read, Bits: pit.Bits, Hz: pit.Hz})
}

// oneShotTimer is the local APIC's, while calibrate has it running.
func oneShotTimer(hz uint64) tsc.Timer {
	return tsc.Timer{Read: func() uint32 { return ^localAPIC.TimerLeft() }, Bits: 32, Hz: hz}
}

// againstEmulatedAPIC is for QEMU's smallest machine, which has no other timer. A real
// APIC's rate is not known, but QEMU's counts nanoseconds.
func againstEmulatedAPIC() uint64 {
	if !underHypervisor.present() || !tsc.CPUID(cpuid).IsTCG() {
		return 0
	}
	return tsc.Against(counter, oneShotTimer(1e9/apic.TimerDivisor))
}

// frequencyFrom is the name of the source that the clock goes by.
var frequencyFrom string

// calibrateClock starts the clock, by the first source that answers.
func calibrateClock() error {
	readKVMClock()
	origin := counter()
	for _, source := range frequencySources {
		if hz := source.hz(); hz != 0 {
			frequencyFrom = source.name
			startClock(origin, hz)
			return nil
		}
	}
	return errNoFrequency
}

// calibrate starts the clock. The one-shot timer has a rate of its own, which is
// measured meanwhile.
func calibrate() error {
	if timerMode == apic.Deadline {
		return calibrateClock()
	}
	localAPIC.SetTimer(math.MaxUint32)
	oneShot := tsc.Begin(counter, oneShotTimer(250e6))
	if err := calibrateClock(); err != nil {
		return err
	}
	ticks, counts := oneShot.End()
	localAPIC.SetTimer(0)
	if ticks == 0 {
		return errDeadTimer
	}
	timerScale = ratioOf(ticks, clock.Scale.times(counts)) + 1
	timerReach = time.Duration((math.MaxUint32-1)<<32/uint64(timerScale)) - timerSlack
	return nil
}
