// The simulations run on one goroutine, so the race detector would only slow them.

//go:build !race

package rq_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

var seeds = flag.Int("seeds", 1, "how many times to simulate each machine")

const (
	// promisedDelay is how long a task may wait while a CPU that it may use idles.
	// A real-time task may wait beside a lower one for a hop more for each CPU,
	// since each may turn out to owe its reserve, and send the task on.
	promisedDelay = 50 * us
	hop           = ipiTime + switchTime
)

// A simulation does random things to a machine, and watches the two promises.
type simulation struct {
	*machine
	dice
	groups []*rq.Group
	live   []*subject
	worst  struct{ idle, lower time.Duration }
}

// A subject is a task, and the CPUs that should be running it instead.
type subject struct {
	*task
	idle, lower wrong
}

// A wrong is a set of CPUs, and since when each has been in it.
type wrong struct {
	cpus  abi.CPUSet
	since [abi.MaxCPUs]abi.Time
}

// update returns how long the oldest CPU had been in w.
func (w *wrong) update(cpus abi.CPUSet, now abi.Time) (oldest time.Duration) {
	for id := range w.cpus.All() {
		oldest = max(oldest, now.Since(w.since[id]))
	}
	for id := range (cpus &^ w.cpus).All() {
		w.since[id] = now
	}
	w.cpus = cpus
	return oldest
}

func newSimulation(t *testing.T, cpus, tasks int, seed uint64) *simulation {
	s := &simulation{machine: newMachine(t, cpus), dice: newDice(seed)}
	s.ipiTime, s.switchTime, s.groups = ipiTime, switchTime, s.dice.groups(6)
	s.onDecision = func(c *cpu) { s.must(c.queue.CheckDecision()) }
	for range tasks {
		s.live = append(s.live, s.newSubject())
	}
	return s
}

func (s *simulation) newSubject() *subject {
	t := s.placeIn(s.group(s.groups), fmt.Sprint("task ", len(s.tasks)), s.attributes(), s.affinity(s.scheduler.Online()))
	s.fromAnyCPU(func(q *rq.Queue) abi.CPUSet { return q.Start(&t.Task) })
	return &subject{task: t}
}

// fromAnyCPU calls Wake or Start. A CPU in mid-switch admits once that is over.
func (s *simulation) fromAnyCPU(call func(*rq.Queue) abi.CPUSet) {
	c := oneOf(s.dice, s.cpus...)
	interrupt := call(&c.queue)
	if !c.interruptible() && c.queue.HasWoken() {
		interrupt |= abi.Only(c.id)
	}
	c.deliver(interrupt)
}

// watch is called after every event. It times each wrong until it is righted.
func (s *simulation) watch() {
	var idle abi.CPUSet
	var serves [abi.MaxCPUs]int
	for id, c := range s.cpus {
		serves[id] = c.queue.Serves()
		if serves[id] == 0 {
			idle |= abi.Only(c.id)
		}
	}
	for _, t := range s.live {
		wants, lower := t.Wants()&s.scheduler.Online(), abi.CPUSet(0)
		if level := t.Level(); level > 2 {
			for id := range wants.All() {
				if serves[id] < level {
					lower |= abi.Only(id)
				}
			}
		}
		s.worst.idle = max(s.worst.idle, t.idle.update(wants&idle, s.now))
		s.worst.lower = max(s.worst.lower, t.lower.update(lower, s.now))
		if s.worst.idle > promisedDelay || s.worst.lower > promisedDelay+time.Duration(len(s.cpus))*hop {
			s.Fatalf("%v has waited too long, %v beside an idle CPU or %v beside a lower task: %+v", t, s.worst.idle, s.worst.lower, t.Status())
		}
	}
}

