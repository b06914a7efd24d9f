//go:build linux

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A family is a process's place among the others. It is guarded by processLock.
type family struct {
	parent   *Process // nil for the first process, and once it has been reaped
	children list.List[Process]
	asChild  list.Link[Process]

	// The children that wait4 has something to say of, so that it need not search.
	endedChildren, stoppedChildren, continuedChildren list.List[Process]
	childChanged                                      kernel.WaitQueue

	zombie     bool                // it has nothing left but its pid and status
	unreported WaitStatus          // what wait4 has yet to say of it,
	reportList *list.List[Process] // and which of its parent's three lists that puts it on, if any
	inReports  list.Link[Process]
}

// processes counts those that have a pid, from the first on. It is guarded by processLock.
var processes = 1

const continued WaitStatus = 0xffff

// stopStatus returns the status for a stop by a signal or, for 0, for continuing.
func stopStatus(by unix.Signal) WaitStatus {
	if by == 0 {
		return continued
	}
	return WaitStatus(by)<<8 | 0x7f
}

// Spawn starts a packed program as a child of t's process.
func (t *Thread) Spawn(r *abi.Spawn) unix.Errno {
	var c command
	err := c.parse(commandSource{user: vm.Buffer{Address: r.Command, Len: uintptr(r.Len)}})
	if err != 0 {
		return err
	}
	var files [len(r.Files)]*vfs.File
	for i, fd := range r.Files {
		files[i] = t.process.files.Get(vfs.FD(fd))
		if files[i] == nil {
			err = unix.EBADF
		}
	}
	var child *Process
	if err == 0 {
		child, err = t.newChild(&c, r.Stopped)
	}
	for fd, f := range files {
		if err == 0 {
			child.files.Replace(vfs.FD(fd), f, false) // a new table has room for these
		} else if f != nil {
			f.Unref()
		}
	}
	if err == 0 {
		r.PID = child.pid
		child.first.start()
	}
	return err
}

func (t *Thread) newChild(c *command, stopped bool) (*Process, unix.Errno) {
	p := t.process
	if p.exitWithAncestor() {
		return nil, unix.EAGAIN
	}
	processLock.Lock()
	full := processes == abi.MaxPrograms
	if !full {
		processes++
	}
	processLock.Unlock()
	if full {
		Explain(tooManyPrograms)
		return nil, unix.EAGAIN
	}
	child, err := t.loadChild(c)
	processLock.Lock()
	defer processLock.Unlock()
	if err != 0 {
		processes--
		return nil, err
	}
	child.parent, child.stopped = p, stopped
	p.children.Append(child, &child.asChild)
	return child, 0
}

// exitWithAncestor ends p if it or an ancestor is exiting, and reports whether so. Otherwise
// a tree could grow at its leaves as fast as killChildren works down from its root.
func (p *Process) exitWithAncestor() bool {
	processLock.Lock()
	defer processLock.Unlock()
	for ancestor := p; ancestor != nil; ancestor = ancestor.parent {
		if ancestor.exiting {
			p.beginExit(killedBy(unix.SIGKILL))
			return true
		}
	}
	return false
}

func (t *Thread) loadChild(c *command) (*Process, unix.Errno) {
	for unread := c.rest; ; c.rest = unread {
		finished := exits.finished.Load()
		child, err := newProcess(c, 0, mem.Ordinary, t)
		if err != unix.ENOMEM || !t.awaitMemory(forCall, finished) {
			return child, err
		}
	}
}

// tellParent reports that p has ended, stopped or continued. processLock is held.
func (p *Process) tellParent(status WaitStatus) {
	parent := p.parent
	if parent == nil {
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

// killChildren follows the end of p's threads, so nothing else changes the list.
// Children end with their parent so that a tree of them can be stopped at its root.
func (p *Process) killChildren() {
	for child := range p.children.All() {
		processLock.Lock()
		child.beginExit(killedBy(unix.SIGKILL))
		processLock.Unlock()
	}
}

var lastWait = kernel.Reason{Name: "children", State: abi.Uninterruptible}

// leaveFamily is the last act of a process's last thread. It reaps the children, and
// leaves p a zombie.
func (p *Process) leaveFamily() {
	for p.children.Len() > 0 {
		report, _, _ := p.awaitChild(&lastWait, anyChild, 0)
		p.reap(report.zombie)
	}
	processLock.Lock()
	p.zombie = true
	p.tellParent(p.status)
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
