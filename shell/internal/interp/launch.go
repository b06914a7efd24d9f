package interp

import (
	"context"
	"slices"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/script"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A Launch is how a line wants its program started. Each of nice, chrt, taskset
// and group run adds its setting, and passes the rest of the line on.
type Launch struct {
	line       script.Expanded
	background bool
	Setting    setting.Setting
}

// dispatch runs the program or the command that words name.
func (sh *Shell) dispatch(ctx context.Context, words []string, l Launch) exit.Status {
	if sh.isProgram(words[0]) {
		return sh.report(words[0], sh.runProgram(ctx, words, l))
	}
	cmd, args, err := sh.resolve(words)
	if err != nil {
		sh.report("shell", err)
		return exit.NotFound
	}
	return sh.report(cmd.Name, (&Call{Shell: sh, Context: ctx, command: cmd, Launch: l}).invoke(args))
}

// checkLaunch refuses what a call that starts nothing would ignore.
func (c *Call) checkLaunch() error {
	switch {
	case len(c.Wrapped) > 0:
	case len(c.Launch.line.Env) > 0:
		return exit.Usagef("it is part of the shell, and only a program takes NAME=VALUE")
	case c.command.StartsTasks:
	case c.Launch.Setting.Aspects != 0:
		return exit.Usagef("it is part of the shell, and only a program or spin can be started by %s", c.Launch.line.Words[0])
	case c.Launch.background:
		return exit.Usagef("it is part of the shell, and only a program can run in the background (&)")
	}
	return nil
}

// StartWith runs the rest of the line with one more setting.
func (c *Call) StartWith(s setting.Setting) error {
	switch {
	case len(c.Wrapped) == 0:
		return c.Misused("it needs a program")
	case slices.ContainsFunc([]Flag{AllThreadsFlag, JSONFlag}, c.Has):
		return c.Misused("-a and -json go with -p")
	}
	l := c.Launch
	l.Setting = l.Setting.Then(s)
	return c.dispatch(c.Context, c.Wrapped, l)
}

// release gives a setting to a job that was started stopped, and lets it run.
// Its one thread passes the setting on to the rest. If that is refused, the job
// ends as if it had never been.
func (sh *Shell) release(who string, j *job.Job, s setting.Setting) error {
	first := abi.Task{ID: j.PID}
	err := sh.Kernel.Task(&first)
	if err == nil {
		_, err = setting.Apply(sh.Kernel, s, sys.FixedList([]abi.Task{first}), func(warning string) { sh.warnAs(who, warning) })
	}
	if err == nil {
		return sh.Jobs.Signal(j, sys.SigCont)
	}
	sh.Jobs.Discard(j)
	return err
}
