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
		registers arch.Registers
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

// save fills in the registers of a frame that will lie at the given address.
func (s *signalFrame) save(f *arch.Frame, at uintptr, action *SignalAction) {
	c := &s.context
	s.returnAddress = action.restorer
	c.registers, c.sp, c.pc, c.flags = f.Registers, f.SP, f.PC, f.Flags()
	c.extended = at + unsafe.Offsetof(s.extended)
	f.SaveExtended(&s.extended)
}

func (s *signalFrame) restore(f *arch.Frame) {
	c := &s.context
	f.Registers, f.SP, f.PC = c.registers, c.sp, c.pc
	f.SetFlags(c.flags)
	f.LoadExtended(&s.extended)
}

func enterHandler(f *arch.Frame, _ *SignalAction, signal, info, context uintptr) {
	f.DI, f.SI, f.DX, f.AX = signal, info, context, 0
	f.SetFlags(0)
}
