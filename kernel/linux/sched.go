//go:build linux

package linux

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/abi"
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

// adjustable reports whether programs may change how a task is scheduled. The
// idle tasks and the self-tests' are the kernel's own business.
func adjustable(task *kernel.Task) bool {
	_, isSpinner := task.Body().(*kernel.Spinner)
	return isSpinner || threadOf(task) != nil
}

// sched_yield() lets any other eligible task run first.
func (t *thread) schedYield(args) (uintptr, errno) {
	kernel.Yield()
	return 0, 0
}

// sched_getaffinity(id, size, mask) reads the CPUs that a task may use, and
// returns the size of the mask.
func (t *thread) schedGetaffinity(a args) (uintptr, errno) {
	const maskSize = unsafe.Sizeof(rq.CPUSet(0))
	if size := uintptr(uint32(a[1])); size < maskSize || size%maskSize != 0 {
		return 0, unix.EINVAL
	}
	status, err := t.statusOf(a.int(0))
	if err != 0 {
		return 0, err
	}
	usable := status.Affinity & kernel.Online()
	return maskSize, store(a[2], &usable)
}

// sched_setaffinity(id, size, mask) sets the CPUs that a task may use. When it
// returns, the task is running on no other.
func (t *thread) schedSetaffinity(a args) (uintptr, errno) {
	var allowed rq.CPUSet
	b := buffer{a[2], uintptr(uint32(a[1]))}
	if err := b.take(b.fit(bytesOf(&allowed))); err != 0 {
		return 0, err
	}
	err := t.withTask(a.int(0), func(task *kernel.Task) errno {
		switch {
		case allowed&kernel.Online() == 0:
			return unix.EINVAL
		case !adjustable(task):
			return unix.EPERM
		}
		task.SetAffinity(allowed)
		return 0
	})
	for err == 0 {
		if s, gone := t.statusOf(a.int(0)); gone != 0 || !s.Running || s.Affinity.Has(s.CPU) {
			break
		}
		arch.Relax()
	}
	return 0, err
}

// getcpu(cpu, node) reads the CPU that the thread is on.
func (t *thread) getcpu(a args) (uintptr, errno) {
	cpu, node := t.CPU(), uint32(0)
	if err := storeOptional(a[0], &cpu); err != 0 {
		return 0, err
	}
	return 0, storeOptional(a[1], &node)
}

// firstAttrSize is the size of the first version of struct sched_attr.
const firstAttrSize = 48

// sched_setattr(id, attr, flags) sets a task's nice and, from sched_runtime,
// its slice. Both are clamped. The only policy is SCHED_OTHER.
func (t *thread) schedSetattr(a args) (uintptr, errno) {
	if a[1] == 0 || a.int(0) < 0 || a.int(2) != 0 {
		return 0, unix.EINVAL
	}
	var attr unix.SchedAttr
	if err := loadAttr(&attr, a[1]); err != 0 {
		return 0, err
	}
	return 0, t.withTask(a.int(0), func(task *kernel.Task) errno {
		switch {
		case attr.Policy != unix.SCHED_NORMAL || attr.Priority != 0 || attr.Flags != 0:
			return unix.EINVAL
		case !adjustable(task):
			return unix.EPERM
		}
		task.Configure(func(to *rq.Attributes) {
			to.Nice = abi.Nice(min(max(attr.Nice, int32(abi.MinNice)), int32(abi.MaxNice)))
			to.Slice = time.Duration(min(attr.Runtime, uint64(abi.MaxSlice)))
		})
		return 0
	})
}

// loadAttr reads a struct that begins with its own size. A later version is
// fine as long as the fields that this one lacks are zero.
func loadAttr(attr *unix.SchedAttr, address uintptr) errno {
	if err := load(&attr.Size, address); err != 0 {
		return err
	}
	b := buffer{address, uintptr(attr.Size)}
	if b.len == 0 {
		b.len = firstAttrSize
	}
	if b.len < firstAttrSize || b.len > arch.PageSize {
		return unix.E2BIG
	}
	err := b.take(b.fit(bytesOf(attr)))
	for err == 0 && b.len > 0 {
		var extra [1]byte
		if err = b.take(extra[:]); extra[0] != 0 {
			return unix.E2BIG
		}
	}
	return err
}

// sched_getattr(id, attr, size, flags) reads a task's nice and slice.
func (t *thread) schedGetattr(a args) (uintptr, errno) {
	b := buffer{a[1], uintptr(uint32(a[2]))}
	if b.address == 0 || a.int(0) < 0 || b.len < firstAttrSize || b.len > arch.PageSize || a.int(3) != 0 {
		return 0, unix.EINVAL
	}
	status, err := t.statusOf(a.int(0))
	if err != 0 {
		return 0, err
	}
	attr := unix.SchedAttr{Nice: int32(status.Attributes.Nice), Runtime: uint64(status.Attributes.Slice)}
	known := b.fit(bytesOf(&attr))
	attr.Size = uint32(len(known))
	return 0, b.put(known)
}
