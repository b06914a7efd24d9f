//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
)

// These trials are plain Go, which sets no priority and waits only by time, channels and os.
// They keep every sample, since a program's first sleep matters as much as any other.

// plainSamples is how many a trial takes.
func plainSamples() int { return 50 * guest.Repeats }

// oversleep returns how late each of some sleeps ends.
func oversleep(length func() time.Duration) trial.Report {
	late := make([]time.Duration, plainSamples())
	for i := range late {
		asked, start := length(), time.Now()
		time.Sleep(asked)
		late[i] = time.Since(start) - asked
	}
	return trial.Report{Samples: late}
}

// between returns a source of random lengths. A fixed length could keep in step with the kernel.
func between(least, most time.Duration) func() time.Duration {
	random := rand.New(rand.NewPCG(1, 1))
	return func() time.Duration { return least + time.Duration(random.Int64N(int64(most-least))) }
}

// sleepAlone measures short sleeps in an idle program.
func sleepAlone() (trial.Report, error) {
	return oversleep(between(150*time.Microsecond, 450*time.Microsecond)), nil
}

// ticksLost measures the thousandths of a 4 kHz ticker's ticks that never arrive.
func ticksLost() (trial.Report, error) {
	const period = 250 * time.Microsecond
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	first := <-ticker.C
	var due, arrived int
	for due < 4*plainSamples() {
		tick := <-ticker.C // the time at which it was due
		due, arrived = int(tick.Sub(first).Round(period)/period), arrived+1
	}
	return trial.Report{Value: 1000 * float64(due-arrived) / float64(due)}, nil
}

// wakesPerTick measures how often any thread sleeps and wakes, for each tick at 100 Hz.
func wakesPerTick() (trial.Report, error) {
	const ticks = 100
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	var before, after unix.Rusage
	<-ticker.C
	err1 := unix.Getrusage(unix.RUSAGE_SELF, &before)
	for range ticks {
		<-ticker.C
	}
	err2 := unix.Getrusage(unix.RUSAGE_SELF, &after)
	return trial.Report{Value: float64(after.Nvcsw-before.Nvcsw) / ticks}, os.NewSyscallError("getrusage", errors.Join(err1, err2))
}

// keepBusy starts a goroutine that works until it is told that all is over.
func keepBusy(work func(over *atomic.Bool)) (stop func()) {
	var over atomic.Bool
	ended := make(chan struct{})
	go func() {
		work(&over)
		close(ended)
	}()
	return func() {
		over.Store(true)
		<-ended
	}
}

// litterUntil allocates as fast as it can, and keeps the last megabyte.
func litterUntil(over *atomic.Bool) {
	kept := make([][]byte, 2000)
	for i := 0; !over.Load(); i++ {
		kept[i%len(kept)] = make([]byte, 512)
	}
}

// sleepBeside measures sleeps of 1 ms beside a goroutine that never rests.
func sleepBeside(work func(over *atomic.Bool)) (trial.Report, error) {
	defer keepBusy(work)()
	return oversleep(func() time.Duration { return time.Millisecond }), nil
}

// readBesideBusy measures from a thread's write to a pipe until a goroutine has read that.
func readBesideBusy() (trial.Report, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return trial.Report{}, err
	}
	defer r.Close()
	defer w.Close()
	defer keepBusy(spinUntil)()

	late := make([]time.Duration, plainSamples())
	writer, err := startStamper(w, len(late), between(2*time.Millisecond, 3*time.Millisecond))
	if err != nil {
		return trial.Report{}, err
	}
	defer writer.wait()
	var stamp [stampSize]byte
	for i := range late {
		if _, err := io.ReadFull(r, stamp[:]); err != nil {
			return trial.Report{}, err
		}
		seconds, nanoseconds := binary.NativeEndian.Uint64(stamp[:]), binary.NativeEndian.Uint64(stamp[8:])
		late[i] = since(instant(seconds*1e9 + nanoseconds))
	}
	return trial.Report{Samples: late}, nil
}

// manyTimers measures a fixed computation, in the course of which 100,000 timers fire. The
// computation outlasts them, so the CPU is never idle and all of the time is instructions.
// The collector is off, since its pacer varies the count by more than all that the kernel does.
func manyTimers() (trial.Report, error) {
	const timers, spacing, steps = 100_000, 5 * time.Microsecond, 150_000_000
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var fired atomic.Int32
	all := make(chan struct{})
	fire := func() {
		if fired.Add(1) == timers {
			close(all)
		}
	}
	return guest.Measure(func() int {
		for i := range timers {
			time.AfterFunc(time.Duration(i)*spacing, fire)
		}
		x := uint64(1)
		for range steps {
			x = x*6364136223846793005 + 1
		}
		runtime.KeepAlive(x)
		<-all
		return 1
	}), nil
}
