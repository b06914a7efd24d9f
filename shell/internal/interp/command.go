package interp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/lagom-os/lagom/internal/typed"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// A Command is one of the shell's own. Parsing, help and completion all work
// from this description.
type Command struct {
	Name       string // a sub-command's begins with its parent's
	Args       string // as the usage shows them
	Min, Max   int    // how many arguments it takes
	Timed      bool   // a time is among them
	Flags      []Flag
	Summary    string
	Detail     string
	SuggestFor []string // other systems' names for it; typing one suggests this command
	Subs       []*Command
	Choices    func(sh *Shell, args []string) []string // for the argument after args
	// Wraps is set if the command runs the rest of its line, as nice does. It
	// reports whether its own arguments are complete, so that the rest may begin.
	Wraps func(*Call) bool
	// FlagAlias returns the flag that word stands for, as "fifo" does for
	// chrt's -f, or else word.
	FlagAlias func(c *Call, word string) string
	// StartsTasks is set if the command can follow one that Wraps, as a program can.
	StartsTasks bool
	Place       Place
	// Standard marks one of POSIX's or Linux's commands, whose words may be any text. A program of
	// the same name comes before it, unless its Place is InShell.
	Standard bool
	// Verbatim is set if all its words are arguments, even those that look like flags.
	Verbatim bool
	Run      func(*Call) error
}

// A Place says in which process a command runs. In a pipeline or in the background,
// every command has a process of its own.
type Place uint8

// The places.
const (
	Anywhere   Place = iota // in the shell if it can, since that is quicker
	OwnProcess              // it may block, or take any amount of memory, so it is a job like a program
	InShell                 // it works on the shell itself, so nice and the like cannot start it
)

// A Flag is an option of a command.
type Flag struct {
	Name       string // with its dash
	Long       string // another name, with two dashes
	Value      string // as the usage shows it; empty if it takes none
	Help       string
	Repeatable bool // given twice, its values make one list
	// Optional marks a flag that takes the next word only if that is a number.
	Optional bool
	// Wildcard marks a flag whose name is its value, as in kill -9.
	Wildcard bool
}

// timed reports whether the flag takes a time, whose value is named for its unit.
func (f Flag) timed() bool { return f.Value == "NS" || f.Value == "US" || f.Value == "SECONDS" }

// JSONFlag makes NewTable print JSON, and Note print nothing.
var JSONFlag = Flag{Name: "-json", Help: "print a JSON object for each row"}

// Word returns the last word of the command's name.
func (cmd *Command) Word() string { return cmd.Name[strings.LastIndexByte(cmd.Name, ' ')+1:] }

func names(commands []*Command) []string {
	words := make([]string, len(commands))
	for i, cmd := range commands {
		words[i] = cmd.Word()
	}
	return words
}

// FlagNames returns every way to spell the flags.
func FlagNames(flags []Flag) []string {
	var words []string
	for _, f := range flags {
		if !f.Wildcard {
			words = append(words, f.Name)
		}
		if f.Long != "" {
			words = append(words, f.Long)
		}
	}
	return words
}

// findCommand returns the command that word names. Its error may suggest one of
// the other names instead.
func findCommand(kind string, commands []*Command, word string, others func() []string) (*Command, error) {
	for _, cmd := range commands {
		if cmd.Word() == word {
			return cmd, nil
		}
	}
	for _, cmd := range commands {
		if slices.Contains(cmd.SuggestFor, word) {
			return nil, parse.Unknown(kind, word, cmd.Name)
		}
	}
	return nil, parse.Unknown(kind, word, parse.Nearest(word, append(names(commands), others()...)))
}

