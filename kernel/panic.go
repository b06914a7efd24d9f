package kernel

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/symtab"
)

// Compiled code calls the runtime to panic, and the runtime is not running. So
// internal/image overwrites each of those entry points with a jump to one of these.
var panicHandlers struct {
	value                                func(any)
	bounds, divide, append, stack, other func()
}

// keepPanicHandlers stops the linker from dropping them as dead code.
func keepPanicHandlers() {
	h := &panicHandlers
	h.value, h.bounds, h.divide = panicValue, panicBounds, panicDivide
	h.append, h.stack, h.other = panicAppend, panicStack, panicOther
}

func panicValue(value any) {
	message, ok := value.(string)
	if !ok {
		message = "a value that is not a string"
	}
	panicWith(message)
}

func panicBounds() { panicWith("index or slice bounds out of range") }
func panicDivide() { panicWith("integer divide by zero") }
func panicAppend() { panicWith("append beyond a slice's capacity") }
func panicOther()  { panicWith("a bad shift, conversion or type assertion") }

//go:nosplit
func panicStack() {
	arch.DisableInterrupts()
	arch.UseStackReserve()
	panicWith("kernel stack overflow")
}

//go:noinline
func panicWith(message string) {
	stillRunning := beginPanic()
	Reportf(abi.Fatal, "kernel panic: %s", message)
	// Start past this function and the handler that called it.
	fp, _, _ := arch.Caller(arch.FramePointer())
	endPanic(0, fp, stillRunning)
}

func panicFault(f *arch.Frame, fault arch.Fault) {
	stillRunning := beginPanic()
	if fault.Kind == arch.PageFault {
		Reportf(abi.Fatal, "kernel panic: page fault at %x", fault.Address)
	} else {
		Reportf(abi.Fatal, "kernel panic: %s", fault.Kind.String())
	}
	endPanic(f.PC, f.FramePointer(), stillRunning)
}

var panicking bool

func beginPanic() (stillRunning int) {
	arch.UseStackReserve()
	stillRunning = stopMachine()
	if panicking {
		die() // the report itself has failed
	}
	panicking = true
	return stillRunning
}

// Symbols names the functions in a backtrace. The boot sets it.
var Symbols symtab.Table

const maxBacktrace = 32

// endPanic prints the function at pc, if any, and the callers found from fp.
func endPanic(pc, fp uintptr, stillRunning int) {
	t := Current()
	Reportf(abi.Fatal, "on cpu%d, in task %d (%s):", thisCPU().id, t.sched.ID, t.name.Bytes())
	if pc != 0 {
		printFrame(pc)
	}
	for range maxBacktrace {
		var ok bool
		if fp, pc, ok = arch.Caller(fp); !ok || pc == 0 {
			break
		}
		printFrame(pc - 1) // the call, not the instruction after it
	}
	if stillRunning > 0 {
		Reportf(abi.Fatal, "%d other CPUs did not stop", stillRunning)
	} else {
		Reportf(abi.Fatal, "every CPU has stopped")
	}
	die()
}

func printFrame(pc uintptr) {
	if where, ok := Symbols.Lookup(pc); ok {
		Reportf(abi.Fatal, "    %s  %s:%d", where.Func, where.File, where.Line)
	} else {
		Reportf(abi.Fatal, "    %x", pc)
	}
}
