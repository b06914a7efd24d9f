//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/lagom-os/lagom/sched"
)

// A lab is the machine as the experiments see it.
type lab struct {
	*report
	ctx    context.Context
	kernel kernel
	icount bool

	all      sched.CPUs
	control  sched.CPUs // the first, for the director and Go's own threads
	measured sched.CPUs // the last, since Lagom's shell is on the first

	// director is above every actor if the program has the privilege. If it has
	// not, no actor is above an ordinary thread.
	director sched.Setting
	perMilli iterations
}

func newLab(ctx context.Context, r *report, icount bool) (*lab, error) {
	debug.SetGCPercent(-1)
	all, err := sched.AllowedCPUs()
	if err != nil {
		return nil, err
	}
	l := &lab{report: r, ctx: ctx, kernel: thisKernel(), icount: icount, all: all, control: all[:1], measured: all[len(all)-1:]}
	if err := l.confineRuntime(); err != nil {
		return nil, err
	}
	l.director = sched.FIFO(sched.MaxPriority)
	if sched.Run(func() {}, l.director) != nil {
		l.director = l.control
	}
	return l, sched.Run(func() { l.perMilli = calibrate() }, l.measured)
}

// confineRuntime keeps Go's threads, and so those that they start, off the
// measured CPU. One of them wakes every 10 ms.
func (l *lab) confineRuntime() error {
	threads, err := l.kernel.threads()
	for _, thread := range threads {
		err = errors.Join(err, setCPUs(thread, l.control))
	}
	return err
}

// pair returns two CPUs, the measured one among them.
func (l *lab) pair() (sched.CPUs, error) {
	if len(l.all) < 2 {
		return nil, lacking("a second CPU")
	}
	return sched.CPUs{l.control[0], l.measured[0]}, nil
}

// lacking is the error of a row that this machine cannot show.
type lacking string

func (l lacking) Error() string { return "it needs " + string(l) }
func (lacking) Unwrap() error   { return errors.ErrUnsupported }

// skipIfUnable reports a row as skipped if err is for want of a feature or a
// privilege. It returns any other error.
func (l *lab) skipIfUnable(what string, err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, os.ErrPermission) {
		l.add(row{What: what, Verdict: skipped, Reason: fmt.Sprint(err)})
		return nil
	}
	return err
}

// iterations are an amount of work. Work is never a length of time, or time spent
// waiting would count as work done.
type iterations uint64

// work is a chain of multiplications that the compiler cannot shorten.
//
//go:noinline
func work(n iterations) {
	var x uint64
	for range n {
		x = x*x + 3
	}
	runtime.KeepAlive(x)
}

// workOf returns the work that takes d with a CPU to itself.
func (l *lab) workOf(d time.Duration) iterations {
	return l.perMilli * iterations(d) / iterations(time.Millisecond)
}

// toward corrects work that took some CPU time, and should have taken another. It goes
// a quarter of the way, since a host may have stolen some of that time.
func (n iterations) toward(want, took time.Duration) iterations {
	return (3*n + n*iterations(want)/iterations(max(took, want/4))) / 4
}

// calibrate returns a millisecond's work, from the fastest of many short trials.
func calibrate() iterations {
	const trial iterations = 200_000
	fastest := time.Duration(math.MaxInt64)
	for end := now() + 500*time.Millisecond; now() < end; {
		start := now()
		work(trial)
		fastest = min(fastest, now()-start)
	}
	return trial * iterations(time.Millisecond) / iterations(max(fastest, 1))
}
