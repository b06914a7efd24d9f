package main

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	cpuFlag  = flag{name: "-cpu", value: "N", help: "pin them to this CPU (default: each goes to the least loaded)"}
	niceFlag = flag{name: "-nice", value: "N", help: "their nice value (default 0)"}

	errNoRoom = errors.New("the kernel is out of memory or task ids")
)

func spinCommand() *command {
	return &command{
		name: "spin", args: "[COUNT]", max: 1,
		flags:   []flag{cpuFlag, niceFlag, jsonFlag},
		summary: "start tasks that never sleep",
		detail: `Start COUNT tasks that never sleep, 1 by default, and print their ids. They run
until kill ends them. $! is the id of the last.`,
		run: spin,
	}
}

func spin(c *call) error {
	count, err := parseInt("count", c.arg("1"), 1, int(abi.MaxTaskID))
	if err != nil {
		return err
	}
	request := abi.Spin{Affinity: abi.AnyCPU}
	if request.Nice, err = parseNice(c.value(niceFlag, "0")); err != nil {
		return err
	}
	if c.has(cpuFlag) {
		cpu, err := c.findCPU(c.value(cpuFlag, ""))
		if err != nil {
			return err
		}
		request.Affinity = 1 << cpu
	}
	var started []abi.Spin
	for range count {
		spinner := request
		if err = c.ctx.Err(); err == nil {
			err = c.kernel.Spin(&spinner)
		}
		if err != nil {
			return c.undoSpin(started, err)
		}
		started = append(started, spinner)
	}
	c.lastStarted = fmt.Sprint(started[count-1].ID)
	return newTable(c, []table.Column[abi.Spin]{
		{Key: "id", Heading: "ID", Cell: func(s abi.Spin) table.Cell { return table.Int(s.ID) }},
		{Key: "cpu", Heading: "CPU", Cell: func(s abi.Spin) table.Cell { return table.Int(s.CPU) }},
		{Key: "nice", Heading: "NICE", Cell: func(s abi.Spin) table.Cell { return table.Int(s.Nice) }},
	}).Print(started...)
}

// undoSpin ends the spinners that were started before cause, and explains it.
func (c *call) undoSpin(started []abi.Spin, cause error) error {
	if cause == syscall.EAGAIN {
		cause = errNoRoom
	}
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
	return fmt.Errorf("%w after %s; none is left running", cause, plural(len(started), "spinner"))
}
