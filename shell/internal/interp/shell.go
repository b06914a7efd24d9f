// Package interp runs command lines. It reads a line, has package script parse it,
// and starts the programs or calls the Commands that it names.
//
// It knows no command but help. The others are described to it as Commands, from
// which it parses flags, prints help and completes words; each then runs with a
// Call.
//
// Every stage of a job is a process, so that signals, scheduling settings and the OOM
// killer treat them all alike. With no fork, a stage that is not a program is a subshell:
// the shell's own executable, started anew and told what it inherits. In
//
//	ps | nice prog > log &
//
// ps is a subshell and prog a program, and nice and the redirection are the shell's work.
//
// Package mvdan.cc/sh/v3/interp cannot replace this one without losing job control. It runs
// subshells, the stages of a pipeline and background commands as goroutines, which Ctrl-Z
// cannot stop and no setting can reach. It tells its handlers nothing of which job a program
// belongs to, and its $! is "g1", where kill, renice and sched need a pid. So the shell uses
// that module's packages syntax, expand and pattern, and runs the statements itself.
package interp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/lagom-os/lagom/internal/abi"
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
	Affinity       abi.CPUSet // of the programs that it starts
	Interactive    bool       // it has a prompt, and so owns the console

	script.Parameters
	Jobs        *job.Table
	measuring   chan struct{} // full while a probe or self-test is in the kernel
	LastFailure exit.Status   // of the last statement that failed on this line, or in this script
	Off         bool          // poweroff or exit has run

	running   *script.Script
	abandoned bool // Ctrl-C has ended a program, and so the rest of its line
	loops     int  // that the running command is in
	jump      jump
}

// New returns a shell with these commands, on a console of this size.
func New(k sys.Kernel, commands []*Command, in *console.Input, stdout, stderr io.Writer, width, height int) *Shell {
	return &Shell{
		Kernel: k, In: in, Stdout: stdout, Stderr: stderr, Width: width, Height: height,
		commands:   commands,
		Affinity:   abi.AnyCPU, // the shell's own is one CPU
		Parameters: script.Parameters{Vars: script.NewVariables(k.Environ()), Args: []string{"shell"}, Dir: k.Dir(), PID: k.PID()},
		Jobs:       job.NewTable(k),
		measuring:  make(chan struct{}, 1),
	}
}

// RunScript runs the argument of -c, which fails if any statement does.
func (sh *Shell) RunScript(source string) exit.Status {
	sh.In.Foreground(func(ctx context.Context) { sh.run(ctx, source) })
	if sh.Off || sh.LastStatus != exit.Success {
		return sh.LastStatus
	}
	return sh.LastFailure
}

// RunFile runs a script as RunScript does.
func (sh *Shell) RunFile(name string) exit.Status {
	file, err := os.Open(name)
	if err != nil {
		report(sh.Stderr, "shell", FileError{name, err})
		return exit.NotFound
	}
	source, err := io.ReadAll(io.LimitReader(file, script.MaxText+1))
	file.Close()
	if len(source) > script.MaxText {
		err = fmt.Errorf("the script exceeds %d KiB", script.MaxText>>10)
	}
	if err != nil {
		return report(sh.Stderr, "shell", FileError{name, err})
	}
	return sh.RunScript(string(source))
}

// Nest makes sh part of another program's job. Its programs stop and continue with it,
// and keep to its CPUs.
func (sh *Shell) Nest() {
	sh.Jobs.Nested = true
	if own := (abi.Task{ID: sh.Kernel.PID()}); sh.Kernel.Task(&own) == nil {
		sh.Affinity = own.Affinity
	}
}

// ServePipe runs lines from a pipe, and ends with the last command's status.
func (sh *Shell) ServePipe() exit.Status {
	sh.serve(console.NewTranscript(sh.In, sh.Stdout).ReadLine)
	return sh.LastStatus
}

// ServeTerminal runs a person's lines. Leaving with Ctrl-D is no failure,
// whatever came before it.
func (sh *Shell) ServeTerminal() exit.Status {
	editor := console.NewEditor(sh.In, sh.Stdout, sh.Width, sh.Complete)
	defer sh.In.Close()
	fmt.Fprintln(sh.Stdout, "Type help for the commands, or try sched probe. Ctrl-D powers off.")
	sh.serve(editor.ReadLine)
	if sh.Off {
		return sh.LastStatus
	}
	return exit.Success
}

// A lineReader prints a prompt and returns the next line.
type lineReader func(prompt string) (string, error)

// maxJoined bounds the lines that a forgotten quote can swallow.
const maxJoined = 100

var errStatementTooLong = fmt.Errorf("the command's lines exceed %d KiB", script.MaxText>>10)

// statements reads a line, and those that continue it. If they stay unfinished,
// running them says what is missing.
func (read lineReader) statements() (string, error) {
	line, err := read(Prompt)
	source, quoted := []byte(line), 1
	for err == nil {
		_, mistake := script.Parse(string(source))
		gap := script.GapOf(mistake)
		if gap == script.OpenQuote {
			quoted++
		} else {
			quoted = 1
		}
		if gap == script.NoGap || quoted > maxJoined {
			break
		}
		// A here-document is read to its end even if it is too long, or its lines would run.
		for more := true; more; more = err == nil && gap == script.OpenDocument && !script.MayEndDocument(mistake, line) {
			if line, err = read(morePrompt); err == nil && len(source) <= script.MaxText {
				source = append(append(source, '\n'), line...)
			}
		}
		switch {
		case len(source) > script.MaxText:
			return "", errStatementTooLong
		case err == io.EOF:
			return string(source), nil
		}
	}
	return string(source), err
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
		case console.ErrTooLong, console.ErrTooLongToEdit, errStatementTooLong:
			sh.LastStatus = report(sh.Stderr, "shell", exit.UsageError{Err: err})
		case io.EOF:
			return
		default:
			sh.LastStatus, sh.Off = report(sh.Stderr, "shell", err), true
		}
	}
}

// report prints err, if it needs saying, as one line, and returns its status.
func report(stderr io.Writer, who string, err error) exit.Status {
	if err == nil {
		return exit.Success
	}
	if errors.Is(err, context.Canceled) {
		return exit.Interrupted
	}
	if s, ok := errors.AsType[exit.Status](err); ok {
		return s
	}
	fmt.Fprintf(stderr, "%s: %v\n", who, err)
	if _, ok := errors.AsType[exit.UsageError](err); ok {
		return exit.Misuse
	}
	return exit.Failure
}

// Warn prints a warning in the command's name.
func (c *Call) Warn(warning string) { warnAs(c.Stderr, c.command.Name, warning) }

func warnAs(stderr io.Writer, who, warning string) {
	fmt.Fprintf(stderr, "%s: warning: %s\n", who, warning)
}
