//go:build !race

package rq_test

import (
	"fmt"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A queue that is traced takes no shortcut, so it shows what the shortcuts must come to.
func TestShortcutsChangeNothing(t *testing.T) {
	for seed := range uint64(60 * *seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			short, long := playSleepers(t, seed, false), playSleepers(t, seed, true)
			for i := range min(len(short), len(long)) {
				if short[i] != long[i] {
					t.Fatalf("step %d is\n%s\nand should be\n%s", i, short[i], long[i])
				}
			}
			if len(short) != len(long) {
				t.Errorf("there are %d steps, and should be %d", len(short), len(long))
			}
		})
	}
}

// playSleepers has a few tasks of every class sleep, wake each other and spin. It returns each
// decision, and then all the accounts.
func playSleepers(t *testing.T, seed uint64, traced bool) (steps []string) {
	d := newDice(seed)
	m := newMachine(t, 1+d.IntN(2))
	if traced {
		m.record(16)
	}
	m.onDecision = func(c *cpu) {
		m.must(c.queue.CheckDecision())
		steps = append(steps, fmt.Sprintf("at %d cpu%d runs %v until %d", m.now, c.id, c.running, c.timer))
	}
	tuning := d.tuning()
	tuning.RoundRobin = false
	m.interrupt(m.scheduler.Tune(tuning))
	var tasks []*task
	for i := range 2 + d.IntN(5) {
		a := m.place(fmt.Sprint("task ", i), oneOf(d, d.fair(), fifo(d.priority()), d.attributes()), d.affinity(m.scheduler.Online()))
		m.cpus[0].start(a)
		tasks = append(tasks, a)
	}

	for range 1000 {
		m.run(d.upTo(oneOf(d, 50*us, ms)))
		a, c := oneOf(d, tasks...), oneOf(d, m.cpus...)
		switch n := d.IntN(100); {
		case n < 1:
			interrupt, _ := a.Configure(func(to *rq.Attributes) { *to = d.change() })
			m.interrupt(interrupt)
		case n < 3:
			interrupt, _ := a.SetAffinity(d.affinity(m.scheduler.Online()))
			m.interrupt(interrupt)
		case n < 5:
			m.interrupt(a.SetAlarm(a.Status().Counters.OnCPU + d.upTo(ms)))
		case n < 10:
			c.masked = true // so that its next decision finds a task on the wake stack
			m.interrupt(m.cpus[0].queue.Wake(&a.Task))
			m.run(d.upTo(ms))
			c.dispatch(c.queue.Timer())
			c.unmask()
			m.cpus[0].deliver(0)
		case c.running == c.idle:
		case n < 25:
			c.handOver(a)
		case !c.running.IsFair() || n < 35:
			// Whole milliseconds make some sleepers due together.
			c.running.sleep(oneOf(d, m.after(d.upTo(3*ms)), m.now-m.now%abi.Time(ms)+abi.Time(ms)))
		}
	}

	m.check()
	for _, c := range m.cpus {
		steps = append(steps, fmt.Sprintf("cpu%d: %+v", c.id, c.read()))
	}
	for _, a := range tasks {
		steps = append(steps, fmt.Sprintf("%v: %+v", a, a.Status()))
	}
	return steps
}

// handOver has c's running task wake t, as a futex does.
func (c *cpu) handOver(t *task) {
	switch {
	case !t.Claim():
	case c.queue.CanReceive(&t.Task):
		c.dispatch(c.queue.Receive(&t.Task))
	default:
		c.deliver(c.queue.Send(&t.Task))
	}
}
