package main

import (
	"context"
	"fmt"
	"io/fs"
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

// errNoRoom explains why the kernel refused to start a task or a program.
var errNoRoom = fmt.Errorf("the machine is short of memory, or has its %d tasks or %d programs", abi.MaxTasks, abi.MaxPrograms)
