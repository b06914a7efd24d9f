//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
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

// inheritLock guards lockWaiters and every thread's inheritance.
var inheritLock kernel.Lock

// lockWaiters has a claim for every waiting thread. The kernel keeps nothing for a
// lock itself: the first of its waiters, the heir, stands for them all. So handing
// it over takes no longer for a crowd than finding the next heir does.
var lockWaiters struct {
	claims
	tickets uint64
}

// An inheritance is a thread's place in the chains.
type inheritance struct {
	loans claims // of the heirs to the locks that it holds
	gone  bool   // it is exiting, so none of its locks may get a first waiter

	claim   claim // in lockWaiters while it waits; otherwise it has no thread
	granted atomic.Bool

	// While it is an heir.
	holder *thread
	loan   claim // names no lock, so that loans are in order of urgency
}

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
		return t.lockInheriting(address, abi.Never)
	}
	until, err := loadDuration(timeOutAt)
	if err != 0 {
		return err
	}
	return t.lockInheriting(address, max(abi.Time(until-vdso.bootTime), 1))
}

// loadLock reads a lock's word, having made sure that it can be changed.
func (t *thread) loadLock(address uintptr) (word uint32, err errno) {
	if t.resolve(address, arch.Write) != vm.OK {
		return 0, unix.EFAULT
	}
	err = vm.Load(&word, address)
	return word, err
}

// lockInheriting takes a lock, waiting until the given time. If that is 0 it
// does not wait.
func (t *thread) lockInheriting(address uintptr, until abi.Time) errno {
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
	t.stopWaiting().inherit()
	return err
}

// queueBehind makes t a waiter, unless the word has changed meanwhile.
func (t *thread) queueBehind(id abi.TaskID, address uintptr, word uint32) (waiting bool, err errno) {
	lock, space := futexKey{t.process.pid, address}, t.process.space
	queue := func(holder *thread) {
		inheritLock.Lock()
		defer inheritLock.Unlock()
		// The word was read without inheritLock, so it is checked again before that is
		// dropped. Afterwards is too late: the lock can have gone and come back.
		if refusal := t.refusalToWait(lock, holder); refusal != 0 {
			if space.CompareAndSwap(address, word, word) {
				err = refusal
			}
		} else if waiting = space.CompareAndSwap(address, word, word|lockHasWaiters); waiting {
			lockWaiters.tickets++
			t.inheritance.granted.Store(false)
			t.startWaiting(lock, lockWaiters.tickets, holder)
			holder.inherit()
		}
	}
	if !kernel.WithTask(id, func(task *kernel.Task) { queue(threadOf(task)) }) {
		queue(nil)
	}
	return waiting, err
}

// refusalToWait says why t may not wait for a lock whose word names holder, if it may not.
func (t *thread) refusalToWait(lock futexKey, holder *thread) errno {
	switch known := holderOf(lock); {
	case holder == nil || holder.process != t.process:
		return unix.ESRCH
	case known == nil && holder.inheritance.gone: // a lock with waiters has yet to be passed on
		return unix.ESRCH
	case known != nil && known != holder: // the program has spoiled the word
		return unix.EINVAL
	}
	length := 0
	for next := holder; next != nil; next = next.waitsFor() {
		if length++; next == t || length > abi.MaxLockChain {
			return unix.EDEADLK
		}
	}
	return 0
}

// heirTo returns the most urgent waiter for a lock, the earliest of equals, or nil.
func heirTo(lock futexKey) *thread {
	if c := lockWaiters.first(lock); c != nil {
		return c.thread
	}
	return nil
}

// holderOf returns the holder of a lock that has waiters, or else nil.
func holderOf(lock futexKey) *thread {
	if heir := heirTo(lock); heir != nil {
		return heir.inheritance.holder
	}
	return nil
}

// waitsFor returns the holder of the lock that t waits for, or nil.
func (t *thread) waitsFor() *thread {
	if c := &t.inheritance.claim; c.thread != nil {
		return holderOf(c.lock)
	}
	return nil
}

// lend has a lock's heir, if it has one, lend its urgency to the holder.
func lend(lock futexKey, holder *thread) {
	if heir := heirTo(lock); heir != nil {
		in := &heir.inheritance
		in.holder, in.loan = holder, claim{urgency: in.claim.urgency, ticket: in.claim.ticket, thread: heir}
		holder.inheritance.loans.add(&in.loan)
	}
}

// recall undoes lend, and returns the holder that had the loan, or nil.
func recall(lock futexKey) (holder *thread) {
	if heir := heirTo(lock); heir != nil {
		holder = heir.inheritance.holder
		holder.inheritance.loans.remove(&heir.inheritance.loan)
	}
	return holder
}

func (t *thread) startWaiting(lock futexKey, ticket uint64, holder *thread) {
	recall(lock)
	t.inheritance.claim = claim{lock: lock, urgency: t.Status().Urgency, ticket: ticket, thread: t}
	lockWaiters.add(&t.inheritance.claim)
	lend(lock, holder)
}

// stopWaiting returns the holder that t waited for.
func (t *thread) stopWaiting() *thread {
	c := &t.inheritance.claim
	holder := recall(c.lock)
	lockWaiters.remove(c)
	c.thread = nil
	lend(c.lock, holder)
	return holder
}

// inherit gives t what its waiters lend, and passes that along its chain.
func (t *thread) inherit() {
	for range abi.MaxLockChain {
		var lent rq.Urgency
		if loan := t.inheritance.loans.first(futexKey{}); loan != nil {
			lent = loan.urgency
		}
		t.Inherit(lent)
		t.rerank()
		c := &t.inheritance.claim
		if c.thread == nil || c.urgency == t.Status().Urgency {
			return
		}
		holder := t.stopWaiting()
		t.startWaiting(c.lock, c.ticket, holder)
		t = holder
	}
}

// urgencyChanged is called after a change of t's settings.
func (t *thread) urgencyChanged() {
	inheritLock.Lock()
	defer inheritLock.Unlock()
	t.rerank()
	if t.inheritance.claim.thread != nil {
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
		heir, next := heirTo(futexKey{t.process.pid, address}), uint32(0)
		if heir != nil && heir.inheritance.holder != t { // the program has spoiled the word
			inheritLock.Unlock()
			return unix.EINVAL
		}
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

// bequeath makes heir the holder of the lock that it waits for.
func (t *thread) bequeath(heir *thread) {
	lock := heir.inheritance.claim.lock
	heir.stopWaiting()
	recall(lock)
	lend(lock, heir)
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
		loan := t.inheritance.loans.first(futexKey{})
		if more = loan != nil; more {
			heir := loan.thread
			address := heir.inheritance.claim.lock.address
			// If the word is not as it should be, the program has spoiled it.
			var word uint32
			vm.Load(&word, address)
			t.process.space.CompareAndSwap(address, word, uint32(heir.ID())|lockHasWaiters|lockHolderDied)
			t.bequeath(heir)
		}
		inheritLock.Unlock()
	}
}
