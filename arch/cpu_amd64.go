package arch

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/arch/internal/apic"
	"github.com/lagom-os/lagom/internal/abi"
)

// A CPU is one processor's private state. In the kernel, GS points at self.
type CPU struct {
	current *Context // compiled code finds g here, at -8(GS)
	self    *CPU
	//lint:ignore U1000 the assembly's, until a system call has a stack
	userSP uintptr

	id          apic.ID
	stopsOthers bool
	Number      abi.CPU  // the kernel's for it
	Woken       *uintptr // see UnlockAdmitting
	gdt         [7]uint64
	tss         taskState
	poller      poller
	spareStack  [4096]byte // for traps that cannot trust the stack pointer, and their report
}

// taskState is the task-state segment (Intel SDM volume 3, figure 9-11). Its
// pointers are split because they are not aligned.
type taskState struct {
	_ uint32
	//lint:ignore U1000 the assembly's
	trapStack  [2]uint32 // RSP0
	_          [6]uint32
	spareStack [2]uint32 // IST1
	_          [14]uint32
	_          uint16
	ioBitmap   uint16
}

func split(address uintptr) [2]uint32 { return [2]uint32{uint32(address), uint32(address >> 32)} }

// Segment selectors, in the order that SYSCALL and SYSRET assume.
const (
	kernelCode   = 1 << 3
	kernelData   = 2 << 3
	userData     = 3<<3 | 3
	userCode     = 4<<3 | 3
	taskSelector = 5 << 3
)

// Segment descriptors (SDM volume 3, figure 3-8). The stack's B bit means nothing in 64-bit mode, but
// SYSCALL and SYSRET set it, and QEMU translates code once for each value that it is run with.
const (
	segmentPresent = 1 << 47
	segmentUser    = 3 << 45
	segmentData    = segmentPresent | 0x13<<40 | 1<<54 // writable, accessed, B
	segmentTask    = segmentPresent | 0x09<<40         // an available TSS
	SegmentCode    = segmentPresent | 0x1b<<40 | 1<<53 // readable, accessed, 64-bit
)

// Model-specific and control registers, and their bits. The entry code uses
// those that are exported.
const (
	MSRExtendedFeatures = 0xc0000080 // EFER
	eferSyscall         = 1 << 0
	EFERLongMode        = 1 << 8
	EFERNoExecute       = 1 << 11

	msrSyscallSegments = 0xc0000081 // STAR
	msrSyscallEntry    = 0xc0000082 // LSTAR
	msrSyscallFlags    = 0xc0000084 // FMASK
	msrPageAttributes  = 0x277      // PAT
	msrFSBase          = 0xc0000100
	MSRGSBase          = 0xc0000101

	CR0 = 1<<0 | 1<<1 | 1<<4 | 1<<5 | 1<<16 | 1<<31 // PE, MP, ET, NE, WP, PG; caches on
	CR4 = 1<<5 | 1<<9 | 1<<10                       // PAE, OSFXSR, OSXMMEXCPT

	cr4MachineCheck = 1 << 6 // without it, a hardware error resets the machine
	cr4GlobalPages  = 1 << 7
	cr4XSAVE        = 1 << 18
)

// Bits of RFLAGS.
const (
	flagsAlways     = 1 << 1
	flagTrap        = 1 << 8
	flagInterrupts  = 1 << 9
	flagDirection   = 1 << 10
	flagNestedTask  = 1 << 14
	flagAlignment   = 1 << 18
	flagsArithmetic = 0x8d5 // CF, PF, AF, ZF, SF, OF
)

// Init takes over the calling CPU: from here on it is running c, on stack, and
// traps reach the Handlers.
func (cpu *CPU) Init(c *Context, stack *Stack) {
	c.setStack(stack)
	cpu.self, cpu.current = cpu, c
	cpu.loadSegments()
	bus.WriteMSR(MSRGSBase, uint64(uintptr(unsafe.Pointer(&cpu.self))))
	loadTraps()

	bus.WriteMSR(MSRExtendedFeatures, bus.ReadMSR(MSRExtendedFeatures)|eferSyscall)
	bus.WriteMSR(msrSyscallSegments, (userData-8)<<48|kernelCode<<32)
	bus.WriteMSR(msrSyscallEntry, uint64(syscallEntryPC))
	bus.WriteMSR(msrSyscallFlags, flagTrap|flagInterrupts|flagDirection|flagNestedTask|flagAlignment)

	if hasPAT.present() {
		bus.WriteMSR(msrPageAttributes, pageAttributes)
	}

	cr4 := uint64(CR4 | cr4GlobalPages)
	if hasMachineCheck.present() {
		enableMachineCheckBanks()
		cr4 |= cr4MachineCheck
	}
	if hasAVX() {
		writeCR4(cr4 | cr4XSAVE)
		enableXSAVE(xsaveFeatures)
		useXSAVE = true
	} else {
		writeCR4(cr4)
	}
}

func (cpu *CPU) loadSegments() {
	cpu.tss.spareStack = split(uintptr(unsafe.Pointer(&cpu.spareStack)) + unsafe.Sizeof(cpu.spareStack))
	cpu.tss.ioBitmap = uint16(unsafe.Sizeof(cpu.tss)) // past the end: programs get no ports
	base, limit := uint64(uintptr(unsafe.Pointer(&cpu.tss))), uint64(unsafe.Sizeof(cpu.tss)-1)
	cpu.gdt = [...]uint64{
		kernelCode >> 3:   SegmentCode,
		kernelData >> 3:   segmentData,
		userData >> 3:     segmentData | segmentUser,
		userCode >> 3:     SegmentCode | segmentUser,
		taskSelector >> 3: segmentTask | limit | base&0xffffff<<16 | base>>24&0xff<<56,
		base >> 32,
	}
	loadGDT(unsafe.Pointer(&cpu.gdt), uint16(unsafe.Sizeof(cpu.gdt)-1))
}

func setThreadPointer(address uintptr) { bus.WriteMSR(msrFSBase, uint64(address)) }

func hasAVX() bool {
	const xsaveAndAVX = 1<<26 | 1<<28
	_, _, features, _ := cpuid(1, 0)
	return features&xsaveAndAVX == xsaveAndAVX
}

// Location returns the calling CPU's package and core (Intel SDM volume 3,
// section 9.9.1). Without CPUID's topology leaf, each is a core of one package.
func Location() (pkg, core uint32) {
	const topology, threads, cores = 0xb, 0, 1
	highest, _, _, _ := cpuid(0, 0)
	threadBits, valid, _, id := cpuid(topology, threads)
	if highest < topology || valid == 0 {
		return 0, uint32(HardwareID())
	}
	coreBits, _, _, _ := cpuid(topology, cores)
	return id >> (coreBits % 32), id >> (threadBits % 32)
}

func cpuid(leaf, subleaf uint32) (a, b, c, d uint32)
func writeCR4(value uint64)
func loadGDT(base unsafe.Pointer, limit uint16)

// Fence orders an atomic store before a later atomic load, as they are here.
func Fence() {}
