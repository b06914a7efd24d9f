package rq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

func (t *task) expedite() { t.m.interrupt(t.Expedite(abi.MinNice)) }

func TestExpeditedTaskRunsSoonWhateverItsSettingsAndRivals(t *testing.T) {
	victims := map[string]func(*cpu) *task{
		"nice 19":  func(c *cpu) *task { return c.spawn("victim", rq.Attributes{Nice: 19}) },
		"Idle":     func(c *cpu) *task { return c.spawn("victim", idleClass) },
		"FIFO 10":  func(c *cpu) *task { return c.spawn("victim", fifo(10)) },
		"Deadline": func(c *cpu) *task { return c.reserved("victim", ms, 4*time.Second, 4*time.Second) },
		"quota":    func(c *cpu) *task { return c.spawnIn(newGroup(nil, quota(ms, time.Second)), "victim") },
		"inherited": func(c *cpu) *task {
			t := c.spinner("victim")
			t.inherit(rq.EffectivePriority{RealTime: 10})
			return t
		},
	}
	crowd := func(c *cpu, a rq.Attributes) {
		for range 8 {
			c.spawn("rival", a)
		}
	}
	rivals := map[string]func(c, other *cpu){
		"nice -20": func(c, _ *cpu) { crowd(c, rq.Attributes{Nice: -20}) },
		"FIFO 99":  func(c, _ *cpu) { c.spawn("rival", fifo(99)) },
		"Deadline": func(c, _ *cpu) { c.reserved("rival", 900*ms, time.Second, time.Second) },
		"FIFO 99 everywhere, and no reserve": func(c, other *cpu) {
			c.m.setReserve(-1, time.Second)
			c.spawn("rival", fifo(99))
			other.spawn("rival", fifo(99))
		},
		"round robin": func(c, _ *cpu) {
			c.m.setBaseline(true)
			crowd(c, rq.Attributes{})
		},
	}
	for settings, start := range victims {
		for name, compete := range rivals {
			t.Run(fmt.Sprint(settings, " beside ", name), func(t *testing.T) {
				m, other, c := twoCPUs(t)
				victim := start(c)
				m.run(2 * ms)
				compete(c, other)
				m.run(100 * ms)
				before, began := victim.Status(), m.now
				victim.expedite()
				victim.work(2 * ms)
				m.wantAtMost("the time to do 2 ms of work", uint64(m.now.Since(began)), uint64(50*ms))
				want(m, "the settings that it shows", victim.Status().Attributes, before.Attributes)

				m.interrupt(victim.Restore())
				want(m, "its CPU afterwards", victim.CPU(), c.id)
				want(m, "the CPUs that it may use", victim.Status().MayUse, before.MayUse)
			})
		}
	}
}

func TestExpeditedTaskDoesNotDelayAPeriodicRealTimeOne(t *testing.T) {
	m, c := oneCPU(t)
	urgent := c.asleep("urgent", fifo(1))
	c.spinner("victim").expedite()
	for range 100 {
		c.wake(urgent)
		want(m, "the real-time task's time", urgent.gets(5*ms), 5*ms)
		urgent.sleep(abi.Never)
		m.run(5 * ms)
	}
}

func TestExpeditedTaskKeepsOffAQuietCPUIfItCan(t *testing.T) {
	m, quiet, c := twoCPUs(t)
	c.spinner("rival")
	c.spinner("victim").expedite()
	m.run(time.Second)
	want(m, "the quiet CPU's running time", quiet.counters().Running, 0)
}
