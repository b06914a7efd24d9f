package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/symtab"
)

// Symbols names the functions in a backtrace. The boot sets it.
var Symbols symtab.Table

// A Backtrace is a chain of calls, innermost first.
type Backtrace struct {
	pcs   [32]uintptr
	depth int
}

// Capture records pc, unless it is 0, and the callers found from fp on the current stack.
func (b *Backtrace) Capture(pc, fp uintptr) { b.captureOn(arch.Current().Stack(), pc, fp) }

// CaptureCPU records where in the kernel another CPU is, even if it has interrupts
// off. It reports whether the hardware could tell.
func (b *Backtrace) CaptureCPU(id abi.CPU) bool {
	const timeOut = 100 * time.Millisecond
	other := &cpus[id].hardware
	pc, fp, ok := other.Peek(timeOut)
	if !ok || arch.IsUser(pc, 0) {
		return false
	}
	b.captureOn(other.Current().Stack(), pc, fp)
	return true
}

func (b *Backtrace) captureOn(stack *arch.Stack, pc, fp uintptr) {
	n := 0
	if pc != 0 {
		b.pcs[0], n = pc, 1
	}
	for ; n < len(b.pcs); n++ {
		callerFP, returnPC, ok := stack.Caller(fp)
		if !ok || arch.IsUser(returnPC, 0) {
			break
		}
		fp, b.pcs[n] = callerFP, returnPC-1 // the call, not the instruction after it
	}
	b.depth = n
}

// Empty reports whether b holds no call.
func (b *Backtrace) Empty() bool { return b.depth == 0 }

// Print reports b as a part of a fatal report.
func (b *Backtrace) Print() {
	for _, pc := range b.pcs[:b.depth] {
		if where, ok := Symbols.Lookup(pc); ok {
			Reportf(abi.Fatal, "    %s  %s:%d", where.Func, where.File, where.Line)
		} else {
			Reportf(abi.Fatal, "    %x", pc)
		}
	}
}
