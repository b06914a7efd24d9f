package latency

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// A crew is the threads of one measurement, and their leader is the caller of Measure.
//
// Go's scheduler must not come between a thread and the kernel, so each keeps
// its P from its first sample to its last, and makes only raw calls. Whatever
// stops the world would wait for all that time. So the collector is off, and no
// thread starts or ends while another measures.
//
// A thread may be starved where it is to measure, and must not take the whole program
// with it. So the leader gives it its CPU and priority only once it makes raw calls,
// and takes them back before it runs anything else.
type crew struct {
	*Plan
	began     atomic.Int64 // the abi.Time by which every thread had been woken to measure; Never until then
	phase     gate
	arrived   atomic.Int32 // threads that wait for the phase measuring
	remaining atomic.Int32 // threads that have yet to take their last sample
	stopped   atomic.Bool
	alerts    gate // for the leader: it goes up when none remains, and on a stop
}

// A crew's phases.
const (
	gathering = iota
	measuring
	dismissed
)

const (
	// quietTime passes before the first samples, so that the work of starting
	// one thread falls in no sample of another.
	quietTime = 10 * time.Millisecond
	// grace is how long a thread may take for its last sample, once the measurement is over.
	grace = 100 * time.Millisecond
	// patience is how long it may take for any one, if only their number ends the measurement.
	patience = 2 * time.Second
)

// Measure carries out a plan. If ctx is cancelled, it returns what it has so far.
func Measure(ctx context.Context, plan *Plan) ([]*Result, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var home unix.CPUSet
	if err := unix.SchedGetaffinity(0, &home); err != nil {
		return nil, err
	}
	c := &crew{Plan: plan}
	defer context.AfterFunc(ctx, c.stop)()

	samplers, err := c.gather()
	for _, s := range samplers {
		var cpu unix.CPUSet
		cpu.Set(int(s.CPU))
		err = cmp.Or(err, s.place(&cpu, plan.Priority))
	}
	c.stopped.CompareAndSwap(false, err != nil)
	c.began.Store(int64(abi.Never))
	c.remaining.Store(int32(len(samplers)))
	c.phase.open(measuring)
	c.began.Store(int64(now()))
	err = cmp.Or(err, c.supervise(samplers, &home))

	for _, s := range samplers {
		err = cmp.Or(err, s.place(&home, 0))
	}
	c.phase.open(dismissed)
	var results []*Result
	for _, s := range samplers {
		s.thread.Wait()
		results, err = append(results, s.Result), cmp.Or(err, s.err)
	}
	return results, err
}

// gather starts the threads, and returns those that have started once they all wait.
func (c *crew) gather() (samplers []*sampler, err error) {
	pinned := make(chan struct{}) // until then, starting a thread can stop the world
	for _, cpu := range c.CPUs {
		s := &sampler{crew: c, Result: &Result{CPU: cpu, Bins: make([]uint64, c.Bins)}}
		if s.thread, err = sched.Go(func() { s.work(pinned) }); err != nil {
			err = fmt.Errorf("starting a thread for CPU %d: %w", cpu, err)
			break
		}
		s.Thread = abi.TaskID(s.thread.ID())
		samplers = append(samplers, s)
	}
	close(pinned)
	for int(c.arrived.Load()) < len(samplers) {
		time.Sleep(time.Millisecond)
	}
	return samplers, err
}

// firstDue returns when the caller's first sample is due. A wait to start counts
// against a thread, but the time that the leader takes to wake it does not.
func (c *crew) firstDue() abi.Time { return min(now(), abi.Time(c.began.Load())).Add(quietTime) }

func (c *crew) stop() {
	c.stopped.Store(true)
	c.alerts.raise()
}

// supervise waits until every thread has taken its last sample, and brings home
// those that are starved. It sleeps for as long as none can be.
func (c *crew) supervise(samplers []*sampler, home *unix.CPUSet) (err error) {
	first, end, limit := c.firstDue(), abi.Never, patience
	if c.Loops != 0 {
		end = first.Add(time.Duration(c.Loops) * c.Interval)
	}
	if c.Duration != 0 {
		end = min(end, first.Add(c.Duration))
	}
	for {
		seen := c.alerts.Load()
		if c.remaining.Load() == 0 {
			return err
		}
		if c.stopped.Load() || c.Duration != 0 && now().Since(first) >= c.Duration {
			limit = grace
		}
		if c.stopped.Load() || now() >= end {
			end = now()
			for _, s := range samplers {
				if now().Since(max(abi.Time(s.due.Load()), first)) > limit {
					s.abandoned.Store(true)
					err = cmp.Or(err, s.place(home, 0))
				}
			}
		}
		c.alerts.awaitChange(seen, end.Add(grace))
	}
}

