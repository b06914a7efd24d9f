//go:build linux

//lint:file-ignore U1000 the assembly uses these constants

package main

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A crowd is bare threads, which Go knows nothing of and which need no stack.
// Each sleeps at the gate with a time-out, yields until told to stop, and exits.
type crowd struct {
	gate     event
	patience unix.Timespec
	present  atomic.Int64 // those that have come to the gate and have yet to exit
	yields   atomic.Int64
	limit    atomic.Int64 // of yields
}

// For the assembly.
const (
	sysClone    = unix.SYS_CLONE
	sysExit     = unix.SYS_EXIT
	sysFutex    = unix.SYS_FUTEX
	sysYield    = unix.SYS_SCHED_YIELD
	cloneThread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
)

// clone adds a thread to c, and returns its id or a negated error number.
func clone(c *crowd) int

// yieldUntil yields, and counts that as c's, until c has yielded n times.
func yieldUntil(c *crowd, n int64)

// gather brings n threads to the gate. They take after the caller, which must
// be a part. Whether or not it fails, the crowd must be dismissed.
func (c *crowd) gather(n int) error {
	c.patience = unix.NsecToTimespec(int64(time.Hour))
	for i := range n {
		if id := clone(c); id < 0 {
			c.awaitPresent(i)
			return &cloneError{i, unix.Errno(-id)}
		}
	}
	c.awaitPresent(n)
	return nil
}

// A cloneError puts off the formatting, which a part may not do.
type cloneError struct {
	made  int
	cause unix.Errno
}

func (e *cloneError) Error() string {
	return fmt.Sprintf("clone, after %d threads: %v", e.made, e.cause)
}

// release sets the crowd yielding.
func (c *crowd) release() {
	c.limit.Store(math.MaxInt64)
	c.gate.signal()
}

// dismiss ends the threads.
func (c *crowd) dismiss() {
	c.limit.Store(0)
	c.gate.signal()
	c.awaitPresent(0)
}

// awaitPresent sleeps at least once more, for the last thread's system call.
func (c *crowd) awaitPresent(n int) {
	for reached := false; !reached; sleep(time.Millisecond) {
		reached = c.present.Load() == int64(n)
	}
}
