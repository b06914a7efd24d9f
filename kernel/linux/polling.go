//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// Go's runtime knows nothing of priorities, and often needs one of its threads to take a
// step. If that thread is less urgent it may not run for a long time or, behind the one
// that waits for it, at all. So a thread that shows a sign of such waiting does a likely
// sibling a favour: see rq.Queue.Favour.
//
//	sign                               suspects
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
	// How long a suspect waits for a favour that nobody has polled for. Every starved
	// spinner has a signal to take, so that wait must keep it within a nice 19 share.
	stuckInMidStep  = 10 * time.Millisecond
	stuckWithSignal = 100 * time.Millisecond
	// parkingTurns is how many favours a thread may need to get from a SIGURG to parking.
	parkingTurns = 8
	// maxSiblings bounds the threads that one sign looks at.
	maxSiblings = 16
)

// A sign is how a thread has shown that it may be waiting for a sibling.
type sign uint8

const (
	polled sign = iota
	wantsLock
	ticked
)

// polling is what a thread shows of these signs. Its siblings use the last two
// without its knowing, so they are only hints.
type polling struct {
	yields         int // in a row, that let no other task run
	last, searched abi.Time

	inCall  bool
	parking int // the favours left for that
}

func (p *polling) inMidStep() bool { return p.inCall || p.parking > 0 }

// mayOutrankSibling spares a program whose threads are all alike the rest of this file.
func (t *thread) mayOutrankSibling() bool { return t.Rank() > rq.Rank(t.process.lowest.Load()) }

// noteRank follows t's start, and every change of its settings. processLock is held.
func (t *thread) noteRank() {
	own := t.Status().Attributes
	if p, rank := t.process, uint32(own.Rank()); rank < p.lowest.Load() || p.threads.Len() == 1 && t.link.Listed() {
		p.lowest.Store(rank)
	}
}

// yielded follows a yield of t's.
func (t *thread) yielded(switched bool) {
	p, now := &t.polling, kernel.Now()
	if switched || now.Since(p.last) > longestPoll {
		p.yields = 0
	}
	p.yields, p.last = p.yields+1, now
	if (p.yields >= realTimePolls || t.IsFair()) && now.Since(p.searched) >= longestPoll/2 {
		p.searched = now
		t.favourSibling(polled)
	}
}

// waitWatchfully is a futex wait with no time-out. If the others all wait too, sysmon
// among them, nobody is left to show a sign. So while there is a suspect, t wakes to look.
func (t *thread) waitWatchfully(key futexKey, expected uint32) errno {
	now, why := kernel.Now(), ticked
	if now.Since(t.polling.last) <= longestPoll {
		why = wantsLock
	}
	if why == ticked && !t.IsFair() || !t.favourSibling(why) {
		return t.waitOn(key, expected, abi.Never)
	}
	if err := t.waitOn(key, expected, now.Add(stuckInMidStep)); err != unix.ETIMEDOUT {
		return err
	}
	return unix.EINTR
}

// favourSibling goes on round t's program from where the last search ended. It reports
// whether it saw a starved thread in mid-step. Interrupts are off.
func (t *thread) favourSibling(why sign) (sawMidStep bool) {
	p := t.process
	var cpus abi.CPUSet
	processLock.Lock()
	for n := min(p.threads.Len(), maxSiblings); n > 0 && cpus == 0; n-- {
		other := p.nextToFavour()
		if other.Rank() >= t.Rank() || other.Asleep() {
			continue
		}
		if why == wantsLock { // it may not get its turn yet, and t will not yield again
			other.polling.parking = max(other.polling.parking, 2)
		}
		midStep, signalled := other.polling.inMidStep(), other.Interrupted()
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
		if cpus, starved = t.Favour(&other.Task, waited); cpus != 0 {
			other.polling.parking--
		}
		sawMidStep = sawMidStep || midStep && starved
	}
	processLock.Unlock()
	t.LetRun(cpus)
	return sawMidStep
}

func (p *process) nextToFavour() *thread {
	if p.lastFavoured != nil {
		p.lastFavoured = p.lastFavoured.link.Next()
	}
	if p.lastFavoured == nil {
		p.lastFavoured = p.threads.First()
	}
	return p.lastFavoured
}
