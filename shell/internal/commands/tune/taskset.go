package tune

import (
	"fmt"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var cpuListFlag = interp.Flag{Name: "-c", Long: "--cpu-list", Help: "CPUS is a list such as 0,2-3 or 0-7:2, not a mask"}

// Taskset returns the command taskset.
func Taskset() *interp.Command {
	return &interp.Command{
		Name: "taskset", Args: "CPUS PROGRAM...", Min: 1, Max: 2,
		Flags:   []interp.Flag{cpuListFlag, pidFlag, interp.AllThreadsFlag, interp.JSONFlag},
		Summary: "show or set the CPUs that a task may use",
		Detail: `Start a program, or spin, on some CPUs. CPUS is a mask in hexadecimal, whose
lowest bit is CPU 0.

  taskset -c 1 PROGRAM    taskset -p <pid>           shows a task's CPUs
  taskset 0x6 PROGRAM     taskset -acp 1-2 <pid>     sets a program's`,
		Wraps:   func(c *interp.Call) bool { return !c.Has(pidFlag) && len(c.Args) > 0 },
		Choices: interp.JobChoices,
		Run:     taskset,
	}
}

func taskset(c *interp.Call) error {
	columns := []table.Column[setting.Change]{
		{Key: "cpus", Heading: "CPUS", Left: true, Cell: func(ch setting.Change) table.Cell { return format.CPUsCell(ch.New.Affinity) }},
		{Key: "mask", Heading: "MASK", Cell: func(ch setting.Change) table.Cell { return table.String(fmt.Sprintf("%x", ch.New.Affinity)) }},
		{Key: "old_cpus", Heading: "WAS", Left: true, Cell: func(ch setting.Change) table.Cell { return format.CPUsCell(ch.Old.Affinity) }},
	}
	if !c.Has(pidFlag) && len(c.Wrapped) == 0 {
		return c.Misused("it needs a program, or -p and a pid")
	}
	if c.Has(pidFlag) && len(c.Args) == 1 {
		return showTasks(c, c.Args[0], columns[:2])
	}
	system, err := sys.ReadSystem(c.Kernel)
	if err != nil {
		return err
	}
	parseCPUs := parse.CPUMask
	if c.Has(cpuListFlag) {
		parseCPUs = parse.CPUList
	}
	cpus, err := parseCPUs(c.Args[0], abi.CPU(system.CPUs-1))
	switch {
	case err != nil:
		return err
	case c.Has(pidFlag):
		return changeTasks(c, setting.CPUs(cpus), c.Args[1:], columns...)
	}
	return c.StartWith(setting.CPUs(cpus))
}
