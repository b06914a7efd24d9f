//go:build linux

package net

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/rq"
)

// A worker is the task of an inet.Owner. A program has one for each standing with which its threads use sockets.
type worker struct {
	kernel.Task
	owner *inet.Owner
	own   inet.Owner // unless it is nobody's
	timer kernel.Timer
	bell  kernel.Doorbell

	// Guarded by workersLock.
	standing kernel.Standing
	node     tree.Node[worker]
	earlier  time.Duration // the time of the program's workers that have ended
}

var (
	// workersLock is taken under the stack's lock, or alone.
	workersLock kernel.Lock
	workers     tree.Tree[worker] // those of living programs, by pid and then by id

	// nobody is not started until the machine has a socket or a link.
	nobody        worker
	nobodyStarted atomic.Bool
)

const (
	// keptWorkers is how many of a program's stay though they have no socket.
	keptWorkers = 4
	// choreNice bounds the work that is for no program, to a tenth of a CPU that anyone else wants.
	choreNice abi.Nice = 10
)

var workerWait = kernel.Reason{Name: "packet", State: abi.Uninterruptible}

// Wake implements inet.Worker, as does WakeAt.
func (w *worker) Wake() { w.bell.Ring() }

func (w *worker) WakeAt(at abi.Time) { w.timer.Arm(at, w) }

// Expire implements kernel.Expirer.
func (w *worker) Expire() { w.Wake() }

// Run implements kernel.Body.
func (w *worker) Run() {
	w.bell.Attend()
	for {
		var work inet.Work
		enter()
		served, retired := stack.Serve(&work, w.owner), w.owner.Retired()
		if retired {
			w.unlist()
		}
		finish(&work)
		if retired {
			w.timer.Stop()
			return
		}
		if !served {
			w.bell.Await(&workerWait, abi.Never)
		}
	}
}

// Release implements kernel.Body.
func (w *worker) Release() { mem.Delete(w) }

// startNobody reports false if there is no memory for it.
func startNobody() bool {
	if nobodyStarted.Load() || nobodyStarted.Swap(true) {
		return true
	}
	nobody.owner = &stack.Nobody
	spec := kernel.Spec{Name: abi.NameOf("net/chores"), Body: &nobody, Affinity: kernel.Online(), Tier: mem.Vital}
	spec.Attributes = rq.Attributes{Nice: choreNice, Slice: abi.MinSlice}
	if nobody.Init(&spec) != 0 {
		nobodyStarted.Store(false)
		return false
	}
	nobody.Start()
	return true
}

// workerAttributes returns those of a worker for a thread. A fair one asks for short slices, since it never needs
// long and should not wait long. A deadline cannot be shared, so that gets the most that the fair class has.
func workerAttributes(a rq.Attributes) rq.Attributes {
	if a.Policy == abi.PolicyDeadline {
		return rq.Attributes{Nice: abi.MinNice, Slice: abi.MinSlice}
	}
	return rq.Attributes{Policy: a.Policy, Priority: a.Priority, Nice: a.Nice, Slice: abi.MinSlice}
}

// nextWorker returns a program's worker after one, or its first after nil. workersLock is held.
func nextWorker(pid abi.TaskID, after *worker) *worker {
	w := workers.Search(func(w *worker) bool {
		return w.standing.PID > pid || w.standing.PID == pid && (after == nil || w.ID() > after.ID())
	})
	if w == nil || w.standing.PID != pid {
		return nil
	}
	return w
}

// findWorker also returns how many the program has.
func findWorker(s kernel.Standing) (found *worker, count int) {
	workersLock.Lock()
	defer workersLock.Unlock()
	for w := nextWorker(s.PID, nil); w != nil; w = nextWorker(s.PID, w) {
		count++
		if w.standing == s {
			found = w
		}
	}
	return found, count
}

// enterAs is enter, and returns the Owner for t, the caller. It is nil if there is no memory for its worker.
func enterAs(t *kernel.Task) *inet.Owner {
	status, standing := t.Status(), t.Standing()
	attributes := workerAttributes(status.Attributes)
	standing.Rank = attributes.Rank() // not one that t has only inherited
	enter()
	w, count := findWorker(standing)
	if w != nil {
		return w.owner
	}
	leave()
	w = newWorker(t, standing, attributes, status.Affinity)
	enter()
	if w == nil {
		return nil
	}
	workersLock.Lock()
	workers.Insert(w, &w.node, func(a, b *worker) bool {
		return a.standing.PID < b.standing.PID || a.standing.PID == b.standing.PID && a.ID() < b.ID()
	})
	workersLock.Unlock()
	if count >= keptWorkers {
		w.owner.Retire()
		w.Wake() // in case it is given no socket after all
	}
	return w.owner
}

func newWorker(t *kernel.Task, standing kernel.Standing, attributes rq.Attributes, affinity abi.CPUSet) *worker {
	if !startNobody() {
		return nil
	}
	w := mem.New[worker](mem.Ordinary)
	if w == nil {
		return nil
	}
	w.owner, w.standing = &w.own, standing
	w.own.Init(w, standing.PID)
	spec := kernel.Spec{Body: w, Attributes: attributes, Affinity: affinity, Parent: t, Lodger: true}
	text.Append(spec.Name[:0], "net/%s", t.Name().Bytes())
	if w.Init(&spec) != 0 {
		mem.Delete(w)
		return nil
	}
	w.Start()
	return w
}

// unlist passes w's time on to another of its program's workers.
func (w *worker) unlist() {
	workersLock.Lock()
	defer workersLock.Unlock()
	if w.node.Listed() {
		workers.Remove(&w.node)
		if heir := nextWorker(w.standing.PID, nil); heir != nil {
			heir.earlier += w.spent()
		}
	}
}

func (w *worker) spent() time.Duration { return w.earlier + w.Status().Counters.OnCPU }

// WorkFor returns the CPU time that has been spent for a program's sockets, outside its own calls.
func WorkFor(pid abi.TaskID) (total time.Duration) {
	workersLock.Lock()
	defer workersLock.Unlock()
	for w := nextWorker(pid, nil); w != nil; w = nextWorker(pid, w) {
		total += w.spent()
	}
	return total
}

// ProgramEnds returns a program's last WorkFor. Each of its workers stays only for as long as it has sockets.
func ProgramEnds(pid abi.TaskID) (total time.Duration) {
	for more := nobodyStarted.Load(); more; {
		enter()
		workersLock.Lock()
		w := nextWorker(pid, nil)
		more = w != nil
		if more {
			total += w.spent()
			workers.Remove(&w.node)
		}
		workersLock.Unlock()
		if more {
			w.dismiss()
		}
		leave()
	}
	return total
}

// dismiss is called under the stack's lock, without which w cannot end.
func (w *worker) dismiss() {
	w.owner.Program = 0
	w.owner.Retire()
	w.MoveTo(nil) // so that no quota holds up its last deliveries
	if w.owner.Retired() {
		w.Expedite(0)
		w.Wake()
	}
}
