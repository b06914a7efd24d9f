package linux

import (
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const futexWait, futexWake = 128, 129 // both private

func futex(word *uint32, operation, value uintptr, timeOut *unix.Timespec) (int, error) {
	n, _, errno := unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), operation, value, uintptr(unsafe.Pointer(timeOut)), 0, 0)
	return int(n), errorOf(errno)
}

func TestFutexWakesAsManyAsAsked(t *testing.T) {
	const waiters = 50
	var word, other uint32
	var entered, woken atomic.Int32
	var all sync.WaitGroup
	for range waiters {
		all.Go(func() {
			entered.Add(1)
			_, err := futex(&word, futexWait, 0, nil)
			wantError(t, "waiting", err, nil)
			woken.Add(1)
		})
	}
	eventually(t, "the waiters", func() bool { return entered.Load() == waiters })
	time.Sleep(200 * time.Millisecond) // nothing shows that they are in the call

	total := 0
	for _, step := range []struct {
		word        *uint32
		count, want int
	}{{&other, waiters, 0}, {&word, 1, 1}, {&word, 3, 3}, {&word, 8, 8}, {&word, 17, 17}, {&word, math.MaxInt32, 21}, {&word, 1, 0}} {
		if n, err := futex(step.word, futexWake, uintptr(step.count), nil); n != step.want || err != nil {
			t.Fatalf("waking %d: got %d, %v; want %d", step.count, n, err, step.want)
		}
		total += step.want
		eventually(t, "just those to wake", func() bool { return int(woken.Load()) == total })
	}
	all.Wait()
}

func TestFutexWaitEndsWithoutAWaker(t *testing.T) {
	var word uint32
	_, err := futex(&word, futexWait, 1, nil)
	wantError(t, "a word that has changed", err, unix.EAGAIN)

	const timeOut = 5 * time.Millisecond
	begun := time.Now()
	for err = unix.EINTR; err == unix.EINTR; {
		_, err = futex(&word, futexWait, 0, timespec(timeOut))
	}
	if waited := time.Since(begun); err != unix.ETIMEDOUT || waited < timeOut {
		t.Errorf("got %v after %v, want ETIMEDOUT after %v", err, waited, timeOut)
	}
}
