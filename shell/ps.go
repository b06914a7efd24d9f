package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	threadsFlag = flag{name: "-L", help: "a row for each thread"}
	columnsFlag = flag{name: "-o", long: "--format", value: "COLUMNS", adds: true, help: "these columns, such as id,name,class,time"}
	onlyFlag    = flag{name: "-p", long: "--pid", value: "PIDS", adds: true, help: "only these tasks' programs, such as 7,%1"}
	everyFlag   = flag{name: "-e", help: "every program, as is the default"}
)

func psCommand() *command {
	return &command{
		name: "ps", args: "[ms]", max: 1, timed: true,
		flags:   []flag{threadsFlag, columnsFlag, onlyFlag, everyFlag, jsonFlag},
		summary: "list the tasks, with their use of the CPU",
		detail: `List the programs, each with its threads summed, and the kernel's tasks. A *
marks a setting in which the threads differ. CPU%, WAIT% (ready, but not
running) and TURN (the mean stretch on a CPU) are over a window, 1000 ms by
default. The states are R ready, S sleeping, D uninterruptible, T stopped,
Z ended and I idle. -o takes the headings, the JSON keys, and also: pid thr
runtime deadline period cpus boosted turns time wait vcsw ivcsw migrations.`,
		run: ps,
	}
}

func ps(c *call) error {
	shown := "id,name,s,class,ni,pri,slice,cpu,cpu%,wait%,turn,group,waits_in"
	if c.has(threadsFlag) {
		shown = "id,pid,name,s,class,ni,pri,cpu,cpu%,wait%,turn,group,waits_in"
	}
	list, err := newListing(c, shown)
	if err != nil {
		return err
	}
	before, after, err := overWindow(c, list.tasks)
	if err != nil {
		return err
	}
	return list.print(c.stdout, usages(before, after, c.has(threadsFlag)))
}

// A listing is the tasks and columns that ps or top was asked for.
type listing struct {
	call  *call
	shown string // the columns, or "" for all
	tasks taskList
}

// newListing reads -p and -o. Without -o, text has the usual columns, and JSON all.
func newListing(c *call, usual string) (listing, error) {
	if c.has(jsonFlag) {
		usual = ""
	}
	l := listing{c, c.value(columnsFlag, usual), everyTask(c.kernel)}
	if c.has(onlyFlag) {
		var named []abi.Task
		for _, word := range splitList(c.value(onlyFlag, "")) {
			task, err := c.findTask(word)
			if err != nil {
				return l, err
			}
			named = append(named, task)
		}
		if named == nil {
			return l, c.misused("-p needs a pid")
		}
		l.tasks = func() ([]abi.Task, error) { return threadsOf(c.kernel, named...) }
	}
	_, err := l.columns() // so that a slip is not found only after the window
	return l, err
}

func (l listing) columns() ([]usageColumn, error) {
	groups, err := readGroups(l.call.kernel)
	if err != nil || l.shown == "" && !l.call.has(columnsFlag) {
		return usageColumns(groups), err
	}
	return pickColumns(usageColumns(groups), l.shown)
}

func (l listing) print(out io.Writer, rows []usage, more ...usageColumn) error {
	columns, err := l.columns()
	if err != nil {
		return err
	}
	return table.New(out, l.call.has(jsonFlag), append(columns, more...)).Print(rows...)
}

func statCommand() *command {
	return &command{
		name: "sched stat", args: "<pid>", min: 1, max: 1,
		flags:   []flag{allThreadsFlag, jsonFlag},
		summary: "show a task's settings and counters",
		detail: `Show a task's settings, and its counters since it began. Wait is time ready but
not running. Only a switch to sleep is voluntary. A task is boosted while it
holds a lock that a more urgent one waits for.`,
		choices: jobChoices,
		run:     stat,
	}
}

func stat(c *call) error {
	tasks, err := c.findThreads(c.args[0])
	if err != nil {
		return err
	}
	groups, err := readGroups(c.kernel)
	if err != nil {
		return err
	}
	rows := usages(nil, tasks, true)
	columns := slices.DeleteFunc(usageColumns(groups), func(c usageColumn) bool { return c.Key == "threads" })
	if c.has(jsonFlag) {
		return newTable(c, columns).Print(rows...)
	}
	if err := table.PrintSideways(c.stdout, c.width, headedByKeys(columns), rows); err != nil {
		return err
	}
	threads, err := threadsOf(c.kernel, tasks...)
	if others := len(threads) - len(tasks); others > 0 {
		c.note(fmt.Sprintf("Program %d has %s; -a shows them all.", tasks[0].Program, plural(others, "other thread")))
	}
	return err
}
