//go:build linux

package proc

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A priority-inheriting (PI) futex is a lock whose word holds its owner's id. A program
// takes and releases it by compare-and-swap, and calls the kernel only to wait, or to hand
// it to a waiter. Waiters sleep at a kernel.Turnstile, which makes the owner as urgent as they.
//
// The kernel knows of a futex only while it has waiters. So that waiting never needs
// memory, each thread brings a piFutex along: the first to wait puts its own to use, the
// others leave theirs there as spares, and each takes one away when it stops waiting.

// The bits of the word.
const (
	futexOwner      = 1<<30 - 1
	futexOwnerDied  = 1 << 30
	futexHasWaiters = 1 << 31 // so the owner must unlock through the kernel
)

// A piFutex is one that has waiters, or a spare. Like everything else in this
// file but the word, it is guarded by kernel.DonationLock.
type piFutex struct {
	key       futexKey
	turnstile kernel.Turnstile
	node      tree.Node[piFutex] // in contended
	nextSpare *piFutex
}

var (
	piFutexes mem.Cache[piFutex]
	contended tree.Tree[piFutex] // by key
)

// piState is a thread's part. It has either a spare or a futex that it waits for.
type piState struct {
	spare, waitsFor *piFutex
	address         uintptr     // of the word that it waits for
	exiting         atomic.Bool // so none of its futexes may get a first waiter, and nobody may lend to it
}

func findContended(key futexKey) *piFutex {
	f := contended.Search(func(f *piFutex) bool { return !f.key.before(key) })
	if f == nil || f.key != key {
		return nil
	}
	return f
}

// join makes t a waiter for a futex.
func (t *Thread) join(futex Futex, owner *Thread) {
	key := futex.key
	f, own := findContended(key), t.pi.spare
	if f == nil {
		f = own
		f.key, f.nextSpare = key, nil
		contended.Insert(f, &f.node, func(a, b *piFutex) bool { return a.key.before(b.key) })
	} else {
		own.nextSpare, f.nextSpare = f.nextSpare, own
	}
	t.pi.spare, t.pi.waitsFor, t.pi.address = nil, f, futex.address
	f.turnstile.Add(&t.Task, &owner.Task)
}

// leave follows t's leaving the turnstile. Any thread may call it.
func (t *Thread) leave() {
	f := t.pi.waitsFor
	t.pi.spare, t.pi.waitsFor = f.nextSpare, nil
	if f.nextSpare != nil {
		f.nextSpare = f.nextSpare.nextSpare
	} else {
		contended.Remove(&f.node)
		t.pi.spare = f
	}
}

// loadWord reads a futex's word, having made sure that it can be changed.
func (t *Thread) loadWord(address uintptr) (word uint32, err unix.Errno) {
	if !t.FaultIn(address, arch.Write) {
		return 0, unix.EFAULT
	}
	err = vm.Load(&word, address)
	return word, err
}

var piWait = kernel.Reason{Name: "pi-futex", State: abi.Sleeping}

// LockPI takes a PI futex, waiting until the given time. If that is 0 it does not
// wait, and is EAGAIN instead.
func (t *Thread) LockPI(futex Futex, until abi.Time) unix.Errno {
	address := futex.address
	for waiting := false; !waiting; {
		word, err := t.loadWord(address)
		switch owner := abi.TaskID(word & futexOwner); {
		case err != 0:
			return err
		case owner == t.ID():
			return unix.EDEADLK
		case owner == 0:
			if t.process.space.CompareAndSwap(address, word, word&futexOwnerDied|uint32(t.ID())) {
				return 0
			}
		case until == 0:
			return unix.EAGAIN
		default:
			waiting, err = t.queueBehind(owner, futex, word)
			if err != 0 {
				return err
			}
		}
	}

	err := kernel.Interruptibly(func() kernel.Outcome { return t.AwaitHandOver(&piWait, until) })
	kernel.DonationLock.Lock()
	defer kernel.DonationLock.Unlock()
	if t.pi.waitsFor == nil { // it was handed over, if only just now
		return 0
	}
	t.pi.waitsFor.turnstile.StopWaiting(&t.Task)
	t.leave()
	return err
}

