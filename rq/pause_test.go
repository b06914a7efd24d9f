package rq_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// pause stops c for d while the clock runs on. Another CPU looks at its queue meanwhile.
func (c *cpu) pause(d time.Duration) {
	c.masked = true
	for range 4 {
		c.m.run(d / 4)
		c.read()
	}
	c.unmask()
}

func TestPauseLeavesNoDebt(t *testing.T) {
	for name, test := range map[string]struct {
		start func(*cpu) *task // beside two spinners
		gets  time.Duration    // in a second
	}{
		"fair":     {func(c *cpu) *task { return c.spinner("a") }, time.Second / 3},
		"group":    {func(c *cpu) *task { return c.spawnIn(newGroup(nil, weighing(200)), "a") }, time.Second / 2},
		"quota":    {func(c *cpu) *task { return c.spawnIn(newGroup(nil, quota(30*ms, 100*ms)), "a") }, 300 * ms},
		"Deadline": {func(c *cpu) *task { return c.reserved("a", ms, 10*ms, 10*ms) }, 100 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			underEachRule(t, func(t *testing.T, rule abi.SleepRule) {
				m, c := oneCPU(t)
				m.setRule(rule)
				c.spinner("b")
				c.spinner("c")
				a := test.start(c)
				a.work(100 * us)
				c.pause(20 * time.Second)
				m.wantAtMost("its CPU time", uint64(a.onCPU()), uint64(2*slice))
				if got := a.gets(time.Second); (got - test.gets).Abs() > 2*slice {
					t.Errorf("it got %v of the next second, want %v", got, test.gets)
				}
			})
		})
	}
}

// A lone task has no timer by which to notice a pause, so the IPI must serve.
func TestPauseBeforeAChangeTakesEffectLeavesNoDebt(t *testing.T) {
	m, c := oneCPU(t)
	g := newGroup(nil, weighing(abi.DefaultGroupWeight))
	a := c.spawnIn(g, "a")
	c.masked = true
	m.interrupt(m.scheduler.SetGroup(g, quota(30*ms, 100*ms)))
	c.pause(4 * time.Second)
	want(m, "its time in the next second", a.gets(time.Second), 300*ms)
}
