package arch

import (
	"errors"
	"math"
	"time"

	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/arch/internal/apic"
)

// The drivers' types that describe a Machine.
type (
	APICID = apic.ID
	IOPort = bus.Port
)

// A Machine is what the firmware says of the interrupt controllers, the clocks and the power switch.
type Machine struct {
	LocalAPIC Phys
	HighestID APICID       // of any CPU
	IOAPIC    Phys         // the one that devices' Lines lead to
	HPET      Phys         // or 0
	PMTimer   IOPort       // or 0
	PowerOff  [2]PortWrite // those with a Port, in order
}

// A PortWrite is a word to write, and where.
type PortWrite struct {
	Port  IOPort
	Value uint16
}

// Set by Init.
var (
	machine    Machine
	bootCPU    apic.ID
	localAPIC  apic.Local
	ioAPIC     apic.IO
	timerMode  apic.TimerMode
	timerScale ratio // the one-shot timer's ticks for each count of the clock
)

var (
	errLargeID  = errors.New("its APIC id is over 254, and the CPU has no x2APIC mode")
	errNoAnswer = errors.New("it did not answer INIT and SIPI")
)

// Init starts the interrupt controllers and the clock. The boot CPU calls it,
// and takes the devices' interrupts.
func (m *Machine) Init() error {
	machine = *m
	if err := checkCPU(); err != nil {
		return err
	}
	apic.MaskLegacy()
	localAPIC.Instant = underHypervisor.present()
	if !m.wantsX2APIC() {
		localAPIC.Window = (*apic.Window)(At(uintptr(MapDevice(m.LocalAPIC, PageSize))))
	}
	if hasTSCDeadline.present() {
		timerMode = apic.Deadline
	}
	localAPIC.Init(timerMode, vectorTimer, vectorSpurious)
	bootCPU = localAPIC.ID()

	ioAPIC.Base = MapDevice(m.IOAPIC, PageSize)
	ioAPIC.MaskAll()
	return calibrate()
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

// SendIPI interrupts cpu. Interrupts are off.
func (cpu *CPU) SendIPI() { localAPIC.SendIPI(ThisCPU().id, cpu.id, vectorIPI) }

// SetTimer makes the calling CPU's timer fire once, when Uptime reaches at. If
// that is far off it may fire early, and is to be set again.
func SetTimer(at time.Duration) {
	count := countAt(at)
	if timerMode == apic.Deadline {
		apic.SetDeadline(count)
		return
	}
	left := max(int64(count-counter()), 0)
	localAPIC.SetTimer(uint32(min(timerScale.times(uint64(left))+1, math.MaxUint32)))
}

// StopTimer undoes SetTimer.
func StopTimer() {
	if timerMode == apic.Deadline {
		apic.SetDeadline(0)
	} else {
		localAPIC.SetTimer(0)
	}
}

// HardwareRandom returns random bits from the CPU, if it has a source.
func HardwareRandom() (bits uint64, ok bool) {
	const tries = 10 // as Intel's guide to it advises
	for i := 0; i < tries && !ok && hasRDRAND.present(); i++ {
		bits, ok = rdrand()
	}
	return bits, ok
}

func rdrand() (bits uint64, ok bool)

// PowerOff enters ACPI's soft-off state. It returns if the machine has none,
// and may return a moment before the power goes.
func PowerOff() {
	for _, w := range machine.PowerOff {
		if w.Port != 0 {
			bus.Out16(w.Port, w.Value)
		}
	}
}
