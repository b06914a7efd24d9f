//go:build linux

package main

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// A worker changes any thread's settings, whatever that is doing. No budget or
// quota is under a fifth of a CPU, so that none can look like a stall.

// target returns the id of a worker, or of a thread that may be exiting or gone.
func (w *worker) target() abi.TaskID {
	id, passing := w.anyWorker().id.Load(), w.oneIn(6)
	if other := w.passerBy.Load(); passing && other != 0 {
		id = other
	}
	return abi.TaskID(id)
}

func (w *worker) setAffinity() {
	allowed := abi.CPUSet(1) << w.IntN(w.cpus)
	if w.oneIn(2) {
		allowed |= abi.CPUSet(w.Uint64() | w.Uint64())
	}
	_, err := call(unix.SYS_SCHED_SETAFFINITY, uintptr(w.target()), unsafe.Sizeof(allowed), uintptr(unsafe.Pointer(&allowed)), 0)
	check("sched_setaffinity", err, unix.ESRCH, unix.EBUSY)
}

func (w *worker) setClass() {
	policies := [...]abi.Policy{abi.PolicyOther, abi.PolicyOther, abi.PolicyBatch, abi.PolicyIdle, abi.PolicyFIFO, abi.PolicyRR, abi.PolicyDeadline}
	policy := policies[w.IntN(len(policies))]
	attr := unix.SchedAttr{Policy: uint32(policy)}
	switch {
	case policy.IsRealTime():
		attr.Priority = uint32(abi.MinPriority) + 32*w.Uint32N(4)
	case policy == abi.PolicyDeadline:
		attr.Runtime = uint64(500*time.Microsecond + w.upTo(3*time.Millisecond))
		attr.Period = attr.Runtime * (2 + w.Uint64N(4))
		attr.Deadline = attr.Runtime + w.Uint64N(attr.Period-attr.Runtime+1)
	}
	w.configure(&attr)
}

func (w *worker) setSlice() {
	w.configure(&unix.SchedAttr{Nice: int32(w.anyNice()), Runtime: uint64(abi.MinSlice + w.upTo(20*time.Millisecond))})
}

func (w *worker) configure(attr *unix.SchedAttr) {
	attr.Flags = unix.SCHED_FLAG_RESET_ON_FORK // or a Deadline task could start nothing
	_, err := call(unix.SYS_SCHED_SETATTR, uintptr(w.target()), uintptr(unsafe.Pointer(attr)), 0, 0)
	check("sched_setattr", err, unix.ESRCH, unix.EBUSY)
}

func (w *worker) anyNice() int { return int(abi.MinNice) + w.IntN(int(abi.MaxNice-abi.MinNice)+1) }

func (w *worker) setNice() {
	_, err := call(unix.SYS_SETPRIORITY, unix.PRIO_PROCESS, uintptr(w.target()), uintptr(w.anyNice()), 0)
	check("setpriority", err, unix.ESRCH)
}

// groupPaths has each group after the one that holds it.
var groupPaths = func() (paths []abi.GroupPath) {
	for _, name := range []string{"a", "b", "a/c", "a/d", "a/c/e"} {
		path, _ := abi.GroupPathOf(name)
		paths = append(paths, path)
	}
	return paths
}()

func (w *worker) anyGroup() abi.GroupPath { return groupPaths[w.IntN(len(groupPaths))] }

func (w *worker) moveToGroup() {
	move := abi.Move{Task: w.target()}
	if !w.oneIn(3) {
		move.Path = w.anyGroup()
	}
	check("moving to a group", private(&move), unix.ESRCH, unix.ENOENT)
}

func (w *worker) changeGroup() {
	actions := [...]abi.GroupAction{abi.CreateGroup, abi.CreateGroup, abi.SetGroup, abi.SetGroup, abi.RemoveGroup}
	g := abi.Group{Action: actions[w.IntN(len(actions))], Path: w.anyGroup()}
	g.Settings.Weight = max(abi.GroupWeight(w.Uint32N(uint32(abi.MaxGroupWeight))>>w.IntN(12)), abi.MinGroupWeight)
	g.Settings.Period = abi.MinQuotaPeriod + w.upTo(20*time.Millisecond)
	if w.oneIn(2) {
		g.Settings.Quota = max(g.Settings.Period/time.Duration(1+w.IntN(5)), abi.MinQuota)
	}
	check("changing a group", private(&g), unix.ENOENT, unix.EEXIST, unix.EBUSY)
}

// tune changes what all CPUs share. The reserve's periods are short, so that it often has to act.
func (w *worker) tune() {
	period := abi.MinReservePeriod + w.upTo(100*time.Millisecond)
	check("tuning", private(&abi.Tune{
		SetRoundRobin: true, RoundRobin: w.oneIn(5),
		SetReserve: true, Reserve: abi.Reserve{Runtime: period * time.Duration(50+w.IntN(45)) / 100, Period: period},
	}))
}

// inspect reads a task and a queue, as ps would, while they change.
func (w *worker) inspect() {
	check("reading a task", private(&abi.Task{ID: w.target()}), unix.ESRCH)
	queue := abi.Queue{CPU: abi.CPU(w.IntN(w.cpus))}
	check("listing a queue", private(&queue))
	running := 0
	for _, entry := range queue.Batch[:queue.Count] {
		if entry.Running {
			running++
		}
	}
	if running > 1 {
		failf("cpu%d runs %d tasks at once", queue.CPU, running)
	}
}
