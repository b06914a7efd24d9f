// Package commands lists the shell's commands. They live in the packages beneath
// it, grouped by purpose.
//
// To add one, write a function that returns its interp.Command, list it in All,
// and run go generate ./shell, which brings docs/shell-reference.md up to date.
package commands

import (
	"github.com/lagom-os/lagom/shell/internal/commands/jobctl"
	"github.com/lagom-os/lagom/shell/internal/commands/machine"
	"github.com/lagom-os/lagom/shell/internal/commands/measure"
	"github.com/lagom-os/lagom/shell/internal/commands/monitor"
	"github.com/lagom-os/lagom/shell/internal/commands/tracing"
	"github.com/lagom-os/lagom/shell/internal/commands/tune"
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
		machine.Ls(),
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
	}
}
