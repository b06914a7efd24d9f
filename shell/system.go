package main

import (
	"fmt"
	"math"
	"runtime/debug"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

func dmesgCommand() *command {
	return &command{name: "dmesg", flags: []flag{jsonFlag}, summary: "print the kernel's log", run: dmesg}
}

func dmesg(c *call) error {
	var all []byte
	for log := new(abi.Log); ; {
		if err := c.kernel.Log(log); err != nil {
			return err
		}
		if log.Len == 0 {
			break
		}
		all = append(all, log.Text[:log.Len]...)
	}
	lines := splitLines(all)
	if c.has(jsonFlag) {
		return newTable(c, []table.Column[string]{{Key: "text", Cell: table.String}}).Print(lines...)
	}
	return c.printLines("", lines)
}

func freeCommand() *command {
	return &command{
		name: "free", flags: []flag{jsonFlag},
		summary: "show the memory in use, and count the tasks",
		detail: `Show the memory that the kernel hands out, in bytes, and count the tasks. The
shell first gives back its own garbage, so that two readings can be compared.`,
		run: free,
	}
}

func free(c *call) error {
	debug.FreeOSMemory()
	system, err := readSystem(c.kernel)
	if err != nil {
		return err
	}
	return newTable(c, []table.Column[abi.System]{
		{Key: "total_bytes", Heading: "TOTAL", Cell: func(s abi.System) table.Cell { return table.Int(s.TotalMemory) }},
		{Key: "used_bytes", Heading: "USED", Cell: func(s abi.System) table.Cell { return table.Int(s.TotalMemory - s.FreeMemory) }},
		{Key: "free_bytes", Heading: "FREE", Cell: func(s abi.System) table.Cell { return table.Int(s.FreeMemory) }},
		{Key: "tasks", Heading: "TASKS", Cell: func(s abi.System) table.Cell { return table.Int(s.Tasks) }},
	}).Print(system)
}

func sleepCommand() *command {
	return &command{
		name: "sleep", args: "<seconds>", min: 1, max: 1, timed: true,
		summary: "wait",
		detail:  "Wait for a time, such as 2, 0.5 or 20ms.",
		run: func(c *call) error {
			d, err := timeRange{"time", "s", 0, 10000 * time.Hour}.parse(c.args[0])
			if err != nil {
				return err
			}
			return pause(c.ctx, d)
		},
	}
}

func poweroffCommand() *command {
	return &command{
		name: "poweroff", args: "[STATUS]", max: 1,
		summary: "stop the machine",
		detail: `Stop the machine, with STATUS as lagom's exit status. The default is 0,
unless something failed earlier on the same line or in the same -c script.`,
		standsIn: []string{"exit", "quit", "halt", "shutdown", "logout", "reboot"},
		run: func(c *call) error {
			s, err := parseInt[status]("status", c.arg(fmt.Sprint(uint8(c.lastFailure))), 0, math.MaxUint8)
			if err != nil {
				return err
			}
			c.off = true
			return s
		},
	}
}
