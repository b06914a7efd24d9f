package kernel

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
	"github.com/lagom-os/lagom/rq"
)

// A PreemptibleLock guards what the whole machine shares, and leaves interrupts on. So it does not delay
// a task that has no use for it. It is like Linux's spinlock_t under PREEMPT_RT. Its holder does bounded
// work, and sleeps only for another such lock. An interrupt handler cannot take it.
//
// A waiter spins for as long as the holder is running. If the holder has been preempted, the waiter
// sleeps and donates its priority. It differs from a Mutex in three ways:
//
//   - Nobody can starve the holder. Even a fair waiter lifts it above the fair class and out of its
//     group's quota, and one that has waited for holderPatience lifts it above every class.
//   - Unlock wakes the waiters to try again, and hands nothing over. Otherwise two tasks that
//     take it in a loop would, once they had met, switch at every turn: a lock convoy.
//   - A task that the holder wakes does not preempt it before Unlock, since it would most often want the lock next.
//
// The zero PreemptibleLock is unlocked.
type PreemptibleLock struct {
	holder    atomic.Pointer[Task] // as a Mutex's
	turnstile Turnstile
}

// preemption is a task's part in all its PreemptibleLocks. Only the task uses it, and WakeAfter while it holds one.
type preemption struct {
	locks    uint8 // that it holds
	deferred bool  // it has woken a task for its own CPU meanwhile
}

// holderPatience is how long a real-time task may keep a holder from its CPU, while another task waits.
const holderPatience = time.Millisecond

var (
	aboveFair = rq.EffectivePriority{RealTime: 1}
	aboveAll  = rq.EffectivePriority{Due: 1}

	lockWait = Reason{"lock", abi.Uninterruptible}
)

// Lock takes l.
func (l *PreemptibleLock) Lock() {
	if checks.On {
		enterScheduler() // which panics if the caller could not sleep
		arch.EnableInterrupts()
	}
	t := Current()
	if !swapHolder(&l.holder, nil, t) {
		l.contend(t)
	}
	t.preemption.locks++
}

func (l *PreemptibleLock) contend(t *Task) {
	for least := aboveFair; ; {
		switch holder := l.holder.Load(); {
		case holder == t:
			panic("a task took a lock twice")
		case holder == nil:
			if l.holder.CompareAndSwap(nil, t) {
				return
			}
		case isRunning(holder):
			arch.Relax()
		case !l.queue(t, least):
		case l.await(t, least == aboveAll) == TimedOut:
			least = aboveAll
		}
	}
}

// queue puts t at l's turnstile, unless l has changed hands meanwhile.
func (l *PreemptibleLock) queue(t *Task, least rq.EffectivePriority) (queued bool) {
	DonationLock.Lock()
	defer DonationLock.Unlock()
	switch holder := l.holder.Load(); {
	case holder == &contended:
		l.turnstile.AddAtLeast(t, l.turnstile.Owner(), least)
	case holder != nil && l.holder.CompareAndSwap(holder, &contended):
		// Now the holder cannot unlock, and so cannot exit, without DonationLock.
		l.turnstile.AddAtLeast(t, holder, least)
	default:
		return false
	}
	return true
}

// await sleeps until l is unlocked, or t's patience runs out. Either way t has then left the turnstile.
func (l *PreemptibleLock) await(t *Task, forEver bool) Outcome {
	until := abi.Never
	if !forEver {
		until = Now().Add(holderPatience)
	}
	t.AwaitHandOver(&lockWait, until)

	DonationLock.Lock()
	defer DonationLock.Unlock()
	holder := l.turnstile.Owner()
	if l.turnstile.StopWaiting(t) {
		return Ready
	}
	if l.turnstile.First() == nil {
		l.holder.Store(holder)
	}
	return TimedOut
}

// Unlock releases l, which the caller holds. A task that was woken under it may then preempt the caller.
func (l *PreemptibleLock) Unlock() {
	t := Current()
	if !swapHolder(&l.holder, t, nil) {
		l.releaseWaiters()
	}
	p := &t.preemption
	p.locks--
	if p.deferred && p.locks == 0 {
		p.deferred = false
		restoreInterrupts(arch.DisableInterrupts())
	}
}

// releaseWaiters finds few of them, since the first has the holder run ahead of most that could follow.
func (l *PreemptibleLock) releaseWaiters() {
	DonationLock.Lock()
	defer DonationLock.Unlock()
	l.holder.Store(nil)
	l.turnstile.WakeAll()
}
