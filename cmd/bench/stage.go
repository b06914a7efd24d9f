//go:build linux

package main

import (
	"cmp"
	"errors"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

// A stage is one measurement of the kernel alone. Each part has a thread and a
// P, and is played with no signals, no collector and no preemption by Go. It
// waits only on events, and makes only raw system calls.
type stage struct {
	threads []*sched.Thread
	err     error

	// Starting or ending a thread stops the world, which would wait for any part
	// being played. So none begins before all are cast, or ends before all are done.
	complete    chan struct{}
	ready, done event
	over        atomic.Bool // the lead has finished
}

// settleTime lets shares become steady, the console drain, and Go's monitor
// thread slow down to its longest period.
const settleTime = 50 * time.Millisecond

// Parts run on the machine's last CPU, and whatever wakes them from afar on the first.
var measuredCPU, otherCPU = sched.CPUs{sched.CPU(runtime.NumCPU() - 1)}, sched.CPUs{0}

func newStage() *stage { return &stage{complete: make(chan struct{})} }

// cast adds a part, on the measured CPU unless the settings name another.
func (s *stage) cast(part func(), settings ...sched.Setting) {
	masked := make(chan error)
	t, err := sched.Go(func() {
		masked <- blockSignals()
		<-s.complete
		if s.err != nil {
			return
		}
		sched.Unpreempted(func() {
			s.ready.signal()
			s.ready.await(len(s.threads))
			part()
			s.done.signal()
			s.done.await(len(s.threads))
		})
	}, append([]sched.Setting{measuredCPU}, settings...)...)
	if err == nil {
		s.threads, err = append(s.threads, t), <-masked
	}
	s.err = cmp.Or(s.err, err)
}

// spinners casts n parts that never sleep.
func (s *stage) spinners(n int, settings ...sched.Setting) {
	for range n {
		s.cast(func() { spinUntil(&s.over) }, settings...)
	}
}

func spinUntil(over *atomic.Bool) {
	for !over.Load() {
	}
}

// play casts the lead, and runs all the parts to their ends.
func (s *stage) play(lead func() error, settings ...sched.Setting) error {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var err error
	s.cast(func() {
		sleep(settleTime)
		err = lead()
		s.over.Store(true)
	}, settings...)
	close(s.complete)
	for _, t := range s.threads {
		t.Wait()
	}
	return errors.Join(s.err, err)
}

// blockSignals spares the calling thread, and any that it clones, every signal.
func blockSignals() error {
	var all unix.Sigset_t
	all.Val[0] = math.MaxUint64
	return os.NewSyscallError("sigprocmask", unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil))
}
