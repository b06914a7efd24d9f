//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/mem"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// A family is a program's place among the others. It is guarded by processLock.
type family struct {
	parent     *process // nil once that has ended: nobody waits for an orphan
	children   list.List[process]
	asChild    list.Link[process]
	ended      bool       // it has nothing left but its pid and status
	unreported waitStatus // a stop or continuation that wait4 has yet to return
	childNews  kernel.Event
}

// maxChildren bounds wait4's search.
const maxChildren = 1024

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
	if err := c.parse(commandSource{user: buffer{r.Command, uintptr(r.Len)}}); err != 0 {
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
	processLock.Lock()
	full := p.children.Len() >= maxChildren
	processLock.Unlock()
	if full {
		return nil, unix.EAGAIN
	}
	child, err := newProcess(c, 0, mem.Ordinary, t)
	if err == 0 {
		processLock.Lock()
		child.parent, child.stopped = p, stopped
		p.children.Append(child, &child.asChild)
		processLock.Unlock()
	}
	return child, err
}

// tellParent reports a change in p. processLock is held.
func (p *process) tellParent(status waitStatus) {
	if p.unreported = status; p.parent != nil {
		p.parent.childNews.Signal()
		p.parent.send(nil, unix.SIGCHLD, signalCause{sentByKernel, [2]uintptr{uintptr(p.pid)}})
	}
}

// leaveFamily is the last act of a program's last thread.
func (p *process) leaveFamily() {
	processLock.Lock()
	for child := p.children.First(); child != nil; child = p.children.First() {
		p.children.Remove(&child.asChild)
		child.parent = nil
		ended := child.ended
		processLock.Unlock()
		if ended {
			child.bury()
		}
		processLock.Lock()
	}
	p.ended = true
	p.tellParent(p.status)
	orphan := p.parent == nil
	processLock.Unlock()
	if orphan {
		p.bury()
	}
}

// bury frees the pid of a program that has ended, and what is left of it.
func (p *process) bury() {
	p.first.Unlist()
	p.drop()
}

var childWait = kernel.Reason{Name: "wait", State: abi.Sleeping}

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
	if storeOptional(a[1], &found.status) != 0 || storeOptional(a[3], &usage) != 0 {
		return 0, unix.EFAULT
	}
	p, some := t.process, false
	if err := t.await(func() kernel.Outcome {
		return p.childNews.Await(&childWait, rq.Never, func() bool {
			found, some = p.findChild(abi.TaskID(a.int(0)), options)
			return found.pid != 0 || !some || options&unix.WNOHANG != 0
		})
	}); err != 0 {
		return 0, err
	}
	if !some {
		return 0, unix.ECHILD
	}
	if child := found.ended; child != nil {
		// Its threads are on their way off their stacks. Waiting for that lets
		// the caller count on all of the child's memory being free, unless
		// one of them is starved.
		for n := 0; child.holds.Load() > 1 && n < 1000; n++ {
			kernel.Sleep(100 * time.Microsecond)
		}
		usage = child.retired.rusage()
		processLock.Lock()
		p.childrenUsed.include(child.retired)
		processLock.Unlock()
		child.bury()
	}
	storeOptional(a[3], &usage)
	return uintptr(found.pid), storeOptional(a[1], &found.status)
}

type childReport struct {
	pid    abi.TaskID // 0 if there is nothing to report
	status waitStatus
	ended  *process // for the caller to bury
}

// findChild takes a report from the child with that pid, or from any if the pid
// is -1. It also says whether there is such a child at all.
func (p *process) findChild(pid abi.TaskID, options int) (report childReport, some bool) {
	processLock.Lock()
	defer processLock.Unlock()
	for child := p.children.First(); child != nil; child = child.asChild.Next() {
		if pid != -1 && pid != child.pid {
			continue
		}
		some, report.status = true, child.unreported
		switch {
		case child.ended:
			p.children.Remove(&child.asChild)
			report.ended = child
		case report.status == continued && options&unix.WCONTINUED != 0:
		case report.status != continued && report.status != 0 && options&unix.WUNTRACED != 0:
		default:
			continue
		}
		report.pid, child.unreported = child.pid, 0
		return report, true
	}
	return childReport{}, some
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
