//go:build linux

package linux

import "unsafe"

const goClockSymbol = "__vdso_clock_gettime"

// contextOffsets are from the start of the ucontext.
func contextOffsets() []offset {
	var frame signalFrame
	c := &frame.context
	return []offset{
		{"the ucontext, from the handler's SP", unsafe.Offsetof(frame.context), 8},
		{"R8", unsafe.Offsetof(c.registers), 40},
		{"RDI", unsafe.Offsetof(c.registers) + unsafe.Offsetof(c.registers.DI), 104},
		{"RBP", unsafe.Offsetof(c.registers) + unsafe.Offsetof(c.registers.BP), 120},
		{"RAX", unsafe.Offsetof(c.registers) + unsafe.Offsetof(c.registers.AX), 144},
		{"RSP", unsafe.Offsetof(c.sp), 160},
		{"RIP", unsafe.Offsetof(c.pc), 168},
		{"RFLAGS", unsafe.Offsetof(c.flags), 176},
		{"fpstate", unsafe.Offsetof(c.extended), 224},
		{"uc_sigmask", unsafe.Offsetof(c.blocked), 296},
	}
}
