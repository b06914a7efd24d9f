package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A task must run in order to stop or to exit, and its settings may never let it: it may wait
// behind a real-time spinner, or for next second's quota. So the kernel expedites it. Its
// settings are set aside, and it becomes a fair task in no group.
//
// It is not put above the real-time classes, or any exit would make them late. If they occupy
// every CPU that it may use, it may use the other CPUs too. If they keep it waiting even so,
// its CPU has a second reserve for it, which cannot be turned off.

// expeditedSlice is short, so that the task's deadline is the earliest.
const expeditedSlice = 500 * time.Microsecond

// rescueReserve is the Reserve that holds while an expedited task is ready.
var rescueReserve = abi.Reserve{Runtime: 30 * time.Millisecond, Period: 50 * time.Millisecond}

// An expedition is what stands in for the settings of an expedited task.
type expedition struct {
	on       bool
	nice     abi.Nice
	affinity abi.CPUSet // CPUs that it may use as well as its own
}

// Expedite makes t a fair task at the given nice, until Restore. Its own settings
// are kept, and may still be read and changed. It returns the CPUs to interrupt.
func (t *Task) Expedite(nice abi.Nice) (interrupt abi.CPUSet) {
	q := t.lockQueue()
	e := expedition{on: true, nice: nice, affinity: t.expedition.affinity}
	if q.scheduler.occupied(t.own.affinity) {
		e.affinity = abi.AnyCPU
	}
	if e != t.expedition && t.state.load() != Dead {
		t.expedition = e
		interrupt = q.changed(t)
	}
	q.unlock()
	return interrupt
}

// Restore undoes Expedite.
func (t *Task) Restore() (interrupt abi.CPUSet) {
	q := t.lockQueue()
	if t.expedition.on {
		t.expedition = expedition{}
		if t.server.started {
			t.server.wake(&t.own.attributes, q.now)
		}
		interrupt = q.changed(t)
	}
	q.unlock()
	return interrupt
}

// occupied reports whether each of the CPUs has a task above the fair class.
func (s *Scheduler) occupied(cpus abi.CPUSet) bool {
	for cpu := range (cpus & s.Online()).All() {
		if level(s.queues[cpu].level.Load()) <= fairLevel {
			return false
		}
	}
	return true
}

// countExpedited counts t, an expedited task that is being enqueued. The first one starts the
// rescue reserve.
func (q *Queue) countExpedited(t *Task) {
	if q.expedited == 0 {
		q.rescue = reserve{Reserve: rescueReserve, periodStart: q.now, since: q.now}
	}
	q.expedited++
	t.countsAsExpedited = true
}
