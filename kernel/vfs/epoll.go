//go:build linux

package vfs

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// An Epoll watches files for events. Each watch is an entry in its file's wait queue:
//
//  1. The file notifies its queue, which puts the watch on the epoll's ready list.
//  2. That wakes the threads in Wait.
//  3. One of them takes the watch off the list, and polls the file for what holds by then.
//
// Those steps take the locks of that one file and that one epoll, and no others.
type Epoll struct {
	File
	all list.List[watch] // guarded by watchLock

	// A file's Poll is called under this lock. Closing the file takes it too, to end the watch,
	// so the file cannot be freed meanwhile.
	lock     kernel.Lock
	ready    readyList
	listener kernel.Listener // or nil: see Listen
}

// watchLock guards the making and the ending of every watch, and nothing that an event
// does. A watch ends with its file or with its epoll, and those may close at the same moment.
var watchLock kernel.Lock

// A watch is one epoll's interest in one descriptor.
type watch struct {
	epoll  *Epoll
	target *File
	fd     FD
	entry  kernel.Watcher

	inEpoll, inTarget list.Link[watch]

	// Guarded by the epoll's lock.
	event   unix.EpollEvent // what to look for, and the program's own data
	spent   bool            // it has had its one event, under EPOLLONESHOT
	inReady list.Link[watch]
}

var (
	epolls  mem.Cache[Epoll]
	watches mem.Cache[watch]
)

func (w *watch) wanted() kernel.Events {
	if w.spent {
		return 0
	}
	return kernel.Events(w.event.Events&^(unix.EPOLLET|unix.EPOLLONESHOT)) | alwaysReported
}

// A readyList holds the watches whose files may have something to report, oldest first.
// It is an epoll without its locks and its waiting.
type readyList struct{ list.List[watch] }

func (r *readyList) add(w *watch) {
	if !w.inReady.Listed() {
		r.Append(w, &w.inReady)
	}
}

// pollFirst takes off the first watch, and reports whether it has an event. If so, and
// the watch is level-triggered, it goes to the back of the list to be polled again.
func (r *readyList) pollFirst(event *unix.EpollEvent) bool {
	w := r.First()
	r.Remove(&w.inReady)
	found := w.target.ops.Poll() & w.wanted()
	if found == 0 {
		return false
	}
	*event = w.event
	event.Events = uint32(found)
	w.spent = w.event.Events&unix.EPOLLONESHOT != 0
	if w.event.Events&unix.EPOLLET == 0 && !w.spent {
		r.Append(w, &w.inReady)
	}
	return true
}

// NewEpoll opens an epoll that watches nothing.
func NewEpoll(tier mem.Tier) (*File, unix.Errno) {
	e := epolls.New(tier)
	if e == nil {
		return nil, unix.ENOMEM
	}
	e.init(e, unix.O_RDWR)
	return &e.File, 0
}

// Epoll returns the epoll that f is, or nil.
func (f *File) Epoll() *Epoll {
	e, _ := f.ops.(*Epoll)
	return e
}

// Notified implements kernel.Listener.
func (w *watch) Notified() {
	e := w.epoll
	e.lock.Lock()
	e.ready.add(w)
	if e.listener != nil && !e.queue.HasSleepers() {
		e.listener.Notified()
	}
	e.lock.Unlock()
	e.queue.Notify(Readable)
}

// Listen has l told of each event that finds no thread waiting in e. A nil l ends that. It
// reports false if e has a listener already.
func (e *Epoll) Listen(l kernel.Listener) bool {
	e.lock.Lock()
	defer e.lock.Unlock()
	if l != nil && e.listener != nil {
		return false
	}
	e.listener = l
	return true
}

// MayBeReady reports false if Wait would find nothing.
func (e *Epoll) MayBeReady() bool {
	e.lock.Lock()
	defer e.lock.Unlock()
	return e.ready.Len() > 0
}

