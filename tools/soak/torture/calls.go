//go:build linux

package main

import (
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// These calls are raw, so that a thread which sleeps in one is woken by the
// kernel alone, and Go's runtime cannot cover for it.

// call makes a system call, again if a signal cuts it short. Pointers may be
// passed as integers, since the pragma keeps them off the stack and alive.
//
//go:uintptrescapes
func call(number, a, b, c, d uintptr) (uintptr, error) {
	for {
		switch result, _, errno := unix.RawSyscall6(number, a, b, c, d, 0, 0); errno {
		case 0:
			return result, nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}

// The futex operations.
const (
	futexWait   = 0
	futexWake   = 1
	futexLock   = 6
	futexUnlock = 7
)

func futex(word *atomic.Uint32, operation uintptr, value uint32, timeOut *unix.Timespec) error {
	_, err := call(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), operation, uintptr(value), uintptr(unsafe.Pointer(timeOut)))
	return err
}

// A counter is a number that threads can wait for.
type counter struct{ atomic.Uint32 }

func (c *counter) raise() {
	c.Add(1)
	check("FUTEX_WAKE", futex(&c.Uint32, futexWake, 1<<30, nil))
}

// await returns once c has reached n. It has no time-out, which would hide a lost wake-up.
func (c *counter) await(n uint32) {
	for seen := c.Load(); seen < n; seen = c.Load() {
		check("FUTEX_WAIT", futex(&c.Uint32, futexWait, seen, nil), unix.EAGAIN)
	}
}

// awaitBriefly waits once for c to reach n, and reports whether it has.
func (c *counter) awaitBriefly(n uint32, timeOut time.Duration) bool {
	if seen, limit := c.Load(), unix.NsecToTimespec(int64(timeOut)); seen < n {
		check("FUTEX_WAIT", futex(&c.Uint32, futexWait, seen, &limit), unix.EAGAIN, unix.ETIMEDOUT)
	}
	return c.Load() >= n
}

// nap sleeps for d. Like kill and awaitChild it allocates nothing, for the supervisor's sake.
func nap(d time.Duration) {
	start, left := time.Now(), unix.NsecToTimespec(int64(d))
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&left)), uintptr(unsafe.Pointer(&left)), 0)
	}
	if slept := time.Since(start); slept < d {
		failf("a sleep of %v ended after %v", d, slept)
	}
}

// A child is a copy of this program, ready to be started in another role.
type child struct {
	command abi.Command
	packed  []byte
	spawn   abi.Spawn
}

func newChild(as role, seed uint64, length time.Duration) *child {
	command := abi.Command{
		Dir: "/", Path: "/bin/torture", Affinity: abi.AnyCPU,
		Args: []string{"torture", strconv.FormatUint(seed, 10), length.String()}, Env: []string{roleVariable + "=" + string(as)},
	}
	packed, err := command.Pack()
	check("packing a command", err)
	return &child{command, packed, abi.Spawn{Command: uintptr(unsafe.Pointer(&packed[0])), Len: uint32(len(packed)), Files: [...]int32{0, 1, 2}}}
}

func (c *child) start() abi.TaskID {
	check("starting a program", private(&c.spawn))
	return c.spawn.PID
}

// exec is start as package os does it, by vfork and execve.
func (c *child) exec() abi.TaskID {
	pid, err := syscall.ForkExec(c.command.Path, c.command.Args, &syscall.ProcAttr{Env: c.command.Env, Files: []uintptr{0, 1, 2}})
	check("exec", err)
	return abi.TaskID(pid)
}

func kill(pid abi.TaskID, signal unix.Signal) { check("kill", unix.Kill(int(pid), signal)) }

// awaitChild is wait4. Under WNOHANG it reports whether there was news.
func awaitChild(pid abi.TaskID, options uintptr) (status unix.WaitStatus, news bool) {
	for {
		got, _, errno := unix.RawSyscall6(unix.SYS_WAIT4, uintptr(pid), uintptr(unsafe.Pointer(&status)), options, 0, 0, 0)
		switch errno {
		case 0:
			return status, got != 0
		case unix.EINTR:
		default:
			failf("waiting for program %d: %v", pid, errno)
		}
	}
}

func private[T any, R abi.Request[T]](request R) error {
	if errno := abi.RawCall(request); errno != 0 {
		return errno
	}
	return nil
}

// requests are for the main goroutine. Any others would be allocated.
var requests struct {
	tasks  abi.Tasks
	system abi.System
	cpu    abi.CPUStats
	group  abi.Group
	groups abi.Groups
}

// eachTask calls visit with every task of the machine.
func eachTask(visit func(abi.Task)) {
	list := &requests.tasks
	list.After = 0
	for more := true; more; more = list.Count > 0 {
		check("listing tasks", private(list))
		for _, t := range list.Batch[:list.Count] {
			visit(t)
		}
	}
}

// dice make the random choices of one stream of a seed.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// upTo returns a time below the limit. Short ones are the likeliest, since they race the most.
func (d dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(limit))) >> d.IntN(6)
}
