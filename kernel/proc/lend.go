//go:build linux

package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// This file lets a thread sleep while a less urgent sibling runs in its place. Package
// goruntime decides when, and for which.

// Uneven reports whether the threads of t's process have ever differed in urgency. If
// not, none has anything to lend to another.
func (t *Thread) Uneven() bool { return t.process.uneven.Load() }

// MayOutrankSibling reports false if t's process has had no thread that is less urgent than t.
func (t *Thread) MayOutrankSibling() bool { return t.Rank() > rq.Rank(t.process.lowestRank.Load()) }

// noteRank follows t's start, and every change of its settings. processLock is held.
func (t *Thread) noteRank() {
	own := t.Status().Attributes
	p, rank := t.process, uint32(own.Rank())
	switch lowest := p.lowestRank.Load(); {
	case p.threads.Len() == 1 && t.link.Listed():
		p.lowestRank.Store(rank)
		p.uneven.Store(false)
	case rank != lowest:
		p.lowestRank.Store(min(rank, lowest))
		p.uneven.Store(true)
	}
}

// A Sibling is a thread that is waiting for a CPU.
type Sibling struct {
	ID          abi.TaskID
	CPU         abi.CPU
	Waited, Ran time.Duration // since it last had a CPU, and in all its life
	RuntimeData uintptr
}

// Siblings is room for the result of one search.
type Siblings [8]Sibling

// siblingsPerSearch bounds the time under processLock.
const siblingsPerSearch = 64

// StarvedSiblings returns threads of t's process that are less urgent than t, wait for a CPU, and
// can take a loan. In a large process it finds only some, and the next search goes on from there.
func (t *Thread) StarvedSiblings(room *Siblings) []Sibling {
	p, found := t.process, room[:0]
	processLock.Lock()
	for n := min(p.threads.Len(), siblingsPerSearch); n > 0 && len(found) < len(room); n-- {
		other := p.nextToSearch()
		if other.Asleep() || other.Rank() >= t.Rank() || other.pi.exiting.Load() {
			continue
		}
		if s := other.Status(); !s.Running && !(s.Throttled && t.IsFair()) {
			found = append(found, Sibling{other.ID(), s.CPU, s.Waited, s.Counters.OnCPU, other.RuntimeData.Load()})
		}
	}
	processLock.Unlock()
	return found
}

func (p *Process) nextToSearch() *Thread {
	if p.lastSearched != nil {
		p.lastSearched = p.lastSearched.link.Next()
	}
	if p.lastSearched == nil {
		p.lastSearched = p.threads.First()
	}
	return p.lastSearched
}

// SiblingSleeps reports whether a thread of t's process is asleep in a system call.
func (t *Thread) SiblingSleeps(id abi.TaskID) (asleep bool) {
	t.withSibling(id, func(other *Thread) unix.Errno {
		asleep = other.Asleep()
		return 0
	})
	return asleep
}

// A Nap is a sleep that the kernel itself may cut short, to think again: by SetSignalPending.
type Nap struct {
	Reason *kernel.Reason
	Until  abi.Time

	// If Futex is not 0, the nap is a wait for that futex.
	Futex    uintptr
	Expected uint32

	// If Borrower is not 0, the thread makes a kernel.Loan to that sibling. The nap then
	// also ends when the sibling waits for a futex itself. If the loan is made, the nap may
	// last until LoanUntil, though that is later than Until.
	Borrower  abi.TaskID
	LoanUntil abi.Time
}

// Nap is ETIMEDOUT at its time and if it is cut short, and ErrRestart if there is a signal's handler to
// run. Otherwise it ends as FutexWait does.
func (t *Thread) Nap(n Nap) (err unix.Errno) {
	was := arch.DisableInterrupts()
	lent := n.Borrower != 0 && t.lend(n.Borrower, max(n.Until, n.LoanUntil))
	if lent {
		n.Until = abi.Never // the loan's own timer ends it
	}
	t.napping = true
	if n.Futex != 0 {
		err = t.waitOn(t.PrivateFutex(n.Futex), n.Expected, n.Reason, n.Until)
	} else {
		err = t.napWithoutFutex(n.Reason, n.Until)
	}
	t.napping = false
	if lent {
		t.loan.End(&t.Task)
	}

	arch.EnableInterrupts()
	if err == kernel.ErrRestart && !t.MustLeaveCall() {
		err = unix.ETIMEDOUT
	}
	if was == arch.Off {
		arch.DisableInterrupts()
	}
	return err
}

var loanWait = kernel.Reason{Name: "lending", State: abi.Sleeping}

// LendUntil is a Nap that has no purpose but its loan, and so reports false at once if there can
// be none. Interrupts are off. Any signal is left for the way back to user mode.
func (t *Thread) LendUntil(borrower abi.TaskID, until abi.Time) (lent bool) {
	if !t.lend(borrower, until) {
		return false
	}
	t.napWithoutFutex(&loanWait, abi.Never)
	t.loan.End(&t.Task)
	return true
}

func (t *Thread) napWithoutFutex(reason *kernel.Reason, until abi.Time) unix.Errno {
	t.napLock.Take()
	outcome := kernel.Ready
	for outcome == kernel.Ready {
		outcome = t.SleepUnder(&t.napLock, reason, until)
	}
	t.napLock.Drop()
	if outcome == kernel.Interrupted {
		return kernel.ErrRestart
	}
	return unix.ETIMEDOUT
}

func (t *Thread) lend(id abi.TaskID, until abi.Time) (lent bool) {
	t.withSibling(id, func(borrower *Thread) unix.Errno {
		kernel.DonationLock.Lock()
		lent = !borrower.pi.exiting.Load() && t.loan.Begin(&t.Task, &borrower.Task, until)
		if lent {
			borrower.borrowed.Store(true)
		}
		kernel.DonationLock.Unlock()
		return 0
	})
	return lent
}

// ReturnLoan ends the most urgent loan that t has had, since t has taken the step that its lender
// was waiting for. Any others run their time. If it reports true, t must sleep or call LetRun.
func (t *Thread) ReturnLoan() (mayHaveWoken bool) {
	if !t.borrowed.Load() {
		return false
	}
	kernel.DonationLock.Lock()
	t.borrowed.Store(false)
	if donor := t.FirstDonor(); donor != nil && threadOf(donor) != nil {
		threadOf(donor).loan.Recall()
	}
	kernel.DonationLock.Unlock()
	return true
}

// Polls counts a thread's yields and brief waits that have come in a row.
type Polls struct {
	Count       int
	First, Last abi.Time
	Monitors    bool // it has slept as a monitor thread does, between its looks
}
