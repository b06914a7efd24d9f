//go:build linux

package steady

import (
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// repeat has a thread call step over and over, until stop is called.
func repeat(t *testing.T, cpu sched.CPU, step func()) (stop func()) {
	var stopped atomic.Bool
	thread, err := sched.Go(func() {
		for !stopped.Load() {
			step()
		}
	}, sched.CPUs{cpu})
	check(t, err)
	return func() { stopped.Store(true); thread.Wait() }
}

func now() abi.Time {
	var ts unix.Timespec
	unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts)
	return abi.Time(ts.Nano())
}

// A CPU with interrupts off cannot flush its TLB, so no change of the program's
// pages may begin and end meanwhile.
func TestChangeOfPagesWaitsForEveryCPU(t *testing.T) {
	type span struct{ from, to abi.Time }
	page, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	check(t, err)
	var deaf, changes []span
	var rounds atomic.Int32
	stop := repeat(t, 1, func() {
		stall := abi.Stall{Window: abi.MaxStallWindow}
		if abi.RawCall(&stall) == 0 {
			deaf = append(deaf, span{stall.From, stall.To})
		}
		rounds.Add(1)
	})
	check(t, sched.Run(func() {
		for range 8 {
			for seen := rounds.Load(); rounds.Load() == seen; {
				time.Sleep(time.Millisecond)
			}
			from := now()
			err = unix.Mprotect(page, unix.PROT_READ)
			changes = append(changes, span{from, now()})
		}
	}, sched.CPUs{0}))
	stop()
	check(t, err)

	met := false
	for _, change := range changes {
		for _, d := range deaf {
			if d.from < change.from && change.to < d.to {
				t.Fatalf("mprotect returned while the other CPU had interrupts off: %v is within %v", change, d)
			}
			met = met || d.from < change.from && change.from < d.to
		}
	}
	if !met {
		t.Error("no call began while the other CPU had interrupts off")
	}
}

func TestThreadsGiveBackTheirStacks(t *testing.T) {
	const threads, halfAStack = 100, 8 << 10
	var readings [2]abi.System // the first follows a rehearsal, which grows the heap
	for i := range readings {
		for range threads {
			ended := make(chan struct{})
			go func() { runtime.LockOSThread(); close(ended) }()
			<-ended
		}
		check(t, abi.Call(&readings[i]))
	}
	if lost := int64(readings[0].FreeMemory) - int64(readings[1].FreeMemory); lost > threads*halfAStack {
		t.Errorf("each thread left %d bytes behind", lost/threads)
	}
}

func TestEachThreadKeepsItsRoundingMode(t *testing.T) {
	var turn atomic.Int32
	var threads [2]*sched.Thread
	for i := range threads {
		var err error
		threads[i], err = sched.Go(func() {
			mode, changed := uint64(1+i), false
			setRounding(mode)
			for range 10 {
				for int(turn.Load())%2 != i {
					unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
				}
				changed = changed || rounding() != mode
				turn.Add(1)
			}
			if setRounding(0); changed {
				t.Error("a thread came back with another's rounding mode")
			}
		}, sched.CPUs{1})
		check(t, err)
	}
	for _, thread := range threads {
		thread.Wait()
	}
}

// Go's handlers run with every signal blocked.
func TestReturnFromAHandlerRestoresTheMask(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), unix.SIGUSR1)
	runtime.LockOSThread()
	var before, after unix.Sigset_t
	check(t, unix.PthreadSigmask(unix.SIG_BLOCK, nil, &before))
	check(t, unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGUSR1))
	check(t, unix.PthreadSigmask(unix.SIG_BLOCK, nil, &after))
	if after != before {
		t.Errorf("the mask was %#x, and is %#x", before.Val[0], after.Val[0])
	}
}

// Go's runtime waits for a thread on another CPU in such a loop. If the CPUs take turns, the other gets one
// only when this says that it spins, or at a timer. So two threads pass a ball, far more often than timers fire.
func TestYieldingLoopLetsTheOtherCPURun(t *testing.T) {
	const passes, patience = 2000, 100 * time.Millisecond
	var passed atomic.Int32
	play := func(side int32) {
		if passed.Load()%2 == side {
			passed.Add(1)
		}
		unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
	defer repeat(t, 1, func() { play(1) })()
	var got int32
	var took time.Duration
	check(t, sched.Run(func() {
		for start := now(); got < passes && took < patience; got, took = passed.Load(), now().Since(start) {
			play(0)
		}
	}, sched.CPUs{0}))
	if t.Logf("%d passes in %v", got, took); got < passes {
		t.Errorf("want %d within %v", passes, patience)
	}
}
