package interp

import (
	"slices"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/script"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A Launch is how a line wants its program started. Each of nice, chrt, taskset
// and group run adds its setting, and passes the rest of the line on.
type Launch struct {
	frame
	line     script.Expanded
	pipeline *pipeline // of which it is a stage; nil if the shell is to wait for it alone
	Setting  setting.Setting
	started  bool // this shell is the process that was started for it
}

// dispatch runs or starts the program or the command that words name.
func (sh *Shell) dispatch(words []string, l Launch) exit.Status {
	stderr := sh.writer(l.frame, sys.Stderr)
	if !l.started {
		if file := sh.findProgram(words[0], l.line.Env); file != "" {
			return sh.launch(process{name: words[0], file: file, args: words}, l)
		}
	}
	cmd, args, err := sh.resolve(words)
	if err != nil {
		report(stderr, "shell", err)
		return exit.NotFound
	}
	c := &Call{Shell: sh, Context: l.ctx, Stdout: sh.writer(l.frame, sys.Stdout), Stderr: stderr, command: cmd, Launch: l}
	return report(stderr, cmd.Name, c.invoke(words, args))
}

// invoke runs the command that words name, of which args are its arguments, or starts a subshell to.
func (c *Call) invoke(words, args []string) error {
	cmd, l := c.command, c.Launch
	err := c.parse(args)
	switch {
	case err != nil && err != errHelp:
		return exit.UsageError{Err: err}
	case err == nil && len(c.Wrapped) > 0:
		return cmd.Run(c)
	case cmd.Place == InShell && l.Setting.Aspects != 0:
		return exit.Usagef("it works on the shell itself, and so cannot be started by %s", l.line.Words[0])
	case cmd.StartsTasks && len(l.line.Env) > 0:
		return exit.Usagef("it starts no program, and only a program takes NAME=VALUE")
	case err == errHelp && l.pipeline == nil:
		return c.describe(cmd)
	case c.needsProcess():
		if cmd.StartsTasks { // the setting is for those, and not for the subshell
			words, l.Setting = l.line.Words, setting.Setting{}
		}
		return c.launch(c.subshellFor(words), l)
	}
	return cmd.Run(c)
}

func (c *Call) needsProcess() bool {
	switch cmd, l := c.command, c.Launch; {
	case l.started:
		return false
	case cmd.StartsTasks: // which are in the background as it is
		return l.pipeline != nil && l.pipeline.piped
	case cmd.Place == InShell:
		return l.pipeline != nil
	default:
		return l.pipeline != nil || cmd.Place == OwnProcess || l.Setting.Aspects != 0 || len(l.line.Env) > 0
	}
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
	return c.dispatch(c.Wrapped, l)
}

// Variable returns a variable's value as the call sees it, which NAME=VALUE before it may change.
func (c *Call) Variable(name string) (value string, set bool) {
	return c.variable(name, c.Launch.line.Env)
}
