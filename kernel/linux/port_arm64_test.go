//go:build linux

package linux

import (
	"encoding/binary"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
)

const goClockSymbol = "__kernel_clock_gettime"

// contextOffsets are from the start of the ucontext.
func contextOffsets() []offset {
	c := new(signalFrame).context
	return []offset{
		{"uc_sigmask", unsafe.Offsetof(c.blocked), 40},
		{"X28", unsafe.Offsetof(c.x) + 28*8, 408},
		{"X30", unsafe.Offsetof(c.x) + 30*8, 424},
		{"SP", unsafe.Offsetof(c.sp), 432},
		{"PC", unsafe.Offsetof(c.pc), 440},
		{"PSTATE", unsafe.Offsetof(c.flags), 448},
		{"the first record", unsafe.Offsetof(c.magic), 464},
	}
}

func TestHandlerReturnsToACallOfSigreturn(t *testing.T) {
	const movX8, svc = 0xd2800008, 0xd4000001
	buildVDSO(0)
	var f arch.Frame
	enterHandler(&f, &signalAction{}, 0, 0, 0)
	code := bytesOf(&vdso)[f.X[30]-vdsoAddress:]
	if first, second := binary.LittleEndian.Uint32(code), binary.LittleEndian.Uint32(code[4:]); first != movX8|unix.SYS_RT_SIGRETURN<<5 || second != svc {
		t.Errorf("the handler returns to %08x %08x", first, second)
	}
}
