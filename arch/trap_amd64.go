package arch

import (
	"sync/atomic"
	"time"
	"unsafe"
)

// A Vector is one 128-bit register.
type Vector [16]byte

// A Frame holds the registers of interrupted code. It includes X0 to X15 even
// when that code is the kernel's, since the compiler copies through them.
type Frame struct {
	x [16]Vector
	Registers
	vector, errorCode uint64
	// What the CPU pushes.
	PC    uintptr
	cs    uint64
	flags uint64
	SP    uintptr
	ss    uint64
}

// Registers are the general ones. A system call's arguments come first, in their order.
type Registers struct {
	DI, SI, DX, R10, R8, R9                 uintptr
	AX, BX, CX, BP, R11, R12, R13, R14, R15 uintptr
}

const frameRoom = unsafe.Sizeof(Frame{})

func userFrame(pc, sp uintptr) Frame {
	return Frame{PC: pc, cs: userCode, flags: flagsAlways | flagInterrupts, SP: sp, ss: userData}
}

// setKernel makes f stand for an interrupt of the kernel at pc.
func (f *Frame) setKernel(pc, fp uintptr) {
	f.PC, f.BP, f.cs, f.flags = pc, fp, kernelCode, flagsAlways|flagInterrupts
}

// FromUser reports whether f is a program's.
func (f *Frame) FromUser() bool { return f.cs&3 != 0 }

// Interrupts returns whether the interrupted code had them on.
func (f *Frame) Interrupts() Interrupts { return f.flags&flagInterrupts != 0 }

// FramePointer returns the interrupted code's.
func (f *Frame) FramePointer() uintptr { return f.BP }

// Goroutine returns the register in which Go code keeps its g.
func (f *Frame) Goroutine() uintptr { return f.R14 }

// Flags returns RFLAGS.
func (f *Frame) Flags() uint64 { return f.flags }

// SetFlags sets those bits of RFLAGS that a program may.
func (f *Frame) SetFlags(flags uint64) {
	f.flags = flagsAlways | flagInterrupts | flags&(flagsArithmetic|flagDirection|flagTrap|flagAlignment)
}

// Syscall returns a system call's number.
func (f *Frame) Syscall() uintptr { return f.AX }

// Args returns a system call's arguments, for reading.
func (f *Frame) Args() *[6]uintptr { return (*[6]uintptr)(unsafe.Pointer(&f.Registers)) }

// Result returns the register that a system call's result goes in.
func (f *Frame) Result() *uintptr { return &f.AX }

// Vectors (Intel SDM volume 3, table 6-1).
const (
	vectorDivide       = 0
	vectorDebug        = 1
	vectorNMI          = 2
	vectorBreakpoint   = 3
	vectorInvalid      = 6
	vectorDoubleFault  = 8
	vectorPageFault    = 14
	vectorX87          = 16
	vectorAlignment    = 17
	vectorMachineCheck = 18
	vectorSIMD         = 19

	vectorTimer       = 32
	vectorIPI         = 33
	vectorFirstDevice = 34
	vectorStray       = 79   // its stub serves every vector from here on
	vectorLegacy      = 0xe0 // the 8259s' sixteen
	vectorSpurious    = 0xff
	vectors           = 256

	stubs    = 80 // the first vectors have one each
	stubSize = 16
)

// Set by the assembly.
var stubsPC, syscallEntryPC uintptr

var idt [vectors][2]uint64

func loadTraps() {
	// An interrupt gate, which turns interrupts off (SDM volume 3, figure 6-8).
	const gate, onSpareStack = segmentPresent | 0xe<<40 | kernelCode<<16, 1 << 32
	for v := range idt {
		stub := uint64(v)
		if v >= stubs {
			stub = vectorStray
		}
		pc := uint64(stubsPC) + stub*stubSize
		low := gate | pc&0xffff | pc>>16<<48
		switch v {
		case vectorBreakpoint:
			low |= segmentUser
		case vectorNMI, vectorDoubleFault: // a machine check is reported by Go code, on the task's own stack
			low |= onSpareStack
		}
		idt[v] = [2]uint64{low, pc >> 32}
	}
	loadIDT(unsafe.Pointer(&idt), uint16(unsafe.Sizeof(idt)-1))
}

//lint:ignore U1000 called from assembly
func trap(f *Frame) {
	switch {
	case f.vector < vectorTimer:
		handlers.Fault(f, f.fault())
	case f.vector < vectorFirstDevice:
		localAPIC.End()
		interrupt(f, IRQ(f.vector))
	default:
		// Ending even a spurious one is harmless, since no other is in service. Not ending
		// a stray that came on the same vector would hold back all that follow.
		interrupt(f, IRQ(f.vector))
	}
}

func (f *Frame) fault() Fault {
	switch f.vector {
	case vectorPageFault:
		const wasWrite, wasFetch = 1 << 1, 1 << 4
		access := Read
		if f.errorCode&wasWrite != 0 {
			access = Write
		} else if f.errorCode&wasFetch != 0 {
			access = Execute
		}
		return Fault{Kind: PageFault, Access: access, Address: readCR2()}
	case vectorDivide:
		return Fault{Kind: DivideByZero}
	case vectorDebug, vectorBreakpoint:
		return Fault{Kind: Breakpoint}
	case vectorInvalid:
		return Fault{Kind: IllegalInstruction}
	case vectorX87, vectorSIMD:
		return Fault{Kind: FloatingPointFault}
	case vectorAlignment:
		return Fault{Kind: Misaligned}
	case vectorDoubleFault:
		return Fault{Kind: MachineFault}
	case vectorMachineCheck:
		return Fault{Kind: HardwareError, Status: machineCheckStatus()}
	}
	return Fault{Kind: ProtectionFault}
}

// Peek returns where another CPU is, even if it has interrupts off.
func (cpu *CPU) Peek(timeOut time.Duration) (pc, fp uintptr, ok bool) {
	type pushed struct {
		fp, pc atomic.Uintptr
		_      [4]uintptr // CS, RFLAGS, RSP and SS
	}
	const notYet = 1 // no frame pointer is odd
	top := (uintptr(unsafe.Pointer(&cpu.spareStack)) + unsafe.Sizeof(cpu.spareStack)) &^ 15
	p := (*pushed)(At(top - unsafe.Sizeof(pushed{})))
	p.fp.Store(notYet)
	was := DisableInterrupts()
	localAPIC.NMI(ThisCPU().id, cpu.id)
	was.Restore()
	ok = Await(timeOut, func() bool { return p.fp.Load() != notYet })
	return p.pc.Load(), p.fp.Load(), ok
}

func loadIDT(base unsafe.Pointer, limit uint16)
func readCR2() uintptr
