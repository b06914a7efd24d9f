package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/typed"
	"github.com/lagom-os/lagom/qemu"
)

// An order says where a command's flags may stand.
type order uint8

const (
	flagsFirst       order = iota // all from the first argument on is a program's
	flagsAnywhere                 // before or after the arguments
	flagsAmongOthers              // anywhere, and flags that it does not declare are arguments
)

// arrange returns words as package flag needs them: the flags, "--" and the arguments.
func (o order) arrange(flags *flag.FlagSet, words []string) ([]string, error) {
	var own, args []string
	for len(words) > 0 && !endsFlags(words[0]) {
		if err := typed.CheckWord(words[0]); err != nil {
			return nil, err
		}
		name, _, _ := splitFlag(words[0])
		switch f := flags.Lookup(name); {
		case name == "h" || name == "help":
			return nil, flag.ErrHelp
		case f != nil:
			setting, rest, err := takeFlag(f, words)
			if err != nil {
				return nil, err
			}
			own, words = append(own, setting), rest
		case name != "" && o != flagsAmongOthers:
			return words, nil // for Parse to say that it is unknown
		case o == flagsFirst:
			return slices.Concat(own, []string{"--"}, words), nil
		default:
			args, words = append(args, words[0]), words[1:]
		}
	}
	if len(words) > 0 && o != flagsAmongOthers {
		return slices.Concat(own, words[:1], args, words[1:]), nil
	}
	return slices.Concat(own, []string{"--"}, args, words), nil
}

// takeFlag returns the flag that words begin with, as one word, and the rest.
func takeFlag(f *flag.Flag, words []string) (setting string, rest []string, err error) {
	if b, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && b.IsBoolFlag() {
		return words[0], words[1:], nil
	}
	_, value, hasValue := splitFlag(words[0])
	rest = words[1:]
	if !hasValue && len(rest) == 0 {
		return "", nil, fmt.Errorf("flag needs an argument: -%s", f.Name)
	} else if !hasValue {
		value, rest = rest[0], rest[1:]
	}
	if len(rest) > 0 && typed.IsBareNumber(value) && isUnit(f, rest[0]) {
		value, rest = value+rest[0], rest[1:]
	}
	return "-" + f.Name + "=" + value, rest, typed.CheckWord(value)
}

// isUnit reports whether word is a unit of f's value, as in -mem 1 GiB.
// The flag's usage names the kind of its value.
func isUnit(f *flag.Flag, word string) bool {
	switch kind, _ := flag.UnquoteUsage(f); kind {
	case "size":
		return qemu.IsSizeUnit(word)
	case "time", "duration":
		return typed.IsTimeUnit(word)
	}
	return false
}

// splitFlag takes apart -name=value or --name=value. The name is empty if word is no flag.
func splitFlag(word string) (name, value string, hasValue bool) {
	if !strings.HasPrefix(word, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
}

// endsFlags reports whether go test leaves all that follows word to the test binary.
func endsFlags(word string) bool { return word == "--" || word == "-args" || word == "--args" }
