package latency

import (
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// A gate is a futex whose word only goes up. Go's own locks and channels would
// involve its scheduler, so all but awaitChange make only raw calls.
type gate struct{ atomic.Uint32 }

// The futex operations, on a word that no other program shares.
const (
	futexWait = 128
	futexWake = 129
)

func (g *gate) open(to uint32) {
	g.Store(to)
	g.wake()
}

func (g *gate) raise() {
	g.Add(1)
	g.wake()
}

func (g *gate) wake() {
	unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(g)), futexWake, math.MaxInt32)
}

// pass waits until g has been opened as far as that.
func (g *gate) pass(at uint32) {
	for seen := g.Load(); seen < at; seen = g.Load() {
		unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(g)), futexWait, uintptr(seen), 0, 0, 0)
	}
}

// awaitChange waits until g is no longer as seen, or until a time. It may return sooner.
func (g *gate) awaitChange(seen uint32, until abi.Time) {
	timeOut := unix.NsecToTimespec(int64(until.Since(now())))
	unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(g)), futexWait, uintptr(seen), uintptr(unsafe.Pointer(&timeOut)), 0, 0)
}
