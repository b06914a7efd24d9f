package kernel

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/symtab"
)

// Symbols names the functions in a backtrace. The boot sets it.
var Symbols symtab.Table

// A backtrace is a chain of calls, innermost first.
type backtrace struct {
	pcs   [32]uintptr
	depth int
}

// capture records pc, unless it is 0, and the callers found from fp on the current stack.
func (b *backtrace) capture(pc, fp uintptr) { b.captureOn(arch.Current().Stack(), pc, fp) }

func (b *backtrace) captureOn(stack *arch.Stack, pc, fp uintptr) {
	n := 0
	if pc != 0 {
		b.pcs[0], n = pc, 1
	}
	for ok := false; n < len(b.pcs); n++ {
		if fp, pc, ok = stack.Caller(fp); !ok || arch.IsUser(pc, 0) {
			break
		}
		b.pcs[n] = pc - 1 // the call, not the instruction after it
	}
	b.depth = n
}

func (b *backtrace) print() {
	for _, pc := range b.pcs[:b.depth] {
		if where, ok := Symbols.Lookup(pc); ok {
			Reportf(abi.Fatal, "    %s  %s:%d", where.Func, where.File, where.Line)
		} else {
			Reportf(abi.Fatal, "    %x", pc)
		}
	}
}
