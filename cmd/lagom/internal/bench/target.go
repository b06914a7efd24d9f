package bench

import (
	"fmt"
	"slices"
	"strings"
)

// A target is the most that a figure of Lagom's may be, or the least. The zero value is none.
type target struct {
	limit   float64
	fixed   bool    // limit applies
	ofLinux float64 // if not 0, this multiple of Linux's figure is a limit too
	isLeast bool
}

func atMost(limit float64) target  { return target{limit: limit, fixed: true} }
func atLeast(limit float64) target { return target{limit: limit, fixed: true, isLeast: true} }
func ofLinux(ratio float64) target { return target{ofLinux: ratio} }

func (t target) describe(u unit) string {
	var limits []string
	if t.fixed {
		limits = append(limits, u.format(t.limit))
	}
	if t.ofLinux != 0 {
		limits = append(limits, fmt.Sprintf("%.2f of Linux", t.ofLinux))
	}
	switch {
	case limits == nil:
		return ""
	case t.isLeast:
		return "≥ " + strings.Join(limits, " and ")
	}
	return "≤ " + strings.Join(limits, " and ")
}

// A verdict is empty if there is no target, or nothing to compare with.
type verdict string

const (
	met       verdict = "met"
	missed    verdict = "missed"
	undecided verdict = "cannot tell"
)

// fewestRuns is how many it takes to show a spread.
const fewestRuns = 3

// judge gives a verdict only if every run agrees, whichever of Linux's it is set beside.
func (t target) judge(lagom, linux series, isWallClock bool) verdict {
	if !t.fixed && (t.ofLinux == 0 || len(linux) == 0) {
		return ""
	}
	if t.ofLinux == 0 {
		linux = nil
	}
	holds := func(figure, limit float64) bool { return t.isLeast && figure >= limit || !t.isLeast && figure <= limit }
	var outcomes []bool
	for _, figure := range lagom {
		within := !t.fixed || holds(figure, t.limit)
		if len(linux) == 0 {
			outcomes = append(outcomes, within)
		}
		for _, other := range linux {
			outcomes = append(outcomes, within && holds(figure, t.ofLinux*other))
		}
	}
	switch {
	case isWallClock && len(lagom) < fewestRuns:
		return undecided
	case !slices.Contains(outcomes, false):
		return met
	case !slices.Contains(outcomes, true):
		return missed
	}
	return undecided
}
