package sys

import (
	"cmp"
	"slices"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/parse"
)

// ReadSystem returns the machine's totals and global settings.
func ReadSystem(k Kernel) (abi.System, error) {
	var system abi.System
	err := k.System(&system)
	return system, err
}

// FindCPU returns the CPU whose number is word.
func FindCPU(k Kernel, word string) (abi.CPU, error) {
	system, err := ReadSystem(k)
	if err != nil {
		return 0, err
	}
	return parse.Int("CPU", word, 0, abi.CPU(system.CPUs-1))
}

// ReadCPUStats returns every CPU's counters.
func ReadCPUStats(k Kernel) ([]abi.CPUStats, error) {
	system, err := ReadSystem(k)
	if err != nil {
		return nil, err
	}
	stats := make([]abi.CPUStats, system.CPUs)
	for i := range stats {
		stats[i].CPU = abi.CPU(i)
		if err := k.CPUStats(&stats[i]); err != nil {
			return nil, err
		}
	}
	return stats, nil
}

// Owner returns the id of t's program, or its own if it is a kernel task.
func Owner(t abi.Task) abi.TaskID { return cmp.Or(t.Program, t.ID) }

// AllTasks returns every task, by rising id.
func AllTasks(k Kernel) ([]abi.Task, error) {
	var all []abi.Task
	for list := new(abi.Tasks); ; {
		if err := k.Tasks(list); err != nil || list.Count == 0 {
			return all, err
		}
		all = append(all, list.Batch[:list.Count]...)
	}
}

// ThreadsOf returns the tasks of some tasks' programs. A kernel task stands alone.
func ThreadsOf(k Kernel, of ...abi.Task) ([]abi.Task, error) {
	tasks, err := AllTasks(k)
	return slices.DeleteFunc(tasks, func(t abi.Task) bool {
		return !slices.ContainsFunc(of, func(other abi.Task) bool { return Owner(other) == Owner(t) })
	}), err
}

// HasStopped reports whether every thread of a program has stopped.
func HasStopped(k Kernel, pid abi.TaskID) bool {
	first := abi.Task{ID: pid}
	if k.Task(&first) != nil || first.State != abi.Stopped {
		return false
	}
	threads, err := ThreadsOf(k, first)
	return err == nil && !slices.ContainsFunc(threads, func(t abi.Task) bool { return t.State != abi.Stopped })
}

// A TaskList gives the tasks that a setting is for, as they are when it is called.
type TaskList func() ([]abi.Task, error)

// FixedList always lists the same tasks.
func FixedList(tasks []abi.Task) TaskList { return func() ([]abi.Task, error) { return tasks, nil } }

// EveryTask lists all of the machine's tasks.
func EveryTask(k Kernel) TaskList { return func() ([]abi.Task, error) { return AllTasks(k) } }
