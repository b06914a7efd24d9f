package cooperation

import (
	"flag"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

var collections = flag.Int("collections", 10, "how many to time beside each kind of starved thread")

// compute takes about n steps. Only a signal can stop it.
//
//go:noinline
func compute(n int) {
	x := 0
	for i := range n {
		x += i ^ x
	}
	runtime.KeepAlive(x)
}

// computeStoppably begins with a check of its stack, where the runtime can stop it with no signal.
//
//go:noinline
func computeStoppably(n int) { compute(n) }

// repeat has a thread take one step after another, until the test ends.
func repeat(t *testing.T, step func(i int), settings ...sched.Setting) *sched.Thread {
	var stop atomic.Bool
	thread, err := sched.Go(func() {
		for i := 0; !stop.Load(); i++ {
			step(i)
		}
	}, settings...)
	check(t, err)
	t.Cleanup(func() { stop.Store(true); thread.Wait() })
	return thread
}

// hog is a spinner that has a preemption point only if it must.
func hog(t *testing.T, settings ...sched.Setting) {
	if strings.Contains(os.Getenv("GODEBUG"), "asyncpreemptoff=1") {
		repeat(t, func(int) { computeStoppably(1000) }, settings...)
	} else {
		spin(t, settings...)
	}
}

// A starved thread's turn can end anywhere in the runtime: with a lock held, or with a P and no
// goroutine yet. Left to its weight, it would then hold up a collection for a second or more.
func TestNoCollectionStallsBesideAStarvedThread(t *testing.T) {
	const starved = sched.Nice(19)
	uneven := func(i int) int { return 200 + i*37%4000 } // so that turns end at ever new places
	for _, test := range []struct {
		name  string
		start func(*testing.T)
	}{
		{"spins", func(t *testing.T) { hog(t, starved) }},
		{"yields", func(t *testing.T) {
			repeat(t, func(i int) { compute(uneven(i)); runtime.Gosched() }, starved)
		}},
		{"receives", func(t *testing.T) {
			jobs, over := make(chan int), make(chan struct{})
			t.Cleanup(func() { close(over) })
			go func() {
				for i := 0; ; i++ {
					select {
					case jobs <- uneven(i):
					case <-over:
						return
					}
				}
			}()
			repeat(t, func(int) { compute(<-jobs) }, starved)
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			hog(t)
			test.start(t)
			times := timed(*collections, runtime.GC)
			t.Logf("%d collections, with a median of %v", len(times), times[len(times)/2])
			wantUnder(t, "the median", times[len(times)/2], 120*time.Millisecond) // without loans it is 200
			wantUnder(t, "the slowest", times[len(times)-1], 400*time.Millisecond)
		})
	}
}

var longestStop = flag.Duration("stop", 10*time.Millisecond, "how long a real-time thread may take to stop the world and start it")

// Sysmon sleeps while the world is being stopped, and a task outside the program goes on spinning. So
// the starved threads reach their safe points only by what the one that waits for them lends.
func TestRealTimeThreadStopsTheWorldPromptly(t *testing.T) {
	spinner := abi.Spin{Affinity: abi.AnyCPU}
	check(t, abi.Call(&spinner))
	t.Cleanup(func() { syscall.Kill(int(spinner.ID), syscall.SIGKILL) })
	for range 2 {
		hog(t, sched.Nice(19))
	}
	var times []time.Duration
	stopper, err := sched.Go(func() {
		var stats runtime.MemStats
		for range 10 {
			sched.SleepUntil(time.Now().Add(50 * time.Millisecond)) // the others take up their Ps again
			times = append(times, timed(1, func() { runtime.ReadMemStats(&stats) })...)
		}
	}, sched.FIFO(1))
	check(t, err)
	stopper.Wait()
	wantUnder(t, "the slowest", slices.Max(times), *longestStop)
}

func threadTime(t *testing.T) time.Duration {
	var now unix.Timespec
	check(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

// Polls that never slacken take a third of this CPU, and the signals that they send most of the rest.
func TestPollsForAStopSlacken(t *testing.T) {
	const obstinacy = 100 * time.Millisecond
	var ready, pinned atomic.Bool
	obstacle, err := sched.Go(func() {
		for !ready.Load() {
		}
		sched.Unpreempted(func() {
			pinned.Store(true)
			for start := time.Now(); time.Since(start) < obstinacy; {
			}
		})
	})
	check(t, err)
	stopper, err := sched.Go(func() {
		var stats runtime.MemStats
		for ready.Store(true); !pinned.Load(); {
		}
		before := threadTime(t)
		if took := timed(1, func() { runtime.ReadMemStats(&stats) })[0]; took < obstinacy*3/4 {
			t.Errorf("the stop took only %v", took)
		}
		wantUnder(t, "the CPU time of one stop", threadTime(t)-before, obstinacy/4)
	}, sched.Nice(1))
	check(t, err)
	obstacle.Wait()
	stopper.Wait()
}

// A waiter at one of the runtime's locks yields once, and then waits for a futex. Sysmon lends only every 50 ms.
func TestBlindWaiterAtALockGoesOnLending(t *testing.T) {
	var self abi.Task
	if check(t, abi.Call(&self)); self.GoRelease != (abi.Name{}) {
		t.Skip("with a descriptor, the kernel knows that this futex is not the runtime's")
	}
	const futexWait, futexWake = 128, 129
	locked := new(atomic.Uint32)
	spin(t)
	repeat(t, func(int) {
		if locked.Load() == 1 {
			for start := threadTime(t); threadTime(t)-start < 500*time.Microsecond; { // three turns
			}
			locked.Store(0)
			unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(locked)), futexWake, 1)
		}
	}, sched.Nice(19))
	times := timed(21, func() {
		locked.Store(1)
		unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		for locked.Load() == 1 {
			unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(locked)), futexWait, 1, 0, 0, 0)
		}
	})
	wantUnder(t, "the median wait", times[10], 18*time.Millisecond)
}
