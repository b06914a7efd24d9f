// Package commands lists the shell's commands. They live in the packages beneath
// it, grouped by purpose.
//
// To add one, write a function that returns its interp.Command, list it in All,
// and run go generate ./shell, which brings docs/shell-reference.md up to date.
package commands

import (
	"github.com/lagom-os/lagom/shell/internal/commands/files"
	"github.com/lagom-os/lagom/shell/internal/commands/filters"
	"github.com/lagom-os/lagom/shell/internal/commands/jobctl"
	"github.com/lagom-os/lagom/shell/internal/commands/language"
	"github.com/lagom-os/lagom/shell/internal/commands/machine"
	"github.com/lagom-os/lagom/shell/internal/commands/measure"
	"github.com/lagom-os/lagom/shell/internal/commands/monitor"
	"github.com/lagom-os/lagom/shell/internal/commands/network"
	"github.com/lagom-os/lagom/shell/internal/commands/tracing"
	"github.com/lagom-os/lagom/shell/internal/commands/tune"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
)

// All returns the shell's commands, in the order that help lists them.
func All() []*interp.Command {
	return []*interp.Command{
		jobctl.Bg(),
		tune.Chrt(),
		machine.Dmesg(),
		jobctl.Fg(),
		machine.Free(),
		tune.Group(),
		interp.Help(),
		machine.Info(),
		jobctl.Jobs(),
		jobctl.Kill(),
		measure.Latency(),
		tune.Nice(),
		machine.Poweroff(),
		monitor.Ps(),
		tune.Renice(),
		monitor.Sched(
			measure.Probe(),
			monitor.Queue(),
			monitor.Stat(),
			tracing.Why(),
			tune.SchedNice(),
			tune.Slice(),
			tune.SleepRule(),
			tune.Policy(),
			tune.Reserve(),
		),
		measure.SelfTest(),
		machine.Sleep(),
		measure.Spin(),
		tune.Taskset(),
		monitor.Top(),
		tracing.Trace(),
		monitor.Vmstat(),
		jobctl.Wait(),

		network.IP(),
		network.Ping(),
		network.SS(),

		filters.Cat(),
		files.Chmod(),
		files.Cp(),
		filters.Grep(),
		filters.Head(),
		files.Ln(),
		files.Ls(),
		files.Mkdir(),
		files.Mkfifo(),
		files.Mktemp(),
		files.Mv(),
		files.Rm(),
		files.Rmdir(),
		filters.Tail(),
		filters.Tee(),
		files.Touch(),
		filters.Wc(),

		language.Break(),
		language.Cd(),
		language.Clear(),
		language.Continue(),
		language.Echo(),
		language.Exit(),
		language.Export(),
		language.Constant("false", "fail", exit.Failure),
		language.Printf(),
		language.Pwd(),
		language.Read(),
		language.Test(),
		language.Constant("true", "succeed", exit.Success),
		language.Unset(),
		language.Constant(":", "the same as true", exit.Success),
		language.Bracket(),
	}
}
