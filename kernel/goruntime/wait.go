//go:build linux

package goruntime

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/goabi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/rq"
)

// This file is priority inheritance through the runtime. A futex's address says what its
// waiter wants:
//
//	sched.stopnote, sched.safePointNote   the other Ms to stop, or to reach a safe point
//	its own m.waitsema                    one of the runtime's locks
//	its own m.park                        the world to start again, or a P for its locked goroutine
//
// The runtime does not record which M is in the way, but each M's state says whether it can be: see
// dutyOf. The waiter lends to the one of those that has waited longest, and chooses again when that
// one blocks, or after a short time. That way it follows the work from thread to thread.
// Say that a FIFO thread wakes while a nice 19 one is stopping the world:
//
//	the FIFO thread finds no P, and parks
//	it lends to an IDLE thread that has been asked to stop, which stops
//	then to the nice 19 thread, which finishes and starts the world
//	then to the M that finds the FIFO thread's goroutine, and hands it a P

// A cause is why a thread waits in the runtime.
type cause struct {
	reason kernel.Reason
	event  abi.EventKind
	// The duties with which a thread is likely to be in the way, and with which it can be.
	likely, possible duty
}

var (
	forP      = cause{kernel.Reason{Name: "go-p", State: abi.Sleeping}, abi.EventAwaitsP, scheduling, anyDuty}
	forWorld  = cause{kernel.Reason{Name: "go-world", State: abi.Sleeping}, abi.EventAwaitsWorld, pausing | scheduling, anyDuty}
	forOthers = cause{kernel.Reason{Name: "go-others", State: abi.Sleeping}, abi.EventAwaitsOthers, pausing | scheduling, anyDuty}
	forLock   = cause{kernel.Reason{Name: "go-lock", State: abi.Sleeping}, abi.EventAwaitsLock, scheduling, locking}
	forStep   = cause{kernel.Reason{Name: "go-lock", State: abi.Sleeping}, abi.EventAwaitsLock, pausing | locking, anyDuty}

	// An M with no goroutine is not held up by a stopped world, but its program is. It lends on that one's behalf.
	forProgram = cause{kernel.Reason{Name: "futex", State: abi.Sleeping}, 0, pausing | scheduling, anyDuty}
)

// causeOf returns why an M waits at a futex, or nil if it waits for nothing that it could hasten.
func (v *view) causeOf(own m, address uintptr) *cause {
	switch {
	case own == 0:
		return nil
	case address == uintptr(v.Vars.StopNote), address == uintptr(v.Vars.SafePointNote):
		return &forOthers
	case address == at(own, v.M.WaitSema):
		return &forLock
	case address != at(own, v.M.Park) && address != uintptr(v.Vars.SysmonNote):
		return nil
	}
	switch locked, stopped := load[g](at(own, v.M.LockedG)), v.worldStopped(); {
	case locked == 0 && stopped:
		return &forProgram
	case locked == 0 || v.status(locked) != goabi.GRunnable:
		return nil
	case stopped:
		return &forWorld
	}
	return &forP
}

// FutexWait is t.FutexWait, in a process that is Uneven or traced. Interrupts are off.
func FutexWait(t *proc.Thread, address uintptr, expected uint32) unix.Errno {
	if t.ReturnLoan() {
		defer t.LetRun(0)
	}
	if r := runtimeOf(t); r != nil && r.causeOf(mOf(t), address) != nil {
		if over, err := r.waitLending(t, address, expected, kernel.Now(), abi.Never); over {
			return err
		}
	} else if r == nil && t.IsFair() && t.MayOutrankSibling() && mayBeAtLock(t) {
		return lendWhileWaiting(t, address, expected)
	}
	return t.FutexWait(address, expected)
}

// FutexWaitFor is t.FutexWaitFor. Interrupts are off.
func FutexWaitFor(t *proc.Thread, address uintptr, expected uint32, timeOut time.Duration) unix.Errno {
	if t.ReturnLoan() {
		defer t.LetRun(0)
	}
	r, since := runtimeOf(t), kernel.Now()
	polls := timeOut <= longestPoll && (r == nil && t.Uneven() || r != nil && r.causeOf(mOf(t), address) == &forOthers)
	if polls {
		since, timeOut = beginPoll(t, timeOut)
		defer endPoll(t)
	}
	switch {
	case r == nil && polls:
		return pollFutex(t, address, expected, timeOut)
	case r == nil:
	case (t.Uneven() || t.Traced()) && r.causeOf(mOf(t), address) != nil:
		until := kernel.Now().Add(timeOut)
		if over, err := r.waitLending(t, address, expected, since, until); over {
			return noRestart(err)
		}
		timeOut = until.Since(kernel.Now())
	case address == uintptr(r.Vars.SysmonNote) && r.alarm.isFor(t) && r.idle():
		return r.doze(t, address, expected, timeOut)
	}
	return t.FutexWaitFor(address, expected, timeOut)
}

