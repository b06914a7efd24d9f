package arch

import (
	"bytes"
	"testing"
	"unsafe"
)

func TestUserCopyMovesExactlyItsBytes(t *testing.T) {
	const most, margin = 1100, 40
	from, to := make([]byte, most+margin), make([]byte, most+2*margin)
	for i := range from {
		from[i] = byte(i%251 + 1)
	}
	for size := range most {
		for _, skew := range []int{0, 3} {
			want := make([]byte, len(to))
			copy(want[margin:], from[skew:][:size])
			clear(to)
			if !copyUser(unsafe.Pointer(&to[margin]), unsafe.Pointer(&from[skew]), size) || !bytes.Equal(to, want) {
				t.Fatalf("a copy of %d bytes from offset %d is wrong", size, skew)
			}
		}
	}
}
