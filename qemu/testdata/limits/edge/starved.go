//go:build linux

package main

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/testdata/limits/guest"
	"github.com/lagom-os/lagom/sched"
)

// checkStarvedExit starves a child just after it has told its parent of its end.
// It must be gone all the same by the time that it is collected. It needs one CPU.
func checkStarvedExit() {
	runtime.GOMAXPROCS(4)
	pid := guest.Must(guest.Spawn(guest.Command("edge", "check"), abi.Spawn{Stopped: true}))
	setFIFO(pid, 1)
	listed := func() bool { return unix.Kill(pid, 0) == nil }

	// Its end wakes both of these. One collects it, and the other then spins above it.
	var collected, wasListed atomic.Bool
	wait := func() {
		if _, err := unix.Wait4(pid, nil, 0, nil); err == nil {
			wasListed.Store(listed())
			collected.Store(true)
		}
		for setFIFO(0, 2); !collected.Load(); {
		}
	}
	waiters := []*sched.Thread{guest.Must(sched.Go(wait, sched.FIFO(3))), guest.Must(sched.Go(wait, sched.FIFO(3)))}
	time.Sleep(10 * time.Millisecond)
	guest.Check(unix.Kill(pid, unix.SIGKILL))
	for _, waiter := range waiters {
		waiter.Wait()
	}
	want("it was listed once collected", wasListed.Load(), false)
}

func setFIFO(id int, priority uint32) {
	guest.Check(unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: priority}, 0))
}
