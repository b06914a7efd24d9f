//go:build linux

package proc

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/elf"
)

const (
	machine           = elf.AMD64
	syscallSize       = 2   // the SYSCALL instruction's
	redZone           = 128 // below SP, where a leaf function may keep data
	returnAddressSize = 8   // on the stack
	vdsoClockName     = "__vdso_clock_gettime"
)

// hardwareCapabilities is AT_HWCAP. Programs ask CPUID instead.
func hardwareCapabilities() uintptr { return 0 }

// A signalFrame is what a handler finds on its stack.
type signalFrame struct {
	returnAddress uintptr
	context       struct {
		_         [2]uintptr
		stack     SignalStack
		registers [15]uintptr
		sp, pc    uintptr
		flags     uint64
		_         [5]uint64
		extended  uintptr
		_         [8]uint64
		blocked   SignalSet
	}
	info     siginfo
	extended arch.Extended
}

func inContextOrder(r *arch.Registers) [15]*uintptr {
	return [...]*uintptr{&r.R8, &r.R9, &r.R10, &r.R11, &r.R12, &r.R13, &r.R14, &r.R15, &r.DI, &r.SI, &r.BP, &r.BX, &r.DX, &r.AX, &r.CX}
}

// save fills in the registers of a frame that will lie at the given address.
func (s *signalFrame) save(f *arch.Frame, at uintptr, action *SignalAction) {
	c := &s.context
	s.returnAddress = action.restorer
	for i, r := range inContextOrder(&f.Registers) {
		c.registers[i] = *r
	}
	c.sp, c.pc, c.flags = f.SP, f.PC, f.Flags()
	c.extended = at + unsafe.Offsetof(s.extended)
	f.SaveExtended(&s.extended)
}

func (s *signalFrame) restore(f *arch.Frame) {
	c := &s.context
	for i, r := range inContextOrder(&f.Registers) {
		*r = c.registers[i]
	}
	f.SP, f.PC = c.sp, c.pc
	f.SetFlags(c.flags)
	f.LoadExtended(&s.extended)
}

func enterHandler(f *arch.Frame, _ *SignalAction, signal, info, context uintptr) {
	f.DI, f.SI, f.DX, f.AX = signal, info, context, 0
	f.SetFlags(0)
}
