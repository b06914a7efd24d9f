//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
	"github.com/lagom-os/lagom/rq"
)

// withTask calls use, under a spin lock, with the task that an argument names:
// 0 is the caller.
func (t *thread) withTask(id int, use func(*kernel.Task) errno) errno {
	if id == 0 {
		id = int(t.ID())
	}
	err := unix.ESRCH
	kernel.WithTask(abi.TaskID(id), func(task *kernel.Task) { err = use(task) })
	return err
}

func (t *thread) statusOf(id int) (status rq.Status, err errno) {
	err = t.withTask(id, func(task *kernel.Task) errno {
		status = task.Status()
		return 0
	})
	return status, err
}

// adjust is withTask for a change in how a task is scheduled. The idle tasks and
// the self-tests' are the kernel's own business.
func (t *thread) adjust(id int, change func(*kernel.Task) errno) errno {
	err := t.withTask(id, func(task *kernel.Task) errno {
		target := threadOf(task)
		if target == nil && !task.Killable() {
			return unix.EPERM
		}
		err := change(task)
		if target != nil {
			target.urgencyChanged()
			processLock.Lock()
			target.noteRank()
			processLock.Unlock()
		}
		return err
	})
	// If it is running where it no longer may, that CPU has been interrupted.
	for err == 0 {
		if s, gone := t.statusOf(id); gone != 0 || !s.Running || s.MayUse.Has(s.CPU) {
			break
		}
		arch.Relax()
	}
	return err
}

func errnoFor(r rq.Refusal) errno {
	return [...]errno{rq.Invalid: unix.EINVAL, rq.Exited: unix.ESRCH, rq.NoBandwidth: unix.EBUSY}[r]
}

// sched_yield() lets any other eligible task run first. A thread that keeps yielding
// also gives short turns to less urgent threads of its program.
func (t *thread) schedYield(*args) (uintptr, errno) {
	if switched := t.Yield(); t.mayOutrankSibling() {
		t.yielded(switched)
	}
	return 0, 0
}

// sched_getaffinity(id, size, mask) reads the CPUs that a task may use, and
// returns the size of the mask.
func (t *thread) schedGetaffinity(a *args) (uintptr, errno) {
	const maskSize = unsafe.Sizeof(abi.CPUSet(0))
	if size := uintptr(uint32(a[1])); size < maskSize || size%maskSize != 0 {
		return 0, unix.EINVAL
	}
	status, err := t.statusOf(a.int(0))
	if err != 0 {
		return 0, err
	}
	usable := status.Affinity & kernel.Online()
	return maskSize, vm.Store(a[2], &usable)
}

// sched_setaffinity(id, size, mask) sets the CPUs that a task may use. When it
// returns, the task is running on no other.
func (t *thread) schedSetaffinity(a *args) (uintptr, errno) {
	var allowed abi.CPUSet
	b := vm.Buffer{Address: a[2], Len: uintptr(uint32(a[1]))}
	if err := b.Take(b.Fit(vm.BytesOf(&allowed))); err != 0 {
		return 0, err
	}
	return 0, t.adjust(a.int(0), func(task *kernel.Task) errno { return errnoFor(task.SetAffinity(allowed)) })
}

// getcpu(cpu, node) reads the CPU that the thread is on.
func (t *thread) getcpu(a *args) (uintptr, errno) {
	cpu, node := t.CPU(), uint32(0)
	if err := vm.StoreOptional(a[0], &cpu); err != 0 {
		return 0, err
	}
	return 0, vm.StoreOptional(a[1], &node)
}
