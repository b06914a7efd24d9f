//go:build linux

package proc

import "unsafe"

const goClockSymbol = "__vdso_clock_gettime"

// contextOffsets are from the start of the ucontext.
func contextOffsets() []offset {
	var frame signalFrame
	return []offset{
		{"the ucontext, from the handler's SP", unsafe.Offsetof(frame.context), 8},
		{"R8", unsafe.Offsetof(frame.context.registers), 40},
		{"RDI", unsafe.Offsetof(frame.context.registers) + unsafe.Offsetof(frame.context.registers.DI), 104},
		{"RBP", unsafe.Offsetof(frame.context.registers) + unsafe.Offsetof(frame.context.registers.BP), 120},
		{"RAX", unsafe.Offsetof(frame.context.registers) + unsafe.Offsetof(frame.context.registers.AX), 144},
		{"RSP", unsafe.Offsetof(frame.context.sp), 160},
		{"RIP", unsafe.Offsetof(frame.context.pc), 168},
		{"RFLAGS", unsafe.Offsetof(frame.context.flags), 176},
		{"fpstate", unsafe.Offsetof(frame.context.extended), 224},
		{"uc_sigmask", unsafe.Offsetof(frame.context.blocked), 296},
	}
}
