package main

import (
	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

func queueCommand() *command {
	return &command{
		name: "sched queue", args: "[cpu]", max: 1,
		flags:   []flag{jsonFlag},
		summary: "show the ready tasks as EEVDF sees them",
		detail: `Show the ready tasks of one CPU, or of all. LAG is the CPU time that a task is
owed, and it is eligible unless that is negative. DEADLINE is in virtual time
from the queue's mean. The eligible task with the earliest deadline runs.`,
		run: queue,
	}
}

type queued struct {
	cpu abi.CPU
	abi.QueueEntry
}

func queue(c *call) error {
	system, err := c.system()
	if err != nil {
		return err
	}
	first, last := abi.CPU(0), abi.CPU(system.CPUs-1)
	if len(c.args) > 0 {
		if first, err = c.findCPU(c.args[0]); err != nil {
			return err
		}
		last = first
	}
	var rows []queued
	for cpu := first; cpu <= last; cpu++ {
		for q := (&abi.Queue{CPU: cpu}); ; {
			if err := c.kernel.Queue(q); err != nil {
				return err
			}
			if q.Count == 0 {
				break
			}
			for _, entry := range q.Batch[:q.Count] {
				rows = append(rows, queued{cpu, entry})
			}
		}
	}
	return newTable(c, []table.Column[queued]{
		{Key: "cpu", Heading: "CPU", Cell: func(q queued) table.Cell { return table.Int(q.cpu) }},
		{Key: "id", Heading: "ID", Cell: func(q queued) table.Cell { return table.Int(q.ID) }},
		{Key: "name", Heading: "NAME", Left: true, Cell: func(q queued) table.Cell { return table.String(text(q.Name)) }},
		{Key: "nice", Heading: "NICE", Cell: func(q queued) table.Cell { return table.Int(q.Nice) }},
		{Key: "weight", Heading: "WEIGHT", Cell: func(q queued) table.Cell { return table.Int(q.Weight) }},
		{Key: "slice_us", Heading: "SLICE", Cell: func(q queued) table.Cell { return table.Micros(q.Slice) }},
		{Key: "lag_us", Heading: "LAG", Cell: func(q queued) table.Cell { return table.Micros(q.Lag) }},
		{Key: "deadline_us", Heading: "DEADLINE", Cell: func(q queued) table.Cell { return table.Micros(q.Deadline) }},
		{Key: "eligible", Heading: "ELIGIBLE", Left: true, Cell: func(q queued) table.Cell { return table.Bool(q.Eligible) }},
		{Key: "running", Heading: "RUNNING", Left: true, Cell: func(q queued) table.Cell { return table.Bool(q.Running) }},
	}).Print(rows...)
}
