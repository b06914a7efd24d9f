package interp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/script"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// openFlags says how each operator opens its file.
func openFlags(op syntax.RedirOperator) int {
	switch op {
	case syntax.RdrIn:
		return os.O_RDONLY
	case syntax.RdrInOut:
		return os.O_RDWR | os.O_CREATE
	case syntax.AppOut:
		return os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	return os.O_WRONLY | os.O_CREATE | os.O_TRUNC
}

// target returns which of a command's streams a redirection replaces.
func target(r *syntax.Redirect) sys.Descriptor {
	switch {
	case r.N != nil:
		return sys.Descriptor(r.N.Value[0] - '0') // script.Parse allows only 0, 1 and 2
	case slices.Contains([]syntax.RedirOperator{syntax.RdrIn, syntax.RdrInOut, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc}, r.Op):
		return sys.Stdin
	}
	return sys.Stdout
}

// streamPaths name the command's own streams, which the kernel would take for the shell's.
var streamPaths = []string{sys.Stdin: "/dev/stdin", sys.Stdout: "/dev/stdout", sys.Stderr: "/dev/stderr"}

// redirected calls run with the streams that the redirections make, unless one of them fails.
func (sh *Shell) redirected(f frame, e *expansion, redirections []*syntax.Redirect, run func(frame) exit.Status) exit.Status {
	if len(redirections) == 0 {
		return run(f)
	}
	r, inner := redirections[0], f
	word, err := e.Literal(r.Word)
	stream := slices.Index(streamPaths, word)
	if r.Op == syntax.DplIn || r.Op == syntax.DplOut {
		stream = int(word[0] - '0')
	}
	var fd sys.Descriptor
	switch {
	case err != nil:
	case r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc:
		fd, err = sh.openDocument(e, r)
	case stream >= 0:
		inner.streams[target(r)] = f.streams[stream]
		return sh.redirected(inner, e, redirections[1:], run)
	default:
		if fd, err = sh.Kernel.Open(f.ctx, sh.Absolute(word), openFlags(r.Op)); err != nil {
			err = FileError{word, err}
		}
	}
	if err != nil {
		return sh.fail(f, err)
	}
	inner.streams[target(r)] = fd
	status := sh.redirected(inner, e, redirections[1:], run)
	if err := sh.Kernel.Close(fd); err != nil {
		return sh.fail(f, FileError{word, err})
	}
	return status
}

// openDocument returns a pipe that gives the text of a here-document.
func (sh *Shell) openDocument(e *expansion, r *syntax.Redirect) (sys.Descriptor, error) {
	text, err := e.Document(r)
	if err != nil {
		return 0, err
	}
	readEnd, writeEnd, err := sh.openPipe()
	if err != nil {
		return 0, err
	}
	go func() {
		defer sh.Kernel.Close(writeEnd)
		_, _ = sh.Kernel.Write(context.Background(), writeEnd, []byte(text)) // a command need not read it all
	}()
	return readEnd, nil
}

func (sh *Shell) openPipe() (readEnd, writeEnd sys.Descriptor, err error) {
	if readEnd, writeEnd, err = sh.Kernel.OpenPipe(); err != nil {
		err = fmt.Errorf("cannot make a pipe: %w", err)
	}
	return readEnd, writeEnd, err
}

// writer returns one of a frame's streams, for the shell itself to write to.
func (sh *Shell) writer(f frame, stream sys.Descriptor) io.Writer {
	switch fd := f.streams[stream]; fd {
	case sys.Stdout:
		return sh.Stdout
	case sys.Stderr:
		return sh.Stderr
	default:
		return sys.File{Context: f.ctx, Files: sh.Kernel, Descriptor: fd}
	}
}

// WritesToTerminal reports whether a person sees the call's output as it comes.
func (c *Call) WritesToTerminal() bool {
	fd := c.Launch.streams[sys.Stdout]
	return c.In.IsTerminal() && (fd == sys.Stdout || fd == sys.Stderr)
}

var errLineTooLong = fmt.Errorf("the line exceeds %d KiB", script.MaxText>>10)

// ReadLine returns a line of the call's input with its newline, or what is left and io.EOF.
// It reads no further, since the rest is for the next command.
func (c *Call) ReadLine() (string, error) {
	var line []byte
	var err error
	if fd := c.Launch.streams[sys.Stdin]; fd == sys.Stdin && c.Interactive {
		line, err = c.In.ReadLine(script.MaxText)
	} else {
		for b := make([]byte, 1); b[0] != '\n' && len(line) < script.MaxText && err == nil; {
			if err = c.Context.Err(); err == nil {
				var n int
				n, err = c.Kernel.Read(c.Context, fd, b)
				line = append(line, b[:n]...)
			}
		}
	}
	switch {
	case errors.Is(err, console.ErrInterrupted):
		c.In.Interrupt() // now that it is the shell's again
		return "", context.Canceled
	case len(line) >= script.MaxText:
		return "", errLineTooLong
	}
	return string(line), err
}
