//go:build linux

package linux

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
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

func withEpoll(t *proc.Thread, fd vfs.FD, use func(*vfs.Epoll) (uintptr, unix.Errno)) (uintptr, unix.Errno) {
	return withFile(t, fd, func(f *vfs.File) (uintptr, unix.Errno) {
		if e := f.Epoll(); e != nil {
			return use(e)
		}
		return 0, unix.EINVAL
	})
}

// epoll_ctl(epoll, operation, fd, event) adds, changes or ends a watch, level-
// or edge-triggered, or for one event. An epoll cannot watch another.
func epollCtl(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	operation, fd := a.int(1), a.fd(2)
	var event unix.EpollEvent
	if operation != unix.EPOLL_CTL_DEL && vm.Load(&event, a[3]) != 0 {
		return 0, unix.EFAULT
	}
	return withEpoll(t, a.fd(0), func(e *vfs.Epoll) (uintptr, unix.Errno) {
		return withFile(t, fd, func(target *vfs.File) (uintptr, unix.Errno) {
			return 0, e.Control(operation, fd, target, event, t.Process().Tier())
		})
	})
}

// epoll_pwait(epoll, events, count, milliseconds, mask) waits for events. A
// signal mask is EINVAL. Go's runtime is woken exactly when its next timer is due.
func epollWait(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var events [32]unix.EpollEvent
	count, timeOut := min(a.int(2), len(events)), time.Duration(a.int(3))*time.Millisecond
	if count <= 0 || a[4] != 0 {
		return 0, unix.EINVAL
	}
	const eventSize = int(unsafe.Sizeof(events[0]))
	return withEpoll(t, a.fd(0), func(e *vfs.Epoll) (uintptr, unix.Errno) {
		b := vm.Buffer{Address: a[1], Len: uintptr(count * eventSize)}
		if err := b.FaultIn(arch.Write); err != 0 {
			return 0, err
		}
		n, err := goruntime.EpollWait(t, a.fd(0), e, events[:count], timeOut)
		if err == kernel.ErrRestart || err == unix.EINTR {
			return 0, unix.EINTR
		}
		return uintptr(n), b.Put(vm.BytesOf(&events)[:n*eventSize])
	})
}
