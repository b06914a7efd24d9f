package arch

import (
	"github.com/lagom-os/lagom/arch/internal/gic"
	"github.com/lagom-os/lagom/internal/abi"
)

// A CPU is one processor's private state. TPIDR_EL1 points at it.
type CPU struct {
	current     *Context // where a trap from user mode finds g
	id          gic.Affinity
	stopsOthers bool
	Number      abi.CPU  // the kernel's for it
	Woken       *uintptr // see UnlockAdmitting
	poller      poller
}

// Init takes over the calling CPU: from here on it is running c, on stack, and
// traps reach the Handlers.
func (cpu *CPU) Init(c *Context, stack *Stack) {
	c.setStack(stack)
	cpu.current, cpu.id = c, gic.Affinity(HardwareID())
	initCPU(cpu)
	if HasSSBS() {
		userSSBS = stateSSBS
		setControl(SCTLR | sctlrDSSBS)
	}
}

// HasSSBS reports whether PSTATE has the bit that lets loads bypass stores speculatively.
func HasSSBS() bool {
	_, pfr1 := processorFeatures()
	return pfr1>>4&0xf != 0
}

// HasDIT reports whether PSTATE has the bit that makes timing independent of data.
func HasDIT() bool {
	pfr0, _ := processorFeatures()
	return pfr0>>48&0xf != 0
}

// userState is small here, because every trap saves all the vector registers.
type userState struct {
	threadPointer   uintptr
	status, control uint64 // FPSR and FPCR, which the kernel's own code leaves alone
}

func (u *userState) reset() { *u = userState{} }

func (u *userState) copyCurrent() {
	u.threadPointer = threadPointer()
	u.status, u.control = floatingPointState()
}

// HardwareID returns the calling CPU's name in the firmware's tables.
func HardwareID() uint64 { return processorID() & 0xff00ffffff } // the four levels of affinity

// InstructionSets returns ID_AA64ISAR0_EL1, which lists optional instructions.
func InstructionSets() uint64

func processorFeatures() (pfr0, pfr1 uint64)
func setControl(sctlr uint64)
func processorID() uint64
func initCPU(cpu *CPU)
func floatingPointState() (status, control uint64)
func setFloatingPointState(status, control uint64)
func threadPointer() uintptr
func setThreadPointer(address uintptr)

// Location returns the calling CPU's package and core, as far as MPIDR_EL1
// tells: its lowest level of affinity is a thread if its MT bit is set.
func Location() (pkg, core uint32) {
	const multithreaded = 1 << 24
	id := processorID()
	levels := uint32(id&0xffffff | id>>32<<24)
	if id&multithreaded != 0 {
		levels >>= 8
	}
	return levels >> 8, levels & 0xff
}

// Fence orders an atomic store before a later atomic load. The architecture
// does so anyway, but QEMU's TCG on an x86-64 host lets LDAR pass STLR.
func Fence()