// Control does epoll_ctl's operation to the watch of a descriptor, whose file is target.
func (e *Epoll) Control(operation int, fd FD, target *File, event unix.EpollEvent, tier mem.Tier) unix.Errno {
	const known = unix.EPOLLIN | unix.EPOLLPRI | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET | unix.EPOLLONESHOT | uint32(alwaysReported)
	switch {
	case target.seeks():
		return unix.EPERM // it is always ready
	case target.Epoll() != nil, event.Events&^known != 0, operation < unix.EPOLL_CTL_ADD, operation > unix.EPOLL_CTL_MOD:
		return unix.EINVAL
	}
	watchLock.Lock()
	defer watchLock.Unlock()
	w := e.find(fd, target)
	switch {
	case operation == unix.EPOLL_CTL_ADD && w != nil:
		return unix.EEXIST
	case operation == unix.EPOLL_CTL_ADD:
		return e.add(fd, target, event, tier)
	case w == nil:
		return unix.ENOENT
	case operation == unix.EPOLL_CTL_MOD:
		w.set(event)
	default:
		w.end()
	}
	return 0
}

// find, add, set and end are called under watchLock.

func (e *Epoll) find(fd FD, target *File) *watch {
	for w := range target.watches.All() {
		if w.epoll == e && w.fd == fd {
			return w
		}
	}
	return nil
}

func (e *Epoll) add(fd FD, target *File, event unix.EpollEvent, tier mem.Tier) unix.Errno {
	if target.watches.Len() == abi.MaxWatches {
		return unix.ENOSPC
	}
	w := watches.New(tier)
	if w == nil {
		return unix.ENOMEM
	}
	w.epoll, w.target, w.fd = e, target, fd
	e.all.Append(w, &w.inEpoll)
	target.watches.Append(w, &w.inTarget)
	w.set(event)
	return 0
}

func (w *watch) set(event unix.EpollEvent) {
	w.epoll.lock.Lock()
	w.event, w.spent = event, false
	wanted := w.wanted()
	w.epoll.lock.Unlock()
	w.target.queue.Watch(&w.entry, wanted, w)
	w.Notified() // the file may be ready already
}

func (w *watch) end() {
	e := w.epoll
	w.target.queue.Unwatch(&w.entry)
	e.lock.Lock()
	e.ready.Remove(&w.inReady)
	e.lock.Unlock()
	w.target.watches.Remove(&w.inTarget)
	e.all.Remove(&w.inEpoll)
	watches.Delete(w)
}

// endWatches ends those of a file or an epoll that is closing, one in each hold of the lock.
func endWatches(all *list.List[watch]) {
	for more := true; more; {
		watchLock.Lock()
		w := all.First()
		more = w != nil
		if more {
			w.end()
		}
		watchLock.Unlock()
	}
}

// Collect fills events from the ready list, and returns how many it found. It polls each
// watch once at most, and lets interrupts in after each.
func (e *Epoll) Collect(events []unix.EpollEvent) (n int) {
	for left := math.MaxInt; left > 0 && n < len(events); left-- {
		e.lock.Lock()
		left = min(left, e.ready.Len())
		if left > 0 && e.ready.pollFirst(&events[n]) {
			n++
		}
		e.lock.Unlock()
	}
	return n
}

var epollWait = kernel.Reason{Name: "epoll", State: abi.Sleeping}

// Wait fills events with some that hold, and returns how many. If there are none it sleeps
// until there are, or fails as kernel.Interruptibly does.
func (e *Epoll) Wait(events []unix.EpollEvent, until abi.Time) (n int, err unix.Errno) {
	err = kernel.Interruptibly(func() kernel.Outcome {
		return e.queue.Await(Readable, &epollWait, until, func() bool {
			n = e.Collect(events)
			return n > 0
		})
	})
	return n, err
}

// Read implements Operations. An epoll can be neither read, written nor watched.
func (e *Epoll) Read(vm.Buffer) (uintptr, unix.Errno) { return 0, unix.EINVAL }

// Write implements Operations.
func (e *Epoll) Write(vm.Buffer) (uintptr, unix.Errno) { return 0, unix.EINVAL }

// Poll implements Operations.
func (e *Epoll) Poll() kernel.Events { return 0 }

// Memory implements Operations.
func (e *Epoll) Memory() uint64 {
	watchLock.Lock()
	defer watchLock.Unlock()
	return uint64(unsafe.Sizeof(*e) + uintptr(e.all.Len())*unsafe.Sizeof(watch{}))
}

// Release implements Operations.
func (e *Epoll) Release() {
	endWatches(&e.all)
	epolls.Delete(e)
}
