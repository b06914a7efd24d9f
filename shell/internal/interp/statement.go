package interp

import (
	"context"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/script"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A frame is what a statement hands down to those within it.
type frame struct {
	ctx     context.Context // which Ctrl-C cancels
	streams sys.Streams
}

func topFrame(ctx context.Context) frame {
	return frame{ctx, sys.Streams{sys.Stdin, sys.Stdout, sys.Stderr}}
}

// run runs source until it ends, powers off or is cancelled.
func (sh *Shell) run(ctx context.Context, source string) {
	var err error
	if sh.running, err = script.Parse(source); err != nil {
		sh.LastStatus = report(sh.Stderr, "shell", exit.UsageError{Err: err})
		return
	}
	sh.LastFailure, sh.abandoned = exit.Success, false
	f := topFrame(ctx)
	for _, stmt := range sh.running.Statements() {
		if sh.runStatement(f, stmt); sh.isCutShort(f) {
			return
		}
		if sh.LastStatus != exit.Success {
			sh.LastFailure = sh.LastStatus
		}
	}
}

// isOver reports whether the rest of the line is not to run, for a reason other than Ctrl-C in a command.
func (sh *Shell) isOver() bool { return sh.Off || sh.abandoned || sh.Jobs.Closed() != 0 }

// isCutShort reports whether the next statement is to be skipped.
func (sh *Shell) isCutShort(f frame) bool {
	return sh.isOver() || f.ctx.Err() != nil || sh.jump.loops > 0
}

// runList runs statements in turn, and returns the status of the last.
func (sh *Shell) runList(f frame, list []*syntax.Stmt) (status exit.Status) {
	for _, stmt := range list {
		if status = sh.runStatement(f, stmt); sh.isCutShort(f) {
			break
		}
	}
	return status
}

// runStatement sets $?, and returns it.
func (sh *Shell) runStatement(f frame, stmt *syntax.Stmt) (status exit.Status) {
	sh.Jobs.Update()
	stages := script.Stages(stmt)
	_, parenthesized := stmt.Cmd.(*syntax.Subshell)
	switch {
	case f.ctx.Err() != nil:
	case stmt.Background:
		status = sh.runInBackground(f, stages)
	case len(stages) > 1 || parenthesized:
		status = sh.runPipeline(f, stages)
	default:
		status = sh.runInPlace(f, stmt)
	}
	switch {
	case sh.isOver():
	case f.ctx.Err() != nil:
		status = exit.Interrupted
	case stmt.Negated && !stmt.Background:
		status = exit.Of(status != exit.Success)
	}
	sh.LastStatus = status
	return status
}

// runInPlace runs a statement that is no pipeline, without a subshell.
func (sh *Shell) runInPlace(f frame, stmt *syntax.Stmt) exit.Status {
	e := sh.newExpansion(f)
	var line script.Expanded
	call, isSimple := stmt.Cmd.(*syntax.CallExpr)
	if isSimple {
		var err error
		if line, err = e.Command(call); err != nil {
			return sh.fail(f, err)
		}
	}
	return sh.redirected(f, e, stmt.Redirs, func(f frame) exit.Status {
		switch {
		case len(line.Words) > 0:
			return sh.dispatch(line.Words, Launch{frame: f, line: line})
		case isSimple || stmt.Cmd == nil:
			return e.status
		}
		return sh.runCompound(f, stmt.Cmd)
	})
}

// fail reports an error of the shell's own.
func (sh *Shell) fail(f frame, err error) exit.Status {
	return report(sh.writer(f, sys.Stderr), "shell", err)
}
