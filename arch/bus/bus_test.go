package bus

import (
	"testing"
	"unsafe"
)

// device is not on a stack, which could move.
var device [16]byte

func TestBankFollowsTheWiring(t *testing.T) {
	for _, test := range []struct {
		bank Bank
		want string
	}{
		{Bank{}, "..X............."},
		{Bank{Shift: 2}, "........X......."},
		{Bank{Shift: 2, Wide: true}, "........X\x00\x00\x00...."},
	} {
		copy(device[:], "................")
		test.bank.Base = Register(unsafe.Pointer(&device))
		test.bank.Write(2, 'X')
		if got := string(device[:]); got != test.want || test.bank.Read(2) != 'X' || test.bank.Read(3) != '.' {
			t.Errorf("%+v wrote %q and read %q, want %q", test.bank, got, test.bank.Read(2), test.want)
		}
	}
}
