//go:build linux

package linux

import (
	"cmp"
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

type signal = unix.Signal

const maxSignal = 64

// A signalSet has bit n-1 for signal n.
type signalSet uint64

func setOf(s signal) signalSet { return 1 << uint(s-1) }

// What signals do by default, if not end the program.
const (
	ignoredByDefault = signalSet(1<<unix.SIGCHLD|1<<unix.SIGCONT|1<<unix.SIGURG|1<<unix.SIGWINCH) >> 1
	stopByDefault    = signalSet(1<<unix.SIGSTOP|1<<unix.SIGTSTP|1<<unix.SIGTTIN|1<<unix.SIGTTOU) >> 1
	unblockable      = signalSet(1<<unix.SIGKILL|1<<unix.SIGSTOP) >> 1
)

// A signalCause is the part of a siginfo that varies.
type signalCause struct {
	code   int32
	detail [2]uintptr // the sender's pid, a fault's address, or a timer's id and value
}

// Values of signalCause.code.
const (
	sentByKill   = 0    // SI_USER
	sentByTgkill = -6   // SI_TKILL
	sentByKernel = 0x80 // SI_KERNEL
)

// pendingSignals holds at most one of each signal, real-time ones included.
type pendingSignals struct {
	set    signalSet
	shown  signalSet // of a program's, those that every thread that can take them will look at
	causes [maxSignal]signalCause
}

func (p *pendingSignals) add(s signal, cause signalCause) {
	if p.set&setOf(s) == 0 {
		p.set, p.shown = p.set|setOf(s), p.shown&^setOf(s)
		p.causes[s-1] = cause
	}
}

// nextSignal returns the lowest signal that t may take and where it is pending,
// or nil. processLock is held.
func (t *thread) nextSignal() (signal, *pendingSignals) {
	for _, p := range [...]*pendingSignals{&t.pending, &t.process.pending} {
		if set := p.set &^ t.blocked; set != 0 {
			return signal(bits.TrailingZeros64(uint64(set)) + 1), p
		}
	}
	return 0, nil
}

// A signalAction is the struct of rt_sigaction.
type signalAction struct {
	handler  uintptr
	flags    uint64
	restorer uintptr
	mask     signalSet
}

// Special handlers, and flags.
const (
	defaultAction = 0
	ignoreAction  = 1

	actionOnStack   = 0x08000000
	actionRestart   = 0x10000000
	actionNoDefer   = 0x40000000
	actionResetHand = 0x80000000
)

func (p *process) ignores(s signal) bool {
	h := p.actions[s-1].handler
	return h == ignoreAction || h == defaultAction && ignoredByDefault&setOf(s) != 0
}

// send gives a signal to one thread of p or, if to is nil, to any. It may be
// called from an interrupt handler. processLock is held.
func (p *process) send(to *thread, s signal, cause signalCause) {
	switch {
	case p.exiting:
		return
	case s == unix.SIGKILL:
		p.beginExit(killedBy(s))
		return
	case s == unix.SIGCONT:
		p.pending.set &^= stopByDefault
		p.setStopped(0)
	case stopByDefault&setOf(s) != 0:
		p.pending.set &^= setOf(unix.SIGCONT)
		to = nil // it stops them all, and SIGCONT must be able to find it
	}
	if p.takesDefaultAction(cmp.Or(to, p.threads.First()), s) {
		p.actByDefault(s)
		return
	}
	if to == nil {
		p.pending.add(s, cause)
		p.passOnNews()
		return
	}
	to.pending.add(s, cause)
	if to.blocked&setOf(s) == 0 {
		to.Interrupt()
	}
}

// takesDefaultAction reports whether s would stop or end p as soon as t ran. The
// sender then does that itself, since t may be starved.
func (p *process) takesDefaultAction(t *thread, s signal) bool {
	return t != nil && !p.stopped && t.blocked&setOf(s) == 0 && p.actions[s-1].handler == defaultAction && !p.ignores(s)
}

// actByDefault stops or ends p, for a signal that it neither handles nor ignores.
func (p *process) actByDefault(s signal) {
	if stopByDefault&setOf(s) != 0 {
		p.setStopped(s)
	} else {
		p.beginExit(killedBy(s))
	}
}

// maxOffers is how many threads are asked, in one hold of processLock, if they can take a signal.
const maxOffers = 16

// offerSignals makes sure that a thread which can take each of p's pending signals
// will look at it. processLock is held.
func (p *process) offerSignals() {
	wanted := p.pending.set &^ p.pending.shown
	t := p.threads.First()
	for n := 0; n < maxOffers && t != nil && wanted != 0; n, t = n+1, t.link.Next() {
		if wanted&^t.blocked != 0 {
			t.Interrupt()
			wanted &= t.blocked
		}
	}
	if t != nil && wanted != 0 {
		// The search goes on in pieces, as news does. Once round is enough, since a
		// thread that starts or unblocks a signal later looks for itself.
		p.pending.shown |= wanted
		onlySignals := p.onlySignals || p.untold == 0
		p.announce()
		p.onlySignals = onlySignals
	}
}

// setStopped stops p because of a signal, or continues it if that is 0.
func (p *process) setStopped(by signal) {
	if stop := by != 0; stop != p.stopped {
		p.stopped = stop
		p.announce()
		p.tellParent(stopStatus(by))
	}
}

// kill(pid, signal) signals the program that the task with that id belongs to. A
// spinner ends on any signal that would end a program; other kernel tasks are EPERM.
func (t *thread) kill(a *args) (uintptr, errno) {
	id := abi.TaskID(a.int(0))
	if id == 0 {
		id = t.process.pid // each program is a process group of its own
	}
	return 0, t.signalTask(id, signal(a.int(1)), 0)
}

// tgkill(pid, tid, signal) signals one thread.
func (t *thread) tgkill(a *args) (uintptr, errno) {
	if a.int(0) <= 0 || a.int(1) <= 0 {
		return 0, unix.EINVAL
	}
	return 0, t.signalTask(abi.TaskID(a.int(1)), signal(a.int(2)), abi.TaskID(a.int(0)))
}

// signalTask signals a thread of the given program or, if that is 0, the task's
// whole program. Signal 0 only checks.
func (t *thread) signalTask(id abi.TaskID, s signal, program abi.TaskID) errno {
	if s < 0 || s > maxSignal {
		return unix.EINVAL
	}
	err := unix.ESRCH
	kernel.WithTask(id, func(task *kernel.Task) {
		target := threadOf(task)
		switch {
		case program != 0 && (target == nil || target.process.pid != program):
		case target != nil && target.process.pid == kernel.FirstProgram && target.process != t.process && s != 0 && stopByDefault&setOf(s) != 0:
			err = unix.EPERM // nothing would be left to continue it
		case target != nil:
			err = 0
			t.signalThread(target, s, program != 0)
		case !task.Killable(), s != 0 && stopByDefault&setOf(s) != 0:
			err = unix.EPERM
		default:
			err = 0
			if s != 0 && ignoredByDefault&setOf(s) == 0 {
				task.Kill()
			}
		}
	})
	return err
}

func (t *thread) signalThread(target *thread, s signal, alone bool) {
	if s == 0 {
		return
	}
	processLock.Lock()
	defer processLock.Unlock()
	if sender := [2]uintptr{uintptr(t.process.pid)}; alone {
		target.process.send(target, s, signalCause{sentByTgkill, sender})
	} else {
		target.process.send(nil, s, signalCause{sentByKill, sender})
	}
}

// rt_sigaction(signal, new, old, setSize) sets a signal's action.
func (t *thread) sigaction(a *args) (uintptr, errno) {
	s, setting := signal(a.int(0)), a[1] != 0
	if s < 1 || s > maxSignal || a[3] != 8 || setting && unblockable&setOf(s) != 0 {
		return 0, unix.EINVAL
	}
	var action signalAction
	if setting {
		if err := vm.Load(&action, a[1]); err != 0 {
			return 0, err
		}
	}
	p := t.process
	processLock.Lock()
	old := p.actions[s-1]
	if setting {
		p.actions[s-1] = action
	}
	if setting && p.ignores(s) {
		p.pending.set &^= setOf(s)
		t.pending.set &^= setOf(s)
	}
	processLock.Unlock()
	return 0, vm.StoreOptional(a[2], &old)
}

// rt_sigprocmask(how, new, old, setSize) changes which signals the thread blocks.
func (t *thread) sigprocmask(a *args) (uintptr, errno) {
	if a[3] != 8 {
		return 0, unix.EINVAL
	}
	old := t.blocked
	if a[1] != 0 {
		var set signalSet
		if err := vm.Load(&set, a[1]); err != 0 {
			return 0, err
		}
		switch a.int(0) {
		case unix.SIG_BLOCK:
			t.block(old | set)
		case unix.SIG_UNBLOCK:
			t.block(old &^ set)
		case unix.SIG_SETMASK:
			t.block(set)
		default:
			return 0, unix.EINVAL
		}
	}
	return 0, vm.StoreOptional(a[2], &old)
}

// block sets the signals that t, the caller, blocks.
func (t *thread) block(set signalSet) {
	processLock.Lock()
	t.blocked = set &^ unblockable
	if (t.pending.set|t.process.pending.set)&^t.blocked != 0 {
		t.Interrupt()
	}
	t.process.passOnNews() // t may have been chosen for one that it now blocks
	processLock.Unlock()
}
