package trace

import (
	"sort"
	"strings"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Span is the time from From up to To.
type Span struct{ From, To abi.Time }

// Len returns how long s is.
func (s Span) Len() time.Duration { return s.To.Since(s.From) }

// Within returns the part of s that is in other. Its Len is 0 if there is none.
func (s Span) Within(other Span) Span { return Span{max(s.From, other.From), min(s.To, other.To)} }

// spans are in order, and do not touch.
type spans []Span

// add joins s to the spans that it touches. None may begin after s ends.
func (list spans) add(s Span) spans {
	for ; len(list) > 0 && list[len(list)-1].To >= s.From; list = list[:len(list)-1] {
		last := list[len(list)-1]
		s = Span{min(s.From, last.From), max(s.To, last.To)}
	}
	return append(list, s)
}

// at reports whether t is in a span, and until when that is so.
func (list spans) at(t abi.Time) (inside bool, until abi.Time) {
	i := sort.Search(len(list), func(i int) bool { return list[i].To > t })
	switch {
	case i == len(list):
		return false, abi.Never
	case list[i].From > t:
		return false, list[i].From
	}
	return true, list[i].To
}

// Brief returns d to three figures.
func Brief(d time.Duration) string {
	step := time.Nanosecond
	for d/step >= 1000 {
		step *= 10
	}
	return strings.Replace(d.Round(step).String(), "µ", "u", 1)
}
