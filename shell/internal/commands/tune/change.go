// Package tune has the commands that show and change scheduling settings: nice,
// renice, chrt, taskset, group, and sched's nice, slice, sleep, policy and rt.
package tune

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// changeTasks gives a setting to the tasks that pids name or, with -a, to all their
// programs' threads. All of them change, or none does.
func changeTasks(c *interp.Call, s setting.Setting, pids []string, columns ...table.Column[setting.Change]) error {
	var named []abi.Task
	for _, word := range pids {
		task, err := c.FindTask(word)
		switch {
		case err != nil:
			return err
		case c.Kernel.Kill(task.ID, sys.SigCheck) == syscall.EPERM:
			return setting.ExplainRefusal(task, syscall.EPERM)
		case task.State == abi.Ended:
			return fmt.Errorf("%s has ended", format.Task(task))
		}
		named = append(named, task)
	}
	changes, err := changeNamed(c, s, named)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return fmt.Errorf("%s has ended", format.Task(named[0]))
	}
	left, err := threadsLeft(c, changes)
	if err != nil {
		return err
	}
	return printChanges(c, changes, append(columns, table.Column[setting.Change]{
		Key: "threads_left", Cell: func(ch setting.Change) table.Cell { return table.Int(left[ch.Old.Program]) },
	}))
}

// showTasks reports on the task that pid names, or with -a on its program's threads,
// as if they had just been changed.
func showTasks(c *interp.Call, pid string, columns []table.Column[setting.Change]) error {
	tasks, err := c.FindThreads(pid)
	if err != nil {
		return err
	}
	var rows []setting.Change
	for _, t := range tasks {
		rows = append(rows, setting.Change{Old: t, New: t})
	}
	return printChanges(c, rows, columns)
}

func printChanges(c *interp.Call, changes []setting.Change, columns []table.Column[setting.Change]) error {
	return interp.NewTable(c, append([]table.Column[setting.Change]{
		{Key: "id", Heading: "ID", Cell: func(ch setting.Change) table.Cell { return table.Int(ch.Old.ID) }},
		{Key: "name", Heading: "NAME", Left: true, Cell: func(ch setting.Change) table.Cell { return table.String(format.Name(ch.Old.Name)) }},
	}, columns...)).Print(changes...)
}

// oldAndNew returns the columns that report a change in one value.
func oldAndNew(key, heading string, show func(abi.Task) table.Cell) []table.Column[setting.Change] {
	return []table.Column[setting.Change]{
		{Key: "old_" + key, Heading: "OLD " + heading, Cell: func(ch setting.Change) table.Cell { return show(ch.Old) }},
		{Key: key, Heading: "NEW " + heading, Cell: func(ch setting.Change) table.Cell { return show(ch.New) }},
	}
}

func changeNamed(c *interp.Call, s setting.Setting, named []abi.Task) ([]setting.Change, error) {
	if !c.Has(interp.AllThreadsFlag) {
		return setting.Apply(c.Kernel, s, sys.FixedList(named), c.Warn)
	}
	// A thread that is being cloned has copied its parent's old settings, but is not
	// listed yet, so it would be missed. Stopping the program rules that out.
	for _, task := range named {
		if pid := task.Program; pid != 0 && pid != c.Kernel.PID() && !sys.HasStopped(c.Kernel, pid) {
			defer c.Jobs.Kill(pid, sys.SigCont) // which fails only if it has ended
			if err := c.Send(sys.SigStop, []abi.TaskID{pid}); err != nil {
				return nil, err
			}
		}
	}
	return setting.Apply(c.Kernel, s, func() ([]abi.Task, error) { return sys.ThreadsOf(c.Kernel, named...) }, c.Warn)
}

// threadsLeft counts each program's threads that did not change, and warns of them.
func threadsLeft(c *interp.Call, changes []setting.Change) (map[abi.TaskID]int, error) {
	left := make(map[abi.TaskID]int)
	for _, ch := range changes {
		pid := ch.Old.Program
		if _, counted := left[pid]; counted || c.Has(interp.AllThreadsFlag) {
			continue
		}
		threads, err := sys.ThreadsOf(c.Kernel, ch.Old)
		if err != nil {
			return nil, err
		}
		left[pid] = len(slices.DeleteFunc(threads, func(t abi.Task) bool {
			return slices.ContainsFunc(changes, func(ch setting.Change) bool { return ch.Old.ID == t.ID })
		}))
		if left[pid] > 0 {
			c.Warn(fmt.Sprintf("%s of program %d left unchanged; -a changes them all", format.Plural(left[pid], "other thread"), pid))
		}
	}
	return left, nil
}
