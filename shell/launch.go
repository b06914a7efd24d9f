package main

import (
	"context"
	"slices"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/script"
)

// A launch is how a line wants its program started. Each of nice, chrt, taskset
// and group run adds its setting, and passes the rest of the line on.
type launch struct {
	line       script.Expanded
	background bool
	setting    setting
}

// dispatch runs the program or the command that words name.
func (sh *shell) dispatch(ctx context.Context, words []string, l launch) status {
	if sh.isProgram(words[0]) {
		return sh.report(words[0], sh.runProgram(ctx, words, l))
	}
	cmd, args, err := sh.resolve(words)
	if err != nil {
		sh.report("shell", err)
		return notFound
	}
	return sh.report(cmd.name, (&call{shell: sh, ctx: ctx, command: cmd, launch: l}).invoke(args))
}

// checkLaunch refuses what a call that starts nothing would ignore.
func (c *call) checkLaunch() error {
	switch {
	case len(c.wrapped) > 0:
	case len(c.launch.line.Env) > 0:
		return usagef("it is part of the shell, and only a program takes NAME=VALUE")
	case c.command.startsTasks:
	case c.launch.setting.aspects != 0:
		return usagef("it is part of the shell, and only a program or spin can be started by %s", c.launch.line.Words[0])
	case c.launch.background:
		return usagef("it is part of the shell, and only a program can run in the background (&)")
	}
	return nil
}

// startWith runs the rest of the line with one more setting.
func (c *call) startWith(s setting) error {
	switch {
	case len(c.wrapped) == 0:
		return c.misused("it needs a program")
	case slices.ContainsFunc([]flag{allThreadsFlag, jsonFlag}, c.has):
		return c.misused("-a and -json go with -p")
	}
	l := c.launch
	l.setting = l.setting.then(s)
	return c.dispatch(c.ctx, c.wrapped, l)
}

// release gives a setting to a job that was started stopped, and lets it run.
// Its one thread passes the setting on to the rest. If that is refused, the job
// ends as if it had never been.
func (sh *shell) release(who string, j *job, s setting) error {
	first := abi.Task{ID: j.pid}
	err := sh.kernel.Task(&first)
	if err == nil {
		_, err = apply(sh.kernel, s, fixedList([]abi.Task{first}), func(warning string) { sh.warnAs(who, warning) })
	}
	if err == nil {
		return sh.jobs.signal(j, sigCont)
	}
	sh.jobs.discard(j)
	return err
}
