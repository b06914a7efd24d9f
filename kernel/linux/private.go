//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	tty "github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/diag"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
	"github.com/lagom-os/lagom/rq"
)

// A Lab runs the experiments that the private call offers.
type Lab struct {
	Spin     func(*abi.Spin) bool
	Probe    func(*abi.Probe) unix.Errno
	SelfTest func(*abi.SelfTest) unix.Errno
}

var (
	lab      Lab
	hardware *abi.Machine
)

// private is the call that package abi describes.
func (t *thread) private(op abi.Op, b vm.Buffer) errno {
	switch op {
	case abi.OpSystem:
		return serve(b, describeSystem)
	case abi.OpCPUStats:
		return serve(b, readCPU)
	case abi.OpTask:
		return serve(b, func(r *abi.Task) errno { return t.describeTask(r) })
	case abi.OpTasks:
		return serve(b, listTasks)
	case abi.OpQueue:
		return serve(b, listQueue)
	case abi.OpSetSleepRule:
		return serve(b, setSleepRule)
	case abi.OpSpin:
		return serve(b, spin)
	case abi.OpProbe:
		return serve(b, lab.Probe)
	case abi.OpSelfTest:
		return serve(b, lab.SelfTest)
	case abi.OpSpawn:
		return serve(b, func(r *abi.Spawn) errno { return t.spawn(r) })
	case abi.OpTune:
		return serve(b, tune)
	case abi.OpGroup:
		return serve(b, kernel.ChangeGroup)
	case abi.OpGroups:
		return serve(b, kernel.DescribeGroup)
	case abi.OpMove:
		return serve(b, func(r *abi.Move) errno {
			return t.adjust(int(r.Task), func(task *kernel.Task) errno { return task.MoveTo(r.Path.Bytes()) })
		})
	case abi.OpMachine:
		return serve(b, describeMachine)
	case abi.OpTrace:
		return serve(b, diag.ControlTrace)
	case abi.OpTraceEvents:
		return serve(b, diag.ReadTraceEvents)
	case abi.OpTraceTasks:
		return serve(b, diag.ReadTraceTasks)
	case abi.OpStall:
		return serve(b, diag.WatchForStall)
	case abi.OpFlush:
		return serve(b, flush)
	case abi.OpLog:
		return serve(b, readLog)
	}
	return unix.ENOSYS
}

// serve copies a request in, has it carried out, and copies it back.
func serve[Request any](b vm.Buffer, do func(*Request) errno) errno {
	if b.Len != unsafe.Sizeof(*(*Request)(nil)) {
		return unix.EINVAL
	}
	r := mem.New[Request](mem.Vital) // so that a machine that is full can still be looked at
	if r == nil {
		return unix.ENOMEM
	}
	defer mem.Delete(r)
	// Storing first shows that the answer can be given before anything is done.
	if vm.Load(r, b.Address) != 0 || vm.Store(b.Address, r) != 0 {
		return unix.EFAULT
	}
	if err := do(r); err != 0 {
		return err
	}
	return vm.Store(b.Address, r)
}

func describeSystem(r *abi.System) errno {
	kernel.DescribeSystem(r)
	return 0
}

func describeMachine(r *abi.Machine) errno {
	*r = *hardware
	return 0
}

func listTasks(r *abi.Tasks) errno {
	kernel.ListTasks(r)
	return 0
}

func flush(r *abi.Flush) errno {
	tty.Flush(kernel.Now().Add(max(r.Within, 0)))
	return 0
}

func readLog(r *abi.Log) errno {
	tty.ReadLog(r)
	return 0
}

func readCPU(r *abi.CPUStats) errno {
	if !kernel.Online().Has(r.CPU) {
		return unix.EINVAL
	}
	var reading rq.Reading
	kernel.ReadCPU(r.CPU, &reading)
	r.Uptime, r.Ready, r.Sleepers = reading.At.Since(0), uint32(reading.Ready), uint32(reading.Sleepers)
	r.Admitted, r.Counters = reading.Admitted, reading.Counters.Report()
	return 0
}

func (t *thread) describeTask(r *abi.Task) errno {
	return t.withTask(int(r.ID), func(task *kernel.Task) errno {
		task.Describe(r)
		return 0
	})
}

func listQueue(r *abi.Queue) errno {
	if !kernel.Online().Has(r.CPU) {
		return unix.EINVAL
	}
	kernel.ListQueue(r)
	return 0
}

func setSleepRule(r *abi.SetSleepRule) errno {
	if r.Rule != abi.Credit && r.Rule != abi.Carry {
		return unix.EINVAL
	}
	r.Old = kernel.SetSleepRule(r.Rule)
	return 0
}

func tune(r *abi.Tune) errno {
	if r.SetReserve && !r.Reserve.Valid() {
		return unix.EINVAL
	}
	kernel.Tune(func(t rq.Tuning) rq.Tuning {
		if r.SetRoundRobin {
			t.RoundRobin = r.RoundRobin
		}
		if r.SetReserve {
			t.Reserve = abi.Reserve{Runtime: max(r.Reserve.Runtime, -1), Period: r.Reserve.Period}
		}
		return t
	})
	return 0
}

func spin(r *abi.Spin) errno {
	switch {
	case r.Affinity&kernel.Online() == 0, r.Nice < abi.MinNice, r.Nice > abi.MaxNice:
		return unix.EINVAL
	case !lab.Spin(r):
		return unix.EAGAIN
	}
	return 0
}

// finish follows the end of the first program.
func finish(status uint8) {
	diag.DumpRun()
	kernel.PowerOff(status)
}