// queueBehind makes t a waiter, unless the word has changed meanwhile.
func (t *Thread) queueBehind(id abi.TaskID, futex Futex, word uint32) (waiting bool, err unix.Errno) {
	address, space := futex.address, t.process.space
	queue := func(owner *Thread) {
		kernel.DonationLock.Lock()
		defer kernel.DonationLock.Unlock()
		// The word was read without the lock, so it is checked again before that is
		// dropped. Afterwards is too late: the futex can have gone and come back.
		if refusal := t.refusalToWait(futex, owner); refusal != 0 {
			if space.CompareAndSwap(address, word, word) {
				err = refusal
			}
			return
		}
		waiting = space.CompareAndSwap(address, word, word|futexHasWaiters)
		if waiting {
			t.join(futex, owner)
		}
	}
	if !kernel.WithTask(id, func(task *kernel.Task) { queue(threadOf(task)) }) {
		queue(nil)
	}
	return waiting, err
}

// refusalToWait says why t may not wait for a futex whose word names owner, if it may not.
func (t *Thread) refusalToWait(futex Futex, owner *Thread) unix.Errno {
	switch f := findContended(futex.key); {
	case owner == nil || owner.process != t.process && !futex.Shared():
		return unix.ESRCH
	case f == nil && owner.pi.exiting.Load(): // if it had waiters, the owner would still pass it on
		return unix.ESRCH
	case f != nil && f.turnstile.Owner() != &owner.Task: // the program has spoiled the word
		return unix.EINVAL
	case t.MayWaitFor(&owner.Task):
		return 0
	}
	owner.RecallLoanInChain()
	if !t.MayWaitFor(&owner.Task) {
		return unix.EDEADLK
	}
	return 0
}

// UnlockPI gives a PI futex that t owns to its most urgent waiter.
func (t *Thread) UnlockPI(futex Futex) unix.Errno {
	for {
		word, err := t.loadWord(futex.address)
		switch {
		case err != 0:
			return err
		case abi.TaskID(word&futexOwner) != t.ID():
			return unix.EPERM
		}
		if done, err := t.tryUnlock(futex, word); done {
			return err
		}
	}
}

// tryUnlock is not done if the word has changed meanwhile.
func (t *Thread) tryUnlock(futex Futex, word uint32) (done bool, err unix.Errno) {
	kernel.DonationLock.Lock()
	defer kernel.DonationLock.Unlock()
	f, address := findContended(futex.key), futex.address
	switch {
	case f == nil:
		return t.process.space.CompareAndSwap(address, word, 0), 0
	case f.turnstile.Owner() != &t.Task: // the program has spoiled the word
		return true, unix.EINVAL
	}
	done = t.process.space.CompareAndSwap(address, word, uint32(f.turnstile.First().ID())|futexHasWaiters)
	if done {
		f.handOver()
	}
	return done, 0
}

func (f *piFutex) handOver() {
	next := threadOf(f.turnstile.First())
	f.turnstile.HandOver()
	next.leave()
}

// releasePIFutexes passes on the futexes that the exiting thread t owns and others wait for,
// and marks their words to say that their owner died. It returns any loans too.
// By now t holds no kernel.Mutex.
func (t *Thread) releasePIFutexes() {
	for more := true; more; {
		kernel.DonationLock.Lock()
		t.pi.exiting.Store(true)
		next := t.FirstDonor()
		more = next != nil
		if more && threadOf(next).pi.waitsFor == nil {
			threadOf(next).loan.Recall()
		} else if more {
			// The word is reached through the waiter, since t may have unmapped it. If it is not as it
			// should be, the program has spoiled it.
			waiter := threadOf(next)
			f, space := waiter.pi.waitsFor, waiter.process.space
			var word uint32
			space.Peek(vm.BytesOf(&word), waiter.pi.address)
			space.CompareAndSwap(waiter.pi.address, word, uint32(next.ID())|futexHasWaiters|futexOwnerDied)
			f.handOver()
		}
		kernel.DonationLock.Unlock()
	}
}
