//go:build linux

// Throng starts so many threads. It times the unlocking of a priority-inheriting
// futex that they all wait for, and then sends a signal that all but the last block.
// It fails unless the lock goes round in order of priority and the signal arrives.
// It needs one CPU, and -icount for its figure.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// The futex operations.
const futexWait, futexLock, futexUnlock = 0, 6, 7

var (
	lock, never uint32
	order       = make([]uint32, 0, 1<<10) // the priorities of the lock's holders; guarded by it
	blockers    atomic.Uint32
)

func init() { runtime.LockOSThread() }

func main() {
	debug.SetGCPercent(-1)
	n, err := strconv.Atoi(os.Args[1])
	check(err)
	received := make(chan os.Signal, 1)
	signal.Notify(received, unix.SIGUSR1, unix.SIGUSR2) // or one of the runtime's threads would block the second

	futex(&lock, futexLock)
	for i := range n {
		go contend(uint32(1 + i*7%50))
	}
	for len(threadsIn("pi-futex")) < n {
		time.Sleep(time.Millisecond)
	}
	last := slices.Max(threadsIn("pi-futex"))
	setPriority(99)
	start := time.Now()
	futex(&lock, futexUnlock)
	unlock := time.Since(start)
	setPriority(0)
	futex(&lock, futexLock)
	if slices.Reverse(order); len(order) != n || !slices.IsSorted(order) {
		panic(fmt.Sprint("the lock's holders, from the last, had the priorities ", order))
	}

	blockInAllBut(last)
	check(unix.Kill(os.Getpid(), unix.SIGUSR1))
	<-received
	fmt.Printf("{\"unlock\":%d}\n", unlock)
}

func contend(priority uint32) {
	runtime.LockOSThread()
	setPriority(priority)
	futex(&lock, futexLock)
	order = append(order, priority)
	futex(&lock, futexUnlock)
	for setPriority(0); ; {
		futex(&never, futexWait)
	}
}

// blockUSR1 is a signal handler that returns with SIGUSR1 blocked, and counts in blockers.
//
//lint:ignore U1000 the kernel calls it
func blockUSR1()

func blockUSR1Address() uintptr

// blockInAllBut reaches the runtime's own threads too.
func blockInAllBut(spared abi.TaskID) {
	var action [4]uintptr
	sigaction := func(set, old *[4]uintptr) {
		unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGUSR2), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), 8, 0, 0)
	}
	sigaction(nil, &action)
	action[0] = blockUSR1Address()
	sigaction(&action, nil)
	for _, id := range threadsIn("") {
		if before := blockers.Load(); id != spared {
			check(unix.Tgkill(os.Getpid(), int(id), unix.SIGUSR2))
			for blockers.Load() == before {
				unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
			}
		}
	}
}

// threadsIn returns this program's threads that wait in something or, for "", all of them.
func threadsIn(wait string) (ids []abi.TaskID) {
	var list abi.Tasks
	for more := true; more; more = list.Count > 0 {
		check(abi.Call(&list))
		for _, t := range list.Batch[:list.Count] {
			if t.Program != 0 && (wait == "" || t.WaitsIn == abi.NameOf(wait)) {
				ids = append(ids, t.ID)
			}
		}
	}
	return ids
}

func futex(word *uint32, operation uintptr) {
	call := unix.Syscall6
	if operation == futexUnlock {
		call = unix.RawSyscall6 // which keeps the runtime out of the figure
	}
	if _, _, errno := call(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), operation, 0, 0, 0, 0); errno != 0 && operation != futexWait {
		panic(errno)
	}
}

// setPriority makes the thread FIFO or, for 0, fair.
func setPriority(priority uint32) {
	check(unix.SchedSetAttr(0, &unix.SchedAttr{Policy: min(priority, unix.SCHED_FIFO), Priority: priority, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
