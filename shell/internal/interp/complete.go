package interp

import (
	"slices"
	"strings"
)

// Choices returns the words that Tab offers after words.
func (sh *Shell) Choices(words []string) []string {
	for len(words) > 0 && strings.Contains(words[0], "=") {
		words = words[1:]
	}
	if len(words) == 0 {
		return slices.Compact(slices.Sorted(slices.Values(append(names(sh.commands), sh.programs()...))))
	}
	if sh.isProgram(words[0]) {
		return sh.Paths(".")
	}
	cmd, rest, err := sh.resolve(words)
	if err != nil || cmd.takesValue(words[len(words)-1]) {
		return nil
	}
	if cmd.Wraps != nil {
		// The word being typed stands in as a name, to see if a program would begin there.
		c := &Call{Shell: sh, command: cmd}
		_ = c.parse(append(slices.Clone(rest), "name")) // a line that is unfinished may well be wrong
		if n := len(c.Wrapped); n > 1 {
			return sh.Choices(c.Wrapped[:n-1])
		} else if n == 1 {
			return append(sh.startable(), FlagNames(cmd.Flags)...)
		}
	}
	var choices []string
	args := slices.DeleteFunc(slices.Clone(rest), cmd.isFlag)
	if len(args) == 0 {
		choices = names(cmd.Subs)
	}
	if cmd.Choices != nil && len(args) < cmd.Max {
		choices = cmd.Choices(sh, args)
	}
	return append(choices, FlagNames(cmd.Flags)...)
}

// startable returns the names that can follow a command such as nice.
func (sh *Shell) startable() []string {
	starters := slices.DeleteFunc(slices.Clone(sh.commands), func(cmd *Command) bool {
		return !cmd.StartsTasks && !slices.ContainsFunc(append([]*Command{cmd}, cmd.Subs...), func(c *Command) bool { return c.Wraps != nil })
	})
	return append(slices.DeleteFunc(sh.programs(), func(name string) bool { return !sh.isProgram(name) }), names(starters)...)
}
