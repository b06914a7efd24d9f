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

	"github.com/lagom-os/lagom/internal/abi"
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

// quietTime passes before a thread's first sample and after its last, so that the
// work of starting or ending one falls in no sample of another.
const quietTime = 10 * time.Millisecond

// Measure carries out a plan. If ctx is cancelled, it returns what it has so far.
func Measure(ctx context.Context, plan *Plan) ([]*Result, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	c := &crew{Plan: plan, begin: make(chan struct{}), end: make(chan struct{})}
	defer context.AfterFunc(ctx, func() { c.stopped.Store(true) })()

	var err error
	threads := map[*sampler]*sched.Thread{}
	results := make([]*Result, len(plan.CPUs))
	for i, cpu := range plan.CPUs {
		results[i] = &Result{CPU: cpu, Bins: make([]uint64, plan.Bins)}
		s := &sampler{crew: c, Result: results[i]}
		thread, refusal := sched.Go(s.work, plan.settings(cpu)...)
		if refusal != nil {
			err = fmt.Errorf("starting a thread on CPU %d: %w", cpu, refusal)
			c.stopped.Store(true)
			break
		}
		threads[s], s.Thread = thread, abi.TaskID(thread.ID())
	}
	c.measuring.Add(len(threads))
	close(c.begin)
	c.measuring.Wait()
	close(c.end)
	for s, thread := range threads {
		thread.Wait()
		err = cmp.Or(err, s.err)
	}
	return results, err
}

func (p *Plan) settings(cpu abi.CPU) []sched.Setting {
	settings := []sched.Setting{sched.CPUs{sched.CPU(cpu)}}
	if p.Priority != 0 {
		settings = append(settings, sched.FIFO(p.Priority))
	}
	return settings
}

// A sampler is one thread. Its requests are kept here, since any other would be
// allocated when it is made.
type sampler struct {
	*crew
	*Result
	held   abi.Stall
	freeze abi.Trace
	err    error
}

func (s *sampler) work() {
	// The runtime sends SIGURG to a thread that keeps its P. The thread is
	// thrown away afterwards, so the mask need not be restored.
	preemption := unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGURG - 1)}}
	s.err = unix.PthreadSigmask(unix.SIG_BLOCK, &preemption, nil)
	// Pages of data and of code are loaded on first use, which must not be
	// during a sample. An error in the rehearsal comes again.
	clear(s.Result.Bins)
	clear(s.buckets[:])
	clear(s.Octaves[:])
	rehearsal := sampler{crew: &crew{Plan: &Plan{Interval: s.Interval, Loops: 1, Window: min(s.Window, 1)}}, Result: new(Result)}
	rehearsal.sample(now())

	<-s.begin
	var errno syscall.Errno
	sched.Unpreempted(func() {
		if errno = s.sample(now().Add(quietTime)); errno != 0 {
			s.stopped.Store(true)
		}
		sleepUntil(now().Add(quietTime))
	})
	if errno != 0 {
		s.err = errno
	}
	s.measuring.Done()
	<-s.end
}

// sample takes the thread's samples, of which the first is due then.
func (s *sampler) sample(due abi.Time) syscall.Errno {
	end, held := rq.Never, &s.held
	if s.Duration != 0 {
		end = due.Add(s.Duration)
	}
	for due < end && (s.Loops == 0 || s.Count < uint64(s.Loops)) && !s.stopped.Load() {
		if errno := sleepUntil(due); errno != 0 {
			return errno
		}
		*held = abi.Stall{Window: s.Window, From: due, To: now()}
		if s.stopped.Load() {
			break // this sample may have been held up by the thread that broke off
		}
		if s.Window != 0 {
			if errno := abi.RawCall(held); errno != 0 {
				return errno
			}
		}
		late := held.To.Since(held.From)
		s.Add(late)
		if s.Break != 0 && late > s.Break && !s.stopped.Swap(true) {
			s.Broke, s.freeze.Action, s.freeze.Mark = late, abi.FreezeTrace, abi.Mark{Task: s.Thread, From: held.From, To: held.To}
			return abi.RawCall(&s.freeze)
		}
		// Periods that have gone by are skipped, or one delay would count many times.
		due = due.Add((now().Since(due)/s.Interval + 1) * s.Interval)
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
