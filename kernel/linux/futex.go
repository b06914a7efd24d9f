//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/kernel/list"
	"github.com/lagom-os/lagom/rq"
)

// A futexKey names a futex. Programs share no memory, so every one is private.
type futexKey struct {
	pid     abi.TaskID
	address uintptr
}

// A futexWaiter is guarded by its bucket's lock.
type futexWaiter struct {
	link  list.Link[thread]
	key   futexKey
	woken atomic.Bool
}

// A futexBucket holds the waiters whose keys hash alike, longest waiting first.
type futexBucket struct {
	lock    kernel.Lock
	waiters list.List[thread]
	_       [32]byte // a cache line each
}

const futexHashBits = 10

var futexBuckets [1 << futexHashBits]futexBucket

func (k futexKey) bucket() *futexBucket {
	const goldenRatio = 0x9e3779b97f4a7c15 // of 2^64: the product's top bits depend on all of the key's
	return &futexBuckets[(uint64(k.address)+uint64(k.pid))*goldenRatio>>(64-futexHashBits)]
}

var futexWait = kernel.Reason{Name: "futex", State: abi.Sleeping}

// futex(address, operation, value, timeout) does FUTEX_WAIT and FUTEX_WAKE and, with
// priority inheritance, FUTEX_LOCK_PI, FUTEX_TRYLOCK_PI and FUTEX_UNLOCK_PI.
func (t *thread) futex(a args) (uintptr, errno) {
	const wait, wake, lock, unlock, tryLock, private = 0, 1, 6, 7, 8, 128
	key := futexKey{t.process.pid, a[0]}
	operation := a.int(1) &^ private
	switch {
	case operation != wait && operation != wake && (operation < lock || operation > tryLock):
		return 0, unix.ENOSYS
	case key.address%4 != 0:
		return 0, unix.EINVAL
	case operation == wake:
		return key.wake(max(a.int(2), 1)), 0
	case operation == unlock:
		return 0, t.unlockInheriting(key.address)
	case operation == tryLock:
		return 0, t.lockInheriting(key.address, 0)
	case operation == lock && a[3] == 0:
		return 0, t.lockInheriting(key.address, rq.Never)
	case a[3] == 0:
		return 0, t.waitOn(key, uint32(a[2]), rq.Never)
	}
	timeOut, err := loadDuration(a[3])
	if err != 0 {
		return 0, err
	}
	if operation == lock { // its time-out is a time on the wall clock
		return 0, t.lockInheriting(key.address, max(rq.Time(timeOut-vdso.bootTime), 1))
	}
	return 0, noRestart(t.waitOn(key, uint32(a[2]), kernel.Now().Add(timeOut)))
}

func (t *thread) waitOn(key futexKey, expected uint32, until rq.Time) errno {
	// The word is read under the lock, so a waker that has changed it either
	// stops the wait or finds the waiter. A page cannot come in there, though.
	b, w := key.bucket(), &t.waiter
	var word uint32
	for b.lock.Lock(); load(&word, key.address) != 0; b.lock.Lock() {
		b.lock.Unlock()
		if err := load(&word, key.address); err != 0 {
			return err
		}
	}
	if word != expected {
		b.lock.Unlock()
		return unix.EAGAIN
	}
	w.key = key
	w.woken.Store(false)
	b.waiters.Append(t, &w.link)
	b.lock.Unlock()

	err := t.await(func() kernel.Outcome {
		return t.Await(&futexWait, until, func() bool { return w.woken.Load() })
	})

	b.lock.Lock()
	if !b.waiters.Remove(&w.link) {
		err = 0 // a waker has counted this thread, whatever else happened
	}
	b.lock.Unlock()
	return err
}

// wake wakes up to limit waiters, and returns how many.
func (k futexKey) wake(limit int) (woken uintptr) {
	const batch = 8 // for each hold of the lock
	b := k.bucket()
	for limit > 0 {
		b.lock.Lock()
		// Threads that wait again must not keep this going for ever.
		limit = min(limit, b.waiters.Len())
		n := 0
		for t := range b.waiters.All() {
			if n == min(limit, batch) {
				break
			}
			if t.waiter.key == k {
				b.waiters.Remove(&t.waiter.link)
				t.waiter.woken.Store(true)
				t.Wake()
				n++
			}
		}
		b.lock.Unlock()
		woken, limit = woken+uintptr(n), limit-n
		if n < batch {
			break
		}
	}
	return woken
}
