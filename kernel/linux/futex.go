//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// All in this file is called with interrupts off.

// The operations.
const (
	futexWait    = 0
	futexWake    = 1
	futexLock    = 6
	futexUnlock  = 7
	futexTryLock = 8
	futexPrivate = 128
)

// futex(address, operation, value, timeout) does FUTEX_WAIT and FUTEX_WAKE and, with
// priority inheritance, FUTEX_LOCK_PI, FUTEX_TRYLOCK_PI and FUTEX_UNLOCK_PI. The most urgent waiter
// is woken first. A wait may end with EINTR while a less urgent thread of the program is starved.
func (t *thread) futex(a *args) (uintptr, errno) {
	key, operation := futexKey{t.process.pid, a[0]}, a.int(1)&^futexPrivate
	switch {
	case operation != futexWait && operation != futexWake && (operation < futexLock || operation > futexTryLock):
		return 0, unix.ENOSYS
	case key.address%4 != 0:
		return 0, unix.EINVAL
	case operation == futexWake:
		return t.wake(key, max(a.int(2), 1)), 0
	case operation == futexWait && a[3] == 0:
		if t.polling.parking = 0; t.mayOutrankSibling() {
			return 0, t.waitWatchfully(key, uint32(a[2]))
		}
		return 0, t.waitOn(key, uint32(a[2]), abi.Never)
	case operation == futexWait:
		return 0, t.waitAWhile(key, uint32(a[2]), a[3])
	}
	return 0, withInterruptsOn(func() errno { return t.inheritingFutex(operation, a[0], a[3]) })
}

func (t *thread) waitAWhile(key futexKey, expected uint32, timeOutAt uintptr) errno {
	var timeOut time.Duration
	if err := withInterruptsOn(func() (err errno) {
		timeOut, err = loadDuration(timeOutAt)
		return err
	}); err != 0 {
		return err
	}
	err := t.waitOn(key, expected, kernel.Now().Add(timeOut))
	if err == unix.ETIMEDOUT && timeOut <= longestPoll && t.mayOutrankSibling() {
		t.favourSibling(polled)
	}
	return noRestart(err)
}

var inFutex = kernel.Reason{Name: "futex", State: abi.Sleeping}

func (t *thread) waitOn(key futexKey, expected uint32, until abi.Time) (err errno) {
	// The word is read under the lock, so a waker that has changed it either
	// stops the wait or finds the waiter. A page cannot come in there, though.
	b := key.bucket()
	var word uint32
	for b.lock.Take(); !arch.LoadUser(&word, key.address); b.lock.Take() {
		b.lock.Drop()
		if err := withInterruptsOn(func() errno { return vm.Load(&word, key.address) }); err != 0 {
			return err
		}
	}
	if word != expected {
		b.lock.Drop()
		return unix.EAGAIN
	}
	b.add(t, key)
	if !t.IsFair() {
		b.rank(t, t.Status().Urgency)
	}
	for err == 0 {
		switch t.SleepUnder(&b.lock, &inFutex, until) {
		case kernel.TimedOut:
			err = unix.ETIMEDOUT
		case kernel.Interrupted:
			b.lock.Drop()
			err = withInterruptsOn(func() errno { return t.heed() })
			b.lock.Take()
		}
		if !t.waiter.waiting() { // a waker has counted this thread, whatever else happened
			b.lock.Drop()
			return 0
		}
	}
	b.remove(t, b.find(key))
	b.lock.Drop()
	return err
}

// wake wakes up to limit waiters, the most urgent first, and returns how many.
func (t *thread) wake(key futexKey, limit int) (woken uintptr) {
	for b := key.bucket(); ; withInterruptsOn(func() errno { return 0 }) {
		b.lock.Take()
		link := b.find(key)
		sleeper := *link
		if sleeper == nil {
			b.lock.Drop()
			return woken
		}
		if b.urgent.root != nil {
			sleeper = b.mostUrgent(sleeper)
		}
		// Threads that wait again must not keep this going for ever.
		limit = min(limit, b.waiters) - 1
		b.remove(sleeper, link)
		cpus := t.WakeUnder(&sleeper.Task)
		b.lock.Drop()
		t.LetRun(cpus)
		if woken++; limit == 0 {
			return woken
		}
	}
}
