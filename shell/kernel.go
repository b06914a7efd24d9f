package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/latency"
)

// A kernel is all that the commands ask of Lagom: the operations of the
// private call, and a few of Linux's calls. Its errors are syscall.Errnos.
type kernel interface {
	System(*abi.System) error
	CPUStats(*abi.CPUStats) error
	Task(*abi.Task) error
	Tasks(*abi.Tasks) error
	Queue(*abi.Queue) error
	SetSleepRule(*abi.SetSleepRule) error
	Spin(*abi.Spin) error
	Probe(*abi.Probe) error
	SelfTest(*abi.SelfTest) error
	Log(*abi.Log) error
	Tune(*abi.Tune) error
	Group(*abi.Group) error
	Groups(*abi.Groups) error
	Flush(*abi.Flush) error
	Move(*abi.Move) error
	Machine(*abi.Machine) error
	Trace(*abi.Trace) error
	TraceEvents(*abi.TraceEvents) error
	TraceTasks(*abi.TraceTasks) error

	// Measure returns once the plan is carried out, or ctx is cancelled.
	Measure(ctx context.Context, plan *latency.Plan) ([]*latency.Result, error)

	PID() abi.TaskID
	// SetAttr takes nice and slice only for OTHER and BATCH.
	SetAttr(id abi.TaskID, cl class, nice abi.Nice, slice time.Duration) error
	SetNice(abi.TaskID, abi.Nice) error
	SetAffinity(abi.TaskID, abi.CPUSet) error
	Kill(id abi.TaskID, sig signalNumber) error

	Files() fs.FS // from the root
	Dir() string
	Environ() []string
	Pipe() (pipe, error)
	// Spawn starts a program on the shell's stdout and stderr. A stopped one waits for SIGCONT.
	Spawn(command *abi.Command, stdin descriptor, stopped bool) (abi.TaskID, error)
	// Collect returns a child that has ended, stopped or continued, or 0.
	Collect() (abi.TaskID, jobState)
}

// A descriptor is one of the shell's open files.
type descriptor int32

const (
	shellInput descriptor = 0
	noInput    descriptor = -1 // stands for /dev/null
)

// A pipe is a program's stdin, of which the shell keeps both ends.
type pipe interface {
	console.Pipe
	ReadEnd() descriptor
	// TakeBack returns what has not been read. No thread of the program may run meanwhile.
	TakeBack() []byte
	Close()
}

func text(name abi.Name) string { return string(name.Bytes()) }

// label names a task in a message.
func label(t abi.Task) string { return fmt.Sprintf("task %d (%s)", t.ID, text(t.Name)) }

// owner returns the id of t's program, or its own if it is a kernel task.
func owner(t abi.Task) abi.TaskID { return cmp.Or(t.Program, t.ID) }

func (sh *shell) system() (abi.System, error) {
	var system abi.System
	err := sh.kernel.System(&system)
	return system, err
}

// tasks returns every task, by rising id.
func (sh *shell) tasks() ([]abi.Task, error) {
	var all []abi.Task
	for list := new(abi.Tasks); ; {
		if err := sh.kernel.Tasks(list); err != nil || list.Count == 0 {
			return all, err
		}
		all = append(all, list.Batch[:list.Count]...)
	}
}

// findTask returns the task whose id is word, or the first of the job that it names.
func (sh *shell) findTask(word string) (abi.Task, error) {
	if strings.HasPrefix(word, "%") {
		j, err := sh.jobs.findLive(word)
		if err != nil {
			return abi.Task{}, err
		}
		word = fmt.Sprint(j.pid)
	}
	if id, err := parseInt("pid", word, 1, abi.MaxTaskID); err == nil {
		task := abi.Task{ID: id}
		if err := sh.kernel.Task(&task); err != syscall.ESRCH {
			return task, err
		}
	}
	tasks, err := sh.tasks()
	if err != nil {
		return abi.Task{}, err
	}
	return abi.Task{}, fmt.Errorf("no task has the id %q; the ids in use are %s", word, idRanges(tasks))
}

// idRanges describes the tasks' ids briefly, as in "1-6, 9".
func idRanges(tasks []abi.Task) string {
	ids := make([]abi.TaskID, len(tasks))
	for i, t := range tasks {
		ids[i] = t.ID
	}
	return abridged(spans(ids))
}

// spans describes rising numbers, with each run of them as in "1-6".
func spans[N abi.TaskID | abi.CPU](numbers []N) []string {
	var all []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[n-1]+1 {
			n++
		}
		span := fmt.Sprint(numbers[0])
		if n > 1 {
			span += fmt.Sprintf("-%d", numbers[n-1])
		}
		all, numbers = append(all, span), numbers[n:]
	}
	return all
}

// abridged joins items, without the middle of a long list.
func abridged(items []string) string {
	const shown = 5
	if len(items) > shown {
		items = slices.Replace(items, shown-1, len(items)-1, "...")
	}
	return strings.Join(items, ", ")
}

// findCPU returns the CPU whose number is word.
func (sh *shell) findCPU(word string) (abi.CPU, error) {
	system, err := sh.system()
	if err != nil {
		return 0, err
	}
	return parseInt("CPU", word, 0, abi.CPU(system.CPUs-1))
}

// measure makes a call that blocks for a probe or a self-test. The kernel runs
// one at a time and cannot cut it short, so cancelling abandons the call, and
// its request with it, and the next one waits its turn.
func (c *call) measure(blocking func() error) error {
	select {
	case c.measuring <- struct{}{}:
	case <-c.ctx.Done():
		return context.Canceled
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.measuring }()
		var err error = syscall.EINTR // the runtime's own signals can cause it
		for err == syscall.EINTR && c.ctx.Err() == nil {
			err = blocking()
		}
		done <- err
	}()
	select {
	case <-c.ctx.Done():
	case err := <-done:
		if err == syscall.EBUSY {
			return errors.New("another program is running a probe or a self-test")
		}
		if c.ctx.Err() == nil {
			return err
		}
	}
	return context.Canceled
}
