package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/lagom-os/lagom/internal/typed"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// A command is one of the shell's own. Parsing, help and completion all work
// from this description.
type command struct {
	name     string // a sub-command's begins with its parent's
	args     string // as the usage shows them
	min, max int    // how many arguments it takes
	timed    bool   // a time is among them
	flags    []flag
	summary  string
	detail   string
	standsIn []string // other systems' names for it, which are not run but suggest it
	subs     []*command
	choices  func(sh *shell, args []string) []string // for the argument after args
	// wraps is set if the command starts the rest of its line, and reports
	// whether that may begin at the next word.
	wraps func(*call) bool
	// spellsFlag returns the flag that word stands for, or else word.
	spellsFlag  func(c *call, word string) string
	startsTasks bool // it takes settings from such a command, as a program does
	run         func(*call) error
}

// A flag is an option of a command.
type flag struct {
	name  string // with its dash
	long  string // another name, with two dashes
	value string // as the usage shows it; empty if it takes none
	help  string
	adds  bool // given twice, its values make one list
	// optional marks a flag that takes the next word only if that is a number.
	optional bool
	// wildcard marks a flag whose name is its value, as in kill -9.
	wildcard bool
}

// timed reports whether the flag takes a time, whose value is named for its unit.
func (f flag) timed() bool { return f.value == "NS" || f.value == "US" || f.value == "SECONDS" }

var jsonFlag = flag{name: "-json", help: "print a JSON object for each row"}

// word returns the last word of the command's name.
func (cmd *command) word() string { return cmd.name[strings.LastIndexByte(cmd.name, ' ')+1:] }

func names(commands []*command) []string {
	words := make([]string, len(commands))
	for i, cmd := range commands {
		words[i] = cmd.word()
	}
	return words
}

func flagNames(flags []flag) []string {
	var words []string
	for _, f := range flags {
		if !f.wildcard {
			words = append(words, f.name)
		}
		if f.long != "" {
			words = append(words, f.long)
		}
	}
	return words
}

// findCommand returns the command that word names. Its error may suggest one of
// the other names instead.
func findCommand(kind string, commands []*command, word string, others func() []string) (*command, error) {
	for _, cmd := range commands {
		if cmd.word() == word {
			return cmd, nil
		}
	}
	for _, cmd := range commands {
		if slices.Contains(cmd.standsIn, word) {
			return nil, unknown(kind, word, cmd.name)
		}
	}
	return nil, unknown(kind, word, nearest(word, append(names(commands), others()...)))
}

// resolve returns the command or sub-command that words name, and the words
// that are left.
func (sh *shell) resolve(words []string) (*command, []string, error) {
	cmd, err := findCommand("command", sh.commands, words[0], sh.programs)
	if err != nil {
		return nil, nil, err
	}
	args := words[1:]
	for i := 0; i < len(args) && cmd.subs != nil; i++ {
		switch word := args[i]; {
		case slices.ContainsFunc(cmd.subs, func(sub *command) bool { return sub.takesValue(word) }):
			if i++; i+1 < len(args) && typed.IsBareNumber(args[i]) && typed.IsTimeUnit(args[i+1]) {
				i++
			}
		case strings.IndexFunc(word, unicode.IsLetter) == 0:
			sub, err := findCommand(cmd.name+" command", cmd.subs, word, func() []string { return nil })
			return sub, slices.Concat(args[:i], args[i+1:]), err
		case !strings.HasPrefix(word, "-"):
			return cmd, args, nil
		}
	}
	return cmd, args, nil
}

func (cmd *command) takesValue(word string) bool {
	if !cmd.isFlag(word) {
		return false
	}
	f, _ := cmd.findFlag(oneDash(word))
	return f.value != ""
}

// A call is one run of a command.
type call struct {
	*shell
	ctx     context.Context
	command *command
	args    []string
	flags   map[string]string
	wrapped []string // the command that it is to start
	launch  launch
}

func (c *call) invoke(words []string) error {
	switch err := c.parse(words); err {
	case nil:
		if err := c.checkLaunch(); err != nil {
			return err
		}
		return c.command.run(c)
	case errHelp:
		return c.describe(c.command)
	default:
		return usageError{err}
	}
}

func (c *call) has(f flag) bool {
	_, given := c.flags[f.name]
	return given
}

// arg returns the first argument, which is optional.
func (c *call) arg(otherwise string) string {
	if len(c.args) == 0 {
		return otherwise
	}
	return c.args[0]
}

// value returns what a flag was given.
func (c *call) value(f flag, otherwise string) string {
	if !c.has(f) {
		return otherwise
	}
	return c.flags[f.name]
}

// note prints a line that accompanies a report's text, and is no part of its JSON.
func (c *call) note(line string) {
	if !c.has(jsonFlag) {
		fmt.Fprintln(c.stdout, line)
	}
}

// paragraph is note for prose, whose lines it breaks between words to fit the console.
func (c *call) paragraph(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.Fields(line)
		for n := 2; n <= len(words); n++ {
			if len(strings.Join(words[:n], " ")) >= c.width {
				c.note(strings.Join(words[:n-1], " "))
				words, n = words[n-1:], 1
			}
		}
		c.note(strings.Join(words, " "))
	}
}

// pause waits for d, unless ctx is cancelled.
func pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// newTable returns a table in the form that the call asks for.
func newTable[R any](c *call, columns []table.Column[R]) *table.Table[R] {
	return table.New(c.stdout, c.has(jsonFlag), columns)
}

func (c *call) printLines(indent string, lines []string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(c.stdout, indent+line); err != nil {
			return err
		}
	}
	return nil
}

// runExclusive makes a call that blocks for a probe or a self-test. The kernel runs
// one at a time and cannot cut it short, so cancelling abandons the call, and
// its request with it, and the next one waits its turn.
func (c *call) runExclusive(blocking func() error) error {
	select {
	case c.measuring <- struct{}{}:
	case <-c.ctx.Done():
		return context.Canceled
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.measuring }()
		var err error = syscall.EINTR // the runtime's own signals can cause it
		for err == syscall.EINTR && c.ctx.Err() == nil {
			err = blocking()
		}
		done <- err
	}()
	select {
	case <-c.ctx.Done():
	case err := <-done:
		if err == syscall.EBUSY {
			return errors.New("another program is running a probe or a self-test")
		}
		if c.ctx.Err() == nil {
			return err
		}
	}
	return context.Canceled
}
