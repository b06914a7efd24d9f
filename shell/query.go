package main

import (
	"cmp"
	"slices"

	"github.com/lagom-os/lagom/internal/abi"
)

func readSystem(k kernel) (abi.System, error) {
	var system abi.System
	err := k.System(&system)
	return system, err
}

// findCPU returns the CPU whose number is word.
func findCPU(k kernel, word string) (abi.CPU, error) {
	system, err := readSystem(k)
	if err != nil {
		return 0, err
	}
	return parseInt("CPU", word, 0, abi.CPU(system.CPUs-1))
}

func readCPUStats(k kernel) ([]abi.CPUStats, error) {
	system, err := readSystem(k)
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

// owner returns the id of t's program, or its own if it is a kernel task.
func owner(t abi.Task) abi.TaskID { return cmp.Or(t.Program, t.ID) }

// allTasks returns every task, by rising id.
func allTasks(k kernel) ([]abi.Task, error) {
	var all []abi.Task
	for list := new(abi.Tasks); ; {
		if err := k.Tasks(list); err != nil || list.Count == 0 {
			return all, err
		}
		all = append(all, list.Batch[:list.Count]...)
	}
}

// threadsOf returns the tasks of some tasks' programs. A kernel task stands alone.
func threadsOf(k kernel, of ...abi.Task) ([]abi.Task, error) {
	tasks, err := allTasks(k)
	return slices.DeleteFunc(tasks, func(t abi.Task) bool {
		return !slices.ContainsFunc(of, func(other abi.Task) bool { return owner(other) == owner(t) })
	}), err
}

// hasStopped reports whether every thread of a program has stopped.
func hasStopped(k kernel, pid abi.TaskID) bool {
	first := abi.Task{ID: pid}
	if k.Task(&first) != nil || first.State != abi.Stopped {
		return false
	}
	threads, err := threadsOf(k, first)
	return err == nil && !slices.ContainsFunc(threads, func(t abi.Task) bool { return t.State != abi.Stopped })
}

// A taskList gives the tasks that a setting is for, as they are when it is called.
type taskList func() ([]abi.Task, error)

func fixedList(tasks []abi.Task) taskList { return func() ([]abi.Task, error) { return tasks, nil } }

// everyTask lists all of the machine's tasks.
func everyTask(k kernel) taskList { return func() ([]abi.Task, error) { return allTasks(k) } }