// beginPoll is for a brief wait. A thread that stops the world makes one after another, and signals the others
// again after each. On a slow machine, all the time that those get can go on the signal's handler, for ever. So
// a run of polls counts as one wait, whose start it returns, and its time-outs and its loans grow with its age.
func beginPoll(t *proc.Thread, asked time.Duration) (since abi.Time, timeOut time.Duration) {
	now := kernel.Now()
	if now.Since(t.Polls.Last) > longestLoan {
		t.Polls.First = now
	}
	return t.Polls.First, max(asked, min(now.Since(t.Polls.First)/4, longestLoan))
}

func endPoll(t *proc.Thread) { t.Polls.Last = kernel.Now() }

// noRestart is for a wait whose time-out would start afresh.
func noRestart(err unix.Errno) unix.Errno {
	if err == kernel.ErrRestart {
		return unix.EINTR
	}
	return err
}

const (
	// A real-time waiter chooses again soon, since its borrower may be back in its own
	// goroutine. The time doubles while the choice stays the same, as it must on a slow machine.
	firstRealTimeLoan = 50 * time.Microsecond
	longestLoan       = 2 * rq.TurnLength
)

// waitLending waits at one of the runtime's futexes for as long as that has a cause, and reports
// whether the wait is over. It leaves the futex between naps, which loses no wake-up, since
// the runtime changes the word first.
func (r *Runtime) waitLending(t *proc.Thread, address uintptr, expected uint32, since, until abi.Time) (over bool, err unix.Errno) {
	w := waiter{Runtime: r, thread: t, since: since, traced: t.Traced()}
	arch.EnableInterrupts()
	defer arch.DisableInterrupts()
	defer w.finish()
	for {
		why := r.causeOf(mOf(t), address)
		if why == nil || why == &forProgram && !w.standsForProgram() {
			return false, 0
		}
		markParked(t, why != &forLock && why != &forOthers)
		nap := w.plan(why, until)
		nap.Futex, nap.Expected = address, expected
		if err = t.Nap(nap); err != unix.ETIMEDOUT || kernel.Now() >= until {
			return true, err
		}
	}
}

// A waiter is the state of one thread's wait.
type waiter struct {
	*Runtime
	thread       *proc.Thread
	since        abi.Time
	traced       bool // so its cause must be kept up to date
	watchesWorld bool

	why      *cause // as last recorded
	borrower abi.TaskID
	step     time.Duration
	tried    pSet // by freeAP
	began    rq.Status
}

// standsForProgram lets one idle M at a time do that.
func (w *waiter) standsForProgram() bool {
	w.watchesWorld = w.watchesWorld || w.thread.MayOutrankSibling() && w.worldWatch.CompareAndSwap(false, true)
	return w.watchesWorld
}

// plan returns the next nap of a wait that is to end at a time.
func (w *waiter) plan(why *cause, until abi.Time) proc.Nap {
	t, lends := w.thread, w.thread.MayOutrankSibling()
	var borrower abi.TaskID
	if why == &forP && !options.ReadOnly && w.idlePs() == 0 && isRealTime(t) {
		borrower = w.freeAP()
	}
	if borrower == w.borrower && w.step == longestLoan { // that is getting nowhere
		borrower = 0
	}
	if borrower == 0 && lends {
		borrower = w.inTheWay(why)
	}

	longest := longestLoan
	if borrower == 0 && t.IsFair() && !w.traced {
		longest = sysmonPeriod
	}
	switch {
	case w.step != 0 && borrower == w.borrower:
		w.step = min(2*w.step, longest)
	case t.IsFair(), why == &forWorld: // while the world is stopped, no borrower can be back in its goroutine
		w.step = rq.TurnLength
	default: // on a slow machine, short loans to each in turn can all go on switches and signals
		w.step = min(max(firstRealTimeLoan, kernel.Now().Since(w.since)/4), longestLoan)
	}
	w.record(why, borrower)

	nap := proc.Nap{Reason: &why.reason, Until: until, Borrower: borrower}
	if next := kernel.Now().Add(w.step); borrower != 0 || lends || w.traced {
		nap.Until = min(next, until)
		nap.LoanUntil = next // even past until: the runtime would only ask the borrower again
	}
	return nap
}

