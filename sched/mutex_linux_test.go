package sched

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestMutexExcludesGoroutinesThatChangeThreads(t *testing.T) {
	var m Mutex
	var wg sync.WaitGroup
	count := 0
	for range 4 {
		wg.Go(func() {
			for range 100 {
				m.Lock()
				seen := count
				runtime.Gosched()
				count = seen + 1
				m.Unlock()
				m.Do(func() { count++ })
			}
		})
	}
	wg.Wait()
	if count != 800 {
		t.Errorf("counted %d, want 800", count)
	}
}

func TestTryLockTakesOnlyAFreeMutex(t *testing.T) {
	var m Mutex
	if first, second := m.TryLock(), m.TryLock(); !first || second {
		t.Fatalf("got %v and then %v", first, second)
	}
	m.Unlock()
}

func TestMisuseOfAMutexPanics(t *testing.T) {
	for _, test := range []struct {
		name   string
		misuse func(*Mutex)
		want   error
	}{
		{"unlocking a free one", (*Mutex).Unlock, errNotHolder},
		{"locking twice", func(m *Mutex) { m.Lock(); defer m.Unlock(); m.Lock() }, errDeadlock},
		{"unlocking another's", func(m *Mutex) { m.Lock(); defer m.Unlock(); _ = Run(m.Unlock) }, errNotHolder},
		{"ending with it held", func(m *Mutex) { _ = Run(m.Lock); m.Lock() }, errHolderGone},
	} {
		t.Run(test.name, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, test.want) {
					t.Errorf("recovered %v, want %v", err, test.want)
				}
			}()
			test.misuse(new(Mutex))
		})
	}
}

// The holder lets go only once the middle thread spins above it, and that spins
// until the urgent one has had the lock. Only inheritance ends this in time.
func TestHolderInheritsItsWaitersPriority(t *testing.T) {
	cpus, err := AllowedCPUs()
	check(t, err)
	if len(cpus) < 2 {
		t.Skip("it needs a CPU for Go's own threads")
	}
	var m Mutex
	var held, spinning, served, gaveUp atomic.Bool
	giveUp := time.Now().Add(5 * time.Second)
	await := func(flag *atomic.Bool, pause time.Duration) {
		for !flag.Load() && !gaveUp.Load() {
			if SleepUntil(time.Now().Add(pause)) != nil || time.Now().After(giveUp) {
				gaveUp.Store(true)
			}
		}
	}
	var begin atomic.Bool
	for i, f := range []func(){
		func() { await(&begin, ms); m.Do(func() { held.Store(true); await(&spinning, 0) }) },
		func() { await(&held, ms); Unpreempted(func() { spinning.Store(true); await(&served, 0) }) },
		func() { await(&spinning, ms); m.Do(func() { served.Store(true) }) },
	} {
		thread, err := Go(f, FIFO(i+1), lastCPU(t))
		checkPrivileged(t, err)
		defer thread.Wait()
	}
	begin.Store(true)
	if await(&served, ms); gaveUp.Load() {
		t.Error("the urgent thread waited for the middle one")
	}
}
