// Package interp runs command lines. It reads a line, has package script parse it,
// and starts the program or calls the Command that it names.
//
// It knows no command but help. The others are described to it as Commands, from
// which it parses flags, prints help and completes words; each then runs with a
// Call.
package interp

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/script"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

const Prompt, morePrompt = "lagom> ", "> "

// A Shell is what lasts from one command to the next.
type Shell struct {
	Kernel         sys.Kernel
	In             *console.Input
	Stdout, Stderr io.Writer
	Width, Height  int
	commands       []*Command
	Interactive    bool // it has a prompt, and so owns the console

	Jobs        *job.Table
	measuring   chan struct{} // full while a probe or self-test is in the kernel
	LastStarted string        // $!
	last        exit.Status   // $?
	LastFailure exit.Status   // of the last statement that failed on this line, or in this script
	abandoned   bool          // Ctrl-C has ended a program, and so the rest of its line
	Off         bool          // poweroff has run
}

// New returns a shell with these commands, on a console of this size.
func New(k sys.Kernel, commands []*Command, in *console.Input, stdout, stderr io.Writer, width, height int) *Shell {
	return &Shell{
		Kernel: k, In: in, Stdout: stdout, Stderr: stderr, Width: width, Height: height,
		commands:  commands,
		Jobs:      job.NewTable(k),
		measuring: make(chan struct{}, 1),
	}
}

// RunScript runs the argument of -c, which fails if any statement does.
func (sh *Shell) RunScript(source string) exit.Status {
	sh.In.Foreground(func(ctx context.Context) { sh.run(ctx, source) })
	if sh.Off || sh.last != exit.Success {
		return sh.last
	}
	return sh.LastFailure
}

// ServePipe runs lines from a pipe, and ends with the last command's status.
func (sh *Shell) ServePipe() exit.Status {
	sh.serve(console.NewTranscript(sh.In, sh.Stdout).ReadLine)
	return sh.last
}

// ServeTerminal runs a person's lines. Leaving with Ctrl-D is no failure,
// whatever came before it.
func (sh *Shell) ServeTerminal() exit.Status {
	editor := console.NewEditor(sh.In, sh.Stdout, sh.Width, sh.Choices)
	defer sh.In.Close()
	fmt.Fprintln(sh.Stdout, "Type help for the commands, or try sched probe. Ctrl-D powers off.")
	sh.serve(editor.ReadLine)
	if sh.Off {
		return sh.last
	}
	return exit.Success
}

// A lineReader prints a prompt and returns the next line.
type lineReader func(prompt string) (string, error)

// maxJoined bounds the lines that a forgotten quote can swallow.
const maxJoined = 100

// statements reads a line, and those that continue it. If they stay unfinished,
// running them says what is missing.
func (read lineReader) statements() (string, error) {
	source, err := read(Prompt)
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

func (sh *Shell) serve(read lineReader) {
	sh.Interactive = true
	for !sh.Off {
		sh.announceChanges()
		switch line, err := read.statements(); err {
		case nil:
			sh.In.Foreground(func(ctx context.Context) {
				sh.run(ctx, line)
				if ctx.Err() != nil {
					fmt.Fprintln(sh.Stdout, "^C")
				}
			})
		case console.ErrInterrupted:
		case console.ErrTooLong, console.ErrTooLongToEdit:
			sh.last = sh.report("shell", exit.UsageError{Err: err})
		case io.EOF:
			return
		default:
			sh.last, sh.Off = sh.report("shell", err), true
		}
	}
}

// run runs source until it ends, powers off or is cancelled.
func (sh *Shell) run(ctx context.Context, source string) {
	statements, err := script.Parse(source)
	if err != nil {
		sh.last = sh.report("shell", exit.UsageError{Err: err})
		return
	}
	sh.LastFailure, sh.abandoned = exit.Success, false
	for _, statement := range statements {
		for _, cmd := range statement {
			if cmd.When == script.AfterSuccess && sh.last != exit.Success || cmd.When == script.AfterFailure && sh.last == exit.Success {
				continue
			}
			if ctx.Err() == nil {
				sh.last = sh.execute(ctx, cmd)
			}
			if sh.Off || sh.abandoned || sh.Jobs.Closed() != 0 {
				return
			}
			if ctx.Err() != nil {
				sh.last = exit.Interrupted
				return
			}
		}
		if sh.last != exit.Success {
			sh.LastFailure = sh.last
		}
	}
}

func (sh *Shell) execute(ctx context.Context, parsed script.Command) exit.Status {
	line, err := parsed.Expand(script.Parameters{LastStarted: sh.LastStarted, LastStatus: fmt.Sprint(uint8(sh.last))})
	if err != nil {
		return sh.report("shell", err)
	}
	sh.Jobs.Update()
	return sh.dispatch(ctx, line.Words, Launch{line: line, background: parsed.Background})
}

// report prints err, if it needs saying, as one line, and returns its status.
func (sh *Shell) report(who string, err error) exit.Status {
	if err == nil {
		return exit.Success
	}
	if errors.Is(err, context.Canceled) {
		return exit.Interrupted
	}
	if s, ok := errors.AsType[exit.Status](err); ok {
		return s
	}
	fmt.Fprintf(sh.Stderr, "%s: %v\n", who, err)
	if _, ok := errors.AsType[exit.UsageError](err); ok {
		return exit.Misuse
	}
	return exit.Failure
}

// Warn prints a warning in the command's name.
func (c *Call) Warn(warning string) { c.warnAs(c.command.Name, warning) }

func (sh *Shell) warnAs(who, warning string) {
	fmt.Fprintf(sh.Stderr, "%s: warning: %s\n", who, warning)
}
