package interp

import (
	"path"
	"slices"
	"strings"
)

// Complete returns the words that Tab offers after words, given how the next begins.
func (sh *Shell) Complete(words []string, typed string) []string {
	redirects := len(words) > 0 && strings.ContainsAny(words[len(words)-1], "<>")
	if redirects || strings.Contains(typed, "/") && len(words) == 0 {
		return sh.filesFor(typed)
	}
	choices := sh.Choices(words)
	if i := slices.Index(choices, anyFile); i >= 0 {
		return slices.Replace(choices, i, i+1, sh.filesFor(typed)...)
	}
	return choices
}

// anyFile is a choice that stands for the files, which depend on what has been typed.
const anyFile = "FILE"

// FileChoices is the Choices of a command whose arguments are files.
func FileChoices(*Shell, []string) []string { return []string{anyFile} }

// filesFor returns the files of the directory that typed has reached. Tab has nowhere to report an error.
func (sh *Shell) filesFor(typed string) (paths []string) {
	dir, begun := path.Split(typed)
	entries, _ := sh.Kernel.ReadDir(sh.Absolute(dir + "."))
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, begun) || begun == "" && name[0] == '.' {
			continue
		}
		if info, err := sh.Kernel.Stat(sh.Absolute(dir + name)); err == nil && info.IsDir() {
			name += "/"
		}
		paths = append(paths, dir+escapeSpecial(name))
	}
	return paths
}

func escapeSpecial(name string) string {
	var escaped []byte
	for _, b := range []byte(name) {
		if strings.IndexByte(" \t\"'`$&;|<>()*?[#~\\", b) >= 0 {
			escaped = append(escaped, '\\')
		}
		escaped = append(escaped, b)
	}
	return string(escaped)
}

// Choices returns the words that may follow words.
func (sh *Shell) Choices(words []string) []string {
	for len(words) > 0 && strings.Contains(words[0], "=") {
		words = words[1:]
	}
	if len(words) == 0 {
		return slices.Compact(slices.Sorted(slices.Values(append(names(sh.commands), sh.programs()...))))
	}
	if sh.isProgram(words[0]) {
		return []string{anyFile}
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
		return !cmd.StartsTasks && cmd.Place != OwnProcess && !slices.ContainsFunc(append([]*Command{cmd}, cmd.Subs...), func(c *Command) bool { return c.Wraps != nil })
	})
	return append(slices.DeleteFunc(sh.programs(), func(name string) bool { return !sh.isProgram(name) }), names(starters)...)
}
