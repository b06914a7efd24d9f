//go:build linux

package main

import (
	"errors"
	"math"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// batch is how many operations warm a trial up. It then measures repeats batches.
const batch = 1000

// yieldAlone measures a sched_yield with nobody to yield to.
func yieldAlone() (report trial.Report, err error) {
	c := new(crowd)
	err = newStage().play(func() error {
		report = measureYields(c)
		return nil
	})
	return report, err
}

// yieldPair measures a sched_yield of two threads that take turns.
func yieldPair() (trial.Report, error) {
	c := new(crowd)
	return duet(func() trial.Report { return measureYields(c) }, func() { yieldUntil(c, int64(2+guest.Repeats)*batch) })
}

// yieldRaw measures a sched_yield as ordinary Go makes it: from any goroutine, with sysmon about.
func yieldRaw() (trial.Report, error) {
	yields := func(n int) int {
		for range n {
			syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
		}
		return n
	}
	time.Sleep(settleTime)
	yields(batch)
	return guest.Measure(func() int { return yields(guest.Repeats * 10 * batch) }), nil
}

// yieldPrograms is yieldPair for two programs, which count in a file that both map.
func yieldPrograms() (report trial.Report, err error) {
	c, err := sharedCrowd()
	if err != nil {
		return report, err
	}
	stop, err := guest.Background(os.Args[0], trial.YieldPartner)
	if err != nil {
		return report, err
	}
	err = newStage().play(func() error {
		for until := now().add(levelTime); now() < until; {
			yieldUntil(c, c.yields.Load()+batch)
		}
		report = guest.Measure(func() int {
			before := c.yields.Load()
			yieldUntil(c, before+int64(guest.Repeats)*batch)
			return int(c.yields.Load() - before)
		})
		return nil
	})
	return report, errors.Join(err, stop())
}

func yieldPartner() (trial.Report, error) {
	c, err := sharedCrowd()
	if err != nil {
		return trial.Report{}, err
	}
	guest.Begun()
	guest.Lapped()
	return trial.Report{}, newStage().play(func() error {
		yieldUntil(c, math.MaxInt64)
		return nil
	})
}

func sharedCrowd() (*crowd, error) {
	file, err := os.OpenFile("/tmp/crowd", os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const size = unsafe.Sizeof(crowd{})
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	shared, err := unix.MmapPtr(int(file.Fd()), 0, nil, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return (*crowd)(shared), os.NewSyscallError("mmap", err)
}

func measureYields(c *crowd) trial.Report {
	yieldUntil(c, batch)
	return guest.Measure(func() int {
		before := c.yields.Load()
		yieldUntil(c, before+int64(guest.Repeats)*batch)
		return int(c.yields.Load() - before)
	})
}

// futexTrip measures a call and its answer, between two threads.
//
// Whether a woken thread preempts its waker depends on their lags, which fall into one of several cycles and then
// stay in it. A trip costs up to a sixth more in one than in another. So now and then the caller takes a few
// hundred instructions longer, and the figure is a mean over the cycles and not the luck of the start.
func futexTrip() (trial.Report, error) {
	const nudgeEvery = 50
	var call, answer event
	made := 0
	trips := func(n int) int {
		for range n {
			made++
			call.signal()
			if made%nudgeEvery == 0 {
				for range made * 7 % 397 {
				}
			}
			answer.await(made)
		}
		return n
	}
	return duet(func() trial.Report {
		trips(batch)
		return guest.Measure(func() int { return trips(guest.Repeats * batch) })
	}, func() {
		for i := range (1 + guest.Repeats) * batch {
			call.await(i + 1)
			answer.signal()
		}
	})
}

const levelTime = 30 * time.Millisecond

// duet plays two parts on one CPU, from a level start. A thread may come with
// milliseconds of credit or debt, and until that is used up a yield does not
// switch, and a wake-up always or never preempts.
func duet(lead func() trial.Report, partner func()) (report trial.Report, err error) {
	var begun event
	var until instant
	level := func() {
		for now() < until {
			for range 20_000 { // so that a log of the kernel's instructions stays short
			}
			unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0)
		}
	}
	s := newStage()
	s.cast(func() {
		begun.await(1)
		level()
		partner()
	})
	err = s.play(func() error {
		until = now().add(levelTime)
		begun.signal()
		level()
		report = lead()
		return nil
	})
	return report, err
}

// decide measures a sched_yield among ready threads, beside sleepers with a time-out.
func decide(ready, sleepers int) (report trial.Report, err error) {
	yielding, sleeping := new(crowd), new(crowd)
	yields := func(atLeast int) (done int) {
		for before := yielding.yields.Load(); done < atLeast; done = int(yielding.yields.Load() - before) {
			sleep(3 * time.Millisecond)
		}
		return done
	}
	var gathered event
	var gatherErr error
	s := newStage()
	// The crowds take after this part. The lead is a real-time one, since a fair
	// one would wait for every thread in the crowd to use as much time as it has.
	s.cast(func() {
		if gatherErr = sleeping.gather(sleepers); gatherErr == nil {
			gatherErr = yielding.gather(ready)
		}
		gathered.signal()
	})
	err = s.play(func() error {
		gathered.await(1)
		defer sleeping.dismiss()
		defer yielding.dismiss()
		if gatherErr != nil {
			return gatherErr
		}
		yielding.release()
		yields(batch + ready)
		report = guest.Measure(func() int { return yields(guest.Repeats * max(batch, ready/3)) }) // several turns each
		return nil
	}, sched.FIFO(1))
	return report, err
}

// taskMemory measures what a thread takes of Lagom's free memory.
func taskMemory() (report trial.Report, err error) {
	c := new(crowd)
	var before, after abi.System
	err = newStage().play(func() error {
		defer c.dismiss()
		if err := readSystem(&before); err != nil {
			return err
		}
		if err := c.gather(batch); err != nil {
			return err
		}
		return readSystem(&after)
	})
	return trial.Report{Value: (float64(before.FreeMemory) - float64(after.FreeMemory)) / batch}, err
}

// readSystem is abi.Call as a raw system call.
func readSystem(s *abi.System) error {
	if _, _, errno := unix.RawSyscall(abi.Syscall, uintptr(abi.OpSystem), uintptr(unsafe.Pointer(s)), unsafe.Sizeof(*s)); errno != 0 {
		return os.NewSyscallError("reading Lagom's free memory", errno)
	}
	return nil
}
