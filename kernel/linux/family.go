//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A family is a program's place among the others. It is guarded by processLock.
type family struct {
	parent   *process // nil for the first program, and once it has been collected
	children list.List[process]
	asChild  list.Link[process]

	// The children that wait4 has something to say of, so that it need not search.
	endedChildren, stoppedChildren, continuedChildren list.List[process]
	childNews                                         kernel.Event

	ended      bool                // it has nothing left but its pid and status
	unreported waitStatus          // its news for wait4,
	newsList   *list.List[process] // and which of its parent's lists that puts it on, if any
	asNews     list.Link[process]
}

// programs counts those that have a pid, from the first on. It is guarded by processLock.
var programs = 1

const continued waitStatus = 0xffff

// stopStatus returns the status for a stop by a signal or, for 0, for continuing.
func stopStatus(by signal) waitStatus {
	if by == 0 {
		return continued
	}
	return waitStatus(by)<<8 | 0x7f
}

// spawn starts a packed program as the caller's child.
func (t *thread) spawn(r *abi.Spawn) errno {
	var c command
	if err := c.parse(commandSource{user: vm.Buffer{Address: r.Command, Len: uintptr(r.Len)}}); err != 0 {
		return err
	}
	var files [len(r.Files)]*file
	var err errno
	for i, fd := range r.Files {
		if files[i] = t.process.files.get(int(fd)); files[i] == nil {
			err = unix.EBADF
		}
	}
	var child *process
	if err == 0 {
		child, err = t.newChild(&c, r.Stopped)
	}
	for fd, f := range files {
		if err == 0 {
			child.files.replace(fd, f, false)
		} else if f != nil {
			f.drop()
		}
	}
	if err == 0 {
		r.PID = child.pid
		child.first.start()
	}
	return err
}

func (t *thread) newChild(c *command, stopped bool) (*process, errno) {
	p := t.process
	if p.endIfDoomed() {
		return nil, unix.EAGAIN
	}
	processLock.Lock()
	full := programs == abi.MaxPrograms
	if !full {
		programs++
	}
	processLock.Unlock()
	if full {
		explain(tooManyPrograms)
		return nil, unix.EAGAIN
	}
	child, err := t.loadChild(c)
	processLock.Lock()
	defer processLock.Unlock()
	if err != 0 {
		programs--
		return nil, err
	}
	child.parent, child.stopped = p, stopped
	p.children.Append(child, &child.asChild)
	return child, 0
}

// endIfDoomed ends p if it or an ancestor is ending, and reports whether so. Otherwise
// a tree could grow at its leaves as fast as killChildren works down from its root.
func (p *process) endIfDoomed() bool {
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

func (t *thread) loadChild(c *command) (*process, errno) {
	for unread := c.rest; ; c.rest = unread {
		finished := exits.finished.Load()
		if child, err := newProcess(c, 0, mem.Ordinary, t); err != unix.ENOMEM || !t.awaitMemory(forCall, finished) {
			return child, err
		}
	}
}

// tellParent reports a change in p. processLock is held.
func (p *process) tellParent(status waitStatus) {
	parent := p.parent
	if parent == nil {
		return
	}
	p.withdrawNews()
	switch p.unreported = status; {
	case p.ended:
		p.newsList = &parent.endedChildren
	case status == continued:
		p.newsList = &parent.continuedChildren
	default:
		p.newsList = &parent.stoppedChildren
	}
	p.newsList.Append(p, &p.asNews)
	parent.childNews.Signal()
	parent.send(nil, unix.SIGCHLD, signalCause{sentByKernel, [2]uintptr{uintptr(p.pid)}})
}

func (p *process) withdrawNews() {
	if p.newsList != nil {
		p.newsList.Remove(&p.asNews)
		p.newsList = nil
	}
}

// killChildren follows the end of p's threads, so nothing else changes the list.
// Children end with their parent so that a tree of them can be stopped at its root.
func (p *process) killChildren() {
	for child := range p.children.All() {
		processLock.Lock()
		child.beginExit(killedBy(unix.SIGKILL))
		processLock.Unlock()
	}
}

var lastWait = kernel.Reason{Name: "children", State: abi.Uninterruptible}

// leaveFamily is the last act of a program's last thread.
func (p *process) leaveFamily() {
	for p.children.Len() > 0 {
		report, _, _ := p.awaitChild(&lastWait, anyChild, 0)
		p.collect(report.ended)
	}
	processLock.Lock()
	p.ended = true
	p.tellParent(p.status)
	processLock.Unlock()
}

// getppid() returns the id of the program's parent, or 0 if it has none.
func (t *thread) getppid(*args) (uintptr, errno) {
	processLock.Lock()
	defer processLock.Unlock()
	if parent := t.process.parent; parent != nil {
		return uintptr(parent.pid), 0
	}
	return 0, 0
}
