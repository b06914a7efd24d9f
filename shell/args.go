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
	for onlyArgs := false; len(words) > 0; {
		word := words[0]
		words = words[1:]
		if word == "--" && !onlyArgs {
			onlyArgs = true
			continue
		}
		if onlyArgs || !cmd.isFlag(word) {
			if cmd.wraps != nil && cmd.wraps(c, word) {
				c.wrapped = append([]string{word}, words...)
				break
			}
			c.args = append(c.args, word)
			continue
		}
		if apart := cmd.unbundle(word); apart != nil {
			word, words = apart[0], append(apart[1:], words...)
		}
		name, value, hasValue := strings.Cut("-"+strings.TrimPrefix(word[1:], "-"), "=")
		f, err := cmd.findFlag(name)
		switch {
		case err != nil:
			return err
		case f.wildcard && c.has(f):
			return c.misused(f.name + " is given twice")
		case f.wildcard:
			value = word[1:]
		case f.value == "" && hasValue:
			return fmt.Errorf("%s takes no value", name)
		case f.optional && !hasValue && (len(words) == 0 || cmd.isFlag(words[0]) || !isNumber(words[0])):
		case f.value != "" && !hasValue:
			if len(words) == 0 && name == "-h" {
				return errHelp
			}
			if len(words) == 0 {
				return c.misused(name + " needs a value")
			}
			value, words = words[0], words[1:]
		}
		if f.adds && c.has(f) {
			value = c.flags[f.name] + "," + value
		}
		c.flags[f.name] = value
	}
	if len(c.args) < cmd.min {
		return c.misused("too few arguments")
	}
	if len(c.args) > cmd.max {
		return c.misused("too many arguments")
	}
	return nil
}

func (c *call) misused(how string) error { return usagef("%s; usage: %s", how, c.command.usage()) }

// unbundle takes apart one-letter flags, as in -fp, of which the last may have
// its value, as in -n5. It returns nil for any other word.
func (cmd *command) unbundle(word string) (apart []string) {
	name, _, _ := strings.Cut(word, "=")
	if _, err := cmd.findFlag(name); err == nil {
		return nil
	}
	for rest := word[1:]; rest != ""; {
		f, err := cmd.findFlag("-" + rest[:1])
		if err != nil {
			return nil
		}
		if apart, rest = append(apart, f.name), rest[1:]; f.value != "" && rest != "" {
			return append(apart, rest)
		}
	}
	return apart
}

// isNumber reports whether word begins as a number does, after any sign.
func isNumber(word string) bool {
	word = strings.TrimLeft(word, "+-")
	return word != "" && !strings.Contains(word, "/") && strings.IndexByte("0123456789.", word[0]) >= 0
}

// isFlag reports whether word is a flag. A negative number is one only to a
// command with a wildcard.
func (cmd *command) isFlag(word string) bool {
	if len(word) < 2 || word[0] != '-' {
		return false
	}
	return !isNumber(word) || slices.ContainsFunc(cmd.flags, func(f flag) bool { return f.wildcard })
}

func (cmd *command) findFlag(name string) (flag, error) {
	asksHelp := name == "-h" || name == "-help"
	for _, f := range cmd.flags {
		if f.name == name || f.long == "-"+name || f.wildcard && !asksHelp {
			return f, nil
		}
	}
	if asksHelp {
		return flag{}, errHelp
	}
	return flag{}, fmt.Errorf("unknown flag %q; usage: %s", name, cmd.usage())
}

// parseInt returns word as a number from low to high.
func parseInt[N ~int | ~int8 | ~int32 | ~uint8 | ~uint32](what, word string, low, high N) (N, error) {
	n, err := strconv.ParseInt(word, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, usagef("%s %q is not a whole number; the range is %d to %d", what, word, low, high)
	}
	if n < int64(low) || n > int64(high) {
		return 0, usagef("%s %s is out of range; the range is %d to %d", what, word, low, high)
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
		return 0, usagef("%s %q is not a time such as 500us or 3ms; the range is %s", r.what, word, r)
	}
	if d < r.low || d > r.high {
		return 0, usagef("%s %s is out of range; the range is %s", r.what, withUnit, r)
	}
	return d, nil
}

func (r timeRange) String() string { return brief(r.low) + " to " + brief(r.high) }

// brief returns d exactly, as it can be typed.
func brief(d time.Duration) string {
	return strings.NewReplacer("µ", "u", "h0m0s", "h", "m0s", "m").Replace(d.String())
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func unknown(kind, word, suggestion string) error {
	return usagef("unknown %s %q; did you mean %q?", kind, word, suggestion)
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
