package abi

import (
	"math"
	"testing"
	"time"
)

func TestHistogramBucketsArePowersOfTwo(t *testing.T) {
	const us = time.Microsecond
	for wait, bucket := range map[time.Duration]int{
		0: 0, us - 1: 0, us: 1, 2*us - 1: 1, 2 * us: 2, 255 * us: 8, 256 * us: 9,
		us<<26 - 1: 26, us << 26: 27, us << 27: 27, math.MaxInt64: 27,
	} {
		var got, want Histogram
		got.Add(wait)
		if want[bucket] = 1; got != want {
			t.Errorf("a wait of %v gives %v, want it in bucket %d", wait, got, bucket)
		}
	}
}

func TestHistogramBoundCoversThePercentile(t *testing.T) {
	for _, test := range []struct {
		h       Histogram
		percent uint64
		want    time.Duration
	}{
		{Histogram{}, 99, 0},
		{Histogram{3: 1}, 0, 8},
		{Histogram{3: 1}, 100, 8},
		{Histogram{0: 50, 5: 50}, 50, 1},
		{Histogram{0: 50, 5: 50}, 51, 32},
		{Histogram{2: 99, 8: 1}, 99, 4},
		{Histogram{2: 98, 8: 1}, 99, 256}, // 98 of 99 falls short
	} {
		if got, want := test.h.Bound(test.percent), test.want*time.Microsecond; got != want {
			t.Errorf("%v.Bound(%d) = %v, want %v", test.h, test.percent, got, want)
		}
	}
}
