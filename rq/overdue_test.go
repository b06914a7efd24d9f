package rq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func (t *task) arrears() rq.Arrears {
	a, ok := t.Arrears()
	want(t.m, "the queue is free", ok, true)
	return a
}

func TestNeglectShows(t *testing.T) {
	const wait = 10 * time.Second
	for _, test := range []struct {
		name    string
		plant   func(c0, c1 *cpu) *task // c1 takes no interrupts afterwards
		neglect rq.Neglect
		owed    time.Duration
	}{
		{"a lost IPI", func(c0, c1 *cpu) *task {
			victim := c1.sleeper("victim", abi.Never)
			c0.queue.Wake(&victim.Task)
			return victim
		}, rq.Undelivered, wait},
		{"a sleeper's lost timer", func(_, c1 *cpu) *task {
			return c1.sleeper("victim", c1.m.after(time.Second))
		}, rq.Overslept, wait - time.Second},
		{"a lost end of a slice", func(_, c1 *cpu) *task {
			c1.spinner("hog")
			return c1.spinner("victim")
		}, rq.NotNeglected, 0}, // it is owed nothing, as after a pause, but the CPU is late
		{"a change of class that its CPU never hears of", func(_, c1 *cpu) *task {
			c1.spinner("hog")
			victim := c1.spinner("victim")
			c1.masked = true
			victim.configure(fifo(1))
			return victim
		}, rq.PassedOver, wait},
	} {
		t.Run(test.name, func(t *testing.T) {
			m, c0, c1 := twoCPUs(t)
			m.run(time.Second)
			victim := test.plant(c0, c1)
			c1.masked = true
			decisions := c1.queue.Glance().Decisions
			m.run(wait)
			if a := victim.arrears(); a.Neglect != test.neglect || (a.Owed-test.owed).Abs() > 50*ms {
				t.Errorf("got %+v, want neglect %d and about %v owed", a, test.neglect, test.owed)
			}
			if g := c1.queue.Glance(); m.now.Since(g.Due) < wait-time.Second || g.Decisions != decisions {
				t.Errorf("at %v the queue shows %+v; want it late, with %d decisions", m.now, g, decisions)
			}
		})
	}
}

func TestSliceThatNoDecisionEndsShowsAsNeglect(t *testing.T) {
	for _, g := range []*rq.Group{nil, newGroup(nil, weighing(100))} {
		m, c := oneCPU(t)
		c.spinner("hog")
		victim := c.spawnIn(g, "victim")
		c.timer = c.queue.ForgetTimer()
		m.run(10 * time.Second)
		if a := victim.arrears(); a.Neglect != rq.Underserved || (a.Owed-4800*ms).Abs() > 50*ms {
			t.Errorf("got %+v, want it underserved by about 4.8s", a)
		}
	}
}

func TestLawfulWaitingIsNoNeglect(t *testing.T) {
	for name, plant := range map[string]func(c *cpu){
		"nothing to do":         func(c *cpu) {},
		"asleep for good":       func(c *cpu) { c.sleeper("sleeper", abi.Never) },
		"asleep for an hour":    func(c *cpu) { c.sleeper("sleeper", c.m.after(time.Hour)) },
		"placed and unstarted":  func(c *cpu) { c.m.place("new", rq.Attributes{}, abi.AnyCPU) },
		"dead":                  func(c *cpu) { c.spinner("dead").exit() },
		"FIFO behind an equal":  func(c *cpu) { c.spawn("first", fifo(1)); c.spawn("second", fifo(1)) },
		"FIFO behind a higher":  func(c *cpu) { c.spawn("high", fifo(2)); c.spawn("low", fifo(1)) },
		"fair behind FIFO":      func(c *cpu) { c.spinner("fair"); c.spawn("hog", fifo(1)) },
		"throttled on its own":  func(c *cpu) { c.spawnIn(newGroup(nil, quota(ms, time.Second)), "throttled") },
		"throttled beside more": func(c *cpu) { c.spinner("hog"); c.spawnIn(newGroup(nil, quota(ms, time.Second)), "throttled") },
		"fair behind FIFO, with no reserve": func(c *cpu) {
			c.m.tune(func(t *rq.Tuning) { t.Reserve.Runtime = 0 })
			c.spinner("fair")
			c.spawn("hog", fifo(1))
		},
		"nice 19 and IDLE among a thousand with long slices": func(c *cpu) {
			c.spawn("nice", rq.Attributes{Nice: 19})
			c.spawn("idle", rq.Attributes{Policy: abi.PolicyIdle})
			for i := range 1000 {
				c.spawn(fmt.Sprint("hog", i), rq.Attributes{Nice: -20, Slice: 100 * ms})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, c := oneCPU(t)
			m.run(time.Second)
			plant(c)
			for range 300 {
				m.run(970 * ms)
				for _, task := range m.tasks {
					if a := task.arrears(); a.Neglect != rq.NotNeglected {
						t.Fatalf("at %v, %v has %+v", m.now, task, a)
					}
				}
				want(m, "the queue's lateness", m.now.Since(c.queue.Glance().Due), 0)
			}
		})
	}
}

func TestArrearsDoNotWaitForALockedQueue(t *testing.T) {
	m, c := oneCPU(t)
	task := c.spinner("task")
	var looked, known bool
	m.onClock = func() { // a decision reads the clock under the lock
		_, known = task.Arrears()
		looked = c.queue.Glance().Locked
	}
	c.queue.Timer()
	want(m, "the queue shows as locked", looked, true)
	want(m, "the arrears are known", known, false)
}