// resolve returns the command or sub-command that words name, and the words
// that are left.
func (sh *Shell) resolve(words []string) (*Command, []string, error) {
	cmd, err := findCommand("command", sh.commands, words[0], sh.programs)
	if err != nil {
		return nil, nil, err
	}
	args := words[1:]
	for i := 0; i < len(args) && cmd.Subs != nil; i++ {
		word := args[i]
		switch {
		case slices.ContainsFunc(cmd.Subs, func(sub *Command) bool { return sub.takesValue(word) }):
			i++
			if i+1 < len(args) && typed.IsBareNumber(args[i]) && typed.IsTimeUnit(args[i+1]) {
				i++
			}
		case strings.IndexFunc(word, unicode.IsLetter) == 0:
			sub, err := findCommand(cmd.Name+" command", cmd.Subs, word, func() []string { return nil })
			return sub, slices.Concat(args[:i], args[i+1:]), err
		case !strings.HasPrefix(word, "-"):
			return cmd, args, nil
		}
	}
	return cmd, args, nil
}

func (cmd *Command) takesValue(word string) bool {
	if !cmd.isFlag(word) {
		return false
	}
	f, _ := cmd.findFlag(oneDash(word))
	return f.Value != ""
}

// A Call is one run of a command.
type Call struct {
	*Shell
	Context context.Context
	// Stdout and Stderr are where the line has redirected them.
	Stdout, Stderr io.Writer

	command *Command
	Args    []string
	flags   map[string]string
	Wrapped []string // the command that it is to start
	Launch  Launch
}

// ForEach calls do with each of words, and reports its errors. It fails if any call does.
func (c *Call) ForEach(words []string, do func(string) error) error {
	worst := exit.Success
	for _, word := range words {
		if err := c.Context.Err(); err != nil {
			return err
		}
		worst = max(worst, report(c.Stderr, c.command.Name, do(word)))
	}
	if worst == exit.Success {
		return nil
	}
	return worst
}

// Has reports whether a flag was given.
func (c *Call) Has(f Flag) bool {
	_, given := c.flags[f.Name]
	return given
}

// Arg returns the first argument, which is optional.
func (c *Call) Arg(otherwise string) string {
	if len(c.Args) == 0 {
		return otherwise
	}
	return c.Args[0]
}

// Value returns what a flag was given.
func (c *Call) Value(f Flag, otherwise string) string {
	if !c.Has(f) {
		return otherwise
	}
	return c.flags[f.Name]
}

// Note prints a line that accompanies a report's text, and is no part of its JSON.
func (c *Call) Note(line string) {
	if !c.Has(JSONFlag) {
		fmt.Fprintln(c.Stdout, line)
	}
}

// Paragraph is note for prose, whose lines it breaks between words to fit the console.
func (c *Call) Paragraph(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.Fields(line)
		for n := 2; n <= len(words); n++ {
			if len(strings.Join(words[:n], " ")) >= c.Width {
				c.Note(strings.Join(words[:n-1], " "))
				words, n = words[n-1:], 1
			}
		}
		c.Note(strings.Join(words, " "))
	}
}

// Pause waits for d, unless ctx is cancelled.
func Pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// NewTable returns a table in the form that the call asks for.
func NewTable[R any](c *Call, columns []table.Column[R]) *table.Table[R] {
	return table.New(c.Stdout, c.Has(JSONFlag), columns)
}

// PrintLines prints each line after indent.
func (c *Call) PrintLines(indent string, lines []string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(c.Stdout, indent+line); err != nil {
			return err
		}
	}
	return nil
}

// RunExclusive makes a call that blocks for a probe or a self-test. The kernel runs
// one at a time and cannot cut it short, so cancelling abandons the call, and
// its request with it, and the next one waits its turn.
func (c *Call) RunExclusive(blocking func() error) error {
	select {
	case c.measuring <- struct{}{}:
	case <-c.Context.Done():
		return context.Canceled
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.measuring }()
		var err error = syscall.EINTR // the runtime's own signals can cause it
		for err == syscall.EINTR && c.Context.Err() == nil {
			err = blocking()
		}
		done <- err
	}()
	select {
	case <-c.Context.Done():
	case err := <-done:
		if err == syscall.EBUSY {
			return errors.New("another program is running a probe or a self-test")
		}
		if c.Context.Err() == nil {
			return err
		}
	}
	return context.Canceled
}
