//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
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

// EventSize is that of an event in a program's buffer.
const EventSize = unsafe.Sizeof(unix.EpollEvent{})

// pollFirst takes off the first watch, and puts its event in b if it has one. If so, and the watch
// is level-triggered, it goes to the back of the list to be polled again. After EFAULT nothing has changed.
func (r *readyList) pollFirst(b *vm.Buffer) unix.Errno {
	w := r.First()
	event := w.event
	event.Events = uint32(w.target.ops.Poll() & w.wanted())
	if event.Events != 0 && b.Put(vm.BytesOf(&event)) != 0 {
		return unix.EFAULT
	}
	r.Remove(&w.inReady)
	if event.Events != 0 {
		w.spent = w.event.Events&unix.EPOLLONESHOT != 0
		if w.event.Events&unix.EPOLLET == 0 && !w.spent {
			r.Append(w, &w.inReady)
		}
	}
	return 0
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
	e.lock.Take()
	e.ready.add(w)
	if e.listener != nil && !e.queue.HasSleepers() {
		e.listener.Notified()
	}
	e.lock.Drop()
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
	w.epoll.lock.Take()
	w.event, w.spent = event, false
	wanted := w.wanted()
	w.epoll.lock.Drop()
	w.target.queue.Watch(&w.entry, wanted, w)
	w.Notified() // the file may be ready already
}

func (w *watch) end() {
	e := w.epoll
	w.target.queue.Unwatch(&w.entry)
	e.lock.Take()
	e.ready.Remove(&w.inReady)
	e.lock.Drop()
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

// collect fills b, which has room for an event at least, from the ready list. It polls each watch once at most,
// and lets interrupts in after each. It takes no page fault: that is EFAULT, unless it has found some by then.
func (e *Epoll) collect(b vm.Buffer) (n int, err unix.Errno) {
	room := b.Len
	e.lock.Lock()
	for left := e.ready.Len(); left > 0; left = min(left-1, e.ready.Len()) {
		if err = e.ready.pollFirst(&b); err != 0 || left == 1 || b.Len < EventSize {
			break
		}
		e.lock.Unlock()
		e.lock.Lock()
	}
	e.lock.Unlock()
	if b.Len == room {
		return 0, err
	}
	return int((room - b.Len) / EventSize), 0
}

// mends reports whether an error was only for a page of b that was absent, and is now present.
func mends(err unix.Errno, b vm.Buffer) bool {
	return err == unix.EFAULT && b.First(EventSize).FaultIn(arch.Write) == 0
}

// Collect fills b with some events that hold, and returns how many.
func (e *Epoll) Collect(b vm.Buffer) (int, unix.Errno) {
	for {
		if n, err := e.collect(b); err == 0 || !mends(err, b) {
			return n, err
		}
	}
}

var epollWait = kernel.Reason{Name: "epoll", State: abi.Sleeping}

// Wait is Collect, but if there are none it sleeps until there are, or fails as kernel.Interruptibly does.
func (e *Epoll) Wait(b vm.Buffer, until abi.Time) (n int, err unix.Errno) {
	for again := true; again; again = mends(err, b) {
		if cut := kernel.Interruptibly(func() kernel.Outcome {
			return e.queue.Await(Readable, &epollWait, until, func() bool {
				n, err = e.collect(b)
				return n > 0 || err != 0
			})
		}); cut != 0 {
			return 0, cut
		}
	}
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
