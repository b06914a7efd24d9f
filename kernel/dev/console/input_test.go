package console

import (
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
)

// The end is announced on the UART, and so can overtake the input itself.
func TestInputEndsOnlyOnceAllOfItHasBeenRead(t *testing.T) {
	const size = 0x1234
	in := inputState{kind: abi.FrameEOFAfter, read: size - 1}
	for i := range abi.NumberSize {
		in.addDigit(byte(uint64(size) >> (8 * i)))
	}
	if in.exhausted() {
		t.Error("it has ended a byte early")
	}
	if in.read++; !in.exhausted() {
		t.Error("it has not ended")
	}
}