// A sampler is one thread. Its requests are kept here, since any other would be
// allocated when it is made.
type sampler struct {
	*crew
	*Result
	thread    *sched.Thread
	due       atomic.Int64 // the abi.Time of its next sample: 0 for the first, and Never after the last
	abandoned atomic.Bool  // the leader has stopped waiting for that
	held      abi.Stall
	freeze    abi.Trace
	err       error
}

// place gives s's thread its CPUs, and FIFO at a priority or, for 0, OTHER.
func (s *sampler) place(cpus *unix.CPUSet, priority abi.Priority) error {
	attr := unix.SchedAttr{Policy: unix.SCHED_NORMAL, Priority: uint32(priority)}
	if priority != 0 {
		attr.Policy = unix.SCHED_FIFO
	}
	return cmp.Or(unix.SchedSetaffinity(int(s.Thread), cpus), unix.SchedSetAttr(int(s.Thread), &attr, 0))
}

func (s *sampler) work(pinned <-chan struct{}) {
	// The runtime sends SIGURG to a thread that keeps its P, and the program's own signals
	// must not wait for one that is starved. The thread is thrown away afterwards, so the
	// mask need not be restored.
	all := unix.Sigset_t{Val: [16]uint64{math.MaxUint64}}
	s.err = unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil)
	// Pages of data and of code are loaded on first use, which must not be
	// during a sample. An error in the rehearsal comes again.
	clear(s.Result.Bins)
	clear(s.buckets[:])
	clear(s.Octaves[:])
	rehearsal := sampler{crew: &crew{Plan: &Plan{Interval: s.Interval, Loops: 1, Window: min(s.Window, 1)}}, Result: new(Result)}
	rehearsal.sample(now())

	<-pinned
	var errno syscall.Errno
	sched.Unpreempted(func() {
		s.arrived.Add(1)
		s.phase.pass(measuring)
		errno = s.sample(s.firstDue())
		if errno != 0 {
			s.stop()
		}
		s.due.Store(int64(abi.Never))
		if s.remaining.Add(-1) == 0 {
			s.alerts.raise()
		}
		s.phase.pass(dismissed)
	})
	if errno != 0 {
		s.err = errno
	}
}

// sample takes the thread's samples, of which the first is due then.
func (s *sampler) sample(due abi.Time) syscall.Errno {
	end, held := abi.Never, &s.held
	if s.Duration != 0 {
		end = due.Add(s.Duration)
	}
	for due < end && (s.Loops == 0 || s.Count < uint64(s.Loops)) && (!s.stopped.Load() || s.abandoned.Load()) {
		if errno := sleepUntil(due); errno != 0 {
			return errno
		}
		*held = abi.Stall{Window: s.Window, From: due, To: now()}
		waited := held.To.Since(due)
		if s.abandoned.Load() && waited > grace {
			s.Starved = waited
		} else if s.stopped.Load() || s.abandoned.Load() {
			break // this sample may have been held up by the thread that broke off, or be from another CPU
		} else if s.Window != 0 {
			if errno := abi.RawCall(held); errno != 0 {
				return errno
			}
		}
		late := held.To.Since(held.From)
		if s.Window != 0 && s.Starved != 0 {
			break // a wait for the CPU is no stall of the machine's
		}
		s.Add(late)
		if s.Break != 0 && late > s.Break && !s.stopped.Swap(true) {
			s.Broke, s.freeze.Action, s.freeze.Mark = late, abi.FreezeTrace, abi.Mark{Task: s.Thread, From: held.From, To: held.To}
			errno := abi.RawCall(&s.freeze)
			s.stop()
			return errno
		}
		if s.Starved != 0 {
			break
		}
		// Periods that have gone by are skipped, or one delay would count many times.
		due = due.Add((now().Since(due)/s.Interval + 1) * s.Interval)
		s.due.Store(int64(due))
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
