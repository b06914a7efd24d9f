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
		startClock(0, hz)
		if got, exact := TheClock().Scale.times(count), scaled(count, 1e9, hz); got > exact || exact-got > 1+exact/5e8 {
			t.Fatalf("the count is %d ns, want %d", got, exact)
		}
	})
}

func TestTimerIsNeverEarlyAndBarelyLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const origin, thirtyYears = 12345, 30 * 365 * 24 * time.Hour
		startClock(origin, frequency.Draw(t, "hz"))
		at := rapid.Uint64Range(1000*1000, uint64(thirtyYears)).Draw(t, "at")
		count := countAt(time.Duration(at)) - origin
		if got, before := clock.Scale.times(count), clock.Scale.times(count-3); got < at || before >= at {
			t.Fatalf("the timer fires at %d ns, and three counts before it is %d ns", got, before)
		}
	})
}

func TestFarthestTimeStaysAheadOfAFastCounter(t *testing.T) {
	startClock(0, 7e9)
	if left := int64(countAt(math.MaxInt64)); left <= 0 {
		t.Errorf("it is %d counts away", left)
	}
}

func TestTimeOfTheTimerIsClamped(t *testing.T) {
	startClock(0, 3e9)
	for at, like := range map[time.Duration]time.Duration{-1: 0, math.MinInt64: 0, math.MaxInt64: 1<<60 - 1} {
		if got, want := countAt(at), countAt(like); got != want {
			t.Errorf("%v is the count %d, want %d", at, got, want)
		}
	}
}
