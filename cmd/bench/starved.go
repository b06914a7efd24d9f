//go:build linux

package main

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/sched"
)

// In these trials one thread waits for a sibling that the scheduler has no reason to run.

// rivals are goroutines that spin on the measured CPU, with Go's preemption on.
type rivals struct {
	threads []*sched.Thread
	spins   atomic.Uint64
	over    atomic.Bool
}

// start adds one for each nice value. Whether or not it fails, they must be stopped.
func (r *rivals) start(nices ...sched.Nice) error {
	for _, nice := range nices {
		t, err := sched.Go(func() {
			for !r.over.Load() {
				r.spins.Add(1)
			}
		}, measuredCPU, nice)
		if err != nil {
			return err
		}
		r.threads = append(r.threads, t)
	}
	time.Sleep(settleTime)
	return nil
}

func (r *rivals) stop() {
	r.over.Store(true)
	for _, t := range r.threads {
		t.Wait()
	}
}

// timeEach times n calls of f, after one that warms it up.
func timeEach(n int, f func()) trial.Report {
	samples := make([]time.Duration, 1+n)
	for i := range samples {
		start := now()
		f()
		samples[i] = since(start)
	}
	return trial.Report{Samples: samples[1:]}
}

// collect times a collection, which has to stop a spinner at nice 19 that one at nice 0 starves.
func collect() (trial.Report, error) {
	var r rivals
	defer r.stop()
	if err := r.start(19, 0); err != nil {
		return trial.Report{}, err
	}
	return timeEach(8, runtime.GC), nil
}

// yieldToSibling times a FIFO thread that yields until a fair one on its CPU has run.
func yieldToSibling() (report trial.Report, err error) {
	var r rivals
	defer r.stop()
	if err := r.start(0); err != nil {
		return report, err
	}
	t, err := sched.Go(func() {
		report = timeEach(3, func() {
			for seen := r.spins.Load(); r.spins.Load() == seen; {
				unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0)
			}
		})
	}, measuredCPU, sched.FIFO(1))
	if err == nil {
		t.Wait()
	}
	return report, err
}
