//go:build linux

// Released asks for a thread's counters as the first release of package sched does, with
// its own copy of that struct. It then tries the sizes that other releases might give.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

const privateCall, opTask = 0x4c47, 3

// task is the first release's abi.Task.
type task struct {
	id             int32
	_              [92]byte
	onCPU, waiting time.Duration
	_              [64]byte
}

func main() {
	runtime.LockOSThread()
	for start := time.Now(); time.Since(start) < 20*time.Millisecond; {
	}
	const first, later = unsafe.Sizeof(task{}), 64
	var r struct {
		task
		beyond [later]byte
	}
	call := func(size uintptr) syscall.Errno {
		_, _, errno := syscall.RawSyscall(privateCall, opTask, uintptr(unsafe.Pointer(&r)), size)
		return errno
	}

	r.beyond[0] = 0x55
	errno := call(first)
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_THREAD, &usage)
	behind := time.Duration(usage.Utime.Nano()) - r.onCPU
	fmt.Printf("first: errno %d, own id %t, own time %t, beyond %#x\n",
		errno, int(r.id) == syscall.Gettid(), r.onCPU > 0 && behind.Abs() < time.Millisecond, r.beyond[0])

	r.beyond[0] = 0
	fmt.Printf("later: errno %d, beyond %#x\n", call(first+later), r.beyond[0])
	r.beyond[later-1] = 1
	fmt.Printf("unknown field: %v\n", call(first+later))
	fmt.Printf("too short: %v\n", call(first-1))
}
