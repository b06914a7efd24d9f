package kernel

import "github.com/lagom-os/lagom/internal/abi"

// tasks finds a task by its id. A listed task cannot be released while the lock
// is held, which is what makes it safe to use.
var tasks struct {
	lock   Lock
	byID   [abi.MaxTaskID + 1]*Task
	count  int
	cursor abi.TaskID // ids go round, so that one is not soon reused
}

// reserved stands in the table for a task that has an id but has not started.
var reserved Task

// FirstProgram is the id that is kept for the program that the boot starts.
const FirstProgram abi.TaskID = 1

// scanLimit is how many ids are looked at in one hold of the lock.
const scanLimit = 256

// The ids must outnumber the tasks, or the search for one would not end.
const _ = uint(abi.MaxTaskID - FirstProgram - abi.MaxTasks - abi.SpareTasks)

func outOfTasks() bool {
	return tasks.count >= abi.MaxTasks && (Current().pid != FirstProgram || tasks.count >= abi.MaxTasks+abi.SpareTasks)
}

// TaskCount returns how many tasks there are.
func TaskCount() int {
	tasks.lock.Lock()
	defer tasks.lock.Unlock()
	return tasks.count
}

// reserveID gives t the wanted id, or any if that is 0.
func (t *Task) reserveID(wanted abi.TaskID) bool {
	for full := false; t.sched.ID == 0 && !full; {
		tasks.lock.Lock()
		full = outOfTasks()
		for n := 0; n < scanLimit && wanted == 0 && !full; n++ {
			tasks.cursor = max(tasks.cursor%abi.MaxTaskID, FirstProgram) + 1
			if tasks.byID[tasks.cursor] == nil {
				wanted = tasks.cursor
			}
		}
		if wanted != 0 {
			t.sched.ID, tasks.byID[wanted] = wanted, &reserved
			tasks.count++
		}
		tasks.lock.Unlock()
	}
	return t.sched.ID != 0
}

func (t *Task) publish() {
	t.started = Now()
	tasks.lock.Lock()
	tasks.byID[t.sched.ID] = t
	tasks.lock.Unlock()
}

// Unlist frees t's id. Afterwards no caller of WithTask is using t.
func (t *Task) Unlist() {
	tasks.lock.Lock()
	tasks.byID[t.sched.ID] = nil
	tasks.count--
	tasks.lock.Unlock()
}

func lookUp(id abi.TaskID) *Task {
	if id <= 0 || id > abi.MaxTaskID || tasks.byID[id] == &reserved {
		return nil
	}
	return tasks.byID[id]
}

// WithTask calls use with the task of that id, under a spin lock, and reports
// whether there is one.
func WithTask(id abi.TaskID, use func(*Task)) bool {
	tasks.lock.Lock()
	t := lookUp(id)
	if t != nil {
		use(t)
	}
	tasks.lock.Unlock()
	return t != nil
}

// WithNextTask is WithTask for the lowest id above after. It returns that id,
// or 0 if there is none.
func WithNextTask(after abi.TaskID, use func(*Task)) abi.TaskID {
	for id := max(after, 0); id < abi.MaxTaskID; {
		tasks.lock.Lock()
		var t *Task
		for n := 0; n < scanLimit && t == nil; n++ {
			id++
			t = lookUp(id)
		}
		if t != nil {
			use(t)
		}
		tasks.lock.Unlock()
		if t != nil {
			return id
		}
	}
	return 0
}
