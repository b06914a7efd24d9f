//go:build linux

package proc

import (
	"encoding/binary"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/vm"
)

const goClockSymbol = "__kernel_clock_gettime"

// contextOffsets are from the start of the ucontext.
func contextOffsets() []offset {
	var frame signalFrame
	return []offset{
		{"uc_sigmask", unsafe.Offsetof(frame.context.blocked), 40},
		{"fault_address", unsafe.Offsetof(frame.context.address), 176},
		{"X28", unsafe.Offsetof(frame.context.x) + 28*8, 408},
		{"X30", unsafe.Offsetof(frame.context.x) + 30*8, 424},
		{"SP", unsafe.Offsetof(frame.context.sp), 432},
		{"PC", unsafe.Offsetof(frame.context.pc), 440},
		{"PSTATE", unsafe.Offsetof(frame.context.flags), 448},
		{"the first record", unsafe.Offsetof(frame.context.magic), 464},
	}
}

func TestHandlerReturnsToACallOfSigreturn(t *testing.T) {
	const movX8, svc = 0xd2800008, 0xd4000001
	buildVDSO(0)
	var f arch.Frame
	enterHandler(&f, &SignalAction{}, 0, 0, 0)
	code := vm.BytesOf(&vdso)[f.X[30]-vdsoAddress:]
	if first, second := binary.LittleEndian.Uint32(code), binary.LittleEndian.Uint32(code[4:]); first != movX8|unix.SYS_RT_SIGRETURN<<5 || second != svc {
		t.Errorf("the handler returns to %08x %08x", first, second)
	}
}
