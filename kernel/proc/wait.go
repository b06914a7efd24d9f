//go:build linux

package proc

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
)

var childWait = kernel.Reason{Name: "wait", State: abi.Sleeping}

const anyChild abi.TaskID = -1

// A ChildReport says what has become of a child.
type ChildReport struct {
	PID    abi.TaskID // 0 if there is nothing to report
	Status WaitStatus
	Usage  Usage // once it has ended

	zombie *Process // that has yet to be reaped
}

// WaitChild is wait4 for the child with a pid, or for any if that is -1.
func (t *Thread) WaitChild(pid abi.TaskID, options int) (report ChildReport, err unix.Errno) {
	p, exists := t.process, false
	err = kernel.Interruptibly(func() (outcome kernel.Outcome) {
		report, exists, outcome = p.awaitChild(&childWait, pid, options)
		return outcome
	})
	switch {
	case err == 0 && !exists:
		err = unix.ECHILD
	case report.zombie != nil:
		report.Usage = p.reap(report.zombie)
	}
	return report, err
}

// reap frees what is left of a child that has ended, and returns what it used.
func (p *Process) reap(child *Process) Usage {
	// Its threads are on their way off their stacks. Waiting for that lets
	// the caller count on all of the child's memory being free, unless
	// one of them is held up.
	for n := 0; child.refs.Load() > 1 && n < 1000; n++ {
		kernel.Sleep(100 * time.Microsecond)
	}
	processLock.Lock()
	p.childrenUsed.add(child.exitedUsage)
	processes--
	processLock.Unlock()
	defer child.unref()
	return child.exitedUsage
}

// awaitChild is findChild, with a wait if the options allow one.
func (p *Process) awaitChild(reason *kernel.Reason, pid abi.TaskID, options int) (report ChildReport, exists bool, outcome kernel.Outcome) {
	outcome = p.childChanged.Await(kernel.AnyEvent, reason, abi.Never, func() bool {
		report, exists = p.findChild(pid, options)
		return report.PID != 0 || !exists || options&unix.WNOHANG != 0
	})
	return report, exists, outcome
}

// findChild takes a report from the child with that pid, or from anyChild. It
// also says whether there is such a child at all.
func (p *Process) findChild(pid abi.TaskID, options int) (report ChildReport, exists bool) {
	wanted := [...]*list.List[Process]{&p.endedChildren, nil, nil}
	if options&unix.WUNTRACED != 0 {
		wanted[1] = &p.stoppedChildren
	}
	if options&unix.WCONTINUED != 0 {
		wanted[2] = &p.continuedChildren
	}
	if pid != anyChild {
		withProcess(pid, func(child *Process) {
			exists = child.parent == p
			if child.reportList != nil && slices.Contains(wanted[:], child.reportList) {
				report = child.takeReport()
			}
		})
		return report, exists
	}
	processLock.Lock()
	defer processLock.Unlock()
	for _, children := range wanted {
		if children != nil && children.Len() > 0 {
			return children.First().takeReport(), true
		}
	}
	return ChildReport{}, p.children.Len() > 0
}

// takeReport hands over what wait4 has to say of p. processLock is held.
func (p *Process) takeReport() ChildReport {
	report := ChildReport{PID: p.pid, Status: p.unreported}
	p.withdrawReport()
	if p.zombie {
		p.parent.children.Remove(&p.asChild)
		p.parent, report.zombie = nil, p
	}
	return report
}
