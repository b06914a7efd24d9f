//go:build linux

package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A thread acts on its signals at two points:
//
//   - On its way back to user mode, in DeliverSignals, it can do anything.
//   - When a wait in a system call is interrupted, in MustLeaveCall, it can stop and continue,
//     and then wait on. To run a handler or to exit it first leaves the call, which
//     returns kernel.ErrRestart.

var stopWait = kernel.Reason{Name: "stopped", State: abi.Stopped}

// handleInKernel does all that t's signals ask for which needs no return to user mode,
// such as stopping. It reports whether there is more: a handler to run, an
// exit or an exec. If so, it returns with processLock held.
func (t *Thread) handleInKernel(toUser bool) (more bool) {
	p := t.process
	for {
		t.ClearSignalPending()
		if t.toPreempt.Load() != 0 {
			t.servePreemption(toUser)
		}
		processLock.Lock()
		t.runTimers()
		s, pending := t.nextSignal()
		switch {
		case p.broadcast.left > 0:
			p.continueBroadcast()
			processLock.Unlock()
			continue
		case p.exiting || p.replacing:
			return true
		case p.stopped:
			processLock.Unlock()
			t.Await(&stopWait, abi.Never, func() bool { return t.SignalPending() })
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

// MustLeaveCall implements kernel.Program.
func (t *Thread) MustLeaveCall() bool {
	if t.napping {
		return true // Nap asks again, once it has ended its loan
	}
	if !t.handleInKernel(false) {
		return false
	}
	t.SetSignalPending() // so that DeliverSignals follows
	processLock.Unlock()
	return true
}

// RestartCall winds f back, so that its system call is made again after the signal's handler.
// If that handler lacks SA_RESTART, the call fails with EINTR instead.
func (t *Thread) RestartCall(f *arch.Frame) {
	f.PC -= syscallSize
	t.restarting = true
}

// DeliverSignals implements kernel.Program.
func (t *Thread) DeliverSignals(f *arch.Frame) {
	p := t.process
	for t.handleInKernel(true) {
		if p.exiting || p.replacing && t != p.first {
			processLock.Unlock()
			t.ExitThread(0)
		}
		if p.replacing {
			processLock.Unlock()
			t.takeOver()
			continue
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
func (p *Process) takeAction(s unix.Signal) SignalAction {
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
func (t *Thread) runHandler(f *arch.Frame, s unix.Signal, cause signalCause, action *SignalAction) {
	if t.restarting && action.flags&actionRestart == 0 {
		f.PC += syscallSize
		*f.Result() = ^uintptr(unix.EINTR) + 1
	}
	t.restarting = false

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
	t.SetBlocked(t.blocked | action.mask)
}

// ReturnFromHandler resumes what a signal interrupted, from a frame that the handler
// may have edited.
func (t *Thread) ReturnFromHandler() unix.Errno {
	f := t.Context().UserFrame()
	var frame signalFrame
	if vm.Load(&frame, f.SP-returnAddressSize) != 0 || !arch.IsUser(frame.context.pc, 1) {
		t.abort(unix.SIGSEGV, "it returned from a signal handler to a damaged frame")
		return unix.EFAULT
	}
	frame.restore(f)
	t.SetBlocked(frame.context.blocked)
	return 0
}

// A SignalStack is the struct of sigaltstack. With no size it is disabled.
type SignalStack struct {
	base     uintptr
	flags, _ int32
	size     uintptr
}

// Values of SignalStack.flags.
const (
	stackInUse    = 1 // SS_ONSTACK
	stackDisabled = 2 // SS_DISABLE
)

// describe returns s with its flags, for a thread whose stack pointer is sp.
func (s SignalStack) describe(sp uintptr) SignalStack {
	switch {
	case s.size == 0:
		s.flags = stackDisabled
	case sp-s.base-1 < s.size:
		s.flags = stackInUse
	}
	return s
}

// SignalStack returns the stack that t's handlers run on.
func (t *Thread) SignalStack() SignalStack {
	return t.signalStack.describe(t.Context().UserFrame().SP)
}

// SetSignalStack changes it, unless t is running on it.
func (t *Thread) SetSignalStack(s SignalStack) unix.Errno {
	switch {
	case t.SignalStack().flags == stackInUse:
		return unix.EPERM
	case s.flags == stackDisabled:
		t.signalStack = SignalStack{}
	case s.flags&^stackInUse != 0:
		return unix.EINVAL
	case s.size < unsafe.Sizeof(signalFrame{}):
		return unix.ENOMEM
	default:
		t.signalStack = SignalStack{base: s.base, size: s.size}
	}
	return 0
}
