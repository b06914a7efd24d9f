package main

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// changeTasks gives a setting to the tasks that pids name or, with -a, to all their
// programs' threads. All of them change, or none does.
func changeTasks(c *call, s setting, pids []string, columns ...table.Column[change]) error {
	var named []abi.Task
	for _, word := range pids {
		task, err := c.findTask(word)
		switch {
		case err != nil:
			return err
		case c.kernel.Kill(task.ID, sigCheck) == syscall.EPERM:
			return explainRefusal(task, syscall.EPERM)
		case task.State == abi.Ended:
			return fmt.Errorf("%s has ended", label(task))
		}
		named = append(named, task)
	}
	changes, err := changeNamed(c, s, named)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return fmt.Errorf("%s has ended", label(named[0]))
	}
	left, err := threadsLeft(c, changes)
	if err != nil {
		return err
	}
	return printChanges(c, changes, append(columns, table.Column[change]{
		Key: "threads_left", Cell: func(ch change) table.Cell { return table.Int(left[ch.old.Program]) },
	}))
}

// showTasks reports on the task that pid names, or with -a on its program's threads,
// as if they had just been changed.
func showTasks(c *call, pid string, columns []table.Column[change]) error {
	tasks, err := c.findThreads(pid)
	if err != nil {
		return err
	}
	var rows []change
	for _, t := range tasks {
		rows = append(rows, change{t, t})
	}
	return printChanges(c, rows, columns)
}

func printChanges(c *call, changes []change, columns []table.Column[change]) error {
	return newTable(c, append([]table.Column[change]{
		{Key: "id", Heading: "ID", Cell: func(ch change) table.Cell { return table.Int(ch.old.ID) }},
		{Key: "name", Heading: "NAME", Left: true, Cell: func(ch change) table.Cell { return table.String(text(ch.old.Name)) }},
	}, columns...)).Print(changes...)
}

// oldAndNew returns the columns that report a change in one value.
func oldAndNew(key, heading string, show func(abi.Task) table.Cell) []table.Column[change] {
	return []table.Column[change]{
		{Key: "old_" + key, Heading: "OLD " + heading, Cell: func(ch change) table.Cell { return show(ch.old) }},
		{Key: key, Heading: "NEW " + heading, Cell: func(ch change) table.Cell { return show(ch.new) }},
	}
}

func changeNamed(c *call, s setting, named []abi.Task) ([]change, error) {
	if !c.has(allThreadsFlag) {
		return apply(c.kernel, s, fixedList(named), c.warn)
	}
	// A thread that is being made has copied its maker's settings, but is in no
	// list yet. A stopped program has none of those.
	for _, task := range named {
		if pid := task.Program; pid != 0 && pid != c.kernel.PID() && !hasStopped(c.kernel, pid) {
			defer c.kernel.Kill(pid, sigCont) // which fails only if it has ended
			if err := c.send(sigStop, []abi.TaskID{pid}); err != nil {
				return nil, err
			}
		}
	}
	return apply(c.kernel, s, func() ([]abi.Task, error) { return threadsOf(c.kernel, named...) }, c.warn)
}

// threadsLeft counts each program's threads that did not change, and warns of them.
func threadsLeft(c *call, changes []change) (map[abi.TaskID]int, error) {
	left := make(map[abi.TaskID]int)
	for _, ch := range changes {
		pid := ch.old.Program
		if _, counted := left[pid]; counted || c.has(allThreadsFlag) {
			continue
		}
		threads, err := threadsOf(c.kernel, ch.old)
		if err != nil {
			return nil, err
		}
		left[pid] = len(slices.DeleteFunc(threads, func(t abi.Task) bool {
			return slices.ContainsFunc(changes, func(ch change) bool { return ch.old.ID == t.ID })
		}))
		if left[pid] > 0 {
			c.warn(fmt.Sprintf("%s of program %d left unchanged; -a changes them all", plural(left[pid], "other thread"), pid))
		}
	}
	return left, nil
}
