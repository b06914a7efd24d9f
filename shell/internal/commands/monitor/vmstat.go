package monitor

import (
	"math"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// Vmstat returns the command vmstat.
func Vmstat() *interp.Command {
	return &interp.Command{
		Name: "vmstat", Args: "[delay [count]]", Max: 2, Timed: true,
		Flags:   []interp.Flag{interp.JSONFlag},
		Summary: "sum up the machine, a row at a time",
		Detail: `Sum up the machine since it booted and then every delay seconds, for count rows
in all or until Ctrl-C. R tasks are ready, the shell included, and B are
uninterruptible. FREE is in KiB. IN (timer interrupts and IPIs), CS (switches)
and MIGR (migrations) are per second. The rest is where the CPUs' time went.`,
		Run: vmstat,
	}
}

func vmstat(c *interp.Call) error {
	delay, err := delayRange.Parse(c.Arg("1"))
	count := 1
	if len(c.Args) == 1 {
		count = math.MaxInt
	} else if len(c.Args) == 2 && err == nil {
		count, err = parse.Int("count", c.Args[1], 1, math.MaxInt32)
	}
	if err != nil {
		return err
	}
	report := interp.NewTable(c, vmstatColumns())
	var row interval
	for i := range count {
		if i > 0 {
			if err := interp.Pause(c.Context, delay); err != nil {
				return err
			}
		}
		row.before = row.after
		if row.after, err = takeSnapshot(c.Kernel, sys.EveryTask(c.Kernel)); err != nil {
			return err
		}
		if i == 0 {
			row.before.cpus = make([]abi.CPUStats, len(row.after.cpus))
		}
		if err := report.Print(row); err != nil {
			return err
		}
	}
	return nil
}

// An interval is the time between two snapshots.
type interval struct{ before, after snapshot }

func (i interval) activity() activity { return activity{before: i.before.cpus, after: i.after.cpus} }

func vmstatColumns() []table.Column[interval] {
	rate := func(key, heading string, counter func(counters) uint64) table.Column[interval] {
		return table.Column[interval]{Key: key + "_per_s", Heading: heading, Width: len("999999"), Cell: func(i interval) table.Cell {
			elapsed := max(1, i.after.system.Uptime-i.before.system.Uptime)
			return table.Int(int64(math.Round(float64(growth(i.activity(), counter)) / elapsed.Seconds())))
		}}
	}
	share := func(key, heading string, counter func(counters) time.Duration) table.Column[interval] {
		return table.Column[interval]{Key: key + "_percent", Heading: heading, Width: len("100.0"), Cell: func(i interval) table.Cell {
			return table.Ratio(growth(i.activity(), counter), growth(i.activity(), allTime), 100)
		}}
	}
	return []table.Column[interval]{
		{Key: "ready", Heading: "R", Width: len("999"), Cell: func(i interval) table.Cell { return table.Int(i.after.count(abi.Runnable)) }},
		{Key: "uninterruptible", Heading: "B", Width: len("99"), Cell: func(i interval) table.Cell { return table.Int(i.after.count(abi.Uninterruptible)) }},
		{Key: "free_kib", Heading: "FREE", Cell: func(i interval) table.Cell { return table.Int(i.after.system.FreeMemory >> 10) }},
		rate("interrupts", "IN", func(c counters) uint64 { return c.TimerInterrupts + c.IPIs }),
		rate("switches", "CS", switches),
		rate("migrations", "MIGR", func(c counters) uint64 { return c.Migrations }),
		share("running", "RUN%", func(c counters) time.Duration { return c.Running }),
		share("scheduling", "SCHED%", func(c counters) time.Duration { return c.Scheduling }),
		share("idle", "IDLE%", func(c counters) time.Duration { return c.Idle }),
	}
}
