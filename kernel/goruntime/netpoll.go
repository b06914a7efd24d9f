//go:build linux

package goruntime

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// An M with nothing to do waits in epoll_pwait, for input and for the program's next timer at
// once. That call counts in milliseconds, but the M has just stored the exact time in
// sched.pollUntil, so the kernel waits until then.

// fineStep is for a program without a descriptor. Its runtime asks for 1 ms when it wants less. With
// FineTimers such a wait ends after fineStep, and the runtime looks at its timers and waits again.
// That costs up to 20 wake-ups for each timer, so it is an option.
const fineStep = 50 * time.Microsecond

// EpollWait is e.Wait for t, with a time-out that is endless if it is negative. fd is e's.
func EpollWait(t *proc.Thread, fd vfs.FD, e *vfs.Epoll, events vm.Buffer, timeOut time.Duration) (int, unix.Errno) {
	r := runtimeOf(t)
	own := r != nil && r.owns(fd, e)
	if own {
		r.alarm.polls.Add(1)
	}
	if timeOut == 0 {
		n, err := e.Collect(events)
		if own && n > 0 && r.alarm.isFor(t) {
			r.alarm.input.Store(true)
		}
		return n, err
	}

	until := abi.Never
	if timeOut > 0 {
		until = kernel.Now().Add(timeOut)
	}
	switch {
	case own:
		return r.awaitWork(e, events, until)
	case r == nil && options.FineTimers && timeOut == time.Millisecond:
		n, err := e.Wait(events, kernel.Now().Add(fineStep))
		if err == unix.ETIMEDOUT {
			err = unix.EINTR
		}
		return n, err
	}
	return e.Wait(events, until)
}

// awaitWork is the wait of an M that has nothing to do.
func (r *Runtime) awaitWork(e *vfs.Epoll, events vm.Buffer, until abi.Time) (int, unix.Errno) {
	if until != abi.Never {
		until = exactly(until, variable[abi.Time](r.Vars.PollUntil))
	}
	r.alarm.pollerSleeps(until, r.idle())
	n, err := e.Wait(events, until)
	r.alarm.pollerWakes(n > 0, !options.ReadOnly && r.idlePs() == 0)
	return n, err
}

// exactly returns the end of a wait that was asked to last until a time, if the runtime
// really wants it to end at another. The runtime rounds down, but never to 0.
func exactly(asked, wanted abi.Time) abi.Time {
	if 0 < wanted && wanted < asked.Add(time.Millisecond) {
		return wanted
	}
	return asked
}

// owns reports whether an epoll is the runtime's own, and if so listens to it from now on.
func (r *Runtime) owns(fd vfs.FD, e *vfs.Epoll) bool {
	return r.epoll.Load() == e || r.adopt(fd, e)
}

func (r *Runtime) adopt(fd vfs.FD, e *vfs.Epoll) bool {
	if r.epoll.Load() != nil || vfs.FD(variable[int32](r.Vars.EpollFD)) != fd || !e.Listen(&r.alarm) {
		return false
	}
	if !r.epoll.CompareAndSwap(nil, e) { // the program has changed its descriptors under its runtime
		e.Listen(nil)
		return false
	}
	e.Ref()
	return true
}
