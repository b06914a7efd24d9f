//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

const signalSetSize = unsafe.Sizeof(proc.SignalSet(0))

// kill(pid, signal) signals the program that the task with that id belongs to, or a process group. A
// spinner ends on any signal that would end a program; other kernel tasks are EPERM.
func kill(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	id, s := a.id(0), unix.Signal(a.int(1))
	switch {
	case id > 0:
		return 0, t.SignalTask(id, 0, s)
	case id == 0:
		id, _, _ = t.GroupOf(0)
	case id != proc.Everyone:
		id = -id
	}
	return 0, t.SignalGroup(id, s)
}

// tgkill(pid, tid, signal) signals one thread.
func tgkill(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.id(0) <= 0 || a.id(1) <= 0 {
		return 0, unix.EINVAL
	}
	return 0, t.SignalTask(a.id(1), a.id(0), unix.Signal(a.int(2)))
}

// rt_sigaction(signal, new, old, setSize) sets a signal's action.
func sigaction(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[3] != signalSetSize {
		return 0, unix.EINVAL
	}
	var action *proc.SignalAction
	if a[1] != 0 {
		action = &proc.SignalAction{}
		if err := vm.Load(action, a[1]); err != 0 {
			return 0, err
		}
	}
	old, err := t.SwapAction(unix.Signal(a.int(0)), action)
	if err != 0 {
		return 0, err
	}
	return 0, vm.StoreOptional(a[2], &old)
}

// rt_sigprocmask(how, new, old, setSize) changes which signals the thread blocks.
func sigprocmask(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[3] != signalSetSize {
		return 0, unix.EINVAL
	}
	old := t.Blocked()
	if a[1] != 0 {
		var set proc.SignalSet
		if err := vm.Load(&set, a[1]); err != 0 {
			return 0, err
		}
		switch a.int(0) {
		case unix.SIG_BLOCK:
			t.SetBlocked(old | set)
		case unix.SIG_UNBLOCK:
			t.SetBlocked(old &^ set)
		case unix.SIG_SETMASK:
			t.SetBlocked(set)
		default:
			return 0, unix.EINVAL
		}
	}
	return 0, vm.StoreOptional(a[2], &old)
}

// rt_sigreturn() resumes what a signal interrupted, from a frame that the handler
// may have edited.
func sigreturn(t *proc.Thread, _ *args) (uintptr, unix.Errno) {
	err := t.ReturnFromHandler()
	return *t.Context().UserFrame().Result(), err
}

// sigaltstack(new, old) sets the stack that the thread's handlers run on.
func sigaltstack(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	old := t.SignalStack()
	if a[0] != 0 {
		var s proc.SignalStack
		if err := vm.Load(&s, a[0]); err != 0 {
			return 0, err
		}
		if err := t.SetSignalStack(s); err != 0 {
			return 0, err
		}
	}
	return 0, vm.StoreOptional(a[1], &old)
}
