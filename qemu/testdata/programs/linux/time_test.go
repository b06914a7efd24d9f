package linux

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// read makes the system call, where package time uses the vDSO.
func read(t *testing.T, clock int32) time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(clock, &now); err != nil {
		t.Error(err)
	}
	return time.Duration(now.Nano())
}

func timespec(d time.Duration) *unix.Timespec {
	ts := unix.NsecToTimespec(d.Nanoseconds())
	return &ts
}

func TestClockNanosleep(t *testing.T) {
	const nap = 20 * time.Millisecond
	for _, test := range []struct {
		name  string
		clock int32
		flags int
		ahead time.Duration
	}{
		{"monotonic, relative", unix.CLOCK_MONOTONIC, 0, nap},
		{"wall, relative", unix.CLOCK_REALTIME, 0, nap},
		{"monotonic, absolute", unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, nap},
		{"wall, absolute", unix.CLOCK_REALTIME, unix.TIMER_ABSTIME, nap},
		{"wall, before the boot", unix.CLOCK_REALTIME, unix.TIMER_ABSTIME, -10000 * time.Hour},
		{"no time", unix.CLOCK_MONOTONIC, 0, 0},
	} {
		before, request := read(t, test.clock), test.ahead
		if test.flags == unix.TIMER_ABSTIME {
			request += before
		}
		left := timespec(request)
		for {
			if err := unix.ClockNanosleep(test.clock, test.flags, left, left); err != unix.EINTR {
				check(t, err)
				break
			}
		}
		if slept := read(t, test.clock) - before; slept < test.ahead || slept > 20*nap {
			t.Errorf("%s: slept for %v, want %v", test.name, slept, max(test.ahead, 0))
		}
	}
	for _, bad := range []unix.Timespec{{Sec: -1}, {Nsec: -1}, {Nsec: 1e9}} {
		wantError(t, "a bad time", unix.ClockNanosleep(unix.CLOCK_MONOTONIC, 0, &bad, nil), unix.EINVAL)
	}
}

func TestVDSOAgreesWithTheSystemCall(t *testing.T) {
	for range 1000 {
		before, now, after := read(t, unix.CLOCK_REALTIME), time.Duration(time.Now().UnixNano()), read(t, unix.CLOCK_REALTIME)
		if now < before || now > after {
			t.Fatalf("the vDSO read %d between %d and %d", now, before, after)
		}
	}
}

func TestVDSOSparesTheSystemCall(t *testing.T) {
	begun := time.Now()
	cost := func(f func()) time.Duration {
		best := time.Hour
		for range 50 {
			start := time.Now()
			for range 100 {
				f()
			}
			best = min(best, time.Since(start)/100)
		}
		return best
	}
	vdso, call := cost(func() { _ = time.Since(begun) }), cost(func() { read(t, unix.CLOCK_MONOTONIC) })
	if t.Logf("time.Since takes %v, and the system call %v", vdso, call); vdso > call/2 {
		t.Error("time.Since seems to make the system call")
	}
}

// burn uses the thread's CPU time.
func burn(t *testing.T, d time.Duration) {
	for until := read(t, unix.CLOCK_THREAD_CPUTIME_ID) + d; read(t, unix.CLOCK_THREAD_CPUTIME_ID) < until; {
	}
}

func TestCPUClocksCountOnlyWork(t *testing.T) {
	const work = 100 * time.Millisecond
	lockThread(t)
	begun, thread, program := time.Now(), read(t, unix.CLOCK_THREAD_CPUTIME_ID), read(t, unix.CLOCK_PROCESS_CPUTIME_ID)
	start(t, func() { burn(t, work) }).Wait()
	if took := time.Since(begun); took < work {
		t.Errorf("a thread used %v of CPU time in %v", work, took)
	}
	time.Sleep(work)
	if used := read(t, unix.CLOCK_THREAD_CPUTIME_ID) - thread; used <= 0 || used >= work {
		t.Errorf("a thread that only waited used %v", used)
	}
	if used := read(t, unix.CLOCK_PROCESS_CPUTIME_ID) - program; used < work || used > 2*time.Since(begun) {
		t.Errorf("the program used %v, of which a thread that has ended used %v", used, work)
	}
}
