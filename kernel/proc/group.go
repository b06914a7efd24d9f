//go:build linux

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// This file has process groups and sessions, which are for sending signals. They have
// nothing to do with the scheduler's groups. No session has a terminal.

// eachProcess calls visit with one process after another, under processLock, until it returns false.
func eachProcess(visit func(*Process) (more bool)) {
	for pid, more := abi.TaskID(0), true; more; pid++ {
		processLock.Lock()
		p := processFrom(pid)
		more = p != nil && visit(p)
		if more {
			pid = p.pid
		}
		processLock.Unlock()
	}
}

// GroupOf returns the process group and the session of the process with a pid, which is t's own for 0.
func (t *Thread) GroupOf(pid abi.TaskID) (group, session abi.TaskID, err unix.Errno) {
	if pid == 0 {
		pid = t.process.pid
	}
	err = unix.ESRCH
	withProcess(pid, func(p *Process) { group, session, err = p.group, p.session, 0 })
	return group, session, err
}

// groupExists reports whether a session has a process group.
func groupExists(group, session abi.TaskID) (found bool) {
	eachProcess(func(p *Process) bool {
		found = p.group == group && p.session == session
		return !found
	})
	return found
}

// SetGroup is setpgid(2).
func (t *Thread) SetGroup(pid, group abi.TaskID) unix.Errno {
	own := t.process
	_, session, _ := t.GroupOf(0)
	if pid == 0 {
		pid = own.pid
	}
	if group == 0 {
		group = pid
	}
	possible := group == pid || groupExists(group, session)
	err := unix.ESRCH
	withProcess(pid, func(p *Process) {
		switch {
		case p != own && p.parent != own:
		case p != own && p.ownsImage():
			err = unix.EACCES
		case p.session != session || p.session == pid || !possible:
			err = unix.EPERM
		default:
			p.group, err = group, 0
		}
	})
	return err
}

// NewSession is setsid(2).
func (t *Thread) NewSession() unix.Errno {
	p := t.process
	if _, session, _ := t.GroupOf(0); groupExists(p.pid, session) {
		return unix.EPERM
	}
	processLock.Lock()
	p.group, p.session = p.pid, p.pid
	processLock.Unlock()
	return 0
}

// Everyone is for SignalGroup: every process but the first, and the caller's own. The first program's
// group has the ID 1, so Everyone is also how kill(2) names that. From that program, it includes itself.
const Everyone abi.TaskID = -1

// SignalGroup signals each process of a group. Signal 0 only checks that there is one.
func (t *Thread) SignalGroup(group abi.TaskID, s unix.Signal) unix.Errno {
	if s < 0 || s > MaxSignal {
		return unix.EINVAL
	}
	err := unix.ESRCH
	eachProcess(func(p *Process) bool {
		isFirst := p.pid == kernel.FirstProgram
		if p.group == group || group == Everyone && isFirst == (p == t.process) {
			err = 0
			if s != 0 && !(isFirst && p != t.process && stopByDefault.has(s)) {
				p.send(nil, s, signalCause{sentByKill, [2]uintptr{uintptr(t.process.pid)}})
			}
		}
		return true
	})
	return err
}
