package main

import (
	"fmt"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	cpuFlag  = flag{name: "-cpu", value: "N", help: "pin them to this CPU (default: each goes to the least loaded)"}
	niceFlag = flag{name: "-nice", value: "N", help: "their nice value (default 0)"}
)

func spinCommand() *command {
	return &command{
		name: "spin", args: "[COUNT]", max: 1,
		flags:   []flag{cpuFlag, niceFlag, jsonFlag},
		summary: "start tasks that never sleep",
		detail: `Start COUNT tasks that never sleep, 1 by default, and print their ids. They run
until kill ends them. $! is the id of the last. Like a program, spin can follow
nice, chrt, taskset and group run.`,
		startsTasks: true,
		run:         spin,
	}
}

func spin(c *call) error {
	count, err := parseInt("count", c.arg("1"), 1, abi.MaxTasks)
	if err != nil {
		return err
	}
	s, err := spinSetting(c)
	if err != nil {
		return err
	}
	wanted := s.on(abi.Task{Affinity: abi.AnyCPU})
	// All of them start before any is real-time, and can hold up the shell.
	var started []abi.Task
	for range count {
		spinner := abi.Spin{Affinity: wanted.Affinity, Nice: wanted.Nice}
		if err = c.ctx.Err(); err == nil {
			err = c.kernel.Spin(&spinner)
		}
		if err == syscall.EAGAIN {
			err = fmt.Errorf("%w, after %s", errNoRoom, plural(len(started), "spinner"))
		}
		task := abi.Task{ID: spinner.ID}
		if err == nil {
			err = c.kernel.Task(&task)
		}
		if err != nil {
			return undoSpin(c, started, err)
		}
		started = append(started, task)
	}
	if _, err := apply(c.kernel, s, fixedList(started), c.warn); err != nil {
		return undoSpin(c, started, err)
	}
	c.lastStarted = fmt.Sprint(started[count-1].ID)
	return newTable(c, []table.Column[abi.Task]{
		{Key: "id", Heading: "ID", Cell: func(t abi.Task) table.Cell { return table.Int(t.ID) }},
		{Key: "cpu", Heading: "CPU", Cell: func(t abi.Task) table.Cell { return table.Int(t.CPU) }},
		{Key: "nice", Heading: "NICE", Cell: func(t abi.Task) table.Cell { return table.Int(t.Nice) }},
	}).Print(started...)
}

// spinSetting returns the line's setting, with spin's own flags on top.
func spinSetting(c *call) (setting, error) {
	s := c.launch.setting
	if c.has(niceFlag) {
		nice, err := parseNice(c.value(niceFlag, ""))
		if err != nil {
			return s, err
		}
		s = s.then(niceSetting(nice))
	}
	if c.has(cpuFlag) {
		cpu, err := findCPU(c.kernel, c.value(cpuFlag, ""))
		if err != nil {
			return s, err
		}
		s = s.then(cpusSetting(1 << cpu))
	}
	return s, nil
}

// undoSpin ends the spinners that were started before cause, and explains it.
func undoSpin(c *call, started []abi.Task, cause error) error {
	if len(started) == 0 {
		return cause
	}
	ids := make([]abi.TaskID, len(started))
	for i, s := range started {
		ids[i] = s.ID
	}
	if err := c.send(sigKill, ids); err != nil {
		return err
	}
	return fmt.Errorf("%w; no new spinner is left running", cause)
}
