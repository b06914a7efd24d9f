package arch

import (
	"errors"
	"math"
	"time"

	"github.com/lagom-os/lagom/arch/apic"
	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/arch/cmos"
	"github.com/lagom-os/lagom/arch/ns16550"
)

// A Machine is what the firmware says of the devices.
type Machine struct {
	LocalAPIC  Phys
	IOAPIC     Phys // the one that the serial port is wired to
	SerialLine apic.Line
	PMTimer    bus.Port
	Century    uint8        // the RTC's register for it, or 0
	PowerOff   [2]PortWrite // those with a Port, in order
}

// A PortWrite is a word to write, and where.
type PortWrite struct {
	Port  bus.Port
	Value uint16
}

// A SerialPort is the console's UART, which a PC may lack.
type SerialPort struct{ ns16550.UART }

// Serial is COM1.
var Serial = SerialPort{ns16550.UART{Base: 0x3f8}}

// InterruptOn chooses what interrupts: input, room to send, both or neither.
// A missing UART always has room, and the interrupt is raised on its behalf.
func (s SerialPort) InterruptOn(input, room bool) {
	s.UART.InterruptOn(input, room)
	if room && !s.Present() {
		localAPIC.Interrupt(serialCPU, vectorSerial)
	}
}

// SerialIRQ is COM1's interrupt on the ISA bus.
const SerialIRQ = 4

var (
	localAPIC apic.Local
	serialCPU apic.ID
	powerOff  [2]PortWrite
)

var (
	errX2APIC   = errors.New("the firmware has left the local APIC in x2APIC mode, which Lagom cannot drive")
	errLargeID  = errors.New("its APIC id needs x2APIC mode")
	errNoAnswer = errors.New("it did not answer INIT and SIPI")
)

// Init starts the interrupt controllers and the clock. The boot CPU calls it,
// and takes the serial port's interrupts.
func (m *Machine) Init() error {
	const msrAPICBase, x2APICMode = 0x1b, 1 << 10
	powerOff = m.PowerOff
	if readMSR(msrAPICBase)&x2APICMode != 0 {
		return errX2APIC
	}
	apic.MaskLegacy()
	localAPIC.Base = bus.Register(mapDevice(m.LocalAPIC, PageSize))
	localAPIC.Init(vectorTimer, vectorSpurious)
	serialCPU = localAPIC.ID()
	apic.IO{Base: bus.Register(mapDevice(m.IOAPIC, PageSize))}.Route(m.SerialLine, serialCPU, vectorSerial)
	return calibrate(m.PMTimer)
}

// HardwareID returns the calling CPU's name in the firmware's tables.
func HardwareID() uint64 { return uint64(localAPIC.ID()) }

// InitInterrupts readies the calling CPU's timer and IPIs, after Machine.Init.
func (cpu *CPU) InitInterrupts() error {
	localAPIC.Init(vectorTimer, vectorSpurious)
	cpu.id = localAPIC.ID()
	return nil
}

// StartCPU starts a CPU at entry, real-mode code at the start of a page in the
// first MiB, and waits until it has arrived (Intel SDM volume 3, section 9.4.4).
func StartCPU(hardwareID uint64, entry Phys, timeOut time.Duration, arrived func() bool) error {
	if hardwareID > uint64(apic.MaxID) {
		return errLargeID
	}
	id, page := apic.ID(hardwareID), uint8(entry/PageSize)
	localAPIC.Reset(id)
	// Only old CPUs need 10 ms after the reset. The second start is for them;
	// a CPU that is running ignores it.
	localAPIC.Start(id, page)
	if Await(10*time.Millisecond, arrived) {
		return nil
	}
	localAPIC.Start(id, page)
	if !Await(timeOut, arrived) {
		return errNoAnswer
	}
	return nil
}

// Interrupt sends cpu an IPI. Interrupts are off.
func (cpu *CPU) Interrupt() { localAPIC.Interrupt(cpu.id, vectorIPI) }

// timerScale is the APIC timer's ticks for each count of the clock.
var timerScale ratio

// SetTimer makes the calling CPU's timer fire once, when Uptime reaches at. If
// that is far off it may fire early, and is to be set again.
func SetTimer(at time.Duration) {
	counts := max(int64(countAt(at)-counter()), 0)
	localAPIC.SetTimer(uint32(min(timerScale.times(uint64(counts))+1, math.MaxUint32)))
}

// StopTimer undoes SetTimer.
func StopTimer() { localAPIC.SetTimer(0) }

// ReadRTC returns the seconds since 1970, if the real-time clock knows.
func (m *Machine) ReadRTC() (seconds int64, ok bool) {
	ok = Await(time.Second/10, func() bool {
		seconds, ok = cmos.Read(m.Century)
		return ok
	})
	return seconds, ok
}

// HardwareRandom returns random bits from the CPU, if it has a source.
func HardwareRandom() (bits uint64, ok bool) {
	const hasRDRAND, tries = 1 << 30, 10 // as Intel's guide to it advises
	_, _, features, _ := cpuid(1, 0)
	for i := 0; i < tries && !ok && features&hasRDRAND != 0; i++ {
		bits, ok = rdrand()
	}
	return bits, ok
}

func rdrand() (bits uint64, ok bool)

// PowerOff enters ACPI's soft-off state. It returns if the machine has none,
// and may return a moment before the power goes.
func PowerOff() {
	for _, w := range powerOff {
		if w.Port != 0 {
			bus.Out16(w.Port, w.Value)
		}
	}
}
