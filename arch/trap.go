package arch

import "unsafe"

// Handlers are the kernel's entry points. Each is called with interrupts off,
// on the current task's stack, and must return with them off.
type Handlers struct {
	syscall   func(*Context, *Frame) // the assembly calls it, by Go's register convention
	Start     func()                 // a new Context's first act; it never returns
	Interrupt func(*Frame, IRQ)
	Fault     func(*Frame, Fault)
	Admit     func() // see UnlockAdmitting; it alone turns interrupts on
	Spin      func() // from Relax, and so with interrupts as its caller has them
}

var handlers Handlers

// SetHandlers must be called before the first CPU.Init.
func SetHandlers(h Handlers) { handlers = h }

// HandleSyscalls adds the handler for system calls, before the first program starts.
func HandleSyscalls(handler func(*Context, *Frame)) { handlers.syscall = handler }

// An IRQ is the number by which an interrupt arrives: TimerIRQ, IPI, Doorbell, or a device's.
//
// A device's stays in service until its End, which must come before any task
// switch. The others are ended before the kernel hears of them, since handling
// them is a decision, which may switch.
//
// A Line's IRQ and Route, and an IRQ's Mask and Unmask, must not run on two CPUs at once.
type IRQ uint32

func interrupt(f *Frame, irq IRQ) {
	stopIfAsked()
	if idlePolls {
		ThisCPU().leavePoll()
	}
	handlers.Interrupt(f, irq)
}

// A Fault is an instruction that could not be carried out.
type Fault struct {
	Kind    FaultKind
	Access  Access  // what a PageFault tried
	Address uintptr // and where
	Status  uint64  // of a HardwareError: its bank's MCi_STATUS, or ESR_EL1
}

// A FaultKind is a class of faults that the ports have in common.
type FaultKind uint8

// The kinds.
const (
	PageFault FaultKind = iota
	ProtectionFault
	Misaligned
	IllegalInstruction
	Breakpoint
	DivideByZero
	FloatingPointFault

	// These are never a program's.
	MachineFault  // a double fault, or an access that the bus refused
	HardwareError // a machine check, or an SError
)

func (k FaultKind) String() string {
	return [...]string{
		"page fault", "protection fault", "misaligned access", "illegal instruction",
		"breakpoint", "division by zero", "floating-point fault", "machine fault", "hardware error",
	}[k]
}

// EnterUser abandons the kernel stack and resumes the program whose registers
// are in f, which must be the current Context's UserFrame. Interrupts are off.
func EnterUser(f *Frame)

// IsUser reports whether size bytes at address lie within a program's part of
// the address space.
func IsUser(address, size uintptr) bool { return address <= UserTop && size <= UserTop-address }

// CopyFromUser fills to from the running program's memory, and reports whether
// it could. With interrupts off, a page that is not yet present is a failure.
func CopyFromUser(to []byte, from uintptr) bool {
	return IsUser(from, uintptr(len(to))) && copyUser(unsafe.Pointer(unsafe.SliceData(to)), At(from), len(to))
}

// CopyToUser is the reverse of CopyFromUser.
func CopyToUser(to uintptr, from []byte) bool {
	return IsUser(to, uintptr(len(from))) && copyUser(At(to), unsafe.Pointer(unsafe.SliceData(from)), len(from))
}

// LoadUser is CopyFromUser for an aligned word.
func LoadUser(word *uint32, from uintptr) bool {
	return from < UserTop && copyUser(unsafe.Pointer(word), At(from), 4)
}

// copyUser moves an aligned 4 or 8 bytes in one access, as a futex needs.
//
//go:noescape
func copyUser(to, from unsafe.Pointer, size int) bool

// Set by the assembly: where copyUser is, and a stand-in that returns false.
var copyUserPC, copyFailedPC uintptr

// copyUserSize is what the assembly pads copyUser to.
const copyUserSize = 512

// InUserCopy reports whether f was interrupted in CopyFromUser or CopyToUser.
func (f *Frame) InUserCopy() bool { return f.PC-copyUserPC < copyUserSize }

// FailUserCopy makes the copy that f is in return false.
func (f *Frame) FailUserCopy() { f.PC = copyFailedPC }
