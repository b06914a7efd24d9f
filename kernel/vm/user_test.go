package vm

import (
	"syscall"
	"testing"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// program stands for a program's memory. Unlike a stack, it does not move.
var program [2 * arch.PageSize]byte

func TestGrowingStructIsReadInAnyVersion(t *testing.T) {
	for name, test := range map[string]struct {
		given, want string
		err         syscall.Errno
	}{
		"this version":          {"abcd", "abcd", 0},
		"an earlier one":        {"ab", "ab\x00\x00", 0},
		"a later one, unused":   {"abcd\x00\x00", "abcd", 0},
		"a later one, in use":   {"abcd\x00x", "", syscall.E2BIG},
		"more than a page more": {"abcd" + string(make([]byte, arch.PageSize+1)), "", syscall.E2BIG},
	} {
		var known [4]byte
		b := Buffer{Address: uintptr(unsafe.Pointer(&program)), Len: uintptr(copy(program[:], test.given))}
		if err := b.LoadGrowing(known[:]); err != test.err || err == 0 && string(known[:]) != test.want {
			t.Errorf("%s: got %q, errno %d; want %q, errno %d", name, known, err, test.want, test.err)
		}
	}
}