// act has a random task do what it can, or changes something.
func (s *simulation) act() {
	i := s.IntN(len(s.live))
	t := s.live[i]
	running := t.on != nil && t.on.running == t.task && t.on.interruptible()
	switch n := s.IntN(1000); {
	case n < 2:
		s.interrupt(s.scheduler.Tune(s.tuning()))
	case n < 10:
		s.interrupt(s.scheduler.SetGroup(oneOf(s.dice, s.groups...), s.groupSettings()))
	case n < 60:
		interrupt, _ := t.Configure(func(a *rq.Attributes) { *a = s.change() })
		s.interrupt(interrupt)
	case n < 110:
		interrupt, _ := t.SetAffinity(s.affinity(s.scheduler.Online()))
		s.interrupt(interrupt)
	case n < 140:
		s.interrupt(t.SetGroup(s.group(s.groups)))
	case n < 190:
		s.interrupt(t.Inherit(s.urgency(s.now)))
	case n < 195:
		s.interrupt(t.Expedite(abi.MinNice))
	case n < 210:
		s.interrupt(t.Restore())
	case !running:
		s.fromAnyCPU(func(q *rq.Queue) abi.CPUSet { return q.Wake(&t.Task) })
	case n < 240:
		t.exit()
		s.live[i] = s.newSubject()
	case n < 320:
		t.yield()
	default:
		t.sleep(oneOf(s.dice, abi.Never, abi.Never, s.after(s.upTo(3*ms)), s.now-s.now%abi.Time(ms)+abi.Time(ms)))
	}
}

func TestSeveralCPUsKeepBothPromises(t *testing.T) {
	for _, size := range []struct{ cpus, tasks, acts int }{
		{64, 80, 4000}, {64, 130, 8000}, {64, 300, 4000}, {2, 4, 10_000}, {4, 9, 10_000}, {4, 50, 5000},
	} {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprintf("%d CPUs, %d tasks, seed %d", size.cpus, size.tasks, seed), func(t *testing.T) {
				s := newSimulation(t, size.cpus, size.tasks, seed)
				for n := range size.acts {
					// Bursts make races, and lulls leave a wrong time to show.
					limit := s.after(s.upTo(oneOf(s.dice, us, 2*ipiTime, 2*ipiTime, ms)))
					for events := 0; s.step(limit); events++ {
						s.watch()
						if events > 100*size.cpus {
							t.Fatal("the interrupts never stop")
						}
					}
					s.act()
					s.watch()
					if n%size.cpus == 0 {
						s.check(s.groups...)
					}
				}
				t.Logf("worst delay in %v: %v beside an idle CPU, %v beside a lower task", s.now.Since(0), s.worst.idle, s.worst.lower)
			})
		}
	}
}

func TestSpinnersStopMigrating(t *testing.T) {
	for _, kind := range []string{"fair", "in groups", "round robin", "beside real-time"} {
		for seed := range uint64(8 * *seeds) {
			t.Run(fmt.Sprint(kind, ", seed ", seed), func(t *testing.T) {
				d := newDice(seed)
				m := newMachine(t, oneOf(d, 2, 3, 4, 18))
				m.ipiTime, m.switchTime = ipiTime, switchTime
				m.tune(func(t *rq.Tuning) { t.RoundRobin, t.Reserve.Runtime = kind == "round robin", -1 })
				var groups []*rq.Group
				if kind == "in groups" {
					groups = d.groups(4)
				}
				for _, g := range groups {
					m.interrupt(m.scheduler.SetGroup(g, weighing(g.Settings().Weight)))
				}
				for i := range 1 + d.IntN(4*len(m.cpus)) {
					a := d.fair()
					a.Slice = 0
					if kind == "beside real-time" && i < len(m.cpus)/2 {
						a = fifo(d.priority())
					}
					m.cpus[0].start(m.placeIn(d.group(groups), "spinner", a, d.affinity(m.scheduler.Online())))
				}
				m.run(3 * time.Second)
				want(m, "migrations in the steady state", m.during(time.Second, migrations), 0)
				m.check(groups...)
			})
		}
	}
}
