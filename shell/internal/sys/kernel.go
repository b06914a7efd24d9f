// Package sys is the shell's only way to the kernel. Kernel lists the calls, so
// that tests can put a fake in its place, and the functions read whole lists of
// tasks, groups and CPUs through it.
package sys

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/latency"
)

// A Kernel is all that the commands ask of Lagom: the operations of the
// private call, and a few of Linux's calls. Its errors are syscall.Errnos.
type Kernel interface {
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
	Network(*abi.Network) error
	Sockets(*abi.Sockets) error

	OpenEcho(to netip.Addr, hopLimit uint8) (EchoSocket, error)

	// Measure returns once the plan is carried out, or ctx is cancelled.
	Measure(ctx context.Context, plan *latency.Plan) ([]*latency.Result, error)

	PID() abi.TaskID
	// SetAttr takes nice and slice only for OTHER and BATCH.
	SetAttr(id abi.TaskID, cl Class, nice abi.Nice, slice time.Duration) error
	SetNice(abi.TaskID, abi.Nice) error
	SetAffinity(abi.TaskID, abi.CPUSet) error
	Kill(id abi.TaskID, sig Signal) error
	KillGroup(leader abi.TaskID, sig Signal) error
	// Descendants returns the programs beneath one, as far as they are in its process group.
	Descendants(pid abi.TaskID) []abi.TaskID

	Files
	// Self returns the path of the shell's own executable.
	Self() string
	Dir() string
	Environ() []string
	Pipe() (Pipe, error)
	Spawn(command *abi.Command, streams Streams, how SpawnOptions) (abi.TaskID, error)
	// Collect returns a child that has ended, stopped or continued, or 0.
	Collect() (abi.TaskID, WaitStatus)
}

// SpawnOptions say how a program begins.
type SpawnOptions struct {
	Stopped bool // it waits for SIGCONT
	Joins   bool // it is in the shell's process group, and does not lead a new one
}

// A Pipe is a program's stdin, of which the shell keeps both ends.
type Pipe interface {
	console.Pipe
	ReadEnd() Descriptor
	// TakeBack returns what has not been read. No thread of the program may run meanwhile.
	TakeBack() []byte
	Close()
}

// ErrNoRoom explains why the kernel refused to start a task or a program.
var ErrNoRoom = fmt.Errorf("the machine is short of memory, or has its %d tasks or %d programs", abi.MaxTasks, abi.MaxPrograms)
