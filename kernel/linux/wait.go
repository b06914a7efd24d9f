//go:build linux

package linux

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that collect children, and say what has been used.

// wait4(pid, status, options, usage) collects a child that has ended or, with
// WUNTRACED and WCONTINUED, one that has stopped or continued.
func wait4(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	options := a.int(2) &^ anyThread
	if options&^(unix.WNOHANG|unix.WUNTRACED|unix.WCONTINUED) != 0 {
		return 0, unix.EINVAL
	}
	// A bad pointer must not cost the caller the child's status.
	if err := storeReport(a, proc.ChildReport{}); err != 0 {
		return 0, err
	}
	var which proc.Children
	switch id := a.id(0); {
	case id > 0:
		which.PID = id
	case id == 0:
		which.Group, _, _ = t.GroupOf(0)
	case id < -1:
		which.Group = -id
	}
	report, err := t.WaitChild(which, options|unix.WEXITED)
	if err != 0 {
		return 0, err
	}
	return uintptr(report.PID), storeReport(a, report)
}

// anyThread are options that make no difference here.
const anyThread = unix.WALL | unix.WNOTHREAD

// A childInfo is the siginfo of waitid.
type childInfo struct {
	signal, _, code, _ int32
	pid                abi.TaskID
	_, status          int32
}

func childInfoOf(report proc.ChildReport) childInfo {
	const exited, killed, stopped, continued = 1, 2, 5, 6 // CLD_EXITED and the rest
	info := childInfo{signal: int32(unix.SIGCHLD), pid: report.PID}
	switch s := unix.WaitStatus(report.Status); {
	case report.PID == 0:
		info.signal = 0
	case s.Exited():
		info.code, info.status = exited, int32(s.ExitStatus())
	case s.Continued():
		info.code, info.status = continued, int32(unix.SIGCONT)
	case s.Stopped():
		info.code, info.status = stopped, int32(s.StopSignal())
	default:
		info.code, info.status = killed, int32(s.Signal())
	}
	return info
}

// waitid(kind, id, info, options, usage) does the same, and with WNOWAIT leaves the child to be collected. There are no pidfds.
func waitid(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const changes = unix.WEXITED | unix.WSTOPPED | unix.WCONTINUED
	var which proc.Children
	options := a.int(3) &^ anyThread
	switch kind, id := a.int(0), a.id(1); {
	case options&changes == 0 || options&^(changes|unix.WNOHANG|unix.WNOWAIT) != 0:
		return 0, unix.EINVAL
	case kind == unix.P_PID && id > 0:
		which.PID = id
	case kind == unix.P_PGID && id > 0:
		which.Group = id
	case kind == unix.P_PGID && id == 0:
		which.Group, _, _ = t.GroupOf(0)
	case kind != unix.P_ALL:
		return 0, unix.EINVAL
	}
	store := func(report proc.ChildReport) unix.Errno {
		info, usage := childInfoOf(report), rusageOf(report.Usage)
		return cmp.Or(vm.StoreOptional(a[2], &info), vm.StoreOptional(a[4], &usage))
	}
	if err := store(proc.ChildReport{}); err != 0 {
		return 0, err
	}
	report, err := t.WaitChild(which, options)
	if err != 0 {
		return 0, err
	}
	return 0, store(report)
}

func storeReport(a *args, report proc.ChildReport) unix.Errno {
	usage := rusageOf(report.Usage)
	return cmp.Or(vm.StoreOptional(a[1], &report.Status), vm.StoreOptional(a[3], &usage))
}

func rusageOf(u proc.Usage) unix.Rusage {
	return unix.Rusage{Utime: timevalOf(u.OnCPU), Nvcsw: int64(u.Voluntary), Nivcsw: int64(u.Involuntary),
		Maxrss: int64(u.PeakMemory >> 10), Minflt: int64(u.Faults)}
}

// getrusage(who, usage) reads the CPU time and switches of the thread, the
// program or its children, and for the last two their page faults and peak memory. All time counts as the user's.
func getrusage(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var usage unix.Rusage
	switch a.int(0) {
	case unix.RUSAGE_THREAD:
		usage = rusageOf(t.Usage())
	case unix.RUSAGE_SELF:
		usage = rusageOf(t.Process().Usage())
	case unix.RUSAGE_CHILDREN:
		usage = rusageOf(t.Process().ChildrenUsage())
	default:
		return 0, unix.EINVAL
	}
	return 0, vm.Store(a[1], &usage)
}
