// Package machine has the commands that concern the machine and not its
// scheduler: info, dmesg, free, sleep and poweroff.
package machine

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// Dmesg returns the command dmesg.
func Dmesg() *interp.Command {
	return &interp.Command{Name: "dmesg", Flags: []interp.Flag{interp.JSONFlag}, Summary: "print the kernel's log", Run: dmesg}
}

func dmesg(c *interp.Call) error {
	var all []byte
	for log := new(abi.Log); ; {
		if err := c.Kernel.Log(log); err != nil {
			return err
		}
		if log.Len == 0 {
			break
		}
		all = append(all, log.Text[:log.Len]...)
	}
	lines := format.SplitLines(all)
	if c.Has(interp.JSONFlag) {
		return interp.NewTable(c, []table.Column[string]{{Key: "text", Cell: table.String}}).Print(lines...)
	}
	return c.PrintLines("", lines)
}

// Free returns the command free.
func Free() *interp.Command {
	return &interp.Command{
		Name: "free", Flags: []interp.Flag{interp.JSONFlag},
		Summary: "show the memory in use, and count the tasks",
		Detail: `Show the memory that the kernel hands out, in bytes, and count the tasks. The
shell first gives back its own garbage, so that two readings can be compared.`,
		Run: free,
	}
}

func free(c *interp.Call) error {
	debug.FreeOSMemory()
	system, err := sys.ReadSystem(c.Kernel)
	if err != nil {
		return err
	}
	return interp.NewTable(c, []table.Column[abi.System]{
		{Key: "total_bytes", Heading: "TOTAL", Cell: func(s abi.System) table.Cell { return table.Int(s.TotalMemory) }},
		{Key: "used_bytes", Heading: "USED", Cell: func(s abi.System) table.Cell { return table.Int(s.TotalMemory - s.FreeMemory) }},
		{Key: "free_bytes", Heading: "FREE", Cell: func(s abi.System) table.Cell { return table.Int(s.FreeMemory) }},
		{Key: "tasks", Heading: "TASKS", Cell: func(s abi.System) table.Cell { return table.Int(s.Tasks) }},
	}).Print(system)
}

// Sleep returns the command sleep.
func Sleep() *interp.Command {
	return &interp.Command{
		Name: "sleep", Args: "<seconds>", Min: 1, Max: 1, Timed: true,
		Summary: "wait",
		Detail:  "Wait for a time, such as 2, 0.5 or 20ms.",
		Run: func(c *interp.Call) error {
			d, err := parse.Time("time", "s", 0, 10000*time.Hour).Parse(c.Args[0])
			if err != nil {
				return err
			}
			return interp.Pause(c.Context, d)
		},
	}
}

// Poweroff returns the command poweroff.
func Poweroff() *interp.Command {
	return &interp.Command{
		Name: "poweroff", Args: "[STATUS]", Max: 1, Place: interp.InShell,
		Summary: "stop the machine",
		Detail: `Stop the machine, with STATUS as lagom's exit status. The default is 0,
unless something failed earlier on the same line or in the same -c script.`,
		SuggestFor: []string{"quit", "halt", "shutdown", "logout", "reboot"},
		Run: func(c *interp.Call) error {
			if c.Jobs.Nested {
				return errors.New("only the first shell can stop the machine, and this one was started by another")
			}
			s, err := parse.Int[exit.Status]("status", c.Arg(fmt.Sprint(uint8(c.LastFailure))), 0, math.MaxUint8)
			if err != nil {
				return err
			}
			c.Off = true
			return s
		},
	}
}
