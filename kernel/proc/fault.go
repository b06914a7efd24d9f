//go:build linux

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/vm"
)

// Values of signalCause.code for faults. Each signal has its own.
const (
	segvUnmapped  = 1 // SEGV_MAPERR
	segvForbidden = 2 // SEGV_ACCERR
	busAlignment  = 1 // BUS_ADRALN
	busAddress    = 2 // BUS_ADRERR
	illOpcode     = 1 // ILL_ILLOPC
	trapBreak     = 1 // TRAP_BRKPT
	fpeDivide     = 1 // FPE_INTDIV
	fpeInvalid    = 7 // FPE_FLTINV
)

// faultSignals gives the signal for each kind of fault.
var faultSignals = [...]struct {
	signal unix.Signal
	code   int32
}{
	arch.PageFault:          {unix.SIGSEGV, segvUnmapped},
	arch.ProtectionFault:    {unix.SIGSEGV, sentByKernel},
	arch.Misaligned:         {unix.SIGBUS, busAlignment},
	arch.IllegalInstruction: {unix.SIGILL, illOpcode},
	arch.Breakpoint:         {unix.SIGTRAP, trapBreak},
	arch.DivideByZero:       {unix.SIGFPE, fpeDivide},
	arch.FloatingPointFault: {unix.SIGFPE, fpeInvalid},
}

// Fault implements kernel.Program.
func (t *Thread) Fault(f *arch.Frame, fault arch.Fault) {
	s, code := faultSignals[fault.Kind].signal, faultSignals[fault.Kind].code
	if fault.Kind == arch.PageFault {
		switch outcome := t.resolve(fault.Address, fault.Access); {
		case outcome == vm.OK:
			return
		case !f.FromUser():
			f.FailUserCopy()
			return
		case outcome == vm.NoMemory:
			return
		case outcome == vm.Forbidden:
			code = segvForbidden
		case outcome == vm.BusError:
			s, code = unix.SIGBUS, busAddress
		}
	} else if s != unix.SIGSEGV && fault.Address == 0 {
		fault.Address = f.PC
	}

	// The instruction cannot go on, so the signal can be neither put off nor ignored.
	processLock.Lock()
	action := t.process.takeAction(s)
	processLock.Unlock()
	if action.handler == defaultAction || action.handler == ignoreAction || t.blocked.has(s) {
		t.abort(s, "%s, address %x, pc %x", fault.Kind.String(), fault.Address, f.PC)
		return
	}
	t.runHandler(f, s, signalCause{code, [2]uintptr{fault.Address}}, &action)
}

// FaultIn implements kernel.Program.
func (t *Thread) FaultIn(address uintptr, access arch.Access) bool {
	if arch.IsUser(address, 1) && t.process.space.Table.Writable(address) {
		return true
	}
	return t.resolve(address, access) == vm.OK
}

// resolve brings in a page of t's process, and calls the OOM killer if need be. After
// NoMemory the process is exiting.
func (t *Thread) resolve(address uintptr, access arch.Access) vm.Outcome {
	if !arch.IsUser(address, 1) {
		return vm.Unmapped
	}
	for {
		finished := exits.finished.Load()
		if outcome := t.process.space.Fault(address, access); outcome != vm.NoMemory || !t.awaitMemory(forFault, finished) {
			return outcome
		}
	}
}
