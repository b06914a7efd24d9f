//go:build linux

// Churn measures what starting programs leaves behind. It prints the machine's
// free memory and task count, starts puppet 200 times and prints them again.
// Then it runs a shell on its own input, and prints them a third time.
//
// Its own memory must not move the figures, so it runs without a collector or
// signal handlers, touches its pages and rehearses first, and allocates nothing
// between readings.
package main

import (
	"debug/elf"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

var (
	exits  = pack(abi.AnyCPU, "puppet", "exit", "3")
	sleeps = pack(abi.AnyCPU, "puppet", "sleep")
	shell  = pack(abi.Only(0), "shell")
)

func main() {
	debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(1)
	dropHandler(unix.SIGCHLD)
	dropHandler(unix.SIGURG)
	var readings [3]abi.System
	touchImage()
	churn(10)
	check(abi.Call(&readings[0]))
	churn(200)
	check(abi.Call(&readings[1]))
	await(start(shell), 0)
	check(abi.Call(&readings[2]))
	for _, r := range readings {
		fmt.Printf("{\"machine_free\":%d,\"machine_tasks\":%d}\n", r.FreeMemory, r.Tasks)
	}
}

// dropHandler gives a signal its default action. A handler would touch the
// signal stack of whichever thread it ran on.
func dropHandler(sig unix.Signal) {
	var action [4]uint64
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0); errno != 0 {
		panic(errno)
	}
}

// touchImage brings in every page of this program's file. Otherwise the runtime
// would bring in some when it first took a rare path.
func touchImage() {
	file, err := elf.Open("/bin/churn")
	check(err)
	page := uint64(os.Getpagesize())
	for _, p := range file.Progs {
		for at := p.Vaddr &^ (page - 1); p.Type == elf.PT_LOAD && at < p.Vaddr+p.Memsz; at += page {
			atomic.LoadUint32((*uint32)(unsafe.Add(nil, at))) // a load that the compiler must keep
		}
	}
}

// churn starts programs in tens. Two exit, one is killed after as long as that
// took, and the rest are killed at different stages of starting, which under
// emulation is much quicker.
func churn(starts int) {
	for range starts / 10 {
		sleeper, exiter := start(sleeps), start(exits)
		await(start(exits), 3<<8)
		await(exiter, 3<<8)
		kill(sleeper)
		for stage := range 7 {
			pid := start(sleeps)
			delay := unix.NsecToTimespec(int64(stage) * int64(time.Millisecond))
			check(unix.Nanosleep(&delay, nil))
			kill(pid)
		}
	}
}

func kill(pid int) {
	check(unix.Kill(pid, unix.SIGKILL))
	await(pid, unix.WaitStatus(unix.SIGKILL))
}

func pack(cpus abi.CPUSet, args ...string) []byte {
	command := abi.Command{Dir: "/", Path: "/bin/" + args[0], Args: args, Env: []string{"TERM=dumb"}, Affinity: cpus}
	packed, err := command.Pack()
	check(err)
	return packed
}

// spawn is not local, because abi.Call would move it to the heap.
var spawn abi.Spawn

func start(packed []byte) int {
	spawn = abi.Spawn{Command: uintptr(unsafe.Pointer(&packed[0])), Len: uint32(len(packed)), Files: [...]int32{0, 1, 2}}
	check(abi.Call(&spawn))
	return int(spawn.PID)
}

func await(pid int, want unix.WaitStatus) {
	var status unix.WaitStatus
	_, err := unix.Wait4(pid, &status, 0, nil)
	if check(err); status != want {
		panic(fmt.Sprintf("program %d ended with the status %#x, want %#x", pid, status, want))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
