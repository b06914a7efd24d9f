package sched

import (
	"fmt"
	"runtime"
	"sync/atomic"
)

// A Mutex is a lock with priority inheritance: while a real-time thread waits for
// it, the holder runs at that thread's priority, so that no thread in between can
// keep both waiting. The zero value is unlocked, and it must not be copied.
//
// To the kernel the holder is a thread, so a goroutine stays on its thread while
// it holds the lock. Unlike with [sync.Mutex], that goroutine must be the one to
// unlock it, and each waiter occupies a thread.
//
// Misuse panics, as do a deadlock among Mutexes and a system without them.
type Mutex struct {
	// word is 0, or the holder's ThreadID, to which the kernel adds its own bits
	// if the holder must unlock through it.
	word atomic.Uint32
	// handOvers orders memory from holder to holder where the race detector can
	// see it, which it cannot when the kernel changes the word.
	handOvers atomic.Uint32
}

// Lock waits until it has the lock.
func (m *Mutex) Lock() {
	runtime.LockOSThread()
	if !m.claim() {
		if err := m.lockInKernel(); err != nil {
			runtime.UnlockOSThread()
			panic(named(fmt.Errorf("locking a Mutex: %w", err)))
		}
		m.handOvers.Load()
	}
}

// TryLock takes the lock if it is free, and reports whether it did.
func (m *Mutex) TryLock() bool {
	runtime.LockOSThread()
	if m.claim() {
		return true
	}
	runtime.UnlockOSThread()
	return false
}

func (m *Mutex) claim() bool {
	id := threadID()
	return id != 0 && m.word.CompareAndSwap(0, uint32(id))
}

// Unlock gives the lock to its most urgent waiter.
func (m *Mutex) Unlock() {
	if id := threadID(); id == 0 || !m.word.CompareAndSwap(uint32(id), 0) {
		m.handOvers.Add(1)
		if err := m.unlockInKernel(); err != nil {
			panic(named(fmt.Errorf("unlocking a Mutex: %w", err)))
		}
	}
	runtime.UnlockOSThread()
}

// Do calls f with the lock held, under the rules of [Unpreempted]. Inheritance
// cannot hurry a holder that Go's own scheduler has stopped, and this rules that out.
func (m *Mutex) Do(f func()) {
	m.Lock()
	Unpreempted(func() {
		f()
		m.Unlock()
	})
}
