//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// shares are threads' percentages of one CPU.
type shares []float64

func (s shares) sum() (total float64) {
	for _, share := range s {
		total += share
	}
	return total
}

// ofFirst returns the percentage that the first n had of what all had.
func (s shares) ofFirst(n int) float64 { return 100 * s[:n].sum() / s.sum() }

// samples are the times that something took.
type samples []time.Duration

// percentile sorts s and returns a sample by nearest rank, or 0 if there is none.
func (s samples) percentile(p int) time.Duration {
	if len(s) == 0 {
		return 0
	}
	slices.Sort(s)
	return s[(len(s)*p+99)/100-1]
}

// A figure is a number with its unit.
type figure struct {
	value float64
	unit  string
}

func percent(p float64) figure         { return figure{p, "%"} }
func millis(d time.Duration) figure    { return figure{float64(d) / float64(time.Millisecond), "ms"} }
func micros(d time.Duration) figure    { return figure{float64(d) / float64(time.Microsecond), "us"} }
func count[N int | uint64](n N) figure { return figure{float64(n), ""} }

// rounded returns the value to three decimals. A share of nothing is 0.
func (f figure) rounded() float64 {
	if math.IsNaN(f.value) {
		return 0
	}
	return math.Round(f.value*1000) / 1000
}

func (f figure) String() string { return withUnit(short(f.rounded()), f.unit) }

// short formats a number to two decimals, or fewer if it is large or they are 0.
func short(n float64) string {
	scale := 100.0
	if n >= 100 {
		scale = 1
	}
	return fmt.Sprintf("%.10g", math.Round(n*scale)/scale)
}

func withUnit(text, unit string) string {
	if unit == "" || unit == "%" {
		return text + unit
	}
	return text + " " + unit
}

// A bound is what a figure should be, in that figure's unit. The zero bound
// judges nothing.
type bound struct {
	text  string
	holds func(float64) bool
}

func near(want, tolerance float64) bound {
	return bound{short(want) + " +/- " + short(tolerance), func(v float64) bool { return math.Abs(v-want) <= tolerance }}
}

func exactly(want float64) bound {
	return bound{short(want), func(v float64) bool { return v == want }}
}
func over(limit float64) bound {
	return bound{"> " + short(limit), func(v float64) bool { return v > limit }}
}
func under(limit float64) bound {
	return bound{"< " + short(limit), func(v float64) bool { return v < limit }}
}

var unjudged bound
