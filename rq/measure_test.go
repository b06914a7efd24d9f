package rq_test

import (
	"time"

	"github.com/lagom-os/lagom/rq"
)

// What an IPI and a switch take, on a machine where they take any time.
const ipiTime, switchTime = 5 * us, 1 * us

func (m *machine) must(err error) {
	if err != nil {
		m.Helper()
		m.Fatalf("at %v: %v", m.now.Since(0), err)
	}
}

// check recounts all that the queues keep count of.
func (m *machine) check(groups ...*rq.Group) {
	m.Helper()
	var live []*rq.Task
	for t := range m.tasks {
		if t.RunState() != rq.Dead {
			live = append(live, t)
		}
	}
	m.must(m.scheduler.Check(live, groups))
}

func (m *machine) total(counter func(rq.Counters) uint64) (sum uint64) {
	for _, c := range m.cpus {
		sum += counter(c.counters())
	}
	return sum
}

func migrations(c rq.Counters) uint64 { return c.Migrations }
func timers(c rq.Counters) uint64     { return c.TimerInterrupts }
func ipis(c rq.Counters) uint64       { return c.IPIs }

// during returns by how much a counter grows, on all CPUs together, in d.
func (m *machine) during(d time.Duration, counter func(rq.Counters) uint64) uint64 {
	before := m.total(counter)
	m.run(d)
	return m.total(counter) - before
}

func (m *machine) wantAtMost(what string, got, most uint64) {
	m.Helper()
	if got > most {
		m.Fatalf("%s = %d, want at most %d", what, got, most)
	}
}
