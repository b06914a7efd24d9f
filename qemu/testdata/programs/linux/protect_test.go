package linux

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

// writable reports whether the kernel can store to p's first page.
func (p pages) writable() bool {
	_, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(p.base()), 0, 0)
	return errno == 0
}

// If the slow call's access reached the last page after the quick call's, the
// page would disagree with its region, and a store to it would fault for ever.
func TestLaterOfTwoOverlappingMprotectsWins(t *testing.T) {
	// One page in each of many page tables makes the call slow, for little memory.
	const size, tableSpan = 4 << 30, 2 << 20
	base, err := unix.MmapPtr(-1, 0, nil, size, readWrite, anonymous|unix.MAP_NORESERVE)
	check(t, err)
	p, oneCPU := pages(unsafe.Slice((*byte)(base), size)), sched.CPUs{twoCPUs(t)[0]}
	defer p.unmap()
	unix.Madvise(p, unix.MADV_NOHUGEPAGE) // or Linux may fill all of it
	for i := 0; i < size; i += tableSpan {
		p[i] = mark
	}
	last := p[size-tableSpan:]
	for range 5 {
		quick := start(t, func() {
			for p.writable() {
				nap()
			}
			wantError(t, "the quick call", last.thaw(), nil)
		}, oneCPU, sched.MinSlice) // so that it preempts the slow one
		start(t, func() { wantError(t, "the slow call", p.freeze(), nil) }, oneCPU).Wait()
		quick.Wait()
		if p.writable() || !last.writable() {
			t.Fatalf("writable: the first page %v, the last %v; want only the last", p.writable(), last.writable())
		}
		check(t, p.thaw())
	}
}
