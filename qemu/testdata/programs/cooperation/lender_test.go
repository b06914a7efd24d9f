package cooperation

import (
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

// The holder's yields lend to the other thread, which then waits for the holder. That is a
// circle of waits, but no deadlock.
func TestBorrowerMayWaitForItsLendersMutex(t *testing.T) {
	var m sched.Mutex
	var held, wanted atomic.Bool
	other, err := sched.Go(func() {
		defer func() {
			if failure := recover(); failure != nil {
				t.Error(failure)
			}
		}()
		for !held.Load() {
		}
		wanted.Store(true)
		m.Lock()
		defer m.Unlock()
	})
	if err != nil {
		t.Fatal(err)
	}
	asFIFO(t, func() {
		m.Lock()
		defer m.Unlock()
		held.Store(true)
		// It never sleeps, so that the other runs only on a loan, wherever one happens to end.
		for start := time.Now(); time.Since(start) < 50*time.Millisecond; {
			unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		}
		if !wanted.Load() {
			t.Error("the yields have lent nothing")
		}
	})
	other.Wait()
}

// A thread with a fiftieth of the CPU polls all the time, beside a sibling that it can lend to.
func TestDeadlineLenderLendsNoMoreThanItsBudget(t *testing.T) {
	high, low := spin(t), spin(t, sched.Nice(19))
	time.Sleep(50 * time.Millisecond) // past the first slice, which any new thread gets
	var highSpins, lowSpins uint64
	err := sched.Run(func() {
		const waitPrivate = 128
		preemption := unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGURG - 1)}} // which would keep it from polling
		if err := unix.PthreadSigmask(unix.SIG_BLOCK, &preemption, nil); err != nil {
			t.Error(err)
		}
		highBefore, lowBefore, word, timeOut := high.Load(), low.Load(), new(uint32), unix.NsecToTimespec(1000)
		for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
			unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), waitPrivate, 0, uintptr(unsafe.Pointer(&timeOut)), 0, 0)
		}
		highSpins, lowSpins = high.Load()-highBefore, low.Load()-lowBefore
	}, sched.Deadline{Runtime: 2 * time.Millisecond, Period: 100 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	share := 100 * float64(lowSpins) / float64(lowSpins+highSpins)
	if t.Logf("the nice 19 thread's share: %.1f%%", share); share > 6 {
		t.Error("want no more than its own 1.4%, the lender's 2% and one slice")
	}
}
