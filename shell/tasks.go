package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
)

func text(name abi.Name) string { return string(name.Bytes()) }

// label names a task in a message.
func label(t abi.Task) string { return fmt.Sprintf("task %d (%s)", t.ID, text(t.Name)) }

// owner returns the id of t's program, or its own if it is a kernel task.
func owner(t abi.Task) abi.TaskID { return cmp.Or(t.Program, t.ID) }

// tasks returns every task, by rising id.
func (sh *shell) tasks() ([]abi.Task, error) {
	var all []abi.Task
	for list := new(abi.Tasks); ; {
		if err := sh.kernel.Tasks(list); err != nil || list.Count == 0 {
			return all, err
		}
		all = append(all, list.Batch[:list.Count]...)
	}
}

// findTask returns the task whose id is word, or the first of the job that it names.
func (sh *shell) findTask(word string) (abi.Task, error) {
	if strings.HasPrefix(word, "%") {
		j, err := sh.jobs.findLive(word)
		if err != nil {
			return abi.Task{}, err
		}
		word = fmt.Sprint(j.pid)
	}
	if id, err := parseInt("pid", word, 1, abi.MaxTaskID); err == nil {
		task := abi.Task{ID: id}
		if err := sh.kernel.Task(&task); err != syscall.ESRCH {
			return task, err
		}
	}
	tasks, err := sh.tasks()
	if err != nil {
		return abi.Task{}, err
	}
	return abi.Task{}, fmt.Errorf("no task has the id %q; the ids in use are %s", word, idRanges(tasks))
}

// idRanges describes the tasks' ids briefly, as in "1-6, 9".
func idRanges(tasks []abi.Task) string {
	ids := make([]abi.TaskID, len(tasks))
	for i, t := range tasks {
		ids[i] = t.ID
	}
	return abridged(spans(ids))
}

// spans describes rising numbers, with each run of them as in "1-6".
func spans[N abi.TaskID | abi.CPU](numbers []N) []string {
	var all []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[n-1]+1 {
			n++
		}
		span := fmt.Sprint(numbers[0])
		if n > 1 {
			span += fmt.Sprintf("-%d", numbers[n-1])
		}
		all, numbers = append(all, span), numbers[n:]
	}
	return all
}

// abridged joins items, without the middle of a long list.
func abridged(items []string) string {
	const shown = 5
	if len(items) > shown {
		items = slices.Replace(items, shown-1, len(items)-1, "...")
	}
	return strings.Join(items, ", ")
}
