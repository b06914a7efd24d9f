package sched

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

func threadID() ThreadID { return ThreadID(unix.Gettid()) }

// onLagom asks by name, since a seccomp filter on Linux may kill a program for
// trying Lagom's private call.
var onLagom = sync.OnceValue(func() bool {
	var names unix.Utsname
	return unix.Uname(&names) == nil && unix.ByteSliceToString(names.Sysname[:]) == "Lagom"
})

func usageOf(thread ThreadID) (Usage, error) {
	if onLagom() {
		task := abi.Task{ID: abi.TaskID(thread)}
		if err := abi.Call(&task); err != nil {
			return Usage{}, fmt.Errorf("reading thread %d's counters: %w", thread, err)
		}
		return Usage{OnCPU: task.Counters.OnCPU, Waiting: task.Counters.Waiting}, nil
	}
	waiting, err := waitingIn(os.DirFS("/proc"), thread)
	if err != nil {
		return Usage{}, err
	}
	// The CPU time in schedstat can be a tick old, and the thread's clock is not.
	var onCPU unix.Timespec
	if err := unix.ClockGettime(cpuClockOf(thread), &onCPU); err != nil {
		return Usage{}, fmt.Errorf("reading thread %d's CPU clock: %w", thread, err)
	}
	return Usage{OnCPU: time.Duration(onCPU.Nano()), Waiting: waiting}, nil
}

// cpuClockOf is pthread_getcpuclockid.
func cpuClockOf(thread ThreadID) int32 {
	const kindBits, threadRunTime = 3, 6
	return ^int32(thread)<<kindBits | threadRunTime
}

var errNoSchedstat = fmt.Errorf("waiting times need /proc, and a Linux built with CONFIG_SCHED_INFO: %w", errors.ErrUnsupported)

// waitingIn reads a thread's time spent waiting from Linux's /proc.
func waitingIn(proc fs.FS, thread ThreadID) (time.Duration, error) {
	text, err := fs.ReadFile(proc, fmt.Sprintf("self/task/%d/schedstat", thread))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, errNoSchedstat
	case err != nil:
		return 0, fmt.Errorf("reading /proc: %w", err)
	}
	var onCPU, waiting time.Duration
	var turns uint64
	if _, err := fmt.Sscan(string(text), &onCPU, &waiting, &turns); err != nil {
		return 0, fmt.Errorf("thread %d's schedstat is %q: %w", thread, text, err)
	}
	if turns == 0 { // the thread has run, so the kernel is not counting
		return 0, errNoSchedstat
	}
	return waiting, nil
}
