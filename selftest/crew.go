package selftest

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// A crew is the tasks of one experiment, and what they share. The last to leave
// frees it, so the leader need not wait for a worker that is starved or stuck.
type crew struct {
	workers [3 * abi.MaxCPUs]*worker
	count   int
	short   bool // a worker could not be started
	present atomic.Int32
	over    atomic.Bool

	ping ping
	ring tokenRing
	lost atomic.Int32 // what timeLost found on another CPU
}

// A worker is a task that is pinned to one CPU.
type worker struct {
	kernel.Task
	crew   *crew
	index  int
	work   func(*worker)
	called kernel.WaitQueue
}

var testWait = kernel.Reason{Name: "selftest", State: abi.Uninterruptible}

// newCrew returns an empty crew, or nil if memory has run out.
func newCrew() *crew {
	c := mem.New[crew](mem.Ordinary)
	if c != nil {
		c.present.Store(1)
	}
	return c
}

// hire starts a worker, which is named for its role and index. If it cannot,
// it marks the crew as short and returns nil.
func (c *crew) hire(role string, cpu abi.CPU, nice abi.Nice, work func(*worker)) *worker {
	w := mem.New[worker](mem.Ordinary)
	if w == nil {
		c.short = true
		return nil
	}
	spec := kernel.Spec{Body: w, Attributes: rq.Attributes{Nice: nice}, Affinity: abi.Only(cpu), WatchLag: true}
	text.Append(spec.Name[:0], "%s/%d", role, c.count)
	if w.Init(&spec) != 0 {
		mem.Delete(w)
		c.short = true
		return nil
	}
	w.crew, w.index, w.work = c, c.count, work
	c.workers[c.count] = w
	c.count++
	c.present.Add(1)
	w.Start()
	return w
}

// Run implements kernel.Body.
func (w *worker) Run() { w.work(w) }

// Release implements kernel.Body.
func (w *worker) Release() { w.crew.leave() }

func (c *crew) leave() {
	if c.present.Add(-1) > 0 {
		return
	}
	for _, w := range c.workers[:c.count] {
		mem.Delete(w)
	}
	mem.Delete(c)
}

// dismiss tells the workers to stop, and gives them a moment to.
func (c *crew) dismiss() {
	c.over.Store(true)
	for _, w := range c.workers[:c.count] {
		w.called.Notify(kernel.AnyEvent)
	}
	poll(time.Second, func() bool { return c.present.Load() == 1 })
	c.leave()
}

// await sleeps until ready or until the crew is dismissed, or the given time.
func (w *worker) await(until abi.Time, ready func() bool) kernel.Outcome {
	return w.called.Await(kernel.AnyEvent, &testWait, until, func() bool { return ready() || w.crew.over.Load() })
}

// poll checks every millisecond until done, and reports whether that came in
// time. It relies on no wake-up but its own timer's.
func poll(timeOut time.Duration, done func() bool) bool {
	for until := kernel.Now().Add(timeOut); !done(); kernel.Sleep(time.Millisecond) {
		if kernel.Now() > until {
			return done()
		}
	}
	return true
}

func spin(w *worker) {
	for !w.crew.over.Load() {
	}
}

// withCrew runs a test's experiment, and fails the test if it lacks tasks.
func (t *trial) withCrew(experiment func(*crew)) {
	c := newCrew()
	if c == nil {
		t.failf("no memory for the test")
		return
	}
	if experiment(c); c.short {
		t.failf("no memory or task ids for the test's tasks")
	}
	c.dismiss()
}

// quietestCPU returns the CPU other than the boot CPU with the fewest tasks that
// are ready or waiting for a time, and its reading. There must be one.
func quietestCPU(reading *rq.Reading) (quietest abi.CPU) {
	least := int(abi.MaxTaskID) + 1
	for cpu := range (kernel.Online() &^ abi.Only(kernel.BootCPU)).All() {
		if kernel.ReadCPU(cpu, reading); reading.Ready+reading.Sleepers < least {
			quietest, least = cpu, reading.Ready+reading.Sleepers
		}
	}
	kernel.ReadCPU(quietest, reading)
	return quietest
}

// idleCPU finds an idle CPU beside the boot CPU, or skips the test.
func (t *trial) idleCPU() (cpu abi.CPU, ok bool) {
	if kernel.Online().Len() < 2 {
		t.skipf("it needs two CPUs")
		return 0, false
	}
	var reading rq.Reading
	// A CPU that has just started, or just been used, may need a moment.
	ok = poll(time.Second/4, func() bool {
		cpu = quietestCPU(&reading)
		return reading.Ready+reading.Sleepers == 0
	})
	if !ok {
		t.skipf("it needs an idle CPU beside cpu0, and cpu%d has %d tasks", cpu, reading.Ready+reading.Sleepers)
	}
	return cpu, ok
}

// A random is a seeded sequence, so that a run can be repeated (xorshift64*).
type random uint64

// below returns a duration from 0 up to limit.
func (r *random) below(limit time.Duration) time.Duration {
	*r ^= *r >> 12
	*r ^= *r << 25
	*r ^= *r >> 27
	return time.Duration(uint64(*r) * 0x2545f4914f6cdd1d >> 1 % uint64(limit))
}
