package interp

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/script"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A pipeline is a job whose stages are being started.
type pipeline struct {
	job.Job
	piped   bool     // it has a pipe, and so must not make the shell write its output
	console sys.Pipe // at a prompt, the input of the stages that read the console
	stages  []string // as jobs shows them
}

// finish hands the job what it needs to go on without p, and reports whether any stage has started.
func (p *pipeline) finish() bool {
	p.Command, p.Stdin = strings.Join(p.stages, " | "), p.console
	if p.PID == 0 && p.console != nil {
		p.console.Close()
	}
	return p.PID != 0
}

// runJob calls start, which starts p's stages, and waits for them. If none has started,
// the status is start's.
func (sh *Shell) runJob(f frame, p *pipeline, start func() exit.Status) exit.Status {
	return sh.fail(f, sh.Foreground(f.ctx, func() (*job.Job, error) {
		if status := start(); !p.finish() {
			return nil, status
		}
		return &p.Job, nil
	}))
}

func (sh *Shell) runPipeline(f frame, stages []*syntax.Stmt) exit.Status {
	p := &pipeline{piped: len(stages) > 1}
	return sh.runJob(f, p, func() exit.Status { return sh.startStages(f, p, stages) })
}

func (sh *Shell) runInBackground(f frame, stages []*syntax.Stmt) exit.Status {
	if f.streams[sys.Stdin] == sys.Stdin && !sh.Interactive {
		null, err := sh.Kernel.Open(f.ctx, os.DevNull, os.O_RDONLY)
		if err != nil {
			return sh.fail(f, FileError{os.DevNull, err})
		}
		defer sh.Kernel.Close(null)
		f.streams[sys.Stdin] = null
	}
	p := &pipeline{piped: len(stages) > 1}
	if status := sh.startStages(f, p, stages); !p.finish() {
		return status
	}
	sh.LastStarted = p.PID
	if sh.Interactive {
		fmt.Fprintf(sh.Stderr, "[%d] %d\n", p.Number, p.PID)
	}
	return exit.Success
}

// startStages starts each stage with a pipe to the next. It returns the last one's
// status, if that has ended without a process.
func (sh *Shell) startStages(f frame, p *pipeline, stages []*syntax.Stmt) exit.Status {
	if len(stages) == 1 {
		return sh.startOrSkip(f, p, stages[0])
	}
	readEnd, writeEnd, err := sh.openPipe()
	if err != nil {
		sh.Jobs.Skip(&p.Job, exit.Failure)
		return sh.fail(f, err)
	}
	defer sh.Kernel.Close(readEnd)
	first, rest := f, f
	first.streams[sys.Stdout], rest.streams[sys.Stdin] = writeEnd, readEnd
	sh.startOrSkip(first, p, stages[0])
	sh.Kernel.Close(writeEnd)
	return sh.startStages(rest, p, stages[1:])
}

func (sh *Shell) startOrSkip(f frame, p *pipeline, stmt *syntax.Stmt) exit.Status {
	before := p.PID
	status := sh.startStage(f, p, stmt)
	if p.PID == before {
		sh.Jobs.Skip(&p.Job, status)
	}
	return status
}

// startStage starts a statement without waiting for anything. A simple command saves a
// subshell if the shell can expand its words and open its files at once.
func (sh *Shell) startStage(f frame, p *pipeline, stmt *syntax.Stmt) exit.Status {
	call, isSimple := stmt.Cmd.(*syntax.CallExpr)
	if !isSimple || script.HasSubstitution(stmt) || sh.opensFIFO(f, stmt) {
		return sh.startSubshell(f, p, stmt)
	}
	defer sh.saveVariables()()
	e := sh.newExpansion(f)
	line, err := e.Command(call)
	if err != nil {
		return sh.fail(f, err)
	}
	return sh.redirected(f, e, stmt.Redirs, func(f frame) exit.Status {
		if len(line.Words) == 0 {
			return exit.Success
		}
		return sh.dispatch(line.Words, Launch{frame: f, line: line, pipeline: p})
	})
}

// saveVariables returns a function that undoes what expansions such as ${a:=b} have set since.
func (sh *Shell) saveVariables() (restore func()) {
	saved := sh.Vars
	sh.Vars = saved.Clone()
	return func() { sh.Vars = saved }
}

func (sh *Shell) opensFIFO(f frame, stmt *syntax.Stmt) bool {
	return slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool {
		defer sh.saveVariables()()
		name, err := sh.newExpansion(f).Literal(r.Word)
		return err == nil && !slices.Contains(streamPaths, name) && sys.IsFIFO(sh.Kernel, sh.Absolute(name))
	})
}
