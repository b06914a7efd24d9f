//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// A kernel answers what Lagom and Linux must be asked in different ways. Actors
// may call all but threads and rivals.
type kernel interface {
	threads() ([]sched.ThreadID, error)
	rivals() ([]abi.Task, error) // busy tasks that are not lab's
	counters(sched.ThreadID) (abi.TaskCounters, error)
	cpuOf(sched.ThreadID) (sched.CPU, error)
}

// thisKernel asks by name, since a seccomp filter on Linux may kill a program
// for trying Lagom's private call.
func thisKernel() kernel {
	var names unix.Utsname
	if unix.Uname(&names) == nil && unix.ByteSliceToString(names.Sysname[:]) == "Lagom" {
		return lagom{}
	}
	return linux{}
}

func (l *lab) onLagom() bool { return l.kernel == lagom{} }

type lagom struct{}

// rawCall is abi.Call for actors.
func rawCall[T abi.Task | abi.CPUStats](op abi.Op, request *T) error {
	_, _, errno := unix.RawSyscall(abi.Syscall, uintptr(op), uintptr(unsafe.Pointer(request)), unsafe.Sizeof(*request))
	return os.NewSyscallError("reading the kernel's counters", errorOf(errno))
}

func (lagom) tasks() (all []abi.Task, err error) {
	for tasks := new(abi.Tasks); ; {
		if err := abi.Call(tasks); err != nil || tasks.Count == 0 {
			return all, os.NewSyscallError("listing tasks", err)
		}
		all = append(all, tasks.Batch[:tasks.Count]...)
	}
}

func (k lagom) threads() (ids []sched.ThreadID, err error) {
	tasks, err := k.tasks()
	for _, task := range tasks {
		if int(task.Program) == os.Getpid() {
			ids = append(ids, sched.ThreadID(task.ID))
		}
	}
	return ids, err
}

// rivals takes two looks, since the shell that started lab may still be running at the first.
func (k lagom) rivals() (busy []abi.Task, err error) {
	tasks, err := k.tasks()
	time.Sleep(100 * time.Millisecond)
	for _, task := range tasks {
		if task.State == abi.Runnable && int(task.Program) != os.Getpid() && abi.Call(&task) == nil && task.State == abi.Runnable {
			busy = append(busy, task)
		}
	}
	return busy, err
}

func (lagom) counters(thread sched.ThreadID) (abi.TaskCounters, error) {
	task := abi.Task{ID: abi.TaskID(thread)}
	err := rawCall(abi.OpTask, &task)
	return task.Counters, err
}

func (lagom) cpuOf(thread sched.ThreadID) (sched.CPU, error) {
	task := abi.Task{ID: abi.TaskID(thread)}
	err := rawCall(abi.OpTask, &task)
	return sched.CPU(task.CPU), err
}

type linux struct{}

const taskDir = "/proc/self/task/"

func (linux) threads() (ids []sched.ThreadID, err error) {
	entries, err := os.ReadDir(taskDir)
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, sched.ThreadID(id))
		}
	}
	return ids, err
}

// rivals finds none: Linux always has other work, and a container hides it.
func (linux) rivals() ([]abi.Task, error) { return nil, nil }

// A procReader reads numbers from a thread's files, and keeps the first error.
type procReader struct {
	thread sched.ThreadID
	err    error
}

// number returns a word of a file, counted from 0 after the last mark.
func (p *procReader) number(file, mark string, word int) uint64 {
	if p.err != nil {
		return 0
	}
	text, err := readSmallFile(taskDir + strconv.Itoa(int(p.thread)) + "/" + file)
	if err != nil {
		p.err = err
		if errors.Is(err, os.ErrNotExist) {
			p.err = lacking("a Linux with " + taskDir + "*/" + file)
		}
		return 0
	}
	if at := strings.LastIndex(startOfFile+text, mark); at >= 0 {
		if words := strings.Fields((startOfFile + text)[at+len(mark):]); word < len(words) {
			if n, err := strconv.ParseUint(words[word], 10, 64); err == nil {
				return n
			}
		}
	}
	p.err = fmt.Errorf("cannot understand thread %d's %s in /proc", p.thread, file)
	return 0
}

const startOfFile = "\x00"

func (linux) counters(thread sched.ThreadID) (abi.TaskCounters, error) {
	p := procReader{thread: thread}
	c := abi.TaskCounters{
		Waiting:     time.Duration(p.number("schedstat", startOfFile, 1)),
		Turns:       p.number("schedstat", startOfFile, 2),
		Voluntary:   p.number("status", "\nvoluntary_ctxt_switches:", 0),
		Involuntary: p.number("status", "\nnonvoluntary_ctxt_switches:", 0),
		Migrations:  p.number("sched", "\nse.nr_migrations", 1),
	}
	if p.err == nil {
		c.OnCPU, p.err = cpuTime(thread) // schedstat's can be a tick old
	}
	return c, p.err
}

func (linux) cpuOf(thread sched.ThreadID) (sched.CPU, error) {
	const processor = 36 // words after the name: see proc_pid_stat(5)
	p := procReader{thread: thread}
	cpu := p.number("stat", ")", processor)
	return sched.CPU(cpu), p.err
}
