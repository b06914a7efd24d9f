package sys

import (
	"context"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/latency"
)

// lagom is the kernel that the shell runs on.
type lagom struct{ dir string }

// Open returns the kernel that this program runs on.
func Open() (Kernel, error) {
	dir, err := unix.Getwd()
	return lagom{dir}, err
}

func (lagom) System(r *abi.System) error             { return abi.Call(r) }
func (lagom) CPUStats(r *abi.CPUStats) error         { return abi.Call(r) }
func (lagom) Task(r *abi.Task) error                 { return abi.Call(r) }
func (lagom) Tasks(r *abi.Tasks) error               { return abi.Call(r) }
func (lagom) Queue(r *abi.Queue) error               { return abi.Call(r) }
func (lagom) SetSleepRule(r *abi.SetSleepRule) error { return abi.Call(r) }
func (lagom) Spin(r *abi.Spin) error                 { return abi.Call(r) }
func (lagom) Probe(r *abi.Probe) error               { return abi.Call(r) }
func (lagom) SelfTest(r *abi.SelfTest) error         { return abi.Call(r) }
func (lagom) Log(r *abi.Log) error                   { return abi.Call(r) }
func (lagom) Machine(r *abi.Machine) error           { return abi.Call(r) }
func (lagom) Flush(r *abi.Flush) error               { return abi.Call(r) }
func (lagom) Tune(r *abi.Tune) error                 { return abi.Call(r) }
func (lagom) Group(r *abi.Group) error               { return abi.Call(r) }
func (lagom) Groups(r *abi.Groups) error             { return abi.Call(r) }
func (lagom) Move(r *abi.Move) error                 { return abi.Call(r) }
func (lagom) Trace(r *abi.Trace) error               { return abi.Call(r) }
func (lagom) TraceEvents(r *abi.TraceEvents) error   { return abi.Call(r) }
func (lagom) TraceTasks(r *abi.TraceTasks) error     { return abi.Call(r) }

func (lagom) Measure(ctx context.Context, plan *latency.Plan) ([]*latency.Result, error) {
	return latency.Measure(ctx, plan)
}

func (lagom) PID() abi.TaskID { return abi.TaskID(os.Getpid()) }

func (lagom) SetAttr(id abi.TaskID, cl Class, nice abi.Nice, slice time.Duration) error {
	attr := unix.SchedAttr{
		Policy: uint32(cl.Policy), Priority: uint32(cl.Priority),
		Runtime: uint64(cl.Runtime), Deadline: uint64(cl.Deadline), Period: uint64(cl.Period),
	}
	if WeighsNice(cl.Policy) {
		attr.Nice, attr.Runtime = int32(nice), uint64(slice)
	}
	if cl.ResetOnFork {
		attr.Flags = unix.SCHED_FLAG_RESET_ON_FORK
	}
	return unix.SchedSetAttr(int(id), &attr, 0)
}

func (lagom) SetNice(id abi.TaskID, nice abi.Nice) error {
	return unix.Setpriority(unix.PRIO_PROCESS, int(id), int(nice))
}

func (lagom) SetAffinity(id abi.TaskID, cpus abi.CPUSet) error {
	var set unix.CPUSet
	for cpu := range cpus.All() {
		set.Set(int(cpu))
	}
	return unix.SchedSetaffinity(int(id), &set)
}

func (lagom) Kill(id abi.TaskID, sig Signal) error {
	return unix.Kill(int(id), unix.Signal(sig))
}

func (k lagom) KillGroup(leader abi.TaskID, sig Signal) error { return k.Kill(-leader, sig) }

func (lagom) Self() string      { return "/bin/shell" }
func (k lagom) Dir() string     { return k.dir }
func (lagom) Environ() []string { return os.Environ() }

func (lagom) Spawn(command *abi.Command, streams Streams, how SpawnOptions) (abi.TaskID, error) {
	packed, err := command.Pack()
	if err != nil {
		return 0, err
	}
	var pinner runtime.Pinner
	pinner.Pin(&packed[0])
	defer pinner.Unpin()
	spawn := abi.Spawn{Command: uintptr(unsafe.Pointer(&packed[0])), Len: uint32(len(packed)), Stopped: how.Stopped, Joins: how.Joins}
	for i, fd := range streams {
		spawn.Files[i] = int32(fd)
	}
	err = abi.Call(&spawn)
	return spawn.PID, err
}

func (lagom) Collect() (abi.TaskID, WaitStatus) {
	var s unix.WaitStatus
	pid, err := unix.Wait4(-1, &s, unix.WNOHANG|unix.WUNTRACED|unix.WCONTINUED, nil)
	id := abi.TaskID(pid)
	switch {
	case err != nil: // there are no children
		return 0, WaitStatus{}
	case s.Exited():
		return id, WaitStatus{Phase: Done, Code: exit.Status(s.ExitStatus())}
	case s.Signaled():
		return id, WaitStatus{Phase: Killed, Signal: Signal(s.Signal())}
	case s.Stopped():
		return id, WaitStatus{Phase: Stopped, Signal: Signal(s.StopSignal())}
	default:
		return id, WaitStatus{Phase: Running}
	}
}
