package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/script"
)

const prompt, morePrompt = "lagom> ", "> "

// A shell is what lasts from one command to the next.
type shell struct {
	kernel         kernel
	in             *console.Input
	stdout, stderr io.Writer
	width, height  int
	commands       []*command
	interactive    bool // it has a prompt, and so owns the console

	jobs        *jobTable
	measuring   chan struct{} // full while a probe or self-test is in the kernel
	lastStarted string        // $!
	last        status        // $?
	lastFailure status        // of the last statement that failed on this line, or in this script
	abandoned   bool          // Ctrl-C has ended a program, and so the rest of its line
	off         bool          // poweroff has run
}

// newShell returns a shell with these commands, on a console of this size.
func newShell(k kernel, commands []*command, in *console.Input, stdout, stderr io.Writer, width, height int) *shell {
	return &shell{
		kernel: k, in: in, stdout: stdout, stderr: stderr, width: width, height: height,
		commands:  commands,
		jobs:      newJobTable(k),
		measuring: make(chan struct{}, 1),
	}
}

// runScript runs the argument of -c, which fails if any statement does.
func (sh *shell) runScript(source string) status {
	sh.in.Foreground(func(ctx context.Context) { sh.run(ctx, source) })
	if sh.off || sh.last != success {
		return sh.last
	}
	return sh.lastFailure
}

// servePipe runs lines from a pipe, and ends with the last command's status.
func (sh *shell) servePipe() status {
	sh.serve(console.NewTranscript(sh.in, sh.stdout).ReadLine)
	return sh.last
}

// serveTerminal runs a person's lines. Leaving with Ctrl-D is no failure,
// whatever came before it.
func (sh *shell) serveTerminal() status {
	editor := console.NewEditor(sh.in, sh.stdout, sh.width, sh.choices)
	defer sh.in.Close()
	fmt.Fprintln(sh.stdout, "Type help for the commands, or try sched probe. Ctrl-D powers off.")
	sh.serve(editor.ReadLine)
	if sh.off {
		return sh.last
	}
	return success
}

// A lineReader prints a prompt and returns the next line.
type lineReader func(prompt string) (string, error)

// maxJoined bounds the lines that a forgotten quote can swallow.
const maxJoined = 100

// statements reads a line, and those that continue it. If they stay unfinished,
// running them says what is missing.
func (read lineReader) statements() (string, error) {
	source, err := read(prompt)
	for n := 1; n < maxJoined && err == nil; n++ {
		if _, mistake := script.Parse(source); !script.IsUnfinished(mistake) {
			break
		}
		var line string
		if line, err = read(morePrompt); err == io.EOF {
			return source, nil
		}
		source += "\n" + line
	}
	return source, err
}

func (sh *shell) serve(read lineReader) {
	for sh.interactive = true; !sh.off; {
		sh.announceChanges()
		switch line, err := read.statements(); err {
		case nil:
			sh.in.Foreground(func(ctx context.Context) {
				if sh.run(ctx, line); ctx.Err() != nil {
					fmt.Fprintln(sh.stdout, "^C")
				}
			})
		case console.ErrInterrupted:
		case console.ErrTooLong, console.ErrTooLongToEdit:
			sh.last = sh.report("shell", usageError{err})
		case io.EOF:
			return
		default:
			sh.last, sh.off = sh.report("shell", err), true
		}
	}
}

// run runs source until it ends, powers off or is cancelled.
func (sh *shell) run(ctx context.Context, source string) {
	statements, err := script.Parse(source)
	if err != nil {
		sh.last = sh.report("shell", usageError{err})
		return
	}
	sh.lastFailure, sh.abandoned = success, false
	for _, statement := range statements {
		for _, cmd := range statement {
			if cmd.When == script.AfterSuccess && sh.last != success || cmd.When == script.AfterFailure && sh.last == success {
				continue
			}
			if ctx.Err() == nil {
				sh.last = sh.execute(ctx, cmd)
			}
			if sh.off || sh.abandoned || sh.jobs.closed() != 0 {
				return
			}
			if ctx.Err() != nil {
				sh.last = interrupted
				return
			}
		}
		if sh.last != success {
			sh.lastFailure = sh.last
		}
	}
}

func (sh *shell) execute(ctx context.Context, parsed script.Command) status {
	line, err := parsed.Expand(script.Parameters{LastStarted: sh.lastStarted, LastStatus: fmt.Sprint(uint8(sh.last))})
	if err != nil {
		return sh.report("shell", err)
	}
	sh.jobs.update()
	return sh.dispatch(ctx, line.Words, launch{line: line, background: parsed.Background})
}

// report prints err, if it needs saying, as one line, and returns its status.
func (sh *shell) report(who string, err error) status {
	if err == nil {
		return success
	}
	if errors.Is(err, context.Canceled) {
		return interrupted
	}
	if s, ok := errors.AsType[status](err); ok {
		return s
	}
	fmt.Fprintf(sh.stderr, "%s: %v\n", who, err)
	if _, ok := errors.AsType[usageError](err); ok {
		return misuse
	}
	return failure
}

// warn prints a warning in the command's name.
func (c *call) warn(warning string) { c.warnAs(c.command.name, warning) }

func (sh *shell) warnAs(who, warning string) {
	fmt.Fprintf(sh.stderr, "%s: warning: %s\n", who, warning)
}
