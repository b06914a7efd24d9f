package selftest

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// testIdleWake checks that a halted CPU wakes promptly, and only when asked.
func testIdleWake(t *trial) {
	cpu, ok := t.idleCPU()
	if !ok {
		return
	}
	var before, after rq.Reading
	kernel.ReadCPU(cpu, &before)
	t.timed(func() { t.checkWakeUp(cpu, 0, 500*time.Microsecond, "halted") })
	kernel.ReadCPU(cpu, &after)

	if n := after.Counters.TimerInterrupts - before.Counters.TimerInterrupts; n > 0 {
		t.failf("cpu%d took %d timer interrupts in %v with nothing to time", cpu, n, after.At.Since(before.At))
	} else if !t.failed() {
		t.logf("no timer interrupts on cpu%d in %v", cpu, after.At.Since(before.At))
	}
}

// checkWakeUp fails unless the median wake-up beside so many spinners is under
// limit. On a crowded host an IPI waits for its CPU to be run, so there the limit
// is for what follows the IPI.
func (t *trial) checkWakeUp(cpu abi.CPU, spinners uint32, limit time.Duration, setting string) {
	r, wait := abi.Probe{CPU: cpu, Spinners: spinners, Samples: 100}, time.Duration(0)
	t.withWorkers(func(ws *workerSet) {
		if !ws.measure(&r, 0) {
			t.failf("%s: a task woken on cpu%d had not run after %v", setting, cpu, answerTimeOut)
		}
		wait = ws.ping.medianWait
	})
	switch {
	case t.failed():
		return
	case r.P50 < limit:
		t.logf("%s: wake-up p50 %v, p99 %v", setting, r.P50, r.P99)
		return
	case wait < limit:
		if lost, crowded := t.crowded(cpu); crowded {
			t.logf("%s: wake-up p50 %v after the IPI; %v in all, but the host takes a CPU away %d percent of the time", setting, wait, r.P50, lost)
			return
		}
	}
	t.failf("%s: the median wake-up on cpu%d took %v, with lag %v; want under %v", setting, cpu, r.P50, r.Lag, limit)
}

// testIdleTakesTurns checks that the idle task, which is running this, gets the
// CPU back from a task that never sleeps.
func testIdleTakesTurns(t *trial) {
	const nap, limit = time.Millisecond, 50 * time.Millisecond
	t.timed(func() {
		t.withWorkers(func(ws *workerSet) {
			start := kernel.Now() // the yielder may take the CPU before ws.start returns
			ws.start("yielder", kernel.BootCPU, 0, yieldForAWhile)
			kernel.Sleep(nap)
			if took := kernel.Now().Since(start); took > limit {
				t.failf("beside a yielder, the boot slept %v and was back after %v; want within %v", nap, took, limit)
			} else {
				t.logf("beside a yielder, the boot slept %v and was back after %v", nap, took)
			}
		})
	})
}

// yieldForAWhile gives up in the end, so that a starved boot can say so.
func yieldForAWhile(w *worker) {
	for end := kernel.Now().Add(time.Second / 2); !w.set.stopping.Load() && kernel.Now() < end; {
		kernel.Yield()
	}
}
