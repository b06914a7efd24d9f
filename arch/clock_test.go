package arch

import (
	"math"
	"math/big"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// frequency covers the slowest timer to the fastest time-stamp counter.
var frequency = rapid.OneOf(rapid.Uint64Range(1e6, 6e9), rapid.SampledFrom([]uint64{19.2e6, 24e6, 62.5e6, 1e9}))

// scaled returns n × times / over, rounded down.
func scaled(n, times, over uint64) uint64 {
	exact := new(big.Int).SetUint64(n)
	exact.Mul(exact, new(big.Int).SetUint64(times))
	return exact.Div(exact, new(big.Int).SetUint64(over)).Uint64()
}

func TestClockLosesUnderTwoPartsInABillion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const fiftyYears = 50 * 365 * 24 * 3600
		hz := frequency.Draw(t, "hz")
		count := rapid.Uint64Range(0, fiftyYears*hz).Draw(t, "count")
		startClock(0, hz, hz)
		if got, exact := TheClock().Scale.times(count), scaled(count, 1e9, hz); got > exact || exact-got > 1+exact/5e8 {
			t.Fatalf("the count is %d ns, want %d", got, exact)
		}
	})
}

func TestTimerIsNeverEarlyAndBarelyLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hz := frequency.Draw(t, "hz")
		delay := rapid.Uint64Range(0, uint64(time.Hour)).Draw(t, "delay")
		startClock(0, 1e9, hz)
		ticks := timerTicks(time.Duration(delay))
		// Zero ticks would stop the APIC's timer.
		if ticks == 0 || scaled(ticks, 1e9, hz) < delay || ticks > scaled(delay, hz, 1e9)+2+delay>>32 {
			t.Fatalf("%d ticks last %d ns", ticks, scaled(ticks, 1e9, hz))
		}
	})
}

func TestTimerDelayIsClamped(t *testing.T) {
	startClock(0, 1e9, 6e9)
	for delay, like := range map[time.Duration]time.Duration{-1: 0, math.MinInt64: 0, time.Hour + 1: time.Hour, math.MaxInt64: time.Hour} {
		if got, want := timerTicks(delay), timerTicks(like); got != want {
			t.Errorf("%v is %d ticks, want %d", delay, got, want)
		}
	}
}
