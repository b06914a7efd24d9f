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

// A workerSet is the tasks of one experiment, and what they share. Each of them and
// their leader holds a reference, so the leader need not wait for a worker that is
// starved or stuck: the last to finish frees the set.
type workerSet struct {
	all        [3 * abi.MaxCPUs]*worker
	count      int
	incomplete bool // a worker could not be started
	refs       atomic.Int32
	stopping   atomic.Bool

	ping ping
	ring tokenRing
	lost atomic.Int32 // what timeLost found on another CPU
}

// A worker is a task that is pinned to one CPU.
type worker struct {
	kernel.Task
	set    *workerSet
	index  int
	work   func(*worker)
	wakeUp kernel.WaitQueue
}

var testWait = kernel.Reason{Name: "selftest", State: abi.Uninterruptible}

// newWorkerSet returns an empty set, or nil if memory has run out.
func newWorkerSet() *workerSet {
	ws := mem.New[workerSet](mem.Ordinary)
	if ws != nil {
		ws.refs.Store(1)
	}
	return ws
}

// start adds a worker, which is named for its role and index. If it cannot,
// it marks the set as incomplete and returns nil.
func (ws *workerSet) start(role string, cpu abi.CPU, nice abi.Nice, work func(*worker)) *worker {
	w := mem.New[worker](mem.Ordinary)
	if w == nil {
		ws.incomplete = true
		return nil
	}
	spec := kernel.Spec{Body: w, Attributes: rq.Attributes{Nice: nice}, Affinity: abi.Only(cpu), WatchLag: true}
	text.Append(spec.Name[:0], "%s/%d", role, ws.count)
	if w.Init(&spec) != 0 {
		mem.Delete(w)
		ws.incomplete = true
		return nil
	}
	w.set, w.index, w.work = ws, ws.count, work
	ws.all[ws.count] = w
	ws.count++
	ws.refs.Add(1)
	w.Start()
	return w
}

// Run implements kernel.Body.
func (w *worker) Run() { w.work(w) }

// Release implements kernel.Body.
func (w *worker) Release() { w.set.unref() }

func (ws *workerSet) unref() {
	if ws.refs.Add(-1) > 0 {
		return
	}
	for _, w := range ws.all[:ws.count] {
		mem.Delete(w)
	}
	mem.Delete(ws)
}

// stop tells the workers to stop, and gives them a moment to.
func (ws *workerSet) stop() {
	ws.stopping.Store(true)
	for _, w := range ws.all[:ws.count] {
		w.wakeUp.Notify(kernel.AnyEvent)
	}
	poll(time.Second, func() bool { return ws.refs.Load() == 1 })
	ws.unref()
}

// await sleeps until ready or until the workers are to stop, or until the given time.
func (w *worker) await(until abi.Time, ready func() bool) kernel.Outcome {
	return w.wakeUp.Await(kernel.AnyEvent, &testWait, until, func() bool { return ready() || w.set.stopping.Load() })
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
	for !w.set.stopping.Load() {
	}
}

// withWorkers runs a test's experiment with a new set, and fails the test if
// there was no room for its workers.
func (t *trial) withWorkers(experiment func(*workerSet)) {
	ws := newWorkerSet()
	if ws == nil {
		t.failf("no memory for the test")
		return
	}
	experiment(ws)
	if ws.incomplete {
		t.failf("no memory or task ids for the test's tasks")
	}
	ws.stop()
}

// quietestCPU returns the CPU other than the boot CPU with the fewest tasks that
// are ready or waiting for a time, and its reading. There must be one.
func quietestCPU(reading *rq.Reading) (quietest abi.CPU) {
	least := int(abi.MaxTaskID) + 1
	for cpu := range (kernel.Online() &^ abi.Only(kernel.BootCPU)).All() {
		kernel.ReadCPU(cpu, reading)
		if reading.Ready+reading.Sleepers < least {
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
