//go:build linux

package linux

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// epollLock guards every watch, and the lists that they are on.
var epollLock kernel.Lock

// An epoll watches files for events.
type epoll struct {
	file
	all     list.List[watch]
	stirred list.List[watch] // those whose file has changed since they were last looked at
}

// A watch is one epoll's interest in one descriptor. It ends with either file.
type watch struct {
	epoll  *epoll
	target *file
	fd     int
	event  unix.EpollEvent // what to look for, and the program's own data

	inEpoll, inTarget, inStirred list.Link[watch]
}

const alwaysReported = unix.EPOLLERR | unix.EPOLLHUP

// stir has w looked at by the next wait. epollLock is held.
func (w *watch) stir() {
	if !w.inStirred.Listed() {
		w.epoll.stirred.Append(w, &w.inStirred)
	}
	w.epoll.changed.Signal()
}

// end frees w. epollLock is held.
func (w *watch) end() {
	w.epoll.all.Remove(&w.inEpoll)
	w.epoll.stirred.Remove(&w.inStirred)
	w.target.watches.Remove(&w.inTarget)
	mem.Delete(w)
}

// notifyWatches lets go of the lock after each, which goes to the back of the list.
// Those that have yet to be stirred are thus at its front, whatever happens meanwhile.
func (f *file) notifyWatches() {
	epollLock.Lock()
	for left := f.watches.Len(); left > 0 && f.watches.Len() > 0; left-- {
		w := f.watches.First()
		f.watches.Remove(&w.inTarget)
		f.watches.Append(w, &w.inTarget)
		w.stir()
		epollLock.Unlock()
		epollLock.Lock()
	}
	epollLock.Unlock()
}

func (f *file) unwatch() { endWatches(&f.watches) }

func endWatches(watches *list.List[watch]) {
	for more := true; more; {
		epollLock.Lock()
		w := watches.First()
		if more = w != nil; more {
			w.end()
		}
		epollLock.Unlock()
	}
}

// epoll_create1(flags) opens an epoll.
func (t *thread) epollCreate(a *args) (uintptr, errno) {
	if a.int(0)&^unix.EPOLL_CLOEXEC != 0 {
		return 0, unix.EINVAL
	}
	e := mem.New[epoll](t.process.tier)
	if e == nil {
		return 0, unix.ENOMEM
	}
	e.open(e, unix.O_RDWR)
	return t.process.files.add(&e.file, 0, a.int(0) != 0)
}

func (e *epoll) read(*thread, vm.Buffer) (uintptr, errno)  { return 0, unix.EINVAL }
func (e *epoll) write(*thread, vm.Buffer) (uintptr, errno) { return 0, unix.EINVAL }
func (e *epoll) poll() uint32                              { return 0 }

func (e *epoll) release() {
	endWatches(&e.all)
	mem.Delete(e)
}

func (t *thread) withEpoll(fd int, use func(*epoll) (uintptr, errno)) (uintptr, errno) {
	return t.withFile(fd, func(f *file) (uintptr, errno) {
		if e, ok := f.object.(*epoll); ok {
			return use(e)
		}
		return 0, unix.EINVAL
	})
}

// epoll_ctl(epoll, operation, fd, event) adds, changes or ends a watch, level-
// or edge-triggered. An epoll cannot watch another.
func (t *thread) epollCtl(a *args) (uintptr, errno) {
	const known = unix.EPOLLIN | unix.EPOLLPRI | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET | alwaysReported
	operation, fd := a.int(1), a.int(2)
	var event unix.EpollEvent
	if operation != unix.EPOLL_CTL_DEL && vm.Load(&event, a[3]) != 0 {
		return 0, unix.EFAULT
	}
	return t.withEpoll(a.int(0), func(e *epoll) (uintptr, errno) {
		return t.withFile(fd, func(target *file) (uintptr, errno) {
			switch target.object.(type) {
			case *packedFile, *nullFile:
				return 0, unix.EPERM // always ready
			case *epoll:
				return 0, unix.EINVAL
			}
			if event.Events&^known != 0 {
				return 0, unix.EINVAL
			}
			return 0, e.control(operation, fd, target, event, t.process.tier)
		})
	})
}

