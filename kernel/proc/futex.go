//go:build linux

package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// Futexes are how threads hand over a CPU, so everything in this file is called with
// interrupts off, and turns them on only for its slow cases.

// FutexWait sleeps until a FutexWake, if the word at an address is as expected. If it is
// not, that is EAGAIN.
func (t *Thread) FutexWait(address uintptr, expected uint32) unix.Errno {
	return t.waitOn(t.PrivateFutex(address), expected, &futexWait, abi.Never)
}

// FutexWaitFor is FutexWait with a time-out, after which it is ETIMEDOUT.
func (t *Thread) FutexWaitFor(address uintptr, expected uint32, timeOut time.Duration) unix.Errno {
	return t.FutexWaitUntil(t.PrivateFutex(address), expected, min(kernel.Now().Add(timeOut), abi.Never-1))
}

// FutexWaitUntil is the same for any futex, and a time that may be Never.
func (t *Thread) FutexWaitUntil(f Futex, expected uint32, until abi.Time) unix.Errno {
	err := t.waitOn(f, expected, &futexWait, until)
	if err == kernel.ErrRestart && until != abi.Never {
		return unix.EINTR // or the time-out would start afresh
	}
	return err
}

var futexWait = kernel.Reason{Name: "futex", State: abi.Sleeping}

func (t *Thread) waitOn(f Futex, expected uint32, reason *kernel.Reason, until abi.Time) (err unix.Errno) {
	// The word is read under the lock, so a waker that has changed it either
	// stops the wait or finds the waiter. A page cannot come in there, though.
	key, address := f.key, f.address
	b := key.bucket()
	var word uint32
	for b.lock.Take(); !arch.LoadUser(&word, address); b.lock.Take() {
		b.lock.Drop()
		arch.EnableInterrupts()
		err = vm.Load(&word, address)
		arch.DisableInterrupts()
		if err != 0 {
			return err
		}
	}
	if word != expected {
		b.lock.Drop()
		return unix.EAGAIN
	}
	b.add(t, key)
	if !t.IsFair() {
		b.setPriority(t, t.Status().Effective)
	}
	for err == 0 {
		switch t.SleepUnder(&b.lock, reason, until) {
		case kernel.TimedOut:
			err = unix.ETIMEDOUT
		case kernel.Interrupted:
			b.lock.Drop()
			arch.EnableInterrupts()
			if t.MustLeaveCall() {
				err = kernel.ErrRestart
			}
			arch.DisableInterrupts()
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

// FutexWake wakes up to limit waiters, the most urgent first, and returns how many.
//
// It can be preempted between two of them, and meanwhile one that it has woken may wait
// again. So it wakes only those that were waiting when it began.
func (t *Thread) FutexWake(f Futex, limit int) (woken uintptr) {
	t.CalledWake = true
	key := f.key
	b := key.bucket()
	b.lock.Take()
	for last := b.last; ; b.lock.Take() {
		link := b.find(key)
		sleeper := *link
		if sleeper == nil || sleeper.waiter.arrival > last {
			b.lock.Drop()
			return woken
		}
		if !b.urgent.Empty() {
			sleeper = b.mostUrgent(sleeper, last)
		}
		alone := sleeper.waiter.next == sleeper
		b.remove(sleeper, link)
		mayLend, claimed := sleeper.napping, sleeper.Claim()
		b.lock.Drop()
		if mayLend {
			t.ReturnLoan() // or its lender would wait behind it
		}
		if claimed {
			t.HandOver(&sleeper.Task)
		} else {
			t.LetRun(0)
		}
		woken++
		if alone || int(woken) >= limit {
			return woken
		}
		arch.EnableInterrupts() // let any that are waiting in
		arch.DisableInterrupts()
	}
}
