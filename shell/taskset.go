package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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
		return c.show(c.args[0], columns[:2])
	}
	system, err := c.system()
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
		return c.change(cpusSetting(cpus), c.args[1:], columns...)
	}
	return c.startWith(cpusSetting(cpus))
}

func cpusSetting(cpus abi.CPUSet) setting {
	return setting{ofCPUs, func(t *abi.Task) { t.Affinity = cpus }}
}

// parseMask drops the CPUs above last, since ff is a usual way to say all.
func parseMask(word string, last abi.CPU) (abi.CPUSet, error) {
	present := abi.CPUSet(2)<<last - 1
	mask, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(word), "0x"), 16, 64)
	switch {
	case err != nil:
		return 0, usagef("%q is not a mask in hexadecimal; the range is 1 to %x, and -c takes a list", word, present)
	case abi.CPUSet(mask)&present == 0:
		return 0, usagef("mask %s has none of the CPUs 0 to %d; the range is 1 to %x, and -c takes a list", word, last, present)
	}
	return abi.CPUSet(mask) & present, nil
}

func parseCPUList(list string, last abi.CPU) (cpus abi.CPUSet, err error) {
	items := splitList(list)
	if len(items) == 0 {
		return 0, usagef("the list of CPUs is empty; the range is 0 to %d", last)
	}
	for _, item := range items {
		span, strideWord, hasStride := strings.Cut(item, ":")
		lowWord, highWord, isSpan := strings.Cut(span, "-")
		if !isSpan || lowWord == "" {
			lowWord, highWord = span, span
		}
		low, high, stride := abi.CPU(0), abi.CPU(0), abi.CPU(1)
		if low, err = parseInt("CPU", lowWord, 0, last); err == nil {
			high, err = parseInt("CPU", highWord, 0, last)
		}
		if err == nil && hasStride {
			stride, err = parseInt("stride", strideWord, 1, last+1)
		}
		if err != nil {
			return 0, err
		}
		if low > high {
			return 0, usagef("%s runs backwards, and so has no CPU; the range is 0 to %d", span, last)
		}
		for cpu := low; cpu <= high; cpu += stride {
			cpus |= 1 << cpu
		}
	}
	return cpus, nil
}

// cpuList returns cpus as taskset -c takes them.
func cpuList(cpus abi.CPUSet) string { return strings.Join(spans(slices.Collect(cpus.All())), ",") }

func cpusCell(cpus abi.CPUSet) table.Cell {
	var cells []table.Cell
	for cpu := range cpus.All() {
		cells = append(cells, table.Int(cpu))
	}
	return table.List(cells).As(cpuList(cpus))
}
