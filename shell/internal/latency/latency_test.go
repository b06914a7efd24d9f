package latency

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestQuantilesAreNeverLowAndWithinAPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.Int64Range(0, math.MaxInt64), 1, 3000).Draw(t, "samples")
		r := new(Result)
		for _, sample := range samples {
			r.Add(time.Duration(sample))
		}
		slices.Sort(samples)
		if r.Min != time.Duration(samples[0]) {
			t.Errorf("the least is %v, want %v", r.Min, time.Duration(samples[0]))
		}
		for _, perMille := range []uint64{1, 500, 990, 999, 1000} {
			exact := time.Duration(samples[int(math.Ceil(float64(len(samples)*int(perMille))/1000))-1])
			if got := r.Quantile(perMille); got < exact || got-exact > exact/100 || got > r.Max {
				t.Errorf("%d per mille: got %v, want %v", perMille, got, exact)
			}
		}
	})
}

func TestASampleDoesNotAllocate(t *testing.T) {
	r := &Result{Bins: make([]uint64, 10)}
	if n := testing.AllocsPerRun(10, func() { r.Add(time.Microsecond); r.Add(time.Hour) }); n != 0 {
		t.Errorf("it makes %v allocations", n)
	}
}
