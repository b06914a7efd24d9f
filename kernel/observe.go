package kernel

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// This file is all that the watchdog and the tracer, in kernel/diag, see of the
// scheduler: three hooks, and views that wait for no run queue's lock.

// A Watchdog is called at the moments when it can look for stalls at little cost.
type Watchdog struct {
	// Scan is the last step of an interrupt, once ScanAt's time has come. It
	// follows the decision, and so delays no wake-up. Interrupts are off.
	Scan func(*arch.Frame)
	// Pinged is the first step of the IPI that Ping sends. Interrupts are off.
	Pinged func(*arch.Frame)
	// Spin is called at each turn of every spin loop, with interrupts as the loop has them.
	Spin func()
}

var watchdog struct {
	hooks   atomic.Pointer[Watchdog] // nil if there is none, or the machine has stopped
	scanAt  atomic.Int64             // an abi.Time
	scanDue atomic.Bool              // the next CPU to leave an interrupt is to call Scan
}

// SetWatchdog starts the calls to w, or with nil ends them.
func SetWatchdog(w *Watchdog) { watchdog.hooks.Store(w) }

// ScanAt has the Watchdog scan after each timer or device interrupt that comes
// from the given time on. It causes no interrupt itself.
func ScanAt(at abi.Time) { watchdog.scanAt.Store(int64(at)) }

// considerScan comes before an interrupt's decision. That may switch tasks and
// so put off the rest of the interrupt, which is why any CPU may take the scan up.
func considerScan(now abi.Time) {
	if int64(now) >= watchdog.scanAt.Load() && watchdog.hooks.Load() != nil {
		watchdog.scanDue.Store(true)
	}
}

func scan(f *arch.Frame) {
	watchdog.scanDue.Store(false)
	if w := watchdog.hooks.Load(); w != nil {
		w.Scan(f)
	}
}

// Ping sends IPIs that call the Watchdog's Pinged. Interrupts are off.
func Ping(set abi.CPUSet) {
	for id := range set.All() {
		cpus[id].pinged.Store(true)
	}
	SendIPI(set)
}

func (c *cpu) onPing(f *arch.Frame) {
	c.pinged.Store(false)
	arch.Fence() // so that Pinged sees the reason for any Ping that this has wiped out
	if w := watchdog.hooks.Load(); w != nil {
		w.Pinged(f)
	}
}

func onSpin() {
	if w := watchdog.hooks.Load(); w != nil {
		w.Spin()
	}
}

// GlanceAt returns the state of a CPU's run queue.
func GlanceAt(id abi.CPU) rq.Glance { return cpus[id].queue.Glance() }

// RunningOn returns the task that a CPU runs, and what its timer is set for, or
// Never. It takes no lock, so the answer is sure only if that CPU is stuck.
func RunningOn(id abi.CPU) (task abi.TraceTask, timer abi.Time) {
	c := &cpus[id]
	timer = c.timer
	if timer == timerSpent {
		timer = abi.Never
	}
	return c.current().Identity(), timer
}

// Arrears returns what the scheduler owes t, if that can be known just now.
func (t *Task) Arrears() (a rq.Arrears, known bool) { return t.sched.Arrears() }

// A TaskCursor goes round and round the task table, a few tasks at a time.
type TaskCursor struct {
	last abi.TaskID
	seen int // since last went round
}

// Advance calls visit, under a spin lock, for each of the next tasks until it
// returns false. It looks at no more than so many ids and so many tasks.
func (c *TaskCursor) Advance(maxIDs, maxTasks int, visit func(*Task) bool) {
	tasks.lock.Lock()
	defer tasks.lock.Unlock()
	for ids, seen := 0, 0; ids < maxIDs && seen < min(maxTasks, tasks.count); ids++ {
		if c.last == abi.MaxTaskID || c.seen >= tasks.count {
			*c = TaskCursor{}
		}
		c.last++
		if t := lookUp(c.last); t != nil {
			seen, c.seen = seen+1, c.seen+1
			if !visit(t) {
				return
			}
		}
	}
}

// TraceCPU has a CPU's run queue record its events in ring, or with nil stop.
func TraceCPU(id abi.CPU, ring *rq.Ring) { cpus[id].queue.Trace(ring) }

// A Cause is an event in the trace, to which the caller's wake-ups are put down until its End.
// Interrupts are off meanwhile, so that no handler's wake-up is taken for one of those.
type Cause struct {
	At  abi.Time // or 0 if there is no trace
	was arch.Interrupts
}

// BeginCause records a step of a request.
func BeginCause(e abi.Event) Cause {
	was := arch.DisableInterrupts()
	return Cause{thisCPU().queue.BeginCause(e), was}
}

// End must follow BeginCause.
func (c Cause) End() {
	thisCPU().queue.EndCause()
	restoreInterrupts(c.was)
}

// Identity returns t's id, program and name.
func (t *Task) Identity() abi.TraceTask {
	return abi.TraceTask{ID: t.ID(), Program: t.pid, Name: t.name}
}

// TaskOf returns the task that the run queues know as t.
func TaskOf(t *rq.Task) *Task { return taskOf(t) }
