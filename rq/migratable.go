package rq

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// A migratableList holds those of a queue's waiting tasks that another CPU could run. The
// balancer looks at no others, so pinned tasks cost it nothing.
type migratableList struct {
	tasks list.List[Task]
	// untried counts the tasks at the front of the list for which the balancer has yet to seek
	// a CPU. It tries a few in each pass, and rotates them to the back.
	untried int

	anywhere  int                 // how many tasks may use every CPU
	somewhere [abi.MaxCPUs]uint16 // for each CPU, how many of the remaining tasks may use it
	some      abi.CPUSet          // the CPUs for which that count is not 0

	// Read by other CPUs, without the lock.
	wanted atomic.Uint64 // a CPUSet: those that at least one task may use
	top    atomic.Uint32 // an upper bound on the tasks' levels
}

// The indexes of a queue's two lists: for tasks above the fair class, and for those in it.
const (
	urgentTasks = iota
	fairTasks
)

// A migratableEntry is a task's place in a migratableList.
type migratableEntry struct {
	list    *migratableList // nil if it is on none
	link    list.Link[Task]
	allowed abi.CPUSet // its CPUs, as countMigratable counted them
}

// canMigrate reports whether t may use another CPU. Hot paths test it to spare pinned tasks a
// call of addMigratable.
func (q *Queue) canMigrate(t *Task) bool { return t.allowed.Load()&q.others.Load() != 0 }

// addMigratable lists t, if it is waiting and can migrate.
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

// removeMigratable takes t off its list, if it is on one.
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

// countMigratable updates m's counts, and what other CPUs see of them, after a task with the
// given CPUs has been added (by is +1) or removed (-1).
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
		// Do this even if the bit is set already. It is also the fence that keeps
		// planBalance's loads from passing the stores above.
		q.scheduler.overloaded.Or(uint64(q.self))
	case q.migratable[urgentTasks].len()+q.migratable[fairTasks].len() == 0:
		q.scheduler.overloaded.And(^uint64(q.self))
	}
}

func (m *migratableList) len() int { return m.tasks.Len() }

// retryAll makes the balancer try every task again.
func (m *migratableList) retryAll() { m.untried = m.len() }

// rotate moves the first task to the back, and returns it.
func (m *migratableList) rotate() *Task {
	t := m.tasks.First()
	m.tasks.Remove(&t.migratable.link)
	m.tasks.Append(t, &t.migratable.link)
	return t
}

// offersTo reports whether m may hold a task that can use to's CPU and outranks what runs
// there. It needs no lock.
func (m *migratableList) offersTo(to *Queue) bool {
	return abi.CPUSet(m.wanted.Load()).Has(to.cpu) && m.top.Load() > to.level.Load()
}
