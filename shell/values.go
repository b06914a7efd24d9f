package main

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/typed"
)

// parseInt returns word as a number from low to high.
func parseInt[N ~int | ~int8 | ~int32 | ~uint8 | ~uint32](what, word string, low, high N) (N, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(word), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, usagef("%s %q is not a whole number; the range is %d to %d", what, word, low, high)
	}
	if n < int64(low) || n > int64(high) {
		return 0, usagef("%s %s is out of range; the range is %d to %d", what, word, low, high)
	}
	return N(n), nil
}

// splitList returns the items of a list, which has commas or spaces between them.
func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// A timeRange says what a time on the command line may be.
type timeRange struct {
	what      string
	unit      string // of a bare number
	low, high time.Duration
}

func (r timeRange) parse(word string) (time.Duration, error) {
	withUnit := word
	if typed.IsBareNumber(word) {
		withUnit += r.unit
	}
	d, err := typed.Duration(withUnit)
	if err == typed.ErrComma {
		return 0, usagef("%s %q: %w", r.what, word, err)
	}
	if err != nil {
		return 0, usagef("%s %q is not a time such as 500us or 3ms; the range is %s", r.what, word, r)
	}
	if d < r.low || d > r.high {
		return 0, usagef("%s %s is out of range; the range is %s", r.what, withUnit, r)
	}
	return d, nil
}

func (r timeRange) String() string { return brief(r.low) + " to " + brief(r.high) }

var windowRange = timeRange{"window", "ms", time.Millisecond, time.Hour}

func parseNice(word string) (abi.Nice, error) {
	return parseInt("nice", word, abi.MinNice, abi.MaxNice)
}
