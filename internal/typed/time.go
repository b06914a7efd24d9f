// Package typed reads times and commands as people type, paste and save them.
// The shell and the lagom command share it, so that both take the same forms.
package typed

import (
	"errors"
	"strings"
	"time"
	"unicode"
)

// ErrComma refuses a number such as 1,500, whose meaning depends on the country.
var ErrComma = errors.New("a comma may mark decimals or thousands; write 1.5 or 1500")

var (
	errNoTime = errors.New("want a time such as 30s or 1.5ms")

	// timeUnits gives time.ParseDuration's name for each unit. A day it lacks.
	timeUnits = map[string]string{
		"ns": "ns", "nsec": "ns",
		"us": "us", "usec": "us", "\u00b5s": "us", "\u03bcs": "us", // the micro sign, and mu
		"ms": "ms", "msec": "ms",
		"s": "s", "sec": "s", "m": "m", "min": "m", "h": "h", "d": "d",
	}
)

// IsTimeUnit reports whether word is a unit that Duration knows.
func IsTimeUnit(word string) bool { return timeUnits[strings.ToLower(word)] != "" }

// IsBareNumber reports whether word has a number's characters and no unit.
func IsBareNumber(word string) bool {
	return strings.Trim(word, "+-.,0123456789") == "" && strings.ContainsAny(word, "0123456789")
}

// Duration is time.ParseDuration that also takes days, as in 2d, and units in
// any case, after a space, or spelled as in msec.
func Duration(text string) (time.Duration, error) {
	if strings.Contains(text, ",") {
		return 0, ErrComma
	}
	text = strings.ToLower(strings.TrimSpace(text))
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	if unit, known := timeUnits[text[len(number):]]; known {
		text = strings.TrimSpace(number) + unit
	}
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && IsBareNumber(days) {
		text, scale = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d*scale/scale != d {
		return 0, errNoTime
	}
	return d * scale, nil
}
