package main

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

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
	tasks, err := allTasks(sh.kernel)
	if err != nil {
		return abi.Task{}, err
	}
	return abi.Task{}, fmt.Errorf("no task has the id %q; the ids in use are %s", word, idRanges(tasks))
}

var allThreadsFlag = flag{name: "-a", long: "--all-tasks", help: "every thread of the task's program"}

// findThreads returns the task that pid names or, with -a, its program's threads.
func (c *call) findThreads(pid string) ([]abi.Task, error) {
	task, err := c.findTask(pid)
	if err != nil || !c.has(allThreadsFlag) {
		return []abi.Task{task}, err
	}
	return threadsOf(c.kernel, task)
}

// send signals programs and spinners, and waits for the effect, so that the
// next command sees it. One that has already ended is no error.
func (c *call) send(sig signalNumber, ids []abi.TaskID) error {
	for _, id := range ids {
		// A stopped program acts on no signal but SIGKILL until it continues. Ask
		// first, since the signal makes a thread look ready for a moment.
		resume := (sig == sigTerm || sig == sigHup) && hasStopped(c.kernel, id)
		err := c.kernel.Kill(id, sig)
		if err == nil && resume {
			err = c.kernel.Kill(id, sigCont)
		}
		if err != nil && err != syscall.ESRCH {
			return fmt.Errorf("task %d: %w", id, err)
		}
	}
	switch {
	case sig.fatal():
		return awaitEffect(c.ctx, ids, c.hasEnded)
	case sig.stops():
		return awaitEffect(c.ctx, ids, func(id abi.TaskID) bool { return c.hasEnded(id) || hasStopped(c.kernel, id) })
	}
	return nil
}

// hasEnded reports whether a task has ended and, if it is a job's, is gone.
func (sh *shell) hasEnded(id abi.TaskID) bool {
	sh.jobs.update()
	task := abi.Task{ID: id}
	return sh.kernel.Task(&task) != nil || task.State == abi.Ended && sh.jobs.byPID(id) == nil
}

// A program may handle a signal and go on, so the wait for its effect is bounded.
const (
	effectTimeout = time.Second
	effectPoll    = 2 * time.Millisecond
)

func awaitEffect(ctx context.Context, ids []abi.TaskID, shows func(abi.TaskID) bool) error {
	for deadline := time.Now().Add(effectTimeout); len(ids) > 0 && time.Now().Before(deadline); {
		if shows(ids[0]) {
			ids = ids[1:]
		} else if err := pause(ctx, effectPoll); err != nil {
			return err
		}
	}
	return nil
}
