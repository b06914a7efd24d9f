//go:build linux

package goruntime

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/rq"
)

// Without a descriptor the kernel cannot tell whom a thread waits for. It has one rule: a thread
// that polls or sleeps lends a turn to the less urgent sibling that has waited longest, whatever
// that one is doing. So none is passed over.
//
// To poll is to yield, or to wait very briefly for a futex. A real-time thread must do that
// several times in a row, since one yield is no wish for a lower class to run. A sleep, which
// sysmon takes every 10 ms, counts only for a fair thread and a sibling that has waited long.
// That is slow help for those who wait at one of the runtime's locks, and sysmon may be among them. So a
// fair thread goes on lending while it waits for a futex, if it has just yielded or has ever slept.

const (
	// longestPoll is the longest time-out, and the longest gap between two in a row.
	longestPoll   = 100 * time.Microsecond
	realTimePolls = 3
	// longWait keeps what sleeps give a starved spinner under 0.4% of a CPU.
	longWait = 50 * time.Millisecond
	// firstPatience is how long a thread waits at a lock before it lends again.
	firstPatience = 2 * time.Millisecond
	// shortestMonitorSleep is less than any of sysmon's, and more than those of the other Ms.
	shortestMonitorSleep = 10 * time.Microsecond
)

// countPoll returns how many t has made in a row, with this one.
func countPoll(t *proc.Thread) int {
	now := kernel.Now()
	if now.Since(t.Polls.Last) > longestPoll {
		t.Polls.Count, t.Polls.First = 0, now
	}
	t.Polls.Count, t.Polls.Last = t.Polls.Count+1, now
	return t.Polls.Count
}

// longestWaiting returns the less urgent sibling of t's that has waited longest of those that suit, or 0.
func longestWaiting(t *proc.Thread, suits func(proc.Sibling) bool) (id abi.TaskID) {
	var room proc.Siblings
	longest := time.Duration(-1)
	for _, s := range t.StarvedSiblings(&room) {
		if s.Waited > longest && suits(s) {
			id, longest = s.ID, s.Waited
		}
	}
	return id
}

// yieldBlind is a yield that may not be the runtime's. If that is known, only a real-time
// thread lends, and only to a sibling on its own CPU, which could otherwise never run.
func yieldBlind(t *proc.Thread, notRuntimes bool) {
	switched := t.Yield()
	if !t.MayOutrankSibling() || t.IsFair() && notRuntimes {
		return
	}
	if !t.IsFair() && switched {
		t.Polls.Count = 0
	} else if t.IsFair() || countPoll(t) >= realTimePolls {
		borrower := longestWaiting(t, func(s proc.Sibling) bool { return !notRuntimes || s.CPU == t.CPU() })
		if borrower != 0 && t.LendUntil(borrower, kernel.Now().Add(rq.TurnLength)) {
			t.Polls.Count = 0
		}
		endPoll(t)
	}
}

var futexWait = kernel.Reason{Name: "futex", State: abi.Sleeping}

// pollFutex is a brief t.FutexWaitFor, which lasts for a whole turn if t lends one.
func pollFutex(t *proc.Thread, address uintptr, expected uint32, timeOut time.Duration) (err unix.Errno) {
	var borrower abi.TaskID
	if t.MayOutrankSibling() && (t.IsFair() || countPoll(t) >= realTimePolls) {
		borrower = longestWaiting(t, func(proc.Sibling) bool { return true })
	}
	until := kernel.Now().Add(timeOut)
	err = unix.ETIMEDOUT
	if borrower != 0 {
		err = t.Nap(proc.Nap{
			Reason: &futexWait, Until: until, Futex: address, Expected: expected,
			Borrower: borrower, LoanUntil: kernel.Now().Add(rq.TurnLength),
		})
	}
	if err == unix.ETIMEDOUT && (borrower == 0 || kernel.Now() < until) {
		err = t.FutexWaitFor(address, expected, until.Since(kernel.Now()))
	}
	return noRestart(err)
}

// starvedOfTurns returns the sibling that t should lend to as it goes to sleep, or 0. With a
// descriptor, one that may hold others up need not have waited long. A lock is no sign of that:
// whoever wants it lends, and a goroutine that is pinned to its P seems to hold one for ever.
func starvedOfTurns(t *proc.Thread, r *Runtime) abi.TaskID {
	return longestWaiting(t, func(s proc.Sibling) bool {
		if s.Waited >= longWait || r == nil {
			return s.Waited >= longWait
		}
		d := r.dutyOf(s)
		return d&(scheduling|collecting) != 0 || d == pausing && r.idlePs() == 0
	})
}

// lendWhileAsleep is the start of a sleep until a time.
func lendWhileAsleep(t *proc.Thread, until abi.Time) unix.Errno {
	t.Polls.Monitors = t.Polls.Monitors || until.Since(kernel.Now()) >= shortestMonitorSleep
	borrower := starvedOfTurns(t, nil)
	if borrower != 0 && t.Nap(proc.Nap{Reason: &sysmonSleep, Until: min(until, kernel.Now().Add(rq.TurnLength)), Borrower: borrower}) == kernel.ErrRestart {
		return unix.EINTR
	}
	return 0
}

// mayBeAtLock reports whether t's wait for a futex looks like one for a lock of the runtime's.
func mayBeAtLock(t *proc.Thread) bool {
	return t.Polls.Monitors || kernel.Now().Since(t.Polls.Last) <= longestPoll
}

// lendWhileWaiting is t.FutexWait, for a thread that mayBeAtLock. The holder may take the lock again
// within its turn, so it can need many. But the wait may be no such thing, so the turns get ever rarer.
func lendWhileWaiting(t *proc.Thread, address uintptr, expected uint32) unix.Errno {
	for patience := firstPatience; ; patience = min(2*patience, 2*longWait) {
		nap := proc.Nap{Reason: &futexWait, Until: kernel.Now().Add(patience), Futex: address, Expected: expected}
		if err := t.Nap(nap); err != unix.ETIMEDOUT {
			return err
		}
		nap.Borrower = longestWaiting(t, func(s proc.Sibling) bool { return s.Waited >= patience/2 })
		if nap.Borrower == 0 {
			continue
		}
		nap.Until = kernel.Now().Add(rq.TurnLength)
		if err := t.Nap(nap); err != unix.ETIMEDOUT {
			return err
		}
	}
}
