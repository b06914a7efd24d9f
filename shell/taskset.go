package main

import (
	"fmt"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var cpuListFlag = flag{name: "-c", long: "--cpu-list", help: "CPUS is a list such as 0,2-3 or 0-7:2, not a mask"}

func tasksetCommand() *command {
	return &command{
		name: "taskset", args: "CPUS PROGRAM...", min: 1, max: 2,
		flags:   []flag{cpuListFlag, pidFlag, allThreadsFlag, jsonFlag},
		summary: "show or set the CPUs that a task may use",
		detail: `Start a program, or spin, on some CPUs. CPUS is a mask in hexadecimal, whose
lowest bit is CPU 0.

  taskset -c 1 PROGRAM    taskset -p <pid>           shows a task's CPUs
  taskset 0x6 PROGRAM     taskset -acp 1-2 <pid>     sets a program's`,
		wraps:   func(c *call) bool { return !c.has(pidFlag) && len(c.args) > 0 },
		choices: jobChoices,
		run:     taskset,
	}
}

func taskset(c *call) error {
	columns := []table.Column[change]{
		{Key: "cpus", Heading: "CPUS", Left: true, Cell: func(ch change) table.Cell { return cpusCell(ch.new.Affinity) }},
		{Key: "mask", Heading: "MASK", Cell: func(ch change) table.Cell { return table.String(fmt.Sprintf("%x", ch.new.Affinity)) }},
		{Key: "old_cpus", Heading: "WAS", Left: true, Cell: func(ch change) table.Cell { return cpusCell(ch.old.Affinity) }},
	}
	if !c.has(pidFlag) && len(c.wrapped) == 0 {
		return c.misused("it needs a program, or -p and a pid")
	}
	if c.has(pidFlag) && len(c.args) == 1 {
		return showTasks(c, c.args[0], columns[:2])
	}
	system, err := readSystem(c.kernel)
	if err != nil {
		return err
	}
	parse := parseMask
	if c.has(cpuListFlag) {
		parse = parseCPUList
	}
	cpus, err := parse(c.args[0], abi.CPU(system.CPUs-1))
	switch {
	case err != nil:
		return err
	case c.has(pidFlag):
		return changeTasks(c, cpusSetting(cpus), c.args[1:], columns...)
	}
	return c.startWith(cpusSetting(cpus))
}
