package arch

import (
	"cmp"
	"errors"
	"time"

	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/arch/internal/gic"
)

// A Machine is what the firmware says of the interrupt controller and the timer.
type Machine struct {
	Distributor    Region
	CPUInterface   Region    // a GICv2's, or none
	Redistributors [8]Region // a GICv3's: those with a Size
	Timer          Line
	TimerHz        uint64 // if not 0, it corrects what the firmware has put in CNTFRQ_EL0
}

// A Region is a device's registers.
type Region struct {
	Start Phys
	Size  uint64
}

const ipiID gic.ID = 0

var (
	machine     Machine
	distributor gic.Distributor
	bootCPU     gic.Affinity
	timerID     gic.ID
	//lint:ignore U1000 read by the assembly
	gicStarted bool
)

var (
	errNoFrequency     = errors.New("the firmware has not set the generic timer's frequency")
	errDistributor     = errors.New("the GIC's distributor did not come ready")
	errNoRedistributor = errors.New("the GIC has no redistributor for this CPU")
	errDeadTimer       = errors.New("the virtual timer does not raise the interrupt that the device tree gives it, or the GIC does not deliver it")
	errNoPSCI          = errors.New("the device tree offers no PSCI to start it with")
	errRefused         = errors.New("the firmware refused PSCI's CPU_ON")
	errNoAnswer        = errors.New("it did not arrive after PSCI's CPU_ON")
)

// Init starts the interrupt controller and the clock. The boot CPU calls it,
// and takes the devices' interrupts.
func (m *Machine) Init() error {
	machine, timerID = *m, gic.ID(m.Timer.ID)
	hz := cmp.Or(m.TimerHz, counterFrequency())
	if hz == 0 {
		return errNoFrequency
	}
	startClock(counter(), hz)

	distributor.Base, bootCPU = m.Distributor.mapped(), gic.Affinity(HardwareID())
	if m.hasGICv2() {
		distributor.InitV2(m.CPUInterface.mapped())
		return nil
	}
	for _, r := range m.Redistributors {
		r.mapped()
	}
	distributor.InitV3()
	if !Await(time.Second, func() bool { return distributor.Ready() }) {
		return errDistributor
	}
	return nil
}

func (m *Machine) hasGICv2() bool { return m.CPUInterface.Size != 0 }

func (r Region) mapped() bus.Register { return MapDevice(r.Start, r.Size) }

// Drivers says what Init chose.
func (m *Machine) Drivers() Drivers {
	d := Drivers{Clock: "generic timer", Frequency: "CNTFRQ_EL0", Timer: "virtual timer", Interrupts: "GICv3"}
	if m.TimerHz != 0 {
		d.Frequency = "device tree"
	}
	if m.hasGICv2() {
		d.Interrupts = "GICv2"
	}
	if psci.secure {
		d.Starter = "PSCI by SMC"
	} else if psci.present {
		d.Starter = "PSCI by HVC"
	}
	return d
}

// InitInterrupts readies the calling CPU's timer and IPIs, after Machine.Init.
func (cpu *CPU) InitInterrupts() error {
	if machine.hasGICv2() {
		gic.InitCPUV2(cpu.id, ipiID, timerID)
	} else if err := cpu.joinGICv3(); err != nil {
		return err
	}
	// With the wrong interrupt, the first task to sleep would never wake.
	SetTimer(0)
	if !Await(time.Second, timerHasFired) {
		return errDeadTimer
	}
	return nil
}

func timerHasFired() bool {
	id := gic.Accept()
	if id == timerID {
		endTimerInterrupt()
	} else if id < gic.Spurious {
		IRQ(id).End()
	}
	return id == timerID
}

// endTimerInterrupt lowers the timer's line first. KVM and HVF look at the line only
// when the guest exits, so an interrupt that ends while it is high comes a second time.
func endTimerInterrupt() {
	StopTimer()
	gic.End(timerID)
}

func (cpu *CPU) joinGICv3() error {
	for _, region := range machine.Redistributors {
		start := bus.Register(region.Start.Pointer())
		r, found := gic.FindRedistributor(start, start+bus.Register(region.Size), cpu.id)
		if !found {
			continue
		}
		// A hypervisor or the secure world may own this register, so that it never
		// changes. The test of the timer that follows shows whether interrupts arrive.
		r.Wake()
		Await(100*time.Millisecond, func() bool { return r.Awake() })
		r.EnableOnly(ipiID, timerID)
		gic.InitCPUV3()
		gicStarted = true
		return nil
	}
	return errNoRedistributor
}

func (cpu *CPU) sendIPI() { gic.SendIPI(cpu.id, ipiID) }

// SetTimer makes the calling CPU's timer fire once, when Uptime reaches at.
// Never stops it.
func SetTimer(at time.Duration) {
	if at == Never {
		StopTimer()
		return
	}
	startTimer(countAt(at))
}

// StopTimer undoes SetTimer. It disables the timer, since a hypervisor takes a
// very distant count for one in the past, and then never lets the CPU sleep.
func StopTimer()

// drawRandom tries once for random bits from the CPU.
func drawRandom() (bits uint64, ok bool) {
	const rndrField = 60
	if InstructionSets()>>rndrField == 0 {
		return 0, false
	}
	return rndr()
}

// HypervisorDate returns when Uptime was 0, since 1970, if a hypervisor has said. Here none does.
func HypervisorDate() (boot time.Duration, ok bool) { return 0, false }

// Only EL2 may set this counter's offset, and the entry code has done so if it could.
const counterCanBeSet = false

func undoFirmwaresCounterWrites() {}

func shiftCounter(int64) {}

// alwaysAllowed returns the access that the MMU cannot forbid.
func alwaysAllowed() Access { return 0 }

// PSCI's functions (Arm DEN 0022, chapter 5).
const (
	psciCPUOn     = 0xc4000003
	psciSystemOff = 0x84000008
)

var psci struct{ present, secure bool }

// UsePSCI says that the firmware answers PSCI calls, by SMC if secure and
// otherwise by HVC.
func UsePSCI(secure bool) { psci.present, psci.secure = true, secure }

// StartCPU starts a CPU at entry, with its MMU off, and waits until it has arrived.
func StartCPU(hardwareID uint64, entry Phys, timeOut time.Duration, arrived func() bool) error {
	switch {
	case !psci.present:
		return errNoPSCI
	case callFirmware(psci.secure, psciCPUOn, hardwareID, uint64(entry), 0) != 0:
		return errRefused
	case !Await(timeOut, arrived):
		return errNoAnswer
	}
	return nil
}

// PowerOff asks the firmware to turn the machine off. It returns if it cannot.
func PowerOff() {
	if psci.present {
		callFirmware(psci.secure, psciSystemOff, 0, 0, 0)
	}
}

func callFirmware(secure bool, function uint32, a, b, c uint64) int32
func rndr() (bits uint64, ok bool)
func counterFrequency() uint64
func startTimer(count uint64)
