//go:build linux

package linux

import (
	"math"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/vm"
)

func TestCallsAreNamed(t *testing.T) {
	const unused = 400 // between the ports' own numbers and the common ones
	for number, want := range map[uintptr]string{
		unix.SYS_READ: "read", unix.SYS_IO_SETUP: "io_setup", unix.SYS_EXECVE: "execve", unix.SYS_CLONE3: "clone3",
		unused: "unknown", uintptr(strings.Count(callNames, " ")): "unknown", abi.Syscall: "unknown", math.MaxUint64: "unknown",
	} {
		if got := callName(number); got != want {
			t.Errorf("call %d is %q, want %q", number, got, want)
		}
	}
}

func TestEveryNamedCallIsReportedOnItsOwn(t *testing.T) {
	if named, bits := strings.Count(callNames, " "), len(reported)*64; named >= bits {
		t.Errorf("%d calls have a number, and reported has %d bits", named, bits)
	}
}

func TestIntIgnoresTheTopOfItsRegister(t *testing.T) {
	a := args{0xdead_0000_0005, 0xffff_ff9c}
	if a.int(0) != 5 || a.int(1) != unix.AT_FDCWD {
		t.Errorf("got %d and %d", a.int(0), a.int(1))
	}
}

func TestPagesOfStaysWithinAProgram(t *testing.T) {
	const page = arch.PageSize
	for _, test := range []struct {
		address, length, end uintptr // end is 0 if it is refused
	}{
		{page, 0, page}, {page, 1, 2 * page}, {page, page + 1, 3 * page}, {arch.UserTop - page, page, arch.UserTop},
		{page + 1, 1, 0}, {arch.UserTop - page, page + 1, 0}, {page, math.MaxUint64, 0}, {math.MaxUint64 - page + 1, 2 * page, 0},
	} {
		got, ok := pagesOf(test.address, test.length)
		if ok != (test.end != 0) || ok && got != (vm.Range{Start: test.address, End: test.end}) {
			t.Errorf("pagesOf(%#x, %#x) = %#x, %v", test.address, test.length, got, ok)
		}
	}
}
