//go:build linux

package vfs

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
)

func TestPathIsReadUpToItsNUL(t *testing.T) {
	const longest = len(Path{}.bytes) - 1
	for _, length := range []int{0, 1, 127, 128, 129, longest, longest + 1} {
		text, wantErr := strings.Repeat("x", length), unix.Errno(0)
		if length > longest {
			wantErr = unix.ENAMETOOLONG
		}
		var appended Path
		var err unix.Errno
		for i, done := 0, false; !done && err == 0; i++ {
			done, err = appended.Append((text + "\x00")[i])
		}
		if err != wantErr || err == 0 && appended.String() != text {
			t.Errorf("%d bytes, appended: got %d, errno %d", length, appended.len, err)
		}
		for _, start := range []int{0, 1, arch.PageSize - 1} {
			copy(program[start:], text+"\x00more")
			var p Path
			if err := p.Load(userBuffer(0).Address + uintptr(start)); err != wantErr || err == 0 && p.String() != text {
				t.Errorf("%d bytes at %d: got %d, errno %d", length, start, p.len, err)
			}
		}
	}
	if err := new(Path).Load(badBuffer.Address); err != unix.EFAULT {
		t.Errorf("a bad pointer gives errno %d", err)
	}
}
