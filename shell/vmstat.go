package main

import (
	"math"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

func vmstatCommand() *command {
	return &command{
		name: "vmstat", args: "[delay [count]]", max: 2, timed: true,
		flags:   []flag{jsonFlag},
		summary: "sum up the machine, a row at a time",
		detail: `Sum up the machine since it booted and then every delay seconds, for count rows
in all or until Ctrl-C. R tasks are ready, the shell included, and B are
uninterruptible. FREE is in KiB. IN (timer interrupts and IPIs), CS (switches)
and MIGR (migrations) are per second. The rest is where the CPUs' time went.`,
		run: vmstat,
	}
}

func vmstat(c *call) error {
	delay, err := delayRange.parse(c.arg("1"))
	count := 1
	if len(c.args) == 1 {
		count = math.MaxInt
	} else if len(c.args) == 2 && err == nil {
		count, err = parseInt("count", c.args[1], 1, math.MaxInt32)
	}
	if err != nil {
		return err
	}
	report := newTable(c, vmstatColumns())
	var row interval
	for i := range count {
		if i > 0 {
			if err := pause(c.ctx, delay); err != nil {
				return err
			}
		}
		row.before = row.after
		if row.after, err = takeSnapshot(c.kernel, everyTask(c.kernel)); err != nil {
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
