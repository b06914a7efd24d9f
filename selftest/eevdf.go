package selftest

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// testEevdf checks both promises under each sleep rule: a woken task runs at
// once beside spinners, and spinners share by weight.
func testEevdf(t *trial) {
	cpu, ok := t.idleCPU()
	if !ok {
		return
	}
	var system abi.System
	kernel.DescribeSystem(&system)
	if system.RoundRobin {
		t.skipf("the fair class is using round robin")
		return
	}
	chosen := kernel.SetSleepRule(abi.Credit)
	for _, round := range [...]struct {
		rule     abi.SleepRule
		one, two string
	}{
		{abi.Credit, "credit, 1 spinner", "credit, 2 spinners"},
		{abi.Carry, "carry, 1 spinner", "carry, 2 spinners"},
	} {
		kernel.SetSleepRule(round.rule)
		t.timed(func() { t.checkWakeUp(cpu, 1, 500*time.Microsecond, round.one) })
		t.timed(func() { t.checkWakeUp(cpu, 2, time.Millisecond, round.two) })
		t.timed(func() { t.checkShares(cpu, round.rule) })
	}
	kernel.SetSleepRule(chosen)
}

func (t *trial) checkShares(cpu abi.CPU, rule abi.SleepRule) {
	const least, byWeight, most = 240, 306, 390 // hundredths
	t.withWorkers(func(ws *workerSet) {
		heavy, light := ws.start("spinner", cpu, 0, spin), ws.start("spinner", cpu, 5, spin)
		if ws.incomplete {
			return
		}
		heavyRan, lightRan := -heavy.Status().Counters.OnCPU, -light.Status().Counters.OnCPU
		kernel.Sleep(300 * time.Millisecond)
		heavyRan, lightRan = heavyRan+heavy.Status().Counters.OnCPU, lightRan+light.Status().Counters.OnCPU

		if ratio := int(100 * heavyRan / max(lightRan, 1)); ratio < least || ratio > most {
			t.failf("%s: nice 0 ran %v and nice 5 %v; want %h to %h times as long", rule.String(), heavyRan, lightRan, least, most)
		} else {
			t.logf("%s: nice 0 ran %h times as long as nice 5 (%h by weight)", rule.String(), ratio, byWeight)
		}
	})
}
