//go:build linux

package proc

import (
	"cmp"
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// This file sends signals and keeps those that are pending. deliver.go acts on them.

// MaxSignal is the highest signal's number.
const MaxSignal = 64

// A SignalSet has bit n-1 for signal n.
type SignalSet uint64

func setOf(s unix.Signal) SignalSet { return 1 << uint(s-1) }

func (set SignalSet) has(s unix.Signal) bool { return s != 0 && set&setOf(s) != 0 }

// What signals do by default, if not end the process.
const (
	ignoredByDefault = SignalSet(1<<unix.SIGCHLD|1<<unix.SIGCONT|1<<unix.SIGURG|1<<unix.SIGWINCH) >> 1
	stopByDefault    = SignalSet(1<<unix.SIGSTOP|1<<unix.SIGTSTP|1<<unix.SIGTTIN|1<<unix.SIGTTOU) >> 1
	unblockable      = SignalSet(1<<unix.SIGKILL|1<<unix.SIGSTOP) >> 1
)

// A signalCause is the part of a siginfo that varies.
type signalCause struct {
	code   int32
	detail [2]uintptr // the sender's pid, a fault's address, or a timer's id and value
}

// Values of signalCause.code.
const (
	sentByKill   = 0    // SI_USER
	sentByTimer  = -2   // SI_TIMER
	sentByTgkill = -6   // SI_TKILL
	sentByKernel = 0x80 // SI_KERNEL
)

// pendingSignals holds at most one of each signal, real-time ones included.
type pendingSignals struct {
	set SignalSet
	// Of a process's signals, those for which a broadcast has been started, so that every
	// thread which can take them will look.
	broadcast SignalSet
	causes    [MaxSignal]signalCause
}

func (p *pendingSignals) add(s unix.Signal, cause signalCause) {
	if !p.set.has(s) {
		p.set, p.broadcast = p.set|setOf(s), p.broadcast&^setOf(s)
		p.causes[s-1] = cause
	}
}

// nextSignal returns the lowest signal that t may take and where it is pending,
// or nil. processLock is held.
func (t *Thread) nextSignal() (unix.Signal, *pendingSignals) {
	for _, p := range [...]*pendingSignals{&t.pending, &t.process.pending} {
		if set := p.set &^ t.blocked; set != 0 {
			return unix.Signal(bits.TrailingZeros64(uint64(set)) + 1), p
		}
	}
	return 0, nil
}

// A SignalAction is the struct of rt_sigaction.
type SignalAction struct {
	handler  uintptr
	flags    uint64
	restorer uintptr
	mask     SignalSet
}

// Special handlers, and flags.
const (
	defaultAction = 0 // SIG_DFL
	ignoreAction  = 1 // SIG_IGN

	actionOnStack   = 0x08000000 // SA_ONSTACK
	actionRestart   = 0x10000000 // SA_RESTART
	actionNoDefer   = 0x40000000 // SA_NODEFER
	actionResetHand = 0x80000000 // SA_RESETHAND
)

func (p *Process) ignores(s unix.Signal) bool {
	h := p.actions[s-1].handler
	return h == ignoreAction || h == defaultAction && ignoredByDefault.has(s)
}

// send gives a signal to one thread of p or, if to is nil, to any. It may be
// called from an interrupt handler. processLock is held.
func (p *Process) send(to *Thread, s unix.Signal, cause signalCause) {
	switch {
	case p.exiting:
		return
	case s == unix.SIGKILL:
		p.beginExit(killedBy(s))
		return
	case s == unix.SIGCONT:
		p.pending.set &^= stopByDefault
		p.setStopped(0)
	case stopByDefault.has(s):
		p.pending.set &^= setOf(unix.SIGCONT)
		to = nil // it stops them all, and SIGCONT must be able to find it
	}
	if p.takesDefaultAction(cmp.Or(to, p.threads.First()), s) {
		p.actByDefault(s)
		return
	}
	if to == nil {
		p.pending.add(s, cause)
		p.tellOne()
		return
	}
	to.pending.add(s, cause)
	if !to.blocked.has(s) {
		to.SetSignalPending()
	}
}

// takesDefaultAction reports whether s would stop or end p as soon as t ran. The
// sender then does that itself, since t may be starved.
func (p *Process) takesDefaultAction(t *Thread, s unix.Signal) bool {
	return t != nil && !p.stopped && !t.blocked.has(s) && p.actions[s-1].handler == defaultAction && !p.ignores(s)
}

// actByDefault stops or ends p, for a signal that it neither handles nor ignores.
func (p *Process) actByDefault(s unix.Signal) {
	if stopByDefault.has(s) {
		p.setStopped(s)
	} else {
		p.beginExit(killedBy(s))
	}
}

// maxOffers is how many threads are asked, in one hold of processLock, if they can take a signal.
const maxOffers = 16

// offerSignals makes sure that, for each of p's pending signals, a thread which does not
// block it will look at it. processLock is held.
func (p *Process) offerSignals() {
	wanted := p.pending.set &^ p.pending.broadcast
	t := p.threads.First()
	for n := 0; n < maxOffers && t != nil && wanted != 0; n, t = n+1, t.link.Next() {
		if wanted&^t.blocked != 0 {
			t.SetSignalPending()
			wanted &= t.blocked
		}
	}
	if t != nil && wanted != 0 {
		// There are too many threads to ask here, so a broadcast goes on with it. Once round
		// is enough, since a thread that starts or unblocks a signal later looks for itself.
		p.pending.broadcast |= wanted
		onlySignals := p.broadcast.onlySignals || p.broadcast.left == 0
		p.tellAll()
		p.broadcast.onlySignals = onlySignals
	}
}

// setStopped stops p because of a signal, or continues it if that is 0.
func (p *Process) setStopped(by unix.Signal) {
	if stop := by != 0; stop != p.stopped {
		p.stopped = stop
		p.tellAll()
		p.tellParent(stopStatus(by))
	}
}

// SignalTask signals the task with an id. If pid is 0 the signal is for the task's whole
// process. Otherwise it is for that thread alone, which must belong to that process.
// Signal 0 only checks that it could be sent.
func (t *Thread) SignalTask(id, pid abi.TaskID, s unix.Signal) unix.Errno {
	if s < 0 || s > MaxSignal {
		return unix.EINVAL
	}
	err := unix.ESRCH
	kernel.WithTask(id, func(task *kernel.Task) {
		target := threadOf(task)
		switch {
		case pid != 0 && (target == nil || target.process.pid != pid):
		case target == nil:
			err = signalKernelTask(task, s)
		case target.process.pid == kernel.FirstProgram && target.process != t.process && stopByDefault.has(s):
			err = unix.EPERM // nothing would be left to continue it
		default:
			err = 0
			t.signalThread(target, s, pid != 0)
		}
	})
	return err
}

// signalKernelTask ends a task that may be killed, on any signal that would end a process.
func signalKernelTask(task *kernel.Task, s unix.Signal) unix.Errno {
	if !task.Killable() || stopByDefault.has(s) {
		return unix.EPERM
	}
	if s != 0 && !ignoredByDefault.has(s) {
		task.Kill()
	}
	return 0
}

// Raise sends t a signal.
func (t *Thread) Raise(s unix.Signal) { t.signalThread(t, s, true) }

func (t *Thread) signalThread(target *Thread, s unix.Signal, alone bool) {
	if s == 0 {
		return
	}
	sender := [2]uintptr{uintptr(t.process.pid)}
	processLock.Lock()
	defer processLock.Unlock()
	if alone {
		target.process.send(target, s, signalCause{sentByTgkill, sender})
	} else {
		target.process.send(nil, s, signalCause{sentByKill, sender})
	}
}

// signalFirstProcess is called by the console's interrupt handler.
func signalFirstProcess(s abi.HostSignal) {
	withProcess(kernel.FirstProgram, func(p *Process) { p.send(nil, unix.Signal(s), signalCause{code: sentByKernel}) })
}

// SwapAction returns a signal's action in t's process, and sets a new one unless that is nil.
func (t *Thread) SwapAction(s unix.Signal, action *SignalAction) (old SignalAction, err unix.Errno) {
	if s < 1 || s > MaxSignal || action != nil && unblockable.has(s) {
		return old, unix.EINVAL
	}
	p := t.process
	processLock.Lock()
	defer processLock.Unlock()
	old = p.actions[s-1]
	if action == nil {
		return old, 0
	}
	p.actions[s-1] = *action
	if p.ignores(s) {
		p.pending.set &^= setOf(s)
		t.pending.set &^= setOf(s)
	}
	return old, 0
}

// Blocked returns t's signal mask.
func (t *Thread) Blocked() SignalSet { return t.blocked }

// SetBlocked changes it.
func (t *Thread) SetBlocked(set SignalSet) {
	processLock.Lock()
	t.blocked = set &^ unblockable
	if (t.pending.set|t.process.pending.set)&^t.blocked != 0 {
		t.SetSignalPending()
	}
	t.process.tellOne() // t may have been chosen for one that it now blocks
	processLock.Unlock()
}
