//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
	"github.com/lagom-os/lagom/rq"
)

// The calls that set and read a task's rq.Attributes.

func configure(t *proc.Thread, id abi.TaskID, change func(*rq.Attributes)) unix.Errno {
	return t.Adjust(id, func(task *kernel.Task) unix.Errno { return errnoFor(task.Configure(change)) })
}

func attributesOf(t *proc.Thread, id abi.TaskID) (rq.Attributes, unix.Errno) {
	if id < 0 {
		return rq.Attributes{}, unix.EINVAL
	}
	status, err := t.StatusOf(id)
	return status.Attributes, err
}

// narrow turns a number too large for a policy or a priority into one that is
// small enough, and as invalid.
func narrow[T abi.Policy | abi.Priority](n uint32) T { return T(min(n, 0xff)) }

func niceOf(n int32) abi.Nice { return abi.Nice(min(max(n, int32(abi.MinNice)), int32(abi.MaxNice))) }

// firstAttrSize is the size of the first version of struct sched_attr.
const firstAttrSize = 48

// sched_setattr(id, attr, flags) sets a task's policy and its settings. A fair
// task's slice is sched_runtime; that and nice are clamped. Of the attr's flags
// it knows RESET_ON_FORK, KEEP_POLICY and KEEP_PARAMS.
func schedSetattr(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[1] == 0 || a.int(0) < 0 || a.int(2) != 0 {
		return 0, unix.EINVAL
	}
	var attr unix.SchedAttr
	if err := loadAttr(&attr, a[1]); err != 0 {
		return 0, err
	}
	return 0, configure(t, a.id(0), func(to *rq.Attributes) {
		if attr.Flags&unix.SCHED_FLAG_KEEP_POLICY == 0 {
			to.Policy, to.ResetOnFork = narrow[abi.Policy](attr.Policy), attr.Flags&unix.SCHED_FLAG_RESET_ON_FORK != 0
		}
		if attr.Flags&unix.SCHED_FLAG_KEEP_PARAMS == 0 {
			setParameters(to, &attr)
		}
		if attr.Flags&^(unix.SCHED_FLAG_KEEP_ALL|unix.SCHED_FLAG_RESET_ON_FORK) != 0 {
			to.Policy = narrow[abi.Policy](^uint32(0)) // refused, but only once the task is found
		}
	})
}

// setParameters takes from attr what to's policy uses.
func setParameters(to *rq.Attributes, attr *unix.SchedAttr) {
	duration := func(ns uint64) time.Duration { return time.Duration(min(ns, 1<<62)) }
	to.Priority = narrow[abi.Priority](attr.Priority)
	switch to.Policy {
	case abi.PolicyOther, abi.PolicyBatch:
		to.Nice, to.Slice = niceOf(attr.Nice), duration(attr.Runtime)
	case abi.PolicyDeadline:
		to.Runtime, to.Deadline, to.Period = duration(attr.Runtime), duration(attr.Deadline), duration(attr.Period)
		if to.Period == 0 {
			to.Period = to.Deadline
		}
	}
}

// loadAttr reads a struct that begins with its own size. A later version is
// fine as long as the fields that this one lacks are zero.
func loadAttr(attr *unix.SchedAttr, address uintptr) unix.Errno {
	if err := vm.Load(&attr.Size, address); err != 0 {
		return err
	}
	b := vm.Buffer{Address: address, Len: uintptr(attr.Size)}
	if b.Len == 0 {
		b.Len = firstAttrSize
	}
	if b.Len < firstAttrSize || b.Len > arch.PageSize {
		return unix.E2BIG
	}
	return b.LoadGrowing(vm.BytesOf(attr))
}

// sched_getattr(id, attr, size, flags) reads a task's policy and its settings.
func schedGetattr(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	b := vm.Buffer{Address: a[1], Len: uintptr(uint32(a[2]))}
	if b.Address == 0 || b.Len < firstAttrSize || b.Len > arch.PageSize || a.int(3) != 0 {
		return 0, unix.EINVAL
	}
	has, err := attributesOf(t, a.id(0))
	if err != 0 {
		return 0, err
	}
	attr := unix.SchedAttr{
		Policy: uint32(has.Policy), Priority: uint32(has.Priority), Flags: flagIf[uint64](has.ResetOnFork, unix.SCHED_FLAG_RESET_ON_FORK),
		Runtime: uint64(has.Runtime), Deadline: uint64(has.Deadline), Period: uint64(has.Period),
	}
	if has.Policy.IsFair() {
		attr.Nice, attr.Runtime = int32(has.Nice), uint64(has.Slice)
	}
	known := b.Fit(vm.BytesOf(&attr))
	attr.Size = uint32(len(known))
	return 0, b.Put(known)
}

