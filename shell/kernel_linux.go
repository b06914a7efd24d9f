package main

import (
	"io/fs"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/abi"
)

// lagom is the kernel that the shell runs on.
type lagom struct{ dir string }

func systemKernel() (kernel, error) {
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

func (lagom) PID() abi.TaskID { return abi.TaskID(os.Getpid()) }

func (lagom) SetAttr(id abi.TaskID, nice abi.Nice, slice time.Duration) error {
	return unix.SchedSetAttr(int(id), &unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: int32(nice), Runtime: uint64(slice)}, 0)
}

func (lagom) Kill(id abi.TaskID, sig signalNumber) error {
	return unix.Kill(int(id), unix.Signal(sig))
}

func (lagom) Files() fs.FS      { return os.DirFS("/") }
func (k lagom) Dir() string     { return k.dir }
func (lagom) Environ() []string { return os.Environ() }

func (lagom) Spawn(command *abi.Command, stdin descriptor) (abi.TaskID, error) {
	packed, err := command.Pack()
	if err != nil {
		return 0, err
	}
	if stdin == noInput {
		null, err := unix.Open(os.DevNull, unix.O_RDONLY, 0)
		if err != nil {
			return 0, err
		}
		defer unix.Close(null)
		stdin = descriptor(null)
	}
	var pinner runtime.Pinner
	pinner.Pin(&packed[0])
	defer pinner.Unpin()
	spawn := abi.Spawn{Command: uintptr(unsafe.Pointer(&packed[0])), Len: uint32(len(packed)), Files: [...]int32{int32(stdin), 1, 2}}
	err = abi.Call(&spawn)
	return spawn.PID, err
}

func (lagom) Collect() (abi.TaskID, jobState) {
	var s unix.WaitStatus
	pid, err := unix.Wait4(-1, &s, unix.WNOHANG|unix.WUNTRACED|unix.WCONTINUED, nil)
	switch id := abi.TaskID(pid); {
	case err != nil: // there are no children
		return 0, jobState{}
	case s.Exited():
		return id, jobState{phase: done, code: status(s.ExitStatus())}
	case s.Signaled():
		return id, jobState{phase: killed, signal: signalNumber(s.Signal())}
	case s.Stopped():
		return id, jobState{phase: stopped, signal: signalNumber(s.StopSignal())}
	default:
		return id, jobState{phase: running}
	}
}