func (e *epoll) control(operation, fd int, target *file, event unix.EpollEvent, tier mem.Tier) errno {
	epollLock.Lock()
	defer epollLock.Unlock()
	var w *watch
	for other := range target.watches.All() {
		if other.epoll == e && other.fd == fd {
			w = other
		}
	}
	switch {
	case operation < unix.EPOLL_CTL_ADD || operation > unix.EPOLL_CTL_MOD:
		return unix.EINVAL
	case operation != unix.EPOLL_CTL_ADD && w == nil:
		return unix.ENOENT
	case operation == unix.EPOLL_CTL_DEL:
		w.end()
		return 0
	case operation == unix.EPOLL_CTL_MOD:
	case w != nil:
		return unix.EEXIST
	case target.watches.Len() == abi.MaxWatches:
		return unix.ENOSPC
	default:
		if w = mem.New[watch](tier); w == nil {
			return unix.ENOMEM
		}
		w.epoll, w.target, w.fd = e, target, fd
		e.all.Append(w, &w.inEpoll)
		target.watches.Append(w, &w.inTarget)
	}
	w.event = event
	w.stir()
	return 0
}

// collect fills events from the stirred watches, and returns how many it found.
func (e *epoll) collect(events []unix.EpollEvent) (n int) {
	epollLock.Lock()
	// Each is looked at once at most, though a level-triggered one goes back.
	for left := e.stirred.Len(); left > 0 && n < len(events) && e.stirred.Len() > 0; left-- {
		w := e.stirred.First()
		e.stirred.Remove(&w.inStirred)
		if found := w.target.object.poll() & (w.event.Events | alwaysReported); found != 0 {
			events[n] = w.event
			events[n].Events = found
			n++
			if w.event.Events&unix.EPOLLET == 0 {
				e.stirred.Append(w, &w.inStirred)
			}
		}
		epollLock.Unlock() // let interrupts in
		epollLock.Lock()
	}
	epollLock.Unlock()
	return n
}

var epollWait = kernel.Reason{Name: "epoll", State: abi.Sleeping}

// Go's runtime waits for its timers in epoll_pwait, and asks for 1 ms when it wants
// less. With fineTimers such a wait ends after fineStep, and the runtime looks at its
// timers and waits again. That costs up to 20 wake-ups for each timer, so it is an option.
var fineTimers bool

const fineStep = 50 * time.Microsecond

// epoll_pwait(epoll, events, count, milliseconds, mask) waits for events. A
// signal mask is EINVAL. With timers=fine, a wait of 1 ms is EINTR after 50 µs.
func (t *thread) epollWait(a *args) (uintptr, errno) {
	var events [32]unix.EpollEvent
	count, until := min(a.int(2), len(events)), abi.Never
	if count <= 0 || a[4] != 0 {
		return 0, unix.EINVAL
	}
	if a.int(3) >= 0 {
		until = kernel.Now().Add(time.Duration(a.int(3)) * time.Millisecond)
	}
	cutShort := fineTimers && a.int(3) == 1
	if cutShort {
		until = kernel.Now().Add(fineStep)
	}
	const eventSize = int(unsafe.Sizeof(events[0]))
	return t.withEpoll(a.int(0), func(e *epoll) (uintptr, errno) {
		b, n := vm.Buffer{Address: a[1], Len: uintptr(count * eventSize)}, 0
		if b.First(uintptr(count*eventSize)).FaultIn(arch.Write) != 0 {
			return 0, unix.EFAULT
		}
		err := t.await(func() kernel.Outcome {
			return e.changed.Await(&epollWait, until, func() bool {
				n = e.collect(events[:count])
				return n > 0
			})
		})
		if err == errRestart || err == unix.ETIMEDOUT && cutShort {
			return 0, unix.EINTR
		}
		return uintptr(n), b.Put(vm.BytesOf(&events)[:n*eventSize])
	})
}
