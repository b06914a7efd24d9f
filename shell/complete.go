package main

import (
	"slices"
	"strings"
)

// choices returns the words that Tab offers after words.
func (sh *shell) choices(words []string) []string {
	for len(words) > 0 && strings.Contains(words[0], "=") {
		words = words[1:]
	}
	if len(words) == 0 {
		return slices.Compact(slices.Sorted(slices.Values(append(names(sh.commands), sh.programs()...))))
	}
	if sh.isProgram(words[0]) {
		return sh.paths(".")
	}
	cmd, rest, err := sh.resolve(words)
	if err != nil || cmd.takesValue(words[len(words)-1]) {
		return nil
	}
	if cmd.wraps != nil {
		// The word being typed stands in as a name, to see if a program would begin there.
		c := &call{shell: sh, command: cmd}
		_ = c.parse(append(slices.Clone(rest), "name")) // a line that is unfinished may well be wrong
		if n := len(c.wrapped); n > 1 {
			return sh.choices(c.wrapped[:n-1])
		} else if n == 1 {
			return append(sh.startable(), flagNames(cmd.flags)...)
		}
	}
	var choices []string
	args := slices.DeleteFunc(slices.Clone(rest), cmd.isFlag)
	if len(args) == 0 {
		choices = names(cmd.subs)
	}
	if cmd.choices != nil && len(args) < cmd.max {
		choices = cmd.choices(sh, args)
	}
	return append(choices, flagNames(cmd.flags)...)
}

// startable returns the names that can follow a command such as nice.
func (sh *shell) startable() []string {
	starters := slices.DeleteFunc(slices.Clone(sh.commands), func(cmd *command) bool {
		return !cmd.startsTasks && !slices.ContainsFunc(append([]*command{cmd}, cmd.subs...), func(c *command) bool { return c.wraps != nil })
	})
	return append(slices.DeleteFunc(sh.programs(), func(name string) bool { return !sh.isProgram(name) }), names(starters)...)
}
