package kernel

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// This file and checklocks.go are in a kernel only if it has the build tag "checks".

// check comes between every decision of c's and the switch to next.
func (c *cpu) check(next *Task) {
	if checks.WatchLock == nil {
		checks.WatchLock = watchLock
	}
	if held := &heldLocks[c.id]; held.len > 0 {
		failCheck("a task gives up its CPU with a lock held", held.locks[held.len-1].takenAt)
	}
	for id := range Online().All() {
		if other := &cpus[id]; other != c && other.current() == next {
			failCheck("a task is about to run on two CPUs", 0)
		}
	}
	if b := c.queue.Audit(); b.What != "" {
		stillRunning := beginPanic()
		Reportf(abi.Fatal, "kernel panic: check of cpu%d's queue: %s: %d, but should be %d", b.CPU, b.What, b.Kept, b.Counted)
		endPanic(0, arch.FramePointer(), stillRunning)
	}
}

// failCheck panics. If a lock is to blame, takenAt says where it was taken.
func failCheck(what string, takenAt uintptr) {
	stillRunning := beginPanic()
	Reportf(abi.Fatal, "kernel panic: check: %s", what)
	if takenAt != 0 {
		Reportf(abi.Fatal, "it holds the lock that it took in:")
		panicTrace.Capture(takenAt, 0)
		panicTrace.Print()
	}
	endPanic(0, arch.FramePointer(), stillRunning)
}