// setPriority configures a task with the priority in a struct sched_param.
func setPriority(t *proc.Thread, id abi.TaskID, param uintptr, alsoChange func(*rq.Attributes)) unix.Errno {
	var priority uint32
	if id < 0 || param == 0 {
		return unix.EINVAL
	}
	if err := vm.Load(&priority, param); err != 0 {
		return err
	}
	return configure(t, id, func(to *rq.Attributes) {
		// These calls cannot give a Deadline task its settings, so they refuse it.
		to.Priority, to.Runtime = narrow[abi.Priority](priority), 0
		alsoChange(to)
	})
}

// sched_setscheduler(id, policy, param) sets a task's policy and priority.
func schedSetscheduler(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	policy := uint32(a[1])
	if a.int(1) < 0 {
		return 0, unix.EINVAL
	}
	return 0, setPriority(t, a.id(0), a[2], func(to *rq.Attributes) {
		to.Policy, to.ResetOnFork = narrow[abi.Policy](policy&^unix.SCHED_RESET_ON_FORK), policy&unix.SCHED_RESET_ON_FORK != 0
	})
}

// sched_getscheduler(id) returns a task's policy.
func schedGetscheduler(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	has, err := attributesOf(t, a.id(0))
	return uintptr(has.Policy) | flagIf[uintptr](has.ResetOnFork, unix.SCHED_RESET_ON_FORK), err
}

// sched_setparam(id, param) sets a task's priority.
func schedSetparam(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, setPriority(t, a.id(0), a[1], func(*rq.Attributes) {})
}

// sched_getparam(id, param) reads a task's priority.
func schedGetparam(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[1] == 0 {
		return 0, unix.EINVAL
	}
	has, err := attributesOf(t, a.id(0))
	if err != 0 {
		return 0, err
	}
	priority := uint32(has.Priority)
	return 0, vm.Store(a[1], &priority)
}

// sched_get_priority_min(policy) returns a policy's lowest priority.
func schedGetPriorityMin(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return priorityLimit(a, abi.MinPriority)
}

// sched_get_priority_max(policy) returns a policy's highest priority.
func schedGetPriorityMax(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return priorityLimit(a, abi.MaxPriority)
}

func priorityLimit(a *args, realTime abi.Priority) (uintptr, unix.Errno) {
	switch policy := narrow[abi.Policy](uint32(a[0])); {
	case policy.IsRealTime():
		return uintptr(realTime), 0
	case policy.IsFair(), policy == abi.PolicyDeadline:
		return 0, 0
	}
	return 0, unix.EINVAL
}

// sched_rr_get_interval(id, interval) reads the length of a task's turns: an RR
// task's 100 ms, a fair task's slice, or 0.
func schedRRGetInterval(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	has, err := attributesOf(t, a.id(0))
	if err != 0 {
		return 0, err
	}
	var turn unix.Timespec
	if has.Policy == abi.PolicyRR {
		turn = timespecOf(abi.RRQuantum)
	} else if has.Policy.IsFair() {
		turn = timespecOf(has.Slice)
	}
	return 0, vm.Store(a[1], &turn)
}

// setpriority(PRIO_PROCESS, id, nice) sets one task's nice, clamped.
func setpriority(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(0) != unix.PRIO_PROCESS {
		return 0, unix.EINVAL
	}
	return 0, configure(t, a.id(1), func(to *rq.Attributes) { to.Nice = niceOf(int32(a[2])) })
}

// getpriority(PRIO_PROCESS, id) returns 20 less a task's nice.
func getpriority(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(0) != unix.PRIO_PROCESS {
		return 0, unix.EINVAL
	}
	status, err := t.StatusOf(a.id(1))
	return uintptr(20 - status.Attributes.Nice), err
}
