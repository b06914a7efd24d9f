package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/abi"
)

// lagom is the kernel that the shell runs on.
type lagom struct{}

func systemKernel() (kernel, error) { return lagom{}, nil }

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
