package rq

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// The movers of a queue are its waiting tasks that another CPU could run. The
// balancer looks at no others, so pinned tasks cost it nothing.
type migratableList struct {
	tasks list.List[Task]
	// How many from the first on the balancer has not tried since they could
	// last have found a CPU. It tries a few in each pass.
	untried int

	anywhere  int                 // how many may use every CPU
	somewhere [abi.MaxCPUs]uint16 // how many of the others may use each
	some      abi.CPUSet          // where that is not 0

	// Read by other CPUs, without the lock.
	wanted atomic.Uint64 // the CPUSet that at least one may use
	top    atomic.Uint32 // a level that none is above
}

// A queue's two lists.
const (
	urgentTasks = iota
	fairTasks
)

type migratableEntry struct {
	list    *migratableList
	link    list.Link[Task]
	allowed abi.CPUSet // as it was counted
}

// couldMove reports whether t may use another CPU. It spares pinned tasks a call of addMover.
func (q *Queue) canMigrate(t *Task) bool { return t.allowed.Load()&q.others.Load() != 0 }

// addMover lists t if it waits and could move.
func (q *Queue) addMigratable(t *Task) {
	if !q.canMigrate(t) || !t.place.ready() || t == q.current || t.migratable.list != nil {
		return
	}
	allowed, online := t.mayUse(), q.scheduler.Online()
	m := &q.migratable[urgentTasks]
	if t.isFair() {
		m = &q.migratable[fairTasks]
	}
	if allowed&online == online {
		allowed = abi.AnyCPU
	}
	t.migratable.list, t.migratable.allowed = m, allowed
	m.tasks.Prepend(t, &t.migratable.link)
	m.untried++
	m.top.Store(max(m.top.Load(), t.level.Load()))
	q.countMigratable(m, allowed, +1)
}

func (q *Queue) removeMigratable(t *Task) {
	e := &t.migratable
	m := e.list
	if m == nil {
		return
	}
	m.tasks.Remove(&e.link)
	e.list = nil
	if m.len() == 0 {
		m.top.Store(uint32(idleLevel))
	}
	q.countMigratable(m, e.allowed, -1)
}

func (q *Queue) countMigratable(m *migratableList, allowed abi.CPUSet, by int) {
	q.advertised += by
	m.untried = min(m.untried, m.len())
	if allowed == abi.AnyCPU {
		m.anywhere += by
	} else {
		for cpu := range allowed.All() {
			m.some &^= abi.Only(cpu)
			m.somewhere[cpu] += uint16(by)
			if m.somewhere[cpu] != 0 {
				m.some |= abi.Only(cpu)
			}
		}
	}
	if m.anywhere > 0 {
		m.wanted.Store(uint64(abi.AnyCPU))
	} else {
		m.wanted.Store(uint64(m.some))
	}

	switch {
	case by > 0:
		// Even if the bit is set: this keeps planChores's loads behind the stores above.
		q.scheduler.overloaded.Or(uint64(q.self))
	case q.migratable[urgentTasks].len()+q.migratable[fairTasks].len() == 0:
		q.scheduler.overloaded.And(^uint64(q.self))
	}
}

func (m *migratableList) len() int { return m.tasks.Len() }

// lookAgain has the balancer try them all.
func (m *migratableList) retryAll() { m.untried = m.len() }

// next returns the first, and makes it the last.
func (m *migratableList) rotate() *Task {
	t := m.tasks.First()
	m.tasks.Remove(&t.migratable.link)
	m.tasks.Append(t, &t.migratable.link)
	return t
}

// offer reports whether some mover may use to's CPU, and may be above its level.
func (m *migratableList) offersTo(to *Queue) bool {
	return abi.CPUSet(m.wanted.Load()).Has(to.cpu) && m.top.Load() > to.level.Load()
}
