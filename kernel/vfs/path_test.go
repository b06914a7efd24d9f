//go:build linux

package vfs

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
)

// useHeap has paths take their memory from Go's heap, and fails a test that does not free it.
func useHeap(t *testing.T) {
	old, taken := allocator, 0
	allocator = segmentAllocator{
		new:  func(mem.Tier) *segment { taken++; return &segment{text: new(PathRoom)} },
		free: func(*segment) { taken-- },
	}
	t.Cleanup(func() {
		allocator = old
		if taken != 0 {
			t.Errorf("%d segments were not freed", taken)
		}
	})
}

// newPath returns one on the heap. Unlike the kernel's stacks, a test's can move.
//
//go:noinline
func newPath() *Path { return new(Path) }

func TestPathIsReadUpToItsNUL(t *testing.T) {
	useHeap(t)
	const short, longest = len(Path{}.short) - 1, len(PathRoom{}) - 1
	for _, length := range []int{0, 1, short, short + 1, longest, longest + 1} {
		text, wantErr := strings.Repeat("x", length), unix.Errno(0)
		if length > longest {
			wantErr = unix.ENAMETOOLONG
		}
		for _, start := range []int{0, 1, arch.PageSize - 1} {
			copy(program[start:], text+"\x00more")
			p := newPath()
			if err := p.Load(userBuffer(0).Address+uintptr(start), mem.Ordinary); err != wantErr || err == 0 && p.String() != text {
				t.Errorf("%d bytes at %d: got %d, errno %d", length, start, len(p.String()), err)
			}
			p.Free()
		}
	}
	p := newPath()
	if err := p.Load(badBuffer.Address, mem.Ordinary); err != unix.EFAULT {
		t.Errorf("a bad pointer gives errno %d", err)
	}
	p.Free()
}
