package latency

import (
	"testing"
	"time"
)

func TestSamplingDoesNotAllocate(t *testing.T) {
	// There is no trace to freeze here, but the thread tries.
	for _, limit := range []time.Duration{0, time.Nanosecond} {
		s := &sampler{crew: &crew{Plan: &Plan{Interval: 10 * time.Microsecond, Loops: 5, Break: limit}}, Result: &Result{Bins: make([]uint64, 10)}}
		n := testing.AllocsPerRun(3, func() {
			s.Count = 0
			s.stopped.Store(false)
			s.sample(now())
		})
		if n != 0 || s.Count == 0 {
			t.Errorf("with a limit of %v, %d samples make %v allocations", limit, s.Count, n)
		}
	}
}
