package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

var errHelp = errors.New("help was asked for")

// parse sorts words into flags and arguments. Package flag will not do: it
// stops at the first argument, and takes a negative number for a flag.
func (c *call) parse(words []string) error {
	cmd := c.command
	c.flags = make(map[string]string)
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if word == "--" {
			c.args = append(c.args, words...)
			break
		}
		if !cmd.isFlag(word) {
			c.args = append(c.args, word)
			continue
		}
		name, value, hasValue := strings.Cut("-"+strings.TrimPrefix(word[1:], "-"), "=")
		f, err := cmd.findFlag(name)
		switch {
		case err != nil:
			return err
		case f.wildcard && c.has(f):
			return fmt.Errorf("%s is given twice; usage: %s", f.name, cmd.usage())
		case f.wildcard:
			value = word[1:]
		case f.value == "" && hasValue:
			return fmt.Errorf("%s takes no value", name)
		case f.value != "" && !hasValue:
			if len(words) == 0 {
				return fmt.Errorf("%s needs a value; usage: %s", name, cmd.usage())
			}
			value, words = words[0], words[1:]
		}
		c.flags[f.name] = value
	}
	if len(c.args) < cmd.min {
		return fmt.Errorf("too few arguments; usage: %s", cmd.usage())
	}
	if len(c.args) > cmd.max {
		return fmt.Errorf("too many arguments; usage: %s", cmd.usage())
	}
	return nil
}

// isFlag reports whether word is a flag. A negative number is one only to a
// command with a wildcard.
func (cmd *command) isFlag(word string) bool {
	if len(word) < 2 || word[0] != '-' {
		return false
	}
	isNumber := strings.IndexByte("0123456789.", word[1]) >= 0
	return !isNumber || slices.ContainsFunc(cmd.flags, func(f flag) bool { return f.wildcard })
}

func (cmd *command) findFlag(name string) (flag, error) {
	if name == "-h" || name == "-help" {
		return flag{}, errHelp
	}
	for _, f := range cmd.flags {
		if f.name == name || f.wildcard {
			return f, nil
		}
	}
	return flag{}, fmt.Errorf("unknown flag %q; usage: %s", name, cmd.usage())
}

// parseInt returns word as a number from low to high.
func parseInt[N ~int | ~int8 | ~int32 | ~uint8 | ~uint32](what, word string, low, high N) (N, error) {
	n, err := strconv.ParseInt(word, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, usageError{fmt.Errorf("%s %q is not a whole number; the range is %d to %d", what, word, low, high)}
	}
	if n < int64(low) || n > int64(high) {
		return 0, usageError{fmt.Errorf("%s %s is out of range; the range is %d to %d", what, word, low, high)}
	}
	return N(n), nil
}

// A timeRange says what a time on the command line may be.
type timeRange struct {
	what      string
	unit      string // of a bare number
	low, high time.Duration
}

func (r timeRange) parse(word string) (time.Duration, error) {
	withUnit := word
	if strings.Trim(word, "+-.0123456789") == "" {
		withUnit += r.unit
	}
	d, err := time.ParseDuration(withUnit)
	if err != nil {
		return 0, usageError{fmt.Errorf("%s %q is not a time such as 500us or 3ms; the range is %s", r.what, word, r)}
	}
	if d < r.low || d > r.high {
		return 0, usageError{fmt.Errorf("%s %s is out of range; the range is %s", r.what, withUnit, r)}
	}
	return d, nil
}

func (r timeRange) String() string {
	return strings.NewReplacer("µ", "u", "h0m0s", "h").Replace(r.low.String() + " to " + r.high.String())
}

func unknown(kind, word, suggestion string) error {
	return usageError{fmt.Errorf("unknown %s %q; did you mean %q?", kind, word, suggestion)}
}

// nearest returns the choice that word is most likely a slip for.
func nearest(word string, choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	typed := strings.ToLower(word)
	distance := func(choice string) int {
		choice = strings.ToLower(choice)
		switch {
		case strings.HasPrefix(choice, typed):
			return 0
		case slices.Equal(slices.Sorted(slices.Values([]byte(choice))), slices.Sorted(slices.Values([]byte(typed)))):
			return 1 // swapped letters are one slip, but two edits
		}
		return levenshtein.ComputeDistance(typed, choice)
	}
	return slices.MinFunc(choices, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
