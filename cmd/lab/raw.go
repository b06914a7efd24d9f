//go:build linux

package main

import (
	"math"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

// What is here never enters Go's scheduler, so actors may use it.

var epoch = time.Now()

// now returns the time since the program started.
func now() time.Duration { return time.Since(epoch) }

// The futex operations, all private.
const (
	futexWait     = 128
	futexWake     = 129
	futexLockPI   = 134
	futexUnlockPI = 135
)

func futex(word *atomic.Uint32, operation uintptr, value uint32, timeOut *unix.Timespec) error {
	_, _, errno := unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), operation, uintptr(value), uintptr(unsafe.Pointer(timeOut)), 0, 0)
	return errorOf(errno)
}

func errorOf(errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// An event counts the times that something has happened.
type event struct{ count atomic.Uint32 }

func (e *event) signal() {
	e.count.Add(1)
	_ = futex(&e.count, futexWake, math.MaxInt32, nil) // which fails only for a bad address
}

// await reports whether e has happened n times by the given time.
func (e *event) await(n uint32, until time.Duration) bool {
	for {
		seen, left := e.count.Load(), until-now()
		if seen >= n || left <= 0 {
			return seen >= n
		}
		timeOut := unix.NsecToTimespec(int64(left))
		_ = futex(&e.count, futexWait, seen, &timeOut) // whatever ended it, the loop looks again
	}
}

// cpuTime reads a thread's clock, as pthread_getcpuclockid names it. 0 is the caller.
func cpuTime(thread sched.ThreadID) (time.Duration, error) {
	const kindBits, threadRunTime = 3, 6
	var used unix.Timespec
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(^thread<<kindBits|threadRunTime), uintptr(unsafe.Pointer(&used)), 0)
	return time.Duration(used.Nano()), os.NewSyscallError("clock_gettime", errorOf(errno))
}

func setCPUs(thread sched.ThreadID, cpus sched.CPUs) error {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(int(cpu))
	}
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(int(thread), &set))
}

// endingSignals end the program, once it has undone its changes.
var endingSignals = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP}

// blockSignals spares the calling thread Go's attempts to preempt it, and leaves
// the ending signals to threads that are sure to get a CPU.
func blockSignals() error {
	var set unix.Sigset_t
	set.Val[0] = 1 << (unix.SIGURG - 1)
	for _, s := range endingSignals {
		set.Val[0] |= 1 << (s.(unix.Signal) - 1)
	}
	return os.NewSyscallError("sigprocmask", unix.PthreadSigmask(unix.SIG_BLOCK, &set, nil))
}

// readSmallFile is os.ReadFile for a file of /proc.
func readSmallFile(path string) (string, error) {
	name, cwd := append([]byte(path), 0), unix.AT_FDCWD
	fd, _, errno := unix.RawSyscall(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&name[0])), unix.O_RDONLY|unix.O_CLOEXEC)
	if errno != 0 {
		return "", &os.PathError{Op: "open", Path: path, Err: errno}
	}
	defer unix.RawSyscall(unix.SYS_CLOSE, fd, 0, 0)
	var text [8192]byte
	n, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&text)), uintptr(len(text)))
	if errno != 0 {
		return "", &os.PathError{Op: "read", Path: path, Err: errno}
	}
	return string(text[:n]), nil
}

func self() sched.ThreadID { return sched.ThreadID(unix.Gettid()) }
