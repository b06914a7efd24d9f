package kernel

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Mutex is a lock whose holder may sleep, as it does in a page fault. The holder inherits
// the priority of the tasks that wait, and unlocking hands it to the most urgent of them.
//
// Fair tasks donate nothing, so a fair holder can be starved or throttled while others wait.
// The wait is therefore interruptible, and a Mutex is only for an object whose users have
// chosen to share it. What the whole machine needs goes under a Lock or a PreemptibleLock.
//
// The zero Mutex is unlocked.
type Mutex struct {
	// holder is one of:
	//
	//	nil         it is unlocked
	//	a task      which holds it, and nobody waits
	//	&contended  the turnstile has waiters, and knows who holds it
	//
	// It changes to and from &contended only under DonationLock.
	holder    atomic.Pointer[Task]
	turnstile Turnstile
}

// contended is no task. Only its address is used.
var contended Task

var (
	mutexWait                = Reason{"mutex", abi.Sleeping}
	uninterruptibleMutexWait = Reason{"mutex", abi.Uninterruptible}
)

// Lock takes m for the caller, unless the outcome is Interrupted.
func (m *Mutex) Lock() Outcome {
	t := Current()
	if swapHolder(&m.holder, nil, t) || m.takeOrQueue(t) {
		return Ready
	}
	return m.await(t, &mutexWait)
}

// LockUninterruptibly is Lock for work that must be done even by a task that is being killed.
func (m *Mutex) LockUninterruptibly() {
	t := Current()
	if !swapHolder(&m.holder, nil, t) && !m.takeOrQueue(t) {
		m.await(t, &uninterruptibleMutexWait)
	}
}

// await sleeps until m is handed to t, which is at its turnstile, or the wait is cut short.
func (m *Mutex) await(t *Task, reason *Reason) Outcome {
	t.AwaitHandOver(reason, abi.Never)

	DonationLock.Lock()
	defer DonationLock.Unlock()
	holder := m.turnstile.Owner()
	if m.turnstile.StopWaiting(t) {
		return Ready
	}
	m.heldBy(holder)
	return Interrupted
}

// takeOrQueue takes m if it has come free, and otherwise puts t at its turnstile.
func (m *Mutex) takeOrQueue(t *Task) (taken bool) {
	DonationLock.Lock()
	defer DonationLock.Unlock()
	for {
		switch holder := m.holder.Load(); {
		case holder == t:
			panic("a task locked a mutex twice")
		case holder == nil:
			if m.holder.CompareAndSwap(nil, t) {
				return true
			}
		case holder == &contended:
			m.turnstile.Add(t, m.turnstile.Owner())
			return false
		case m.holder.CompareAndSwap(holder, &contended):
			// Now the holder cannot unlock, and so cannot exit, without DonationLock.
			m.turnstile.Add(t, holder)
			return false
		}
	}
}

// Unlock releases m, which the caller holds.
func (m *Mutex) Unlock() {
	if swapHolder(&m.holder, Current(), nil) {
		return
	}
	DonationLock.Lock()
	defer DonationLock.Unlock()
	next := m.turnstile.First() // nil if the last waiter has just given up
	if next != nil {
		m.turnstile.HandOver()
	}
	m.heldBy(next)
}

// heldBy takes m out of the contended state, if nobody waits any more.
func (m *Mutex) heldBy(holder *Task) {
	if m.turnstile.First() == nil {
		m.holder.Store(holder)
	}
}
