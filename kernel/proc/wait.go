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

// Children says which of them a wait is for. The zero value is any.
type Children struct {
	PID, Group  abi.TaskID // or 0
	withOrphans bool
}

func (c Children) include(child *Process) bool {
	return (c.Group == 0 || child.group == c.Group) && (c.withOrphans || !child.orphan)
}

// A ChildReport says what has become of a child.
type ChildReport struct {
	PID    abi.TaskID // 0 if there is nothing to report
	Status WaitStatus
	Usage  Usage // once it has ended

	zombie *Process // that has yet to be reaped
}

// WaitChild is waitid(2).
func (t *Thread) WaitChild(which Children, options int) (report ChildReport, err unix.Errno) {
	p, exists := t.process, false
	err = kernel.Interruptibly(func() (outcome kernel.Outcome) {
		report, exists, outcome = p.awaitChild(&childWait, which, options)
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
	total := child.exitedUsage
	total.add(child.childrenUsed)
	p.childrenUsed.add(total)
	child.unlist()
	processLock.Unlock()
	child.unref()
	return total
}

// awaitChild is findChild, with a wait if the options allow one.
func (p *Process) awaitChild(reason *kernel.Reason, which Children, options int) (report ChildReport, exists bool, outcome kernel.Outcome) {
	outcome = p.childChanged.Await(kernel.AnyEvent, reason, abi.Never, func() bool {
		report, exists = p.findChild(which, options)
		return report.PID != 0 || !exists || options&unix.WNOHANG != 0
	})
	return report, exists, outcome
}

// findChild takes a report from one of the children. It also says whether there is such a child at all.
func (p *Process) findChild(which Children, options int) (report ChildReport, exists bool) {
	wanted := [...]*list.List[Process]{&p.endedChildren, &p.stoppedChildren, &p.continuedChildren}
	for i, option := range [...]int{unix.WEXITED, unix.WSTOPPED, unix.WCONTINUED} {
		if options&option == 0 {
			wanted[i] = nil
		}
	}
	processLock.Lock()
	defer processLock.Unlock()
	if which.PID != 0 {
		child := processFrom(which.PID)
		exists = child != nil && child.pid == which.PID && child.parent == p && which.include(child)
		if exists && child.reportList != nil && slices.Contains(wanted[:], child.reportList) {
			report = child.takeReport(options)
		}
		return report, exists
	}
	for _, children := range wanted {
		if child := which.first(children); child != nil {
			return child.takeReport(options), true
		}
	}
	return ChildReport{}, which.first(&p.children) != nil
}

// first returns the first on a list that c includes, or nil. The list may be nil too.
func (c Children) first(children *list.List[Process]) *Process {
	if children != nil {
		for child := range children.All() {
			if c.include(child) {
				return child
			}
		}
	}
	return nil
}

// takeReport hands over what a wait has to say of p. With WNOWAIT, that stays to be said again. processLock is held.
func (p *Process) takeReport(options int) ChildReport {
	report := ChildReport{PID: p.pid, Status: p.unreported}
	switch {
	case options&unix.WNOWAIT != 0:
	case p.zombie:
		p.leaveParent()
		report.zombie = p
	default:
		p.withdrawReport()
	}
	return report
}
