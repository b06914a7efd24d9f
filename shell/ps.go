package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

func psCommand() *command {
	return &command{
		name: "ps", args: "[ms]", max: 1,
		flags:   []flag{jsonFlag},
		summary: "list the tasks, with their use of the CPU",
		detail: `List the tasks. CPU% and TURN, the mean length of a turn on the CPU, are over a
window, 1000 ms by default; TIME is since the task began. A kernel task has no
PID. The states are R ready, S sleeping, D uninterruptible, T stopped, Z ended
and I idle.`,
		standsIn: []string{"top"},
		run:      ps,
	}
}

// A taskWindow is a task at the end of a window, and at its start.
type taskWindow struct {
	*abi.Task
	before *abi.Task
}

func (w taskWindow) ran() time.Duration { return w.Counters.OnCPU - w.before.Counters.OnCPU }
func (w taskWindow) turns() uint64      { return w.Counters.Turns - w.before.Counters.Turns }

func ps(c *call) error {
	before, after, err := overWindow(c, c.tasks)
	if err != nil {
		return err
	}
	rows := make([]taskWindow, len(after))
	for i := range after {
		task := &after[i]
		j, found := slices.BinarySearchFunc(before, task.ID, func(t abi.Task, id abi.TaskID) int { return cmp.Compare(t.ID, id) })
		if found && before[j].Started == task.Started { // ids are used again
			rows[i] = taskWindow{task, &before[j]}
		} else {
			rows[i] = taskWindow{task, &abi.Task{Uptime: task.Started}}
		}
	}
	return newTable(c, psColumns()).Print(rows...)
}

func psColumns() []table.Column[taskWindow] {
	return []table.Column[taskWindow]{
		{Key: "id", Heading: "ID", Cell: func(w taskWindow) table.Cell { return table.Int(w.ID) }},
		{Key: "pid", Heading: "PID", Cell: func(w taskWindow) table.Cell { return table.Int(w.Program).OrDash() }},
		{Key: "name", Heading: "NAME", Left: true, Cell: func(w taskWindow) table.Cell { return table.String(text(w.Name)) }},
		{Key: "state", Heading: "STATE", Left: true, Cell: func(w taskWindow) table.Cell { return table.String(string(rune(w.State))) }},
		{Key: "cpu", Heading: "CPU", Cell: func(w taskWindow) table.Cell { return table.Int(w.CPU) }},
		{Key: "nice", Heading: "NICE", Cell: func(w taskWindow) table.Cell { return table.Int(w.Nice) }},
		{Key: "slice_us", Heading: "SLICE", Cell: func(w taskWindow) table.Cell { return table.Micros(w.Slice) }},
		{Key: "cpu_percent", Heading: "CPU%", Cell: func(w taskWindow) table.Cell { return table.Ratio(w.ran(), w.Uptime-w.before.Uptime, 100) }},
		{Key: "turn_us", Heading: "TURN", Cell: func(w taskWindow) table.Cell {
			// A task that has its CPU to itself runs without beginning a turn.
			return table.Micros(w.ran() / time.Duration(max(1, w.turns()))).OrDash()
		}},
		{Key: "turns", Cell: func(w taskWindow) table.Cell { return table.Int(w.turns()) }},
		{Key: "cpu_time_ms", Heading: "TIME", Cell: func(w taskWindow) table.Cell { return table.Millis(w.Counters.OnCPU) }},
		{Key: "wait_time_ms", Cell: func(w taskWindow) table.Cell { return table.Millis(w.Counters.Waiting) }},
		{Key: "voluntary_switches", Cell: func(w taskWindow) table.Cell { return table.Int(w.Counters.Voluntary) }},
		{Key: "involuntary_switches", Cell: func(w taskWindow) table.Cell { return table.Int(w.Counters.Involuntary) }},
		{Key: "migrations", Cell: func(w taskWindow) table.Cell { return table.Int(w.Counters.Migrations) }},
		{Key: "waits_in", Heading: "WAITS IN", Left: true, Cell: func(w taskWindow) table.Cell { return table.String(text(w.WaitsIn)).OrDash() }},
	}
}
