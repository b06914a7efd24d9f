package interp

import (
	"errors"
	"fmt"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/shell/internal/exit"
)

// runCompound runs a command that is made of statements.
func (sh *Shell) runCompound(f frame, cmd syntax.Command) exit.Status {
	switch cmd := cmd.(type) {
	case *syntax.BinaryCmd:
		status := sh.runStatement(f, cmd.X)
		if sh.isCutShort(f) || (status == exit.Success) != (cmd.Op == syntax.AndStmt) {
			return status
		}
		return sh.runStatement(f, cmd.Y)
	case *syntax.Block:
		return sh.runList(f, cmd.Stmts)
	case *syntax.Subshell: // this shell is the one that was started for it
		return sh.runList(f, cmd.Stmts)
	case *syntax.IfClause:
		return sh.runIf(f, cmd)
	case *syntax.CaseClause:
		return sh.runCase(f, cmd)
	case *syntax.WhileClause:
		return sh.runLoop(f, cmd.Do, func() bool { return (sh.runList(f, cmd.Cond) == exit.Success) != cmd.Until })
	case *syntax.ForClause:
		return sh.runFor(f, cmd.Loop.(*syntax.WordIter), cmd.Do) // POSIX has no other kind
	}
	return sh.fail(f, fmt.Errorf("%s: it is not supported", sh.running.Text(cmd)))
}

// runIf takes an else for an elif with an empty condition, as the parser does.
func (sh *Shell) runIf(f frame, clause *syntax.IfClause) exit.Status {
	for ; clause != nil; clause = clause.Else {
		switch status := sh.runList(f, clause.Cond); {
		case sh.isCutShort(f):
			return status
		case status == exit.Success:
			return sh.runList(f, clause.Then)
		}
	}
	return exit.Success
}

func (sh *Shell) runCase(f frame, clause *syntax.CaseClause) exit.Status {
	e := sh.newExpansion(f)
	text, err := e.Literal(clause.Word)
	if err != nil {
		return sh.fail(f, err)
	}
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			switch matches, err := e.Matches(pattern, text); {
			case err != nil:
				return sh.fail(f, err)
			case matches:
				return sh.runList(f, item.Stmts)
			}
		}
	}
	return exit.Success
}

func (sh *Shell) runFor(f frame, loop *syntax.WordIter, body []*syntax.Stmt) exit.Status {
	values, err := sh.Args[1:], error(nil)
	if loop.InPos.IsValid() {
		values, err = sh.newExpansion(f).Fields(loop.Items)
	}
	status := sh.runLoop(f, body, func() bool {
		if len(values) == 0 || err != nil {
			return false
		}
		err, values = sh.Vars.Set(loop.Name.Value, values[0]), values[1:]
		return err == nil
	})
	if err != nil {
		return sh.fail(f, err)
	}
	return status
}

// A jump is a break or a continue on its way out of some loops.
type jump struct {
	loops  int  // whose bodies it has yet to leave
	resume bool // the last of them goes on to its next round
}

// runLoop runs body for as long as next says.
func (sh *Shell) runLoop(f frame, body []*syntax.Stmt, next func() bool) (status exit.Status) {
	sh.loops++
	defer func() { sh.loops-- }()
	for {
		switch more := next(); {
		case sh.isOver():
			return sh.LastStatus
		case sh.isCutShort(f):
		case !more:
			return status
		default:
			status = sh.runList(f, body)
		}
		if sh.jump.loops > 0 {
			sh.jump.loops--
			if !sh.jump.resume {
				return status
			}
		}
		if sh.isCutShort(f) {
			return status
		}
	}
}

// LeaveLoops leaves the bodies of up to n loops, and may resume the outermost of them.
func (sh *Shell) LeaveLoops(n int, resume bool) error {
	if sh.loops == 0 {
		return errors.New("it is not in a loop")
	}
	sh.jump = jump{min(n, sh.loops), resume}
	return nil
}
