package arch

import (
	"errors"
	"time"

	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/arch/internal/apic"
	"github.com/lagom-os/lagom/arch/internal/tsc"
)

// The drivers' types that describe a Machine.
type (
	APICID = apic.ID
	IOPort = bus.Port
)

// A Machine is what the firmware says of the interrupt controllers, the clocks and the power switch.
type Machine struct {
	LocalAPIC Phys
	HighestID APICID   // of any CPU
	IOAPICs   [16]Phys // those that are not 0
	HPET      Phys     // or 0
	PMTimer   IOPort   // or 0
	PowerOff  PowerSwitch

	// What the boot line says.
	TrustTSC      bool // its rate is constant, though the CPU does not say so
	NoTSCDeadline bool // use the APIC's one-shot timer
}

// Set by Init.
var (
	machine    Machine
	bootCPU    apic.ID
	localAPIC  apic.Local
	timerMode  apic.TimerMode
	timerScale ratio         // the one-shot timer's ticks for each nanosecond of Uptime
	timerReach time.Duration // the longest delay whose ticks fit its 32 bits
)

var (
	errVariableTSC = errors.New("the CPU's clock (TSC) is not invariant, so it may change speed with the CPU. " +
		"Turn frequency scaling off in the firmware, and add tsc=reliable to the boot line")
	errLargeID  = errors.New("its APIC id is over 254, and the CPU has no x2APIC mode")
	errNoAnswer = errors.New("it did not answer INIT and SIPI")
)

// Init starts the interrupt controllers and the clock. The boot CPU calls it,
// and takes the devices' interrupts.
func (m *Machine) Init() error {
	if m.PowerOff.SleepAddress != 0 {
		MapDevice(m.PowerOff.SleepAddress, 1)
	}
	machine = *m
	if err := checkCPU(); err != nil {
		return err
	}
	if !m.TrustTSC && !underHypervisor.present() && !tsc.CPUID(cpuid).ConstantRate() {
		return errVariableTSC
	}
	undoFirmwaresCounterWrites()
	apic.SilenceLegacy(vectorLegacy)
	localAPIC.Instant = underHypervisor.present()
	if !m.wantsX2APIC() {
		localAPIC.Window = (*apic.Window)(At(uintptr(MapDevice(m.LocalAPIC, PageSize))))
	}
	if hasTSCDeadline.present() && !m.NoTSCDeadline && !hasDeadlineErratum() {
		timerMode = apic.Deadline
	}
	localAPIC.Init(timerMode, vectorTimer, vectorSpurious)
	bootCPU = localAPIC.ID()

	for _, address := range &m.IOAPICs {
		if address != 0 {
			apic.IO{Base: MapDevice(address, PageSize)}.MaskAll()
		}
	}
	return calibrate()
}

// hasDeadlineErratum reports whether the CPU's microcode is too old for the TSC-deadline
// timer. A hypervisor emulates that timer, and may make the revision up.
func hasDeadlineErratum() bool {
	const msrMicrocodeRevision = 0x8b
	needed := tsc.CPUID(cpuid).MicrocodeForDeadline()
	if needed == 0 || underHypervisor.present() {
		return false
	}
	// CPUID loads the register (Intel SDM volume 3, section 10.11.7.1).
	bus.WriteMSR(msrMicrocodeRevision, 0)
	cpuid(1, 0)
	return uint32(bus.ReadMSR(msrMicrocodeRevision)>>32) < needed
}

// wantsX2APIC chooses the APIC's mode. x2APIC is the quicker under a hypervisor.
// A real machine's firmware may not be fit for it, and so has the choice.
func (m *Machine) wantsX2APIC() bool {
	return apic.InX2APICMode() || hasX2APIC.present() && (underHypervisor.present() || m.HighestID > apic.MaxNarrowID)
}

// Drivers says what Init chose.
func (m *Machine) Drivers() Drivers {
	d := Drivers{Clock: "TSC", Frequency: frequencyFrom, Timer: "APIC one-shot", Interrupts: "xAPIC", Starter: "INIT and SIPI"}
	if timerMode == apic.Deadline {
		d.Timer = "TSC-deadline"
	}
	if localAPIC.Window == nil {
		d.Interrupts = "x2APIC"
	}
	return d
}

// HardwareID returns the calling CPU's name in the firmware's tables.
func HardwareID() uint64 { return uint64(localAPIC.ID()) }

// InitInterrupts readies the calling CPU's timer and IPIs, after Machine.Init.
func (cpu *CPU) InitInterrupts() error {
	localAPIC.Init(timerMode, vectorTimer, vectorSpurious)
	cpu.id = localAPIC.ID()
	return nil
}

// StartCPU starts a CPU at entry, real-mode code at the start of a page in the
// first MiB, and waits until it has arrived (Intel SDM volume 3, section 9.4.4).
// The boot CPU calls it, with interrupts off.
func StartCPU(hardwareID uint64, entry Phys, timeOut time.Duration, arrived func() bool) error {
	id, page := apic.ID(hardwareID), uint8(entry/PageSize)
	if !localAPIC.Reaches(id) {
		return errLargeID
	}
	localAPIC.Reset(bootCPU, id)
	// Only old CPUs need 10 ms after the reset. The second start is for them;
	// a CPU that is running ignores it.
	localAPIC.Start(bootCPU, id, page)
	if Await(10*time.Millisecond, arrived) {
		return nil
	}
	localAPIC.Start(bootCPU, id, page)
	if !Await(timeOut, arrived) {
		return errNoAnswer
	}
	return nil
}

func (cpu *CPU) sendIPI() { localAPIC.SendIPI(ThisCPU().id, cpu.id, vectorIPI) }

// SetTimer makes the calling CPU's timer fire once, when Uptime reaches at. If
// that is far off it may fire early, and is to be set again. Never stops it.
func SetTimer(at time.Duration) {
	if at == Never {
		StopTimer()
		return
	}
	if timerMode == apic.Deadline {
		apic.SetDeadline(countAt(at))
		return
	}
	// The timer is late by the time from reading the clock to setting it, so little comes between.
	now := Uptime()
	left := min(max(at, now)-now, timerReach) + timerSlack
	localAPIC.SetTimer(uint32(uint64(left)*uint64(timerScale)>>32) + 1)
}

// timerSlack makes up for the part of a count, and of a nanosecond, that Uptime leaves out.
const timerSlack = 2 * time.Nanosecond

// StopTimer undoes SetTimer.
func StopTimer() {
	if timerMode == apic.Deadline {
		apic.SetDeadline(0)
	} else {
		localAPIC.SetTimer(0)
	}
}

// drawRandom tries once for random bits from the CPU.
func drawRandom() (bits uint64, ok bool) {
	if !hasRDRAND.present() {
		return 0, false
	}
	return rdrand()
}

func rdrand() (bits uint64, ok bool)
