//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/mem"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// A priority-inheriting futex is a lock whose word names its holder. While
// threads wait for it, the holder runs as urgently as the most urgent of them,
// and so on along a chain of holders that wait in their turn.

// The bits of the word.
const (
	lockHolder     = 1<<30 - 1
	lockHolderDied = 1 << 30
	lockHasWaiters = 1 << 31 // so the holder must unlock through the kernel
)

// inheritLock guards every thread's inheritance.
var inheritLock kernel.Lock

// An inheritance is a thread's place in the chains. The kernel keeps nothing
// for a lock itself: its waiters are found on its holder's list.
type inheritance struct {
	waiters list.List[thread] // for any of the locks that it holds
	gone    bool              // it is exiting, and takes no more

	// While it waits.
	link    list.Link[thread]
	holder  *thread
	address uintptr
	urgency rq.Urgency
	granted atomic.Bool
}

// maxChain bounds the work of following one. A longer chain is EDEADLK.
const maxChain = 32

var lockWait = kernel.Reason{Name: "pi-futex", State: abi.Sleeping}

// inheritingFutex carries out one of the three operations. The time-out is a time
// on the wall clock.
func (t *thread) inheritingFutex(operation int, address, timeOutAt uintptr) errno {
	switch {
	case operation == futexUnlock:
		return t.unlockInheriting(address)
	case operation == futexTryLock:
		return t.lockInheriting(address, 0)
	case timeOutAt == 0:
		return t.lockInheriting(address, rq.Never)
	}
	until, err := loadDuration(timeOutAt)
	if err != 0 {
		return err
	}
	return t.lockInheriting(address, max(rq.Time(until-vdso.bootTime), 1))
}

// loadLock reads a lock's word, having made sure that it can be changed.
func (t *thread) loadLock(address uintptr) (word uint32, err errno) {
	if t.resolve(address, arch.Write) != mem.OK {
		return 0, unix.EFAULT
	}
	err = load(&word, address)
	return word, err
}

// lockInheriting takes a lock, waiting until the given time. If that is 0 it
// does not wait.
func (t *thread) lockInheriting(address uintptr, until rq.Time) errno {
	for waiting := false; !waiting; {
		word, err := t.loadLock(address)
		switch holder := abi.TaskID(word & lockHolder); {
		case err != 0:
			return err
		case holder == t.ID():
			return unix.EDEADLK
		case holder == 0:
			if t.process.space.CompareAndSwap(address, word, word&lockHolderDied|uint32(t.ID())) {
				return 0
			}
		case until == 0:
			return unix.EAGAIN
		default:
			if waiting, err = t.queueBehind(holder, address, word); err != 0 {
				return err
			}
		}
	}

	in := &t.inheritance
	err := t.await(func() kernel.Outcome { return t.Await(&lockWait, until, func() bool { return in.granted.Load() }) })
	inheritLock.Lock()
	defer inheritLock.Unlock()
	if in.granted.Load() {
		return 0
	}
	holder := in.holder
	t.waitFor(nil)
	holder.inherit()
	return err
}

// queueBehind makes t a waiter, unless the word has changed meanwhile.
func (t *thread) queueBehind(id abi.TaskID, address uintptr, word uint32) (waiting bool, err errno) {
	err = unix.ESRCH
	kernel.WithTask(id, func(task *kernel.Task) {
		holder, in := threadOf(task), &t.inheritance
		inheritLock.Lock()
		defer inheritLock.Unlock()
		if holder == nil || holder.process != t.process || holder.inheritance.gone {
			return
		}
		length := 0
		for next := holder; next != nil; next = next.inheritance.holder {
			if length++; next == t || length > maxChain {
				err = unix.EDEADLK
				return
			}
		}
		if err = 0; t.process.space.CompareAndSwap(address, word, word|lockHasWaiters) {
			in.address, in.urgency, waiting = address, t.Status().Urgency, true
			in.granted.Store(false)
			t.waitFor(holder)
			holder.inherit()
		}
	})
	// The holder may have unlocked and then exited since the word was read.
	if now, _ := t.loadLock(address); err != 0 && now != word {
		err = 0
	}
	return waiting, err
}

// waitFor moves t to another holder's list, or to none.
func (t *thread) waitFor(holder *thread) {
	in := &t.inheritance
	if in.holder != nil {
		in.holder.inheritance.waiters.Remove(&in.link)
	}
	if in.holder = holder; holder != nil {
		holder.inheritance.waiters.Append(t, &in.link)
	}
}

// inherit gives t what its waiters lend, and passes that along its chain.
func (t *thread) inherit() {
	for n := 0; t != nil && n < maxChain; n, t = n+1, t.inheritance.holder {
		var lent rq.Urgency
		for waiter := range t.inheritance.waiters.All() {
			lent = lent.Max(waiter.inheritance.urgency)
		}
		t.Inherit(lent)
		t.inheritance.urgency = t.Status().Urgency
	}
}

// urgencyChanged is called after a change of t's settings.
func (t *thread) urgencyChanged() {
	inheritLock.Lock()
	defer inheritLock.Unlock()
	if t.inheritance.holder != nil {
		t.inherit()
	}
}

// unlockInheriting gives a lock that t holds to its most urgent waiter.
func (t *thread) unlockInheriting(address uintptr) errno {
	for {
		word, err := t.loadLock(address)
		if err != 0 {
			return err
		}
		if abi.TaskID(word&lockHolder) != t.ID() {
			return unix.EPERM
		}
		inheritLock.Lock()
		heir, next := t.heirOf(address), uint32(0)
		if heir != nil {
			next = uint32(heir.ID()) | lockHasWaiters
		}
		done := t.process.space.CompareAndSwap(address, word, next)
		if done && heir != nil {
			t.bequeath(heir)
		}
		inheritLock.Unlock()
		if done {
			return 0
		}
	}
}

// heirOf returns the most urgent waiter for one of t's locks, the earliest of
// equals, or nil.
func (t *thread) heirOf(address uintptr) (heir *thread) {
	for waiter := range t.inheritance.waiters.All() {
		if in := &waiter.inheritance; in.address == address && (heir == nil || in.urgency.Exceeds(heir.inheritance.urgency)) {
			heir = waiter
		}
	}
	return heir
}

// bequeath makes heir the holder of the lock that it waits for.
func (t *thread) bequeath(heir *thread) {
	heir.waitFor(nil)
	for waiter := range t.inheritance.waiters.All() {
		if waiter.inheritance.address == heir.inheritance.address {
			waiter.waitFor(heir)
		}
	}
	heir.inherit()
	heir.inheritance.granted.Store(true)
	heir.Wake()
	t.inherit()
}

// abandonLocks passes on, marked as the dead's, the locks that t holds and
// others wait for. t is the caller, and is exiting.
func (t *thread) abandonLocks() {
	for more := true; more; {
		inheritLock.Lock()
		t.inheritance.gone = true
		waiter := t.inheritance.waiters.First()
		if more = waiter != nil; more {
			address := waiter.inheritance.address
			heir := t.heirOf(address)
			// If the word is not as it should be, the program has spoiled it.
			var word uint32
			load(&word, address)
			t.process.space.CompareAndSwap(address, word, uint32(heir.ID())|lockHasWaiters|lockHolderDied)
			t.bequeath(heir)
		}
		inheritLock.Unlock()
	}
}