// isRealTime reports whether t is above the fair class in its own right.
func isRealTime(t *proc.Thread) bool { return !t.IsFair() && !t.Status().Attributes.Policy.IsFair() }

func (w *waiter) record(why *cause, borrower abi.TaskID) {
	if why.event != 0 && (why != w.why || borrower != w.borrower) {
		if w.why == nil {
			w.began = w.thread.Status()
		}
		w.why = why
		w.thread.Record(why.event, borrower)
	}
	w.borrower = borrower
}

func (w *waiter) finish() {
	markParked(w.thread, false)
	w.thread.Polls.Last = kernel.Now()
	if w.watchesWorld {
		w.worldWatch.Store(false)
	}
	if w.why != nil {
		w.thread.Record(abi.EventWaitOver, 0)
		if w.thread.Uneven() {
			w.thread.CountAsWaiting(&w.began)
		}
	}
}

// headStart is what a thread that can be in the way has over one that seems not to be, and
// what one that is likely to be has over that.
const headStart = time.Millisecond

// inTheWay returns the less urgent sibling to lend to, or 0 if none can be in the way. It is the one that
// has waited longest during this wait, with its head start. So a loan to the wrong thread,
// which keeps the right one from running, is never repeated for long.
func (w *waiter) inTheWay(why *cause) (id abi.TaskID) {
	var room proc.Siblings
	var longest, waited time.Duration
	some, sofar := false, kernel.Now().Since(w.since)
	for _, s := range w.thread.StarvedSiblings(&room) {
		d, claim := w.dutyOf(s), min(s.Waited, sofar)
		if d&why.possible != 0 {
			some, claim = true, claim+headStart
			if d&why.likely != 0 {
				claim += headStart
			}
		}
		if claim > longest || claim == longest && s.Waited > waited {
			id, longest, waited = s.ID, claim, s.Waited
		}
	}
	if !some {
		return 0
	}
	return id
}

// freeAP is for a real-time thread whose goroutine is ready while every P is taken. It has the goroutine
// of one P preempted, and returns the thread that is to do that, if the waiter can help it. Otherwise 0.
// A goroutine may be long in stopping, so the next call tries another.
func (w *waiter) freeAP() abi.TaskID {
	t := w.thread
	ready := load[g](at(mOf(t), w.M.LockedG))
	i := w.victimFor(ready, w.tried)
	if i < 0 {
		w.tried = 0
		return 0
	}
	w.tried |= 1 << i
	runner, s := w.sightOf(w.allP().at(i))
	thread := w.threadOf(runner)
	if runner == 0 || s.running != 0 && !t.RequestPreemption(thread, uintptr(s.running)) {
		return 0
	}
	return longestWaiting(t, func(s proc.Sibling) bool { return s.ID == thread })
}

// Yield is t.Yield in a process that is Uneven. Interrupts are off.
//
// The runtime yields while it spins: for a lock, or until a goroutine stops. It has no
// wish to let just anyone run, and a Deadline thread would give up its budget.
func Yield(t *proc.Thread) {
	r, pc := runtimeOf(t), goabi.Address(t.Context().UserFrame().PC)
	if r == nil || pc < r.Code.Yield || pc >= r.Code.YieldEnd {
		yieldBlind(t, r != nil)
		return
	}
	if !t.MayOutrankSibling() || !r.lendForStep(t) {
		t.Yield()
	}
}

func (r *Runtime) lendForStep(t *proc.Thread) (lent bool) {
	polls := countPoll(t)
	w := waiter{Runtime: r, thread: t, since: t.Polls.First}
	arch.EnableInterrupts()
	borrower := w.inTheWay(&forStep)
	arch.DisableInterrupts()
	if borrower == 0 {
		return false
	}
	length := rq.TurnLength
	if !t.IsFair() {
		length = firstRealTimeLoan << min(polls-1, 3)
	}
	w.record(&forStep, borrower)
	lent = t.LendUntil(borrower, kernel.Now().Add(length))
	w.finish()
	return lent
}
