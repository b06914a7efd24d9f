//go:build linux

package main

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// startThread starts a thread that soon exits, holding a lock that w then wants.
func (w *worker) startThread() {
	var started counter
	var lock atomic.Uint32
	life, delay := w.upTo(3*time.Millisecond), w.upTo(3*time.Millisecond)
	go func() {
		runtime.LockOSThread() // never undone, so the thread ends with the goroutine
		w.passerBy.Store(int32(unix.Gettid()))
		check("FUTEX_LOCK_PI of a free lock", futex(&lock, futexLock, 0, nil))
		started.raise()
		nap(life)
	}()
	started.await(1)
	nap(delay)
	if err := futex(&lock, futexLock, 0, nil); err != unix.ESRCH {
		check("FUTEX_LOCK_PI of an exiting thread's lock", err)
		w.done["inherited lock"]++
	}
}

// Go parks the first thread for good instead of ending it, so no other goroutine may have it.
func init() { runtime.LockOSThread() }

const (
	victimLife   = 20 * time.Millisecond
	victimStatus = 7
)

// tormentVictim starts a program, stops and continues it, and kills it or lets it finish.
func (w *worker) tormentVictim() {
	d := newDice(w.Uint64(), 0)
	if !w.hasVictim.CompareAndSwap(false, true) { // under an emulator one is load enough
		w.done[*w.doing.Load()]--
		return
	}
	defer w.hasVictim.Store(false)
	start := (*child).start
	if d.oneIn(2) {
		start = (*child).exec
		w.done["program exec"]++
	}
	pid := start(newChild(asVictim, d.Uint64(), victimLife))
	status, stopped := unix.WaitStatus(0), true
	for n := d.IntN(4); n > 0 && stopped; n-- {
		kill(pid, unix.SIGCONT)
		nap(d.upTo(40 * time.Millisecond))
		kill(pid, unix.SIGSTOP)
		status, _ = awaitChild(pid, unix.WUNTRACED)
		stopped = status.Stopped()
		if stopped {
			w.done["program stop"]++
		}
	}
	last := unix.SIGCONT
	if stopped {
		nap(d.upTo(40 * time.Millisecond))
		if !d.oneIn(4) {
			last = unix.SIGKILL
		}
		kill(pid, last)
		status, _ = awaitChild(pid, 0)
	}
	if last == unix.SIGKILL && status.Signal() == last {
		w.done["program kill"]++
	} else if status.ExitStatus() != victimStatus {
		failf("a victim ended with the wait status %#x", uint32(status))
	}
}

// runVictim has goroutines allocate, sleep and be collected, and exits in the midst of that.
func runVictim(seed uint64, length time.Duration) {
	var once sync.WaitGroup
	for stream := range uint64(3) {
		once.Add(1)
		go func() {
			d := newDice(seed, stream)
			for done := sync.OnceFunc(once.Done); ; done() {
				words, stamp := make([]uint64, 1+d.IntN(4*wordsInPage)), d.Uint64()
				fill(words, stamp)
				time.Sleep(time.Millisecond + d.upTo(10*time.Millisecond))
				verify("a victim's heap", words, stamp)
			}
		}()
	}
	once.Wait()
	runtime.GC()
	time.Sleep(length)
	os.Exit(victimStatus)
}
