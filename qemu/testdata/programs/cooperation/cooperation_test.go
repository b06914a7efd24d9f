package cooperation

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(4) // so that threads wait for the CPU, and not for Go's scheduler
	m.Run()
}

// needDescriptor skips a test if the kernel cannot read the runtime.
func needDescriptor(t *testing.T, because string) {
	var self abi.Task
	if check(t, abi.Call(&self)); self.GoRelease == (abi.Name{}) {
		t.Skip("without a descriptor,", because)
	}
}

// spin has a thread count, until the test ends.
func spin(t *testing.T, settings ...sched.Setting) *atomic.Uint64 {
	var stop atomic.Bool
	count := new(atomic.Uint64)
	thread, err := sched.Go(func() {
		for !stop.Load() {
			count.Add(1)
		}
	}, settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop.Store(true); thread.Wait() })
	return count
}

// timed returns how long each of n calls of f took, shortest first.
func timed(n int, f func()) (times []time.Duration) {
	for range n {
		start := time.Now()
		f()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	return times
}

func wantUnder(t *testing.T, what string, got, limit time.Duration) {
	t.Helper()
	if t.Logf("%s: %v", what, got); got >= limit {
		t.Errorf("want under %v", limit)
	}
}

func asFIFO(t *testing.T, f func()) {
	thread, err := sched.Go(f, sched.FIFO(1))
	if err != nil {
		t.Fatal(err)
	}
	thread.Wait()
}

// After a slice, a nice 19 thread waits 200 ms for its next.
func TestStarvedThreadDoesNotHoldUpACollection(t *testing.T) {
	spin(t)
	took := map[sched.Nice]time.Duration{}
	for _, nice := range []sched.Nice{0, 19} {
		t.Run(fmt.Sprint("nice ", nice), func(t *testing.T) {
			spin(t, nice)
			times := timed(8, runtime.GC)
			for _, d := range times {
				took[nice] += d
			}
			t.Logf("eight collections: %v; the slowest: %v", took[nice], times[7])
		})
	}
	wantUnder(t, "beside nice 19", took[19], 3*took[0])
}

// Without help it would wait for the reserve, most of a second.
func TestYieldingFIFOThreadLetsASiblingRun(t *testing.T) {
	count := spin(t)
	asFIFO(t, func() {
		times := timed(8, func() {
			for seen := count.Load(); count.Load() == seen; {
				unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
			}
		})
		wantUnder(t, "the slowest wait", times[7], 20*time.Millisecond)
	})
}

func TestOneYieldOfAFIFOThreadLetsNoLowerClassRun(t *testing.T) {
	count := spin(t)
	asFIFO(t, func() {
		for range 8 {
			seen := count.Load()
			unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
			for start := time.Now(); time.Since(start) < 200*time.Microsecond; {
			}
			if count.Load() != seen {
				t.Error("the fair thread ran")
			}
		}
	})
}

func TestShortSleepIsShort(t *testing.T) {
	const asked = 200 * time.Microsecond
	times := timed(21, func() { time.Sleep(asked) })
	if times[0] < asked {
		t.Errorf("a sleep took only %v", times[0])
	}
	wantUnder(t, "the median sleep", times[10], 2*asked)
}
