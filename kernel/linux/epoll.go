//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/goruntime"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// epoll_create1(flags) opens an epoll.
func epollCreate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(0)&^unix.EPOLL_CLOEXEC != 0 {
		return 0, unix.EINVAL
	}
	f, err := vfs.NewEpoll(t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	return install(t, f, 0, a.int(0) != 0)
}

// epoll_ctl(epoll, operation, fd, event) adds, changes or ends a watch, level-
// or edge-triggered, or for one event. An epoll cannot watch another.
func epollCtl(t *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno) {
	e, operation, fd := f.Epoll(), a.int(1), a.fd(2)
	var event unix.EpollEvent
	switch {
	case operation != unix.EPOLL_CTL_DEL && vm.Load(&event, a[3]) != 0:
		return 0, unix.EFAULT
	case e == nil:
		return 0, unix.EINVAL
	}
	return withFile(t, fd, func(target *vfs.File) (uintptr, unix.Errno) {
		return 0, e.Control(operation, fd, target, event, t.Process().Tier())
	})
}

// epoll_pwait(epoll, events, count, milliseconds, mask) waits for events. A
// signal mask is EINVAL. Go's runtime is woken exactly when its next timer is due.
func epollWait(t *proc.Thread, f *vfs.File, a *args) (uintptr, unix.Errno) {
	e, events := f.Epoll(), vm.Buffer{Address: a[1], Len: uintptr(a.int(2)) * vfs.EventSize}
	if e == nil || a.int(2) <= 0 || a[4] != 0 {
		return 0, unix.EINVAL
	}
	switch n, err := goruntime.EpollWait(t, a.fd(0), e, events, time.Duration(a.int(3))*time.Millisecond); err {
	case unix.ETIMEDOUT:
		return 0, 0
	case kernel.ErrRestart:
		return 0, unix.EINTR
	default:
		return uintptr(n), err
	}
}
