//go:build linux

package diag

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
	"github.com/lagom-os/lagom/rq"
)

// A Lab is what the private call offers from the layers above this one.
type Lab struct {
	Machine  *abi.Machine
	Spin     func(*abi.Spin) bool
	Probe    func(*abi.Probe) unix.Errno
	SelfTest func(*abi.SelfTest) unix.Errno
}

var lab Lab

// SetLab must be called before the first program starts.
func SetLab(l Lab) { lab = l }

// Serve carries out the private call, which package abi describes.
func Serve(t *proc.Thread, op abi.Op, b vm.Buffer) unix.Errno {
	switch op {
	case abi.OpSystem:
		return serve(op, b, describeSystem)
	case abi.OpCPUStats:
		return serve(op, b, readCPU)
	case abi.OpTask:
		return serve(op, b, func(r *abi.Task) unix.Errno { return describeTask(t, r) })
	case abi.OpTasks:
		return serveTasks(b)
	case abi.OpQueue:
		return serve(op, b, listQueue)
	case abi.OpSetSleepRule:
		return serve(op, b, setSleepRule)
	case abi.OpSpin:
		return serve(op, b, spin)
	case abi.OpProbe:
		return serve(op, b, lab.Probe)
	case abi.OpSelfTest:
		return serve(op, b, lab.SelfTest)
	case abi.OpSpawn:
		return serve(op, b, func(r *abi.Spawn) unix.Errno { return t.Spawn(r) })
	case abi.OpTune:
		return serve(op, b, tune)
	case abi.OpGroup:
		return serve(op, b, kernel.ChangeGroup)
	case abi.OpGroups:
		return serve(op, b, kernel.DescribeGroup)
	case abi.OpMove:
		return serve(op, b, func(r *abi.Move) unix.Errno {
			return t.Adjust(r.Task, func(task *kernel.Task) unix.Errno { return task.MoveTo(r.Path.Bytes()) })
		})
	case abi.OpMachine:
		return serve(op, b, describeMachine)
	case abi.OpTrace:
		return serve(op, b, ControlTrace)
	case abi.OpTraceEvents:
		return serve(op, b, ReadTraceEvents)
	case abi.OpTraceTasks:
		return serve(op, b, ReadTraceTasks)
	case abi.OpStall:
		return serve(op, b, WatchForStall)
	case abi.OpFlush:
		return serve(op, b, flush)
	case abi.OpNetwork:
		return serve(op, b, net.Describe)
	case abi.OpConfigure:
		return serve(op, b, net.Configure)
	case abi.OpSockets:
		return serve(op, b, net.List)
	case abi.OpLog:
		return serve(op, b, readLog)
	}
	return unix.ENOSYS
}

// serve copies a request in, has it carried out, and copies it back. The program's struct
// may be shorter or longer than the kernel's.
func serve[Request any](op abi.Op, b vm.Buffer, do func(*Request) unix.Errno) unix.Errno {
	if b.Len < op.FirstSize() {
		return unix.EINVAL
	}
	r := mem.New[Request](mem.Vital) // so that a machine that is full can still be looked at
	if r == nil {
		return unix.ENOMEM
	}
	defer mem.Delete(r)
	if err := b.LoadGrowing(vm.BytesOf(r)); err != 0 {
		return err
	}
	// Answering first shows that the answer can be given, before anything is done.
	if err := answer(b, vm.BytesOf(r)); err != 0 {
		return err
	}
	if err := do(r); err != 0 {
		return err
	}
	return answer(b, vm.BytesOf(r))
}

// answer copies out as much of a struct as the program has room for.
func answer(b vm.Buffer, known []byte) unix.Errno { return b.Put(b.Fit(known)) }

// serveTasks is serve for a batch of abi.Task, a struct that itself grows. So the size
// of the program's follows from the size of its request.
func serveTasks(b vm.Buffer) unix.Errno {
	var r abi.Tasks
	const header, batch = unsafe.Offsetof(r.Batch), uintptr(len(r.Batch))
	if b.Len < abi.OpTasks.FirstSize() || (b.Len-header)%batch != 0 {
		return unix.EINVAL
	}
	if err := vm.Load(&r.After, b.Address); err != 0 {
		return err
	}
	kernel.ListTasks(&r)
	size := (b.Len - header) / batch
	err := answer(b.First(header), vm.BytesOf(&r))
	for i := uintptr(0); i < batch && err == 0; i++ {
		err = answer(b.After(header+i*size).First(size), vm.BytesOf(&r.Batch[i]))
	}
	return err
}

func describeSystem(r *abi.System) unix.Errno {
	kernel.DescribeSystem(r)
	return 0
}

func describeMachine(r *abi.Machine) unix.Errno {
	*r = *lab.Machine
	return 0
}

func flush(r *abi.Flush) unix.Errno {
	console.Flush(kernel.Now().Add(max(r.Within, 0)))
	return 0
}

func readLog(r *abi.Log) unix.Errno {
	console.ReadLog(r)
	return 0
}

func readCPU(r *abi.CPUStats) unix.Errno {
	if !kernel.Online().Has(r.CPU) {
		return unix.EINVAL
	}
	var reading rq.Reading
	kernel.ReadCPU(r.CPU, &reading)
	r.Uptime, r.Ready, r.Sleepers = reading.At.Since(0), uint32(reading.Ready), uint32(reading.Sleepers)
	r.Admitted, r.Counters = reading.Admitted, reading.Counters.Report()
	r.Counters.Strays = kernel.Strays(r.CPU)
	return 0
}

func describeTask(t *proc.Thread, r *abi.Task) unix.Errno {
	return t.WithTask(r.ID, func(task *kernel.Task) unix.Errno {
		task.Describe(r)
		return 0
	})
}

func listQueue(r *abi.Queue) unix.Errno {
	if !kernel.Online().Has(r.CPU) {
		return unix.EINVAL
	}
	kernel.ListQueue(r)
	return 0
}

func setSleepRule(r *abi.SetSleepRule) unix.Errno {
	if r.Rule != abi.Credit && r.Rule != abi.Carry {
		return unix.EINVAL
	}
	r.Old = kernel.SetSleepRule(r.Rule)
	return 0
}

func tune(r *abi.Tune) unix.Errno {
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

func spin(r *abi.Spin) unix.Errno {
	switch {
	case r.Affinity&kernel.Online() == 0, r.Nice < abi.MinNice, r.Nice > abi.MaxNice:
		return unix.EINVAL
	case !lab.Spin(r):
		return unix.EAGAIN
	}
	return 0
}
