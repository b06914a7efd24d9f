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

func TestTargetsJudgeMedians(t *testing.T) {
	for _, test := range []struct {
		target       target
		lagom, linux series
		want         string
	}{
		{atMost(30), series{30, 1, 99}, nil, "met"},
		{atMost(30), series{31, 1, 99}, series{1000}, "missed"},
		{atLeast(5), series{5, 1, 99}, nil, "met"},
		{atLeast(5), series{4, 1, 99}, nil, "missed"},
		{ofLinux(0.5), series{50}, series{100}, "met"},
		{ofLinux(0.5), series{51}, series{100}, "missed"},
		{ofLinux(0.5), series{0.1}, nil, ""},
		{target{}, series{1}, series{2}, ""},
	} {
		if got := test.target.verdict(test.lagom, test.linux); got != test.want {
			t.Errorf("%+v of %v beside %v: got %q, want %q", test.target, test.lagom, test.linux, got, test.want)
		}
	}
}
