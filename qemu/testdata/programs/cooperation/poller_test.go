package cooperation

import (
	"encoding/binary"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// holdP keeps the goroutine's P, and leaves the CPU to others, as if it were at work on a CPU of its own.
func holdP(d time.Duration) {
	nap := unix.NsecToTimespec(int64(d))
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), uintptr(unsafe.Pointer(&nap)), 0)
	}
}

// onEachTick calls f n times, each when the runtime's poller has found that a timerfd is readable.
func onEachTick(t *testing.T, period time.Duration, n int, f func()) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK)
	check(t, err)
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	every := unix.NsecToTimespec(int64(period))
	check(t, unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: every, Value: every}, nil))
	for range n {
		_, err := io.CopyN(io.Discard, timer, 8)
		check(t, err)
		f()
	}
}

// The thread that finds input stops polling, and the runtime starts no other in its place. So
// there can be idle Ps and no poller, until sysmon polls some 10 ms later.
func TestInputDoesNotWaitWhileAPIsIdle(t *testing.T) {
	needDescriptor(t, "input never wakes sysmon")
	const inputs = 40
	for _, c := range []struct {
		name   string
		locked bool // the reader is, to its thread
		write  func(send func())
	}{
		{"the poller runs a slow request", false, func(send func()) {
			onEachTick(t, 20*time.Millisecond, inputs, func() {
				holdP(time.Millisecond)
				send()
				holdP(7 * time.Millisecond)
			})
		}},
		{"the poller hands over to a locked reader", true, func(send func()) {
			for range inputs {
				holdP(3 * time.Millisecond)
				send()
			}
		}},
	} {
		r, w, err := os.Pipe()
		check(t, err)
		start := time.Now()
		var delays []time.Duration
		var reader sync.WaitGroup
		reader.Go(func() {
			if c.locked {
				runtime.LockOSThread()
			}
			defer r.Close()
			for sent := time.Duration(0); binary.Read(r, binary.NativeEndian, &sent) == nil; {
				delays = append(delays, time.Since(start)-sent)
			}
		})
		c.write(func() { check(t, binary.Write(w, binary.NativeEndian, time.Since(start))) })
		check(t, w.Close())
		if reader.Wait(); len(delays) != inputs {
			t.Fatalf("%d of %d inputs came", len(delays), inputs)
		}
		slices.Sort(delays)
		wantUnder(t, "p90, when "+c.name, delays[inputs*9/10], 500*time.Microsecond)
	}
}

// A slow request may stir the runtime's epoll all the time, though no goroutine waits for that. This one reads back its own writes.
func TestInputThatNobodyAwaitsIsSparedSysmonsPolls(t *testing.T) {
	needDescriptor(t, "input never wakes sysmon")
	const writes, every = 80, 100 * time.Microsecond // too short in all for sysmon to preempt
	var ends [2]int
	check(t, unix.Pipe2(ends[:], unix.O_NONBLOCK))
	for _, fd := range ends {
		defer os.NewFile(uintptr(fd), "pipe").Close() // which has the poller watch it
	}
	var before, after unix.Rusage
	onEachTick(t, 20*time.Millisecond, 3, func() {
		check(t, unix.Getrusage(unix.RUSAGE_SELF, &before))
		for range writes {
			move(unix.SYS_WRITE, ends[1], []byte{0})
			holdP(every)
			move(unix.SYS_READ, ends[0], []byte{0})
		}
		check(t, unix.Getrusage(unix.RUSAGE_SELF, &after))
	})
	sleeps := after.Nvcsw - before.Nvcsw - writes
	if t.Logf("other threads slept %d times in %d writes", sleeps, writes); sleeps > writes*7/8 {
		t.Error("want sysmon's own rounds, and not one for each write")
	}
}
