//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

var stopWait = kernel.Reason{Name: "stopped", State: abi.Stopped}

// settle does all that t's signals ask for which needs no return to user mode,
// such as stopping. It reports whether there is more: a handler to run, or an
// exit. If so, it returns with processLock held.
func (t *thread) settle() (more bool) {
	p := t.process
	for {
		t.ClearInterrupt()
		processLock.Lock()
		t.runTimers()
		s, pending := t.nextSignal()
		switch {
		case p.untold > 0:
			p.tellNext()
			processLock.Unlock()
			continue
		case p.exiting:
			return true
		case p.stopped:
			processLock.Unlock()
			t.Await(&stopWait, abi.Never, func() bool { return t.Interrupted() })
			continue
		case t.expedited:
			t.expedited = false
			t.Restore()
			processLock.Unlock()
			continue
		case pending == nil:
			processLock.Unlock()
			return false
		case p.ignores(s):
		case p.actions[s-1].handler != defaultAction:
			return true
		default:
			p.actByDefault(s)
		}
		pending.set &^= setOf(s)
		processLock.Unlock()
	}
}

// await is every interruptible wait of a system call. It returns 0 once wait
// says Ready, ETIMEDOUT, or errRestart if the thread must leave the call.
func (t *thread) await(wait func() kernel.Outcome) errno {
	for {
		switch wait() {
		case kernel.Ready:
			return 0
		case kernel.TimedOut:
			return unix.ETIMEDOUT
		}
		if err := t.heed(); err != 0 {
			return err
		}
	}
}

// heed follows an interrupted wait. It returns 0 if that may go on.
func (t *thread) heed() errno {
	if !t.settle() {
		return 0
	}
	t.Interrupt() // for Attend
	processLock.Unlock()
	return errRestart
}

// noRestart is for calls with a relative time-out, which would start afresh.
func noRestart(err errno) errno {
	if err == errRestart {
		return unix.EINTR
	}
	return err
}

// Attend implements kernel.Program.
func (t *thread) Attend(f *arch.Frame) {
	p := t.process
	for t.settle() {
		if p.exiting {
			processLock.Unlock()
			t.die(0)
		}
		s, pending := t.nextSignal()
		pending.set &^= setOf(s)
		cause, action := pending.causes[s-1], p.takeAction(s)
		processLock.Unlock()
		t.runHandler(f, s, cause, &action)
	}
	t.restarting = false
}

// takeAction returns the action for a signal that is being delivered.
func (p *process) takeAction(s signal) signalAction {
	action := p.actions[s-1]
	if action.flags&actionResetHand != 0 {
		p.actions[s-1].handler = defaultAction
	}
	return action
}

// A siginfo is what a handler is told of its signal.
type siginfo struct {
	signal, _, code, _ int32
	detail             [2]uintptr
	_                  [96]byte
}

// runHandler makes f call the action's handler, with the interrupted state
// saved on the program's stack.
func (t *thread) runHandler(f *arch.Frame, s signal, cause signalCause, action *signalAction) {
	if t.restarting && action.flags&actionRestart == 0 {
		f.PC += syscallSize
		*f.Result() = ^uintptr(unix.EINTR) + 1
	}
	t.restarting = false
	if s == unix.SIGURG {
		t.polling.parking = parkingTurns
	}

	top := f.SP - redZone
	if action.flags&actionOnStack != 0 && t.signalStack.describe(f.SP).flags == 0 {
		top = t.signalStack.base + t.signalStack.size
	}
	at := (top-unsafe.Sizeof(signalFrame{}))&^15 - returnAddressSize

	var frame signalFrame
	frame.info = siginfo{signal: int32(s), code: cause.code, detail: cause.detail}
	frame.context.stack, frame.context.blocked = t.signalStack.describe(f.SP), t.blocked
	frame.save(f, at, action)
	if vm.Store(at, &frame) != 0 || !arch.IsUser(action.handler, 1) {
		t.abort(unix.SIGSEGV, "its handler for signal %d, or its stack, is out of reach", int(s))
		return
	}
	enterHandler(f, action, uintptr(s), at+unsafe.Offsetof(frame.info), at+unsafe.Offsetof(frame.context))
	f.PC, f.SP = action.handler, at

	if action.flags&actionNoDefer == 0 {
		action.mask |= setOf(s)
	}
	t.block(t.blocked | action.mask)
}

// rt_sigreturn() resumes what a signal interrupted, from a frame that the handler
// may have edited.
func (t *thread) sigreturn(*args) (uintptr, errno) {
	f := t.Context().UserFrame()
	var frame signalFrame
	if vm.Load(&frame, f.SP-returnAddressSize) != 0 || !arch.IsUser(frame.context.pc, 1) {
		t.abort(unix.SIGSEGV, "it returned from a signal handler to a damaged frame")
		return 0, unix.EFAULT
	}
	frame.restore(f)
	t.block(frame.context.blocked)
	return *f.Result(), 0
}

// A signalStack is the struct of sigaltstack. With no size it is disabled.
type signalStack struct {
	base     uintptr
	flags, _ int32
	size     uintptr
}

// Values of signalStack.flags.
const (
	stackInUse    = 1
	stackDisabled = 2
)

// describe returns s with its flags, for a thread whose stack pointer is sp.
func (s signalStack) describe(sp uintptr) signalStack {
	switch {
	case s.size == 0:
		s.flags = stackDisabled
	case sp-s.base-1 < s.size:
		s.flags = stackInUse
	}
	return s
}

// sigaltstack(new, old) sets the stack that the thread's handlers run on.
func (t *thread) sigaltstack(a *args) (uintptr, errno) {
	old := t.signalStack.describe(t.Context().UserFrame().SP)
	if a[0] != 0 {
		var s signalStack
		switch {
		case vm.Load(&s, a[0]) != 0:
			return 0, unix.EFAULT
		case old.flags == stackInUse:
			return 0, unix.EPERM
		case s.flags == stackDisabled:
			t.signalStack = signalStack{}
		case s.flags&^stackInUse != 0:
			return 0, unix.EINVAL
		case s.size < unsafe.Sizeof(signalFrame{}):
			return 0, unix.ENOMEM
		default:
			t.signalStack = signalStack{base: s.base, size: s.size}
		}
	}
	return 0, vm.StoreOptional(a[1], &old)
}
