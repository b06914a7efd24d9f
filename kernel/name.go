package kernel

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// A threadName tells a thread from the others of its program. It is kept apart
// from the program's name, which changes only at an exec, so that a panic or the watchdog
// can print that one without a lock.
type threadName struct {
	lock arch.SpinLock // nothing is locked under it
	text abi.Name
}

// SetName gives t a name of its own, for ps and traces. Any task may call it.
// The threads that t starts do not inherit the name.
func (t *Task) SetName(name abi.Name) {
	t.threadName.lock.Lock()
	t.threadName.text = name
	t.threadName.lock.Unlock()
}

// ThreadName returns what SetName last set, which is empty at first.
func (t *Task) ThreadName() abi.Name {
	t.threadName.lock.Lock()
	defer t.threadName.lock.Unlock()
	return t.threadName.text
}
