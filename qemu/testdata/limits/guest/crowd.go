//go:build linux

//lint:file-ignore U1000 the assembly uses these constants

package guest

import (
	"math"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// For the assembly.
const (
	sysClone    = unix.SYS_CLONE
	sysExit     = unix.SYS_EXIT
	sysFutex    = unix.SYS_FUTEX
	cloneThread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
	futexWake   = 1
)

// How far a thread has got.
const (
	arrived = 1
	leaving = 2
)

// startThread returns a thread's id, or a negated error number. The thread notes
// that it has arrived, sleeps until the gate is not 0, notes that it is leaving, and exits.
func startThread(progress, gate *atomic.Uint32) int

// A Crowd is threads that Go knows nothing of, and that cost only what the kernel keeps.
type Crowd struct {
	Size     int
	gate     atomic.Uint32
	progress [abi.MaxTaskID]atomic.Uint32
}

// NewCrowd returns an empty Crowd, whose own memory is all present.
func NewCrowd() *Crowd {
	c := new(Crowd)
	for i := range c.progress {
		c.progress[i].Store(0)
	}
	return c
}

// Grow adds up to n threads, and waits until they have all run.
func (c *Crowd) Grow(n int) (err error) {
	// They inherit the mask, and have no stack to take a signal on.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var old unix.Sigset_t
	Check(unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{math.MaxUint64}}, &old))
	for ; n > 0 && err == nil; n-- {
		if id := startThread(&c.progress[c.Size], &c.gate); id < 0 {
			err = unix.Errno(-id)
		} else {
			c.Size++
		}
	}
	Check(unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil))
	c.await(arrived)
	return err
}

// Dismiss wakes the threads, and waits until they have gone.
func (c *Crowd) Dismiss() {
	const slack = 2 // for threads that Go starts meanwhile
	rest := System().Tasks - uint32(c.Size)
	c.gate.Store(1)
	unix.RawSyscallNoError(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&c.gate)), futexWake, math.MaxInt32)
	c.await(leaving)
	Await(func() bool { return System().Tasks <= rest+slack })
}

func (c *Crowd) await(stage uint32) {
	for i := range c.Size {
		Await(func() bool { return c.progress[i].Load() == stage })
	}
}
