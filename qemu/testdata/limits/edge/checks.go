//go:build linux

package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/testdata/limits/guest"
)

// checks each reach a limit, are refused the next, and find room once they have given some back.
var checks = map[string]func(){
	"tasks": checkTasks, "programs": checkPrograms, "mappings": checkMappings, "files": checkFiles,
	"watches": checkWatches, "chain": checkChain, "arguments": checkArguments, "path": checkPath,
	"starved": checkStarvedExit, "links": checkLinks, "depth": checkDepth, "space": checkSpace,
	"passed": checkPassedFiles, "buffer": checkSocketBuffer,
}

func want[T comparable](what string, got, want T) {
	if got != want {
		log.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func refused(what string, err error, errno unix.Errno) { want[error](what, err, errno) }

// settleRuntime has Go start the threads and map the memory that it may want later.
func settleRuntime() {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	time.Sleep(time.Millisecond)
}

func checkTasks() {
	settleRuntime()
	crowd := guest.NewCrowd()
	refused("a thread too many", crowd.Grow(math.MaxInt), unix.EAGAIN)
	most := uint32(abi.MaxTasks)
	if os.Getpid() == 1 {
		most += abi.SpareTasks
	}
	want("tasks", guest.System().Tasks, most)
	crowd.Dismiss()
	guest.Check(guest.NewCrowd().Grow(1))
}

func checkPrograms() {
	command, stopped := guest.Command("edge", "check"), abi.Spawn{Stopped: true}
	var pid int
	for range abi.MaxPrograms - 2 { // the shell, and this one
		pid = guest.Must(guest.Spawn(command, stopped))
	}
	refused("a program too many", errorOf(guest.Spawn(command, stopped)), unix.EAGAIN)
	guest.Kill(pid)
	want("the last one's status", guest.Wait(guest.Must(guest.Spawn(command, abi.Spawn{}))), 0)
	// The rest end with this one.
}

func checkMappings() {
	const runtimes = 100 // more than Go has made
	pages := make([]*byte, 0, abi.MaxMappings)
	settleRuntime()
	err := repeat(func(i int) error {
		page, err := guest.Map(i)
		if err == nil {
			pages = append(pages, page)
		}
		return err
	})
	n := len(pages)
	guest.Unmap(pages[n-1])
	again, tooMany := errorOf(guest.Map(n-1)), errorOf(guest.Map(n))
	*pages[1] = 1
	for _, page := range pages {
		guest.Unmap(page)
	}
	refused("a mapping too many", err, unix.ENOMEM)
	want("a mapping in place of another", again, nil)
	refused("one more", tooMany, unix.ENOMEM)
	want(fmt.Sprint(n, " mappings is near the limit"), abi.MaxMappings-runtimes < n && n < abi.MaxMappings, true)
}

func checkFiles() {
	settleRuntime()
	first := guest.Must(unix.Dup(0))
	for fd := first + 1; fd < abi.MaxFiles; fd++ {
		want("the next descriptor", guest.Must(unix.Dup(0)), fd)
	}
	refused("a descriptor too many", errorOf(unix.Open("/", unix.O_RDONLY, 0)), unix.EMFILE)
	guest.Check(unix.Close(700))
	refused("a pipe with room for one end", unix.Pipe(make([]int, 2)), unix.EMFILE)
	guest.Check(unix.Close(650))
	want("the lowest from 651", guest.Must(unix.FcntlInt(0, unix.F_DUPFD, 651)), 700)
	want("the lowest", guest.Must(unix.Dup(0)), 650)
	for fd := first; fd < abi.MaxFiles; fd++ {
		guest.Check(unix.Close(fd))
	}
}

func checkWatches() {
	fd, last := guest.Must(unix.Eventfd(0, 0)), 0
	for range abi.MaxWatches {
		last = guest.Must(unix.EpollCreate1(0))
		guest.Check(guest.Watch(last, fd))
	}
	extra := guest.Must(unix.EpollCreate1(0))
	refused("a watch too many", guest.Watch(extra, fd), unix.ENOSPC)
	guest.Check(unix.Close(last))
	guest.Check(guest.Watch(extra, fd))
}

// checkChain has each thread hold a lock and wait for that of the thread before.
func checkChain() {
	const lockPI, unlockPI, hasWaiters = 6, 7, 1 << 31
	futex := func(lock *atomic.Uint32, operation uintptr) unix.Errno {
		_, _, errno := unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(lock)), operation, 0, 0, 0, 0)
		return errno
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	locks, results := make([]atomic.Uint32, abi.MaxLockChain+2), make(chan unix.Errno, abi.MaxLockChain+1)
	want("the first lock", futex(&locks[0], lockPI), 0)
	for i := 1; i < len(locks); i++ {
		go func() {
			runtime.LockOSThread()
			futex(&locks[i], lockPI)
			results <- futex(&locks[i-1], lockPI)
			futex(&locks[i], unlockPI)
		}()
		guest.Await(func() bool { return locks[i-1].Load()&hasWaiters != 0 || len(results) > 0 })
	}
	want("a link too many", <-results, unix.EDEADLK)
	futex(&locks[0], unlockPI)
	for range abi.MaxLockChain {
		want("a link of the chain", <-results, 0)
	}
}

func checkArguments() {
	room := abi.MaxCommand - len(guest.Command("edge", "", ""))
	command := guest.Command("edge", "", strings.Repeat("x", room))
	refused("a byte too many", errorOf(guest.Spawn(append(command, 0), abi.Spawn{})), unix.E2BIG)
	want("the status", guest.Wait(guest.Must(guest.Spawn(command, abi.Spawn{}))), 0)
}

func checkPath() {
	name, longest := "/tmp/"+strings.Repeat("x", abi.MaxName), strings.Repeat("/", unix.PathMax-1)
	refused("a name with a byte too many", unix.Access(name+"x", 0), unix.ENAMETOOLONG)
	refused("the longest name", unix.Access(name, 0), unix.ENOENT)
	refused("a path with a byte too many", unix.Access(longest+"/", 0), unix.ENAMETOOLONG)
	want("the longest path", unix.Access(longest, 0), nil)
}
