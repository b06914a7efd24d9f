// Package parse reads the values of arguments: numbers, times, lists and sets of
// CPUs. Its errors say what would have been accepted.
package parse

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/typed"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
)

// Int returns word as a number from low to high.
func Int[N ~int | ~int8 | ~int32 | ~uint8 | ~uint32](what, word string, low, high N) (N, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(word), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, exit.Usagef("%s %q is not a whole number; the range is %d to %d", what, word, low, high)
	}
	if n < int64(low) || n > int64(high) {
		return 0, exit.Usagef("%s %s is out of range; the range is %d to %d", what, word, low, high)
	}
	return N(n), nil
}

// List returns the items of a list, which has commas or spaces between them.
func List(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// A TimeRange says what a time on the command line may be.
type TimeRange struct {
	What      string
	Unit      string // of a bare number
	Low, High time.Duration
}

// Time returns the range from low to high. Errors call the value what, and a bare number is in unit.
func Time(what, unit string, low, high time.Duration) TimeRange {
	return TimeRange{what, unit, low, high}
}

// Parse returns the time that word spells, if it is in the range.
func (r TimeRange) Parse(word string) (time.Duration, error) {
	withUnit := word
	if typed.IsBareNumber(word) {
		withUnit += r.Unit
	}
	d, err := typed.Duration(withUnit)
	if err == typed.ErrComma {
		return 0, exit.Usagef("%s %q: %w", r.What, word, err)
	}
	if err != nil {
		return 0, exit.Usagef("%s %q is not a time such as 500us or 3ms; the range is %s", r.What, word, r)
	}
	if d < r.Low || d > r.High {
		return 0, exit.Usagef("%s %s is out of range; the range is %s", r.What, withUnit, r)
	}
	return d, nil
}

func (r TimeRange) String() string { return format.Duration(r.Low) + " to " + format.Duration(r.High) }

// Window is the range of the time over which a command measures.
var Window = TimeRange{"window", "ms", time.Millisecond, time.Hour}

// Nice returns word as a nice value.
func Nice(word string) (abi.Nice, error) {
	return Int("nice", word, abi.MinNice, abi.MaxNice)
}
