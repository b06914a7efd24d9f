package latency

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/rq"
	"github.com/lagom-os/lagom/sched"
)

// A crew is the threads of one measurement.
//
// Go's scheduler must not come between a thread and the kernel, so each keeps
// its P from its first sample to its last, and makes only raw calls. Whatever
// stops the world would wait for all that time. So the collector is off, and no
// thread starts or ends while another measures.
type crew struct {
	*Plan
	begin, end chan struct{} // closed for the threads to start measuring, and to exit
	measuring  sync.WaitGroup
	stopped    atomic.Bool
}

// leadTime lets the threads finish waking each other before a sample is due.
const leadTime = 10 * time.Millisecond

// Measure carries out a plan. If ctx is cancelled, it returns what it has so far.
func Measure(ctx context.Context, plan *Plan) ([]*Result, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	c := &crew{Plan: plan, begin: make(chan struct{}), end: make(chan struct{})}
	defer context.AfterFunc(ctx, func() { c.stopped.Store(true) })()

	var threads []*sched.Thread
	results := make([]*Result, len(plan.CPUs))
	errs := make([]error, len(plan.CPUs))
	for i, cpu := range plan.CPUs {
		results[i] = &Result{CPU: cpu, Bins: make([]uint64, plan.Bins)}
		c.measuring.Add(1)
		thread, err := sched.Go(func() { c.work(results[i], &errs[i]) }, plan.settings(cpu)...)
		if err != nil {
			errs[i] = fmt.Errorf("starting a thread on CPU %d: %w", cpu, err)
			c.stopped.Store(true)
			c.measuring.Done()
			break
		}
		threads, results[i].Thread = append(threads, thread), abi.TaskID(thread.ID())
	}
	close(c.begin)
	c.measuring.Wait()
	close(c.end)
	for _, thread := range threads {
		thread.Wait()
	}
	return results, cmp.Or(errs...)
}

func (p *Plan) settings(cpu abi.CPU) []sched.Setting {
	settings := []sched.Setting{sched.CPUs{sched.CPU(cpu)}}
	if p.Priority != 0 {
		settings = append(settings, sched.FIFO(p.Priority))
	}
	return settings
}

func (c *crew) work(r *Result, err *error) {
	// The runtime sends SIGURG to a thread that keeps its P. The thread is
	// thrown away afterwards, so the mask need not be restored.
	preemption := unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGURG - 1)}}
	*err = unix.PthreadSigmask(unix.SIG_BLOCK, &preemption, nil)
	// Pages are allocated on first use, which must not be during a sample.
	clear(r.Bins)
	clear(r.buckets[:])

	<-c.begin
	var errno syscall.Errno
	sched.Unpreempted(func() { errno = c.sample(r) })
	if errno != 0 {
		*err = errno
		c.stopped.Store(true)
	}
	c.measuring.Done()
	<-c.end
}

func (c *crew) sample(r *Result) syscall.Errno {
	due, end := now().Add(leadTime), rq.Never
	if c.Duration != 0 {
		end = due.Add(c.Duration)
	}
	for due < end && (c.Loops == 0 || r.Count < uint64(c.Loops)) && !c.stopped.Load() {
		if errno := sleepUntil(due); errno != 0 {
			return errno
		}
		held := abi.Stall{Window: c.Window, From: due, To: now()}
		if c.stopped.Load() {
			break // this sample may have been held up by the thread that broke off
		}
		if c.Window != 0 {
			if errno := abi.RawCall(&held); errno != 0 {
				return errno
			}
		}
		late := held.To.Since(held.From)
		r.Add(late)
		if c.Break != 0 && late > c.Break && !c.stopped.Swap(true) {
			r.Broke = late
			return abi.RawCall(&abi.Trace{Action: abi.FreezeTrace, TraceSpan: abi.TraceSpan{Mark: abi.Mark{Task: r.Thread, From: held.From, To: held.To}}})
		}
		// Periods that have gone by are skipped, or one delay would count many times.
		due = due.Add((now().Since(due)/c.Interval + 1) * c.Interval)
	}
	return 0
}

func sleepUntil(due abi.Time) (errno syscall.Errno) {
	until := unix.NsecToTimespec(int64(due))
	for errno = unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall6(unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&until)), 0, 0, 0)
	}
	return errno
}

// now reads CLOCK_MONOTONIC through the vDSO. Package time hides its value.
func now() abi.Time { return abi.Time(nanotime()) }

// The runtime keeps this available by name: see go.dev/issue/67401.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64
