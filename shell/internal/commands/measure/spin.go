package measure

import (
	"fmt"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	cpuFlag  = interp.Flag{Name: "-cpu", Value: "N", Help: "pin them to this CPU (default: each goes to the least loaded)"}
	niceFlag = interp.Flag{Name: "-nice", Value: "N", Help: "their nice value (default 0)"}
)

// Spin returns the command spin.
func Spin() *interp.Command {
	return &interp.Command{
		Name: "spin", Args: "[COUNT]", Max: 1,
		Flags:   []interp.Flag{cpuFlag, niceFlag, interp.JSONFlag},
		Summary: "start tasks that never sleep",
		Detail: `Start COUNT tasks that never sleep, 1 by default, and print their ids. They run
until kill ends them. $! is the id of the last. Like a program, spin can follow
nice, chrt, taskset and group run.`,
		StartsTasks: true,
		Run:         spin,
	}
}

func spin(c *interp.Call) error {
	count, err := parse.Int("count", c.Arg("1"), 1, abi.MaxTasks)
	if err != nil {
		return err
	}
	s, err := spinSetting(c)
	if err != nil {
		return err
	}
	wanted := s.On(abi.Task{Affinity: abi.AnyCPU})
	// All of them start before any is real-time, and can hold up the shell.
	var started []abi.Task
	for range count {
		spinner := abi.Spin{Affinity: wanted.Affinity, Nice: wanted.Nice}
		if err = c.Context.Err(); err == nil {
			err = c.Kernel.Spin(&spinner)
		}
		if err == syscall.EAGAIN {
			err = fmt.Errorf("%w, after %s", sys.ErrNoRoom, format.Plural(len(started), "spinner"))
		}
		task := abi.Task{ID: spinner.ID}
		if err == nil {
			err = c.Kernel.Task(&task)
		}
		if err != nil {
			return undoSpin(c, started, err)
		}
		started = append(started, task)
	}
	if _, err := setting.Apply(c.Kernel, s, sys.FixedList(started), c.Warn); err != nil {
		return undoSpin(c, started, err)
	}
	c.LastStarted = started[count-1].ID
	return interp.NewTable(c, []table.Column[abi.Task]{
		{Key: "id", Heading: "ID", Cell: func(t abi.Task) table.Cell { return table.Int(t.ID) }},
		{Key: "cpu", Heading: "CPU", Cell: func(t abi.Task) table.Cell { return table.Int(t.CPU) }},
		{Key: "nice", Heading: "NICE", Cell: func(t abi.Task) table.Cell { return table.Int(t.Nice) }},
	}).Print(started...)
}

// spinSetting returns the line's setting, with spin's own flags on top.
func spinSetting(c *interp.Call) (setting.Setting, error) {
	s := c.Launch.Setting
	if c.Has(niceFlag) {
		nice, err := parse.Nice(c.Value(niceFlag, ""))
		if err != nil {
			return s, err
		}
		s = s.Then(setting.Nice(nice))
	}
	if c.Has(cpuFlag) {
		cpu, err := sys.FindCPU(c.Kernel, c.Value(cpuFlag, ""))
		if err != nil {
			return s, err
		}
		s = s.Then(setting.CPUs(1 << cpu))
	}
	return s, nil
}

// undoSpin ends the spinners that were started before cause, and explains it.
func undoSpin(c *interp.Call, started []abi.Task, cause error) error {
	if len(started) == 0 {
		return cause
	}
	ids := make([]abi.TaskID, len(started))
	for i, s := range started {
		ids[i] = s.ID
	}
	if err := c.Send(sys.SigKill, ids); err != nil {
		return err
	}
	return fmt.Errorf("%w; no new spinner is left running", cause)
}
