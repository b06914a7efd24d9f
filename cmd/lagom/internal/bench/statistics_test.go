package bench

import (
	"testing"
	"time"
)

func TestPercentileIsTheNearestRank(t *testing.T) {
	samples := make([]time.Duration, 1000)
	for i := range samples {
		samples[i] = time.Duration(1000 - i)
	}
	for p, want := range map[float64]time.Duration{0: 1, 50: 500, 99: 990, 99.95: 1000, 100: 1000} {
		if got := percentile(samples, p); got != want {
			t.Errorf("percentile %v is %d, want %d", p, got, want)
		}
	}
}

func TestMedianAndSpread(t *testing.T) {
	for _, test := range []struct {
		series         series
		median, spread float64
	}{
		{series{7}, 7, 0},
		{series{0, 0}, 0, 0},
		{series{30, 10}, 20, 0.5},
		{series{100, 9, 10, 11, 0}, 10, 5},
	} {
		if median, spread := test.series.median(), test.series.spread(); median != test.median || spread != test.spread {
			t.Errorf("%v: got %v ± %v, want %v ± %v", test.series, median, spread, test.median, test.spread)
		}
	}
}

func TestVerdictNeedsEveryRunToAgree(t *testing.T) {
	both := target{limit: 30, fixed: true, ofLinux: 1}
	for _, test := range []struct {
		target       target
		lagom, linux series
		isWallClock  bool
		want         verdict
	}{
		{atMost(30), series{30, 1, 29}, nil, true, met},
		{atMost(30), series{30, 1, 99}, nil, true, undecided},
		{atMost(30), series{1, 1}, nil, true, undecided},
		{atMost(30), series{31}, series{1000}, false, missed},
		{atLeast(5), series{5, 6, 99}, nil, true, met},
		{atLeast(5), series{4, 1, 3}, nil, true, missed},
		{ofLinux(0.5), series{50}, series{100}, false, met},
		{ofLinux(0.5), series{51}, series{100}, false, missed},
		{ofLinux(0.5), series{40, 45, 50}, series{99, 200, 300}, true, undecided},
		{ofLinux(0.5), series{0.1}, nil, false, ""},
		{target{ofLinux: 1.3, isLeast: true}, series{130, 140, 150}, series{80, 90, 100}, true, met},
		{both, series{20}, nil, false, met},
		{both, series{20}, series{19}, false, missed},
		{both, series{31}, series{99}, false, missed},
		{target{}, series{1}, series{2}, false, ""},
	} {
		if got := test.target.judge(test.lagom, test.linux, test.isWallClock); got != test.want {
			t.Errorf("%+v of %v beside %v: got %q, want %q", test.target, test.lagom, test.linux, got, test.want)
		}
	}
}
