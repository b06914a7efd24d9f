package interp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/typed"
	"github.com/lagom-os/lagom/shell/internal/exit"
)

var errHelp = errors.New("help was asked for")

// parse sorts words into flags and arguments. Package flag will not do: it
// stops at the first argument, and takes a negative number for a flag.
func (c *Call) parse(words []string) (err error) {
	cmd := c.command
	c.flags = make(map[string]string)
	for onlyArgs := cmd.Verbatim; len(words) > 0 && err == nil; {
		word := words[0]
		if cmd.FlagAlias != nil && !onlyArgs {
			word = cmd.FlagAlias(c, word)
		}
		switch {
		case word == "--" && !onlyArgs:
			onlyArgs, words = true, words[1:]
		case cmd.isFlag(word) && !onlyArgs:
			words, err = c.parseFlag(word, words[1:])
		case cmd.Wraps != nil && cmd.Wraps(c) && (!isNumber(word) || c.isProgram(word)):
			c.Wrapped, words = words, nil
		default:
			word, words = rejoin(word, words[1:], cmd.Timed, isNumber(word) && !cmd.Standard)
			c.Args = append(c.Args, word)
		}
	}
	switch {
	case err != nil:
		return err
	case len(c.Args) < cmd.Min:
		return c.Misused("too few arguments")
	case len(c.Args) > cmd.Max, len(c.Args) > 1 && c.Wrapped != nil:
		return c.Misused("too many arguments")
	}
	return nil
}

// parseFlag records a flag, and returns the words after it and its value.
func (c *Call) parseFlag(word string, words []string) ([]string, error) {
	cmd := c.command
	if apart := cmd.unbundle(word); apart != nil {
		word, words = apart[0], append(apart[1:], words...)
	}
	name, value, hasValue := strings.Cut(oneDash(word), "=")
	f, err := cmd.findFlag(name)
	switch {
	case err != nil:
		return nil, err
	case f.Wildcard && c.Has(f):
		return nil, c.Misused(f.Name + " is given twice")
	case f.Wildcard:
		value = oneDash(word)[1:]
	case f.Value == "" && hasValue:
		return nil, fmt.Errorf("%s takes no value", name)
	case f.Value == "", hasValue:
	case f.Optional && (len(words) == 0 || cmd.isFlag(words[0]) || !isNumber(words[0])):
	case len(words) == 0 && name == "-h":
		return nil, errHelp
	case len(words) == 0:
		return nil, c.Misused(name + " needs a value")
	default:
		value, words = words[0], words[1:]
	}
	value, words = rejoin(value, words, f.timed(), !cmd.Standard)
	if f.Repeatable && c.Has(f) {
		value = c.flags[f.Name] + "," + value
	}
	c.flags[f.Name] = value
	return words, nil
}

// rejoin adds to a value the words that a space has parted from it, as in the
// time "3 ms" or the list "0, 1", and returns the others.
func rejoin(value string, words []string, timed, listed bool) (string, []string) {
	for len(words) > 0 {
		isUnit := timed && typed.IsBareNumber(value) && typed.IsTimeUnit(words[0])
		isItem := listed && strings.HasSuffix(value, ",") && !strings.HasPrefix(words[0], "-")
		if !isUnit && !isItem {
			break
		}
		value, words = value+words[0], words[1:]
	}
	return value, words
}

// oneDash returns a flag with one dash, whether it has one or two.
func oneDash(word string) string { return "-" + strings.TrimPrefix(word[1:], "-") }

// Misused returns a usage error that ends with the command's usage.
func (c *Call) Misused(how string) error { return exit.Usagef("%s; usage: %s", how, c.command.usage()) }

// unbundle takes apart one-letter flags, as in -fp, of which the last may have
// its value, as in -n5. It returns nil for any other word.
func (cmd *Command) unbundle(word string) (apart []string) {
	name, _, _ := strings.Cut(word, "=")
	if _, err := cmd.findFlag(name); err == nil {
		return nil
	}
	for rest := word[1:]; rest != ""; {
		f, err := cmd.findFlag("-" + rest[:1])
		if err != nil {
			return nil
		}
		apart, rest = append(apart, f.Name), rest[1:]
		if f.Value != "" && rest != "" {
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
// standard command, or one with a wildcard.
func (cmd *Command) isFlag(word string) bool {
	if len(word) < 2 || word[0] != '-' {
		return false
	}
	return !isNumber(word) || cmd.Standard || slices.ContainsFunc(cmd.Flags, func(f Flag) bool { return f.Wildcard })
}

// findFlag takes a name with one dash. Case matters only if that is one letter.
func (cmd *Command) findFlag(name string) (Flag, error) {
	if len(name) > len("-x") {
		name = strings.ToLower(name)
	}
	asksHelp := name == "-h" || name == "-help"
	for _, f := range cmd.Flags {
		if f.Name == name || f.Long == "-"+name || f.Wildcard && !asksHelp {
			return f, nil
		}
	}
	if asksHelp {
		return Flag{}, errHelp
	}
	return Flag{}, fmt.Errorf("unknown flag %q; usage: %s", name, cmd.usage())
}
