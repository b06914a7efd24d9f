//go:build linux

package proc

import (
	"slices"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

const goClockSymbol = "__vdso_clock_gettime"

// contextOffsets are from the start of the ucontext.
func contextOffsets() []offset {
	var frame signalFrame
	var r arch.Registers
	order := inContextOrder(&r)
	at := func(register *uintptr) uintptr {
		return unsafe.Offsetof(frame.context.registers) + 8*uintptr(slices.Index(order[:], register))
	}
	return []offset{
		{"the ucontext, from the handler's SP", unsafe.Offsetof(frame.context), 8},
		{"R8", at(&r.R8), 40},
		{"R9", at(&r.R9), 48},
		{"R10", at(&r.R10), 56},
		{"R11", at(&r.R11), 64},
		{"R12", at(&r.R12), 72},
		{"R13", at(&r.R13), 80},
		{"R14", at(&r.R14), 88},
		{"R15", at(&r.R15), 96},
		{"RDI", at(&r.DI), 104},
		{"RSI", at(&r.SI), 112},
		{"RBP", at(&r.BP), 120},
		{"RBX", at(&r.BX), 128},
		{"RDX", at(&r.DX), 136},
		{"RAX", at(&r.AX), 144},
		{"RCX", at(&r.CX), 152},
		{"RSP", unsafe.Offsetof(frame.context.sp), 160},
		{"RIP", unsafe.Offsetof(frame.context.pc), 168},
		{"RFLAGS", unsafe.Offsetof(frame.context.flags), 176},
		{"fpstate", unsafe.Offsetof(frame.context.extended), 224},
		{"uc_sigmask", unsafe.Offsetof(frame.context.blocked), 296},
	}
}
