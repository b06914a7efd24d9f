//go:build linux

package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// Go's runtime knows nothing of priorities, and often needs one of its threads to take a
// step. If that thread is less urgent it may not run for a long time or, behind the one
// that waits for it, at all. The runtime does not say which thread it waits for. So one
// that shows a symptom of such waiting boosts a likely sibling: see rq.Queue.Boost.
//
//	symptom                            siblings that may be boosted
//	a yield; a short futex time-out    those with a signal to take, or in mid-step
//	yields in a row, if real-time      any on its own CPU, too
//	a yield and then a futex wait      any: it wants one of the runtime's locks
//	nanosleep or another futex wait    the same as the first, once they have waited long
//
// A thread is in mid-step while it is in a call, or has taken a SIGURG and not yet parked.
// It may then hold a P, or a goroutine's stack, that no signal can take from it.

const (
	// longestPoll is the longest time-out, and gap after a yield, that counts as polling.
	longestPoll = 100 * time.Microsecond
	// A real-time thread that yields just once has not asked a lower class to run.
	realTimePolls = 3
	// How long a sibling waits for a boost that nobody has polled for. Every starved
	// spinner has a signal to take, so that wait must keep it within a nice 19 share.
	stuckInMidStep  = 10 * time.Millisecond
	stuckWithSignal = 100 * time.Millisecond
	// boostsToPark is how many a thread may need to get from a SIGURG to parking.
	boostsToPark = 8
	// maxSiblings bounds the threads that one search looks at.
	maxSiblings = 16
)

// A symptom is how a thread has shown that it may be waiting for a sibling.
type symptom uint8

const (
	polled symptom = iota
	wantsLock
	slept
)

// boostHints are what a thread has lately done. Its siblings use the last two without
// a lock, so they may be out of date.
type boostHints struct {
	yields                int // in a row, that let no other task run
	lastYield, lastSearch abi.Time

	inCall       bool
	boostsToPark int // that it may still have
}

func (h *boostHints) inMidStep() bool { return h.inCall || h.boostsToPark > 0 }

// SetInCall marks the start and the end of each system call.
func (t *Thread) SetInCall(in bool) { t.hints.inCall = in }

// mayOutrankSibling spares a process whose threads are all alike the rest of this file.
func (t *Thread) mayOutrankSibling() bool { return t.Rank() > rq.Rank(t.process.lowestRank.Load()) }

// noteRank follows t's start, and every change of its settings. processLock is held.
func (t *Thread) noteRank() {
	own := t.Status().Attributes
	p, rank := t.process, uint32(own.Rank())
	if rank < p.lowestRank.Load() || p.threads.Len() == 1 && t.link.Listed() {
		p.lowestRank.Store(rank)
	}
}

// YieldAndBoost lets any other eligible task run first. If t keeps yielding, it also
// boosts its less urgent siblings. Interrupts are off.
func (t *Thread) YieldAndBoost() {
	switched := t.Yield()
	if t.mayOutrankSibling() {
		t.yielded(switched)
	}
}

func (t *Thread) yielded(switched bool) {
	h, now := &t.hints, kernel.Now()
	if switched || now.Since(h.lastYield) > longestPoll {
		h.yields = 0
	}
	h.yields, h.lastYield = h.yields+1, now
	if (h.yields >= realTimePolls || t.IsFair()) && now.Since(h.lastSearch) >= longestPoll/2 {
		h.lastSearch = now
		t.boostSibling(polled)
	}
}

// waitAndBoost is a futex wait with no time-out. If the others all wait too, sysmon among
// them, nobody is left to show a symptom. So while a sibling is starved in mid-step, t's
// wait ends early with EINTR, and the runtime waits again.
func (t *Thread) waitAndBoost(address uintptr, expected uint32) unix.Errno {
	now, why := kernel.Now(), slept
	if now.Since(t.hints.lastYield) <= longestPoll {
		why = wantsLock
	}
	if why == slept && !t.IsFair() || !t.boostSibling(why) {
		return t.waitOn(address, expected, abi.Never)
	}
	if err := t.waitOn(address, expected, now.Add(stuckInMidStep)); err != unix.ETIMEDOUT {
		return err
	}
	return unix.EINTR
}

// boostSibling goes on round t's process from where the last search ended. It reports
// whether it saw a starved thread in mid-step. Interrupts are off.
func (t *Thread) boostSibling(why symptom) (sawMidStep bool) {
	p := t.process
	var cpus abi.CPUSet
	processLock.Lock()
	for n := min(p.threads.Len(), maxSiblings); n > 0 && cpus == 0; n-- {
		other := p.nextToBoost()
		if other.Rank() >= t.Rank() || other.Asleep() {
			continue
		}
		if why == wantsLock { // it may not get its turn yet, and t will not yield again
			other.hints.boostsToPark = max(other.hints.boostsToPark, 2)
		}
		midStep, signalled := other.hints.inMidStep(), other.SignalPending()
		var waited time.Duration
		switch {
		case why == wantsLock, why == polled && (midStep || signalled || !t.IsFair() && other.CPU() == t.CPU()):
		case midStep:
			waited = stuckInMidStep
		case signalled:
			waited = stuckWithSignal
		default:
			continue
		}
		var starved bool
		cpus, starved = t.Boost(&other.Task, waited)
		if cpus != 0 {
			other.hints.boostsToPark--
		}
		sawMidStep = sawMidStep || midStep && starved
	}
	processLock.Unlock()
	t.LetRun(cpus)
	return sawMidStep
}

func (p *Process) nextToBoost() *Thread {
	if p.lastBoosted != nil {
		p.lastBoosted = p.lastBoosted.link.Next()
	}
	if p.lastBoosted == nil {
		p.lastBoosted = p.threads.First()
	}
	return p.lastBoosted
}
