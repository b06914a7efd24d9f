//go:build linux

package main

import (
	"debug/elf"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// A long round lets a crew reach tangled states, and brief ones race a program's start and end far more often.
const (
	longRound  = 2 * time.Second
	briefRound = 40 * time.Millisecond
)

// Patience is counted in naps and not by the clock, so a host that pauses the
// machine uses none of it up.
const (
	patientNap  = 10 * time.Millisecond
	patientNaps = 2000
)

// supervise runs rounds for so long. The machine must have as much memory and
// as many tasks after each as before, so between the two readings the
// supervisor allocates nothing.
func supervise(seed uint64, length time.Duration) {
	server := startServer()
	newSocket(unix.SOCK_DGRAM) // the machine's first starts a task that stays
	removeLeftovers()
	holdStill()
	d, done, longest := newDice(seed, 0), counts{}, longRound
	if length > longRound && seed%2 == 0 {
		longest = briefRound
	}
	for left, first := length, true; left > 0; first = false {
		planned := min(left, longest)
		round, pestering, start := newChild(asRound, d.Uint64(), planned), newDice(d.Uint64(), 0), time.Now()
		fate, before := d.IntN(6), readSystem()
		pid, stops := round.start(), 0
		switch {
		case fate == 0 && !first: // so that even the shortest run has a whole round
			nap(time.Duration(pestering.Int64N(int64(planned))))
			kill(pid, unix.SIGKILL)
			awaitRound(pid, 0, unix.WaitStatus(unix.SIGKILL))
		case fate == 1:
			stops = pester(pid, pestering, longest/10)
		default:
			awaitRound(pid, 0, 0)
		}
		awaitBaseline(before, server)
		done["rounds"]++
		done["round stops"] += stops
		left -= time.Since(start)
	}
	if server != 0 {
		if status, ended := awaitChild(server, unix.WNOHANG); ended {
			failf("the server ended with the wait status %#x", uint32(status))
		}
	}
	done.print()
}

// startServer returns the pid of the program that the host calls meanwhile, or 0 if the image has none.
func startServer() abi.TaskID {
	const path = "/bin/server"
	if unix.Access(path, unix.X_OK) != nil {
		return 0
	}
	return (&child{command: abi.Command{Path: path, Args: []string{path, shareDir}}}).exec()
}

// awaitRound reports whether a round has ended, and fails unless that was by
// success or with the other status.
func awaitRound(pid abi.TaskID, options uintptr, other unix.WaitStatus) (ended bool) {
	status, news := awaitChild(pid, options)
	ended = news && !status.Stopped()
	if ended && status != 0 && status != other {
		failf("a round ended with the wait status %#x", uint32(status))
	}
	return ended
}

// pester stops and continues a round until it ends, and returns how often.
func pester(pid abi.TaskID, d dice, gap time.Duration) (stops int) {
	for ; ; stops++ {
		nap(d.upTo(gap))
		kill(pid, unix.SIGSTOP)
		options := uintptr(unix.WUNTRACED)
		if d.oneIn(2) {
			options |= unix.WNOHANG // so that it may be continued while it is still stopping
		}
		if awaitRound(pid, options, 0) {
			return stops
		}
		nap(d.upTo(2 * time.Millisecond))
		kill(pid, unix.SIGCONT)
	}
}

func readSystem() abi.System {
	check("reading the system", private(&requests.system))
	return requests.system
}

// awaitBaseline clears away what a round has left, and then wants all back as it was. A
// server's memory and threads come and go, so beside one it does not count those.
func awaitBaseline(before abi.System, server abi.TaskID) {
	for naps := 0; ; naps++ {
		eachTask(func(t abi.Task) {
			if t.ID == t.Program && t.ID != abi.TaskID(os.Getpid()) && t.ID != server {
				check("killing an orphan", unix.Kill(int(t.ID), unix.SIGKILL), unix.ESRCH)
			}
		})
		removeLeftovers()
		for i := range groupPaths {
			requests.group = abi.Group{Action: abi.RemoveGroup, Path: groupPaths[len(groupPaths)-1-i]}
			check("removing a group", private(&requests.group), unix.ENOENT, unix.EBUSY)
		}
		now, group, admitted := readSystem(), &requests.groups, time.Duration(0)
		for cpu := range abi.CPU(now.CPUs) {
			requests.cpu.CPU = cpu
			check("reading a CPU", private(&requests.cpu))
			admitted += requests.cpu.Admitted
		}
		*group = abi.Groups{}
		noGroups := private(group) == unix.ENOENT
		if noGroups && admitted == 0 && (server != 0 || now.Tasks == before.Tasks && now.FreeMemory >= before.FreeMemory) {
			return
		}
		if naps == patientNaps {
			describeTasks()
			failf("leak: a round left %d bytes, %d tasks, %v a second of Deadline time, and the group %q",
				int64(before.FreeMemory-now.FreeMemory), int32(now.Tasks-before.Tasks), admitted, string(group.Path.Bytes()))
		}
		nap(patientNap)
	}
}

// holdStill keeps this program's own memory from moving the figures.
func holdStill() {
	debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(1)
	runtime.UnlockOSThread() // or a preemption could start a thread
	// A handler would touch the signal stack of whichever thread it ran on.
	for _, signal := range []unix.Signal{unix.SIGCHLD, unix.SIGURG} {
		var defaultAction [4]uint64
		_, err := call(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, 8)
		check("dropping a handler", err)
	}
	touchImage()
	touchStack(64)
	// The runtime's other threads must have finished starting.
	for busy := true; busy; nap(time.Millisecond) {
		runtime.Gosched()
		busy = false
		eachTask(func(t abi.Task) {
			busy = busy || t.Program == abi.TaskID(os.Getpid()) && t.ID != abi.TaskID(unix.Gettid()) && t.State != abi.Sleeping
		})
	}
}

// touchImage brings in every page of this program's file.
func touchImage() {
	file, err := elf.Open("/bin/torture")
	check("reading this program", err)
	for _, p := range file.Progs {
		for at := p.Vaddr &^ (pageSize - 1); p.Type == elf.PT_LOAD && at < p.Vaddr+p.Memsz; at += pageSize {
			atomic.LoadUint32((*uint32)(unsafe.Add(nil, at))) // a load that the compiler must keep
		}
	}
}

// touchStack grows the goroutine's stack by so many KiB.
func touchStack(kib int) byte {
	var frame [1 << 10]byte
	if kib > 0 {
		frame[kib] = touchStack(kib - 1)
	}
	return frame[kib/2]
}
