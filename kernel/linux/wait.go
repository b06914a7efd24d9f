//go:build linux

package linux

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

var childWait = kernel.Reason{Name: "wait", State: abi.Sleeping}

const anyChild abi.TaskID = -1

// wait4(pid, status, options, usage) collects a child that has ended or, with
// WUNTRACED and WCONTINUED, one that has stopped or continued.
func (t *thread) wait4(a *args) (uintptr, errno) {
	options := a.int(2)
	if options&^(unix.WNOHANG|unix.WUNTRACED|unix.WCONTINUED) != 0 {
		return 0, unix.EINVAL
	}
	var found childReport
	var usage unix.Rusage
	// A bad pointer must not cost the caller the child's status.
	if vm.StoreOptional(a[1], &found.status) != 0 || vm.StoreOptional(a[3], &usage) != 0 {
		return 0, unix.EFAULT
	}
	p, some := t.process, false
	if err := t.await(func() (outcome kernel.Outcome) {
		found, some, outcome = p.awaitChild(&childWait, abi.TaskID(a.int(0)), options)
		return outcome
	}); err != 0 {
		return 0, err
	}
	if !some {
		return 0, unix.ECHILD
	}
	if found.ended != nil {
		usage = p.collect(found.ended).rusage()
	}
	vm.StoreOptional(a[3], &usage)
	return uintptr(found.pid), vm.StoreOptional(a[1], &found.status)
}

// collect frees what is left of a child that has ended, and returns what it used.
func (p *process) collect(child *process) usage {
	// Its threads are on their way off their stacks. Waiting for that lets
	// the caller count on all of the child's memory being free, unless
	// one of them is held up.
	for n := 0; child.holds.Load() > 1 && n < 1000; n++ {
		kernel.Sleep(100 * time.Microsecond)
	}
	processLock.Lock()
	p.childrenUsed.include(child.retired)
	programs--
	processLock.Unlock()
	defer child.drop()
	return child.retired
}

type childReport struct {
	pid    abi.TaskID // 0 if there is nothing to report
	status waitStatus
	ended  *process // for the caller to collect
}

// awaitChild is findChild, with a wait if the options allow one.
func (p *process) awaitChild(reason *kernel.Reason, pid abi.TaskID, options int) (report childReport, some bool, outcome kernel.Outcome) {
	outcome = p.childNews.Await(reason, abi.Never, func() bool {
		report, some = p.findChild(pid, options)
		return report.pid != 0 || !some || options&unix.WNOHANG != 0
	})
	return report, some, outcome
}

// findChild takes a report from the child with that pid, or from anyChild. It
// also says whether there is such a child at all.
func (p *process) findChild(pid abi.TaskID, options int) (report childReport, some bool) {
	wanted := [...]*list.List[process]{&p.endedChildren, nil, nil}
	if options&unix.WUNTRACED != 0 {
		wanted[1] = &p.stoppedChildren
	}
	if options&unix.WCONTINUED != 0 {
		wanted[2] = &p.continuedChildren
	}
	if pid != anyChild {
		withProgram(pid, func(child *process) {
			if some = child.parent == p; child.newsList != nil && slices.Contains(wanted[:], child.newsList) {
				report = child.takeReport()
			}
		})
		return report, some
	}
	processLock.Lock()
	defer processLock.Unlock()
	for _, children := range wanted {
		if children != nil && children.Len() > 0 {
			return children.First().takeReport(), true
		}
	}
	return childReport{}, p.children.Len() > 0
}

// takeReport hands over p's news. processLock is held.
func (p *process) takeReport() childReport {
	report := childReport{pid: p.pid, status: p.unreported}
	if p.withdrawNews(); p.ended {
		p.parent.children.Remove(&p.asChild)
		p.parent, report.ended = nil, p
	}
	return report
}
