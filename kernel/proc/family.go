//go:build linux

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel"
)

// The first process, and each that was spawned, keeps its tree: all its descendants end when it does, so
// that a job can be stopped at its root. Any other process leaves its children running, as on Linux.
// They become orphans, which the nearest keeper adopts but cannot wait for.

// A family is a process's place among the others. It is guarded by processLock.
type family struct {
	parent   *Process // nil for the first process, and once it has been reaped
	children list.List[Process]
	asChild  list.Link[Process]
	byPID    tree.Node[Process]

	spawned, keepsTree bool
	startsGroup        bool // it begins as the leader of a new process group
	orphan             bool
	deathSignal        unix.Signal // that it gets when it becomes an orphan, or 0

	// The children that wait4 has something to say of, so that it need not search.
	endedChildren, stoppedChildren, continuedChildren list.List[Process]
	childChanged                                      kernel.WaitQueue

	zombie     bool                // it has nothing left but its pid and status
	unreported WaitStatus          // what wait4 has yet to say of it,
	reportList *list.List[Process] // and which of its parent's three lists that puts it on, if any
	inReports  list.Link[Process]
}

// These are guarded by processLock.
var (
	processes    tree.Tree[Process] // by pid, until they are reaped
	processCount = 1                // those, and any that are being made
)

// list adds p to the processes. processLock is held, unless p is the first.
func (p *Process) list() {
	processes.Insert(p, &p.byPID, func(a, b *Process) bool { return a.pid < b.pid })
}

// processFrom returns the first process whose id is no less than pid, or nil. processLock is held.
func processFrom(pid abi.TaskID) *Process {
	return processes.Search(func(p *Process) bool { return p.pid >= pid })
}

const continued WaitStatus = 0xffff

// stopStatus returns the status for a stop by a signal or, for 0, for continuing.
func stopStatus(by unix.Signal) WaitStatus {
	if by == 0 {
		return continued
	}
	return WaitStatus(by)<<8 | 0x7f
}

// addChild has build make a process, and adds that to t's family. Its first thread must then be started.
func (t *Thread) addChild(build func() (*Process, unix.Errno)) (*Process, unix.Errno) {
	p := t.process
	if p.exitWithKeeper() {
		return nil, unix.EAGAIN
	}
	processLock.Lock()
	full := processCount == abi.MaxPrograms
	if !full {
		processCount++
	}
	processLock.Unlock()
	if full {
		Explain(tooManyPrograms)
		return nil, unix.EAGAIN
	}
	child, err := build()
	processLock.Lock()
	defer processLock.Unlock()
	if err != 0 {
		processCount--
		return nil, err
	}
	child.parent, child.inherited = p, p.inherited
	if child.startsGroup {
		child.group = child.pid
	}
	p.children.Append(child, &child.asChild)
	child.list()
	return child, 0
}

// exitWithKeeper ends p if it or a keeper above it is exiting, and reports whether so. Otherwise
// a tree could grow at its leaves as fast as killChildren works down from its root.
func (p *Process) exitWithKeeper() bool {
	processLock.Lock()
	defer processLock.Unlock()
	for ancestor := p; ancestor != nil; ancestor = ancestor.parent {
		if ancestor.exiting && (ancestor == p || ancestor.keepsTree) {
			p.beginExit(killedBy(unix.SIGKILL))
			return true
		}
	}
	return false
}

// tellParent reports that p has ended, stopped or continued. processLock is held.
func (p *Process) tellParent(status WaitStatus) {
	parent := p.parent
	if parent == nil || p.orphan && !p.zombie {
		return
	}
	p.withdrawReport()
	p.unreported = status
	switch {
	case p.zombie:
		p.reportList = &parent.endedChildren
	case status == continued:
		p.reportList = &parent.continuedChildren
	default:
		p.reportList = &parent.stoppedChildren
	}
	p.reportList.Append(p, &p.inReports)
	parent.childChanged.Notify(kernel.AnyEvent)
	parent.send(nil, unix.SIGCHLD, signalCause{sentByKernel, [2]uintptr{uintptr(p.pid)}})
}

func (p *Process) withdrawReport() {
	if p.reportList != nil {
		p.reportList.Remove(&p.inReports)
		p.reportList = nil
	}
}

// leaveParent takes p off its parent's lists. processLock is held.
func (p *Process) leaveParent() {
	p.withdrawReport()
	p.parent.children.Remove(&p.asChild)
	p.parent = nil
}

// killChildren follows the end of a keeper's threads. Each goes to the back of the list, so those that are
// left stay in front. Any that it adopts meanwhile are killed as they come.
func (p *Process) killChildren() {
	processLock.Lock()
	for left := p.children.Len(); left > 0 && p.children.Len() > 0; left-- {
		child := p.children.First()
		p.children.Remove(&child.asChild)
		p.children.Append(child, &child.asChild)
		child.beginExit(killedBy(unix.SIGKILL))
		processLock.Unlock()
		processLock.Lock()
	}
	processLock.Unlock()
}

var lastWait = kernel.Reason{Name: "children", State: abi.Uninterruptible}

// leaveFamily is the last act of a process's last thread. It leaves p without children,
// and a zombie unless nobody will wait for it.
func (p *Process) leaveFamily() {
	for more := true; more; {
		var report ChildReport
		if p.keepsTree {
			report, more, _ = p.awaitChild(&lastWait, Children{withOrphans: true}, unix.WEXITED)
		} else {
			report, more = p.giveUpChild()
		}
		if report.zombie != nil {
			p.reap(report.zombie)
		}
	}
	processLock.Lock()
	p.zombie = true
	unwanted := p.orphan && !p.parent.exiting
	if unwanted {
		p.leaveParent()
		p.unlist()
	} else {
		p.tellParent(p.status)
	}
	processLock.Unlock()
	if unwanted {
		p.unref()
	}
}

// unlist ends p's claim on one of the machine's programs. processLock is held.
func (p *Process) unlist() {
	processes.Remove(&p.byPID)
	processCount--
}

// giveUpChild passes one of p's children on to their keeper, or returns its report if it has ended.
func (p *Process) giveUpChild() (report ChildReport, hadOne bool) {
	processLock.Lock()
	defer processLock.Unlock()
	child := p.children.First()
	switch {
	case child == nil:
		return report, false
	case child.zombie:
		return child.takeReport(0), true
	}
	keeper := p.parent
	for !keeper.keepsTree {
		keeper = keeper.parent
	}
	child.leaveParent()
	child.parent, child.orphan = keeper, true
	keeper.children.Append(child, &child.asChild)
	if keeper.exiting || child.spawned {
		child.beginExit(killedBy(unix.SIGKILL))
	} else if child.deathSignal != 0 {
		child.send(nil, child.deathSignal, signalCause{code: sentByKernel})
	}
	return report, true
}

// SetDeathSignal has p sent a signal, or none for 0, when its parent ends.
func (p *Process) SetDeathSignal(s unix.Signal) {
	processLock.Lock()
	p.deathSignal = s
	processLock.Unlock()
}

// ParentPID returns the id of p's parent, or 0 if it has none.
func (p *Process) ParentPID() abi.TaskID {
	processLock.Lock()
	defer processLock.Unlock()
	if p.parent == nil {
		return 0
	}
	return p.parent.pid
}
