//go:build linux

package main

import (
	"compress/flate"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
	"github.com/lagom-os/lagom/sched"
)

// These trials are ordinary Go, with its preemption and its collector.

// shortSleep times time.Sleep(200µs) in an idle program.
func shortSleep() (trial.Report, error) {
	sleeps := newSamples()
	for i := range sleeps {
		start := now()
		time.Sleep(200 * time.Microsecond)
		sleeps[i] = since(start)
	}
	return reportOf(sleeps), nil
}

// share measures what a spinner at nice 19 gets of the time that it shares with one at nice 0.
func share() (trial.Report, error) {
	const window = 3 * time.Second
	var r rivals
	defer r.stop()
	if err := r.start(19, 0); err != nil {
		return trial.Report{}, err
	}
	spinners := r.threads
	lowBefore, err1 := cpuTime(spinners[0])
	highBefore, err2 := cpuTime(spinners[1])
	time.Sleep(window)
	low, err3 := cpuTime(spinners[0])
	high, err4 := cpuTime(spinners[1])
	low, high = low-lowBefore, high-highBefore
	return trial.Report{Value: 1000 * float64(low) / float64(low+high)}, errors.Join(err1, err2, err3, err4)
}

// cpuTime reads a thread's clock, as pthread_getcpuclockid names it.
func cpuTime(t *sched.Thread) (time.Duration, error) {
	const kindBits, threadRunTime = 3, 6
	var used unix.Timespec
	err := unix.ClockGettime(int32(^t.ID()<<kindBits|threadRunTime), &used)
	return time.Duration(used.Nano()), os.NewSyscallError("clock_gettime", err)
}

// compute sorts numbers, prints them, and compresses and hashes the text. Its
// warm-up brings in all the memory that it uses.
func compute() (trial.Report, error) {
	numbers := make([]uint32, 20_000)
	var text []byte
	hash := sha256.New()
	compressor, err := flate.NewWriter(hash, flate.DefaultCompression)
	if err != nil {
		return trial.Report{}, err
	}
	random := rand.New(rand.NewPCG(1, 1))
	round := func() {
		for i := range numbers {
			numbers[i] = random.Uint32()
		}
		slices.Sort(numbers)
		text = text[:0]
		for _, n := range numbers {
			text = strconv.AppendUint(text, uint64(n), 10)
		}
		compressor.Write(text) // a hash takes every write
	}
	round()
	debug.FreeOSMemory()
	return guest.Measure(func() int {
		for range 4 {
			round()
		}
		return 1
	}), nil
}

type tree struct {
	left, right *tree
	_           [48]byte
}

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{left: grow(depth - 1), right: grow(depth - 1)}
}

// allocate builds 32 MiB of binary trees in a heap that has been given back to
// the kernel, and drops every other one. It collects at fixed points: the pacer's
// choices vary the count by more than all that the kernel does.
func allocate() (trial.Report, error) {
	const depth = 14 // 1 MiB
	const collectEvery = 8
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	forest := func(trees int) {
		kept := make([]*tree, trees/2)
		for i := range trees {
			kept[i/2] = grow(depth)
			if (i+1)%collectEvery == 0 {
				runtime.GC()
			}
		}
		runtime.KeepAlive(kept)
	}
	forest(collectEvery)
	debug.FreeOSMemory()
	return guest.Measure(func() int {
		forest(32)
		return 1
	}), nil
}
