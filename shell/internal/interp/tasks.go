package interp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// FindTask returns the task whose id is word, or the first thread of the job that it names.
// Of a pipeline, that is the last stage that has not ended.
func (sh *Shell) FindTask(word string) (abi.Task, error) {
	if strings.HasPrefix(word, "%") {
		j, err := sh.Jobs.FindLive(word)
		if err != nil {
			return abi.Task{}, err
		}
		pids := append([]abi.TaskID{j.PID}, sh.Jobs.Processes(j)...)
		word = fmt.Sprint(pids[len(pids)-1])
	}
	if id, err := parse.Int("pid", word, 1, abi.MaxTaskID); err == nil {
		task := abi.Task{ID: id}
		if err := sh.Kernel.Task(&task); err != syscall.ESRCH {
			return task, err
		}
	}
	tasks, err := sys.AllTasks(sh.Kernel)
	if err != nil {
		return abi.Task{}, err
	}
	return abi.Task{}, fmt.Errorf("no task has the id %q; the ids in use are %s", word, format.IDRanges(tasks))
}

// AllThreadsFlag makes FindThreads return all of a program's threads.
var AllThreadsFlag = Flag{Name: "-a", Long: "--all-tasks", Help: "every thread of the task's program"}

// FindThreads returns the task that pid names or, with -a, its program's threads.
func (c *Call) FindThreads(pid string) ([]abi.Task, error) {
	task, err := c.FindTask(pid)
	if err != nil || !c.Has(AllThreadsFlag) {
		return []abi.Task{task}, err
	}
	return sys.ThreadsOf(c.Kernel, task)
}

// Send signals programs and spinners, and waits for the effect, so that the
// next command sees it. One that has already ended is no error. Those of ids that
// are also among leaders are signalled with the programs that they have started.
func (c *Call) Send(sig sys.Signal, ids []abi.TaskID, leaders ...abi.TaskID) error {
	for _, id := range ids {
		// A stopped program acts on no signal but SIGKILL until it continues. Ask
		// first, since the signal makes a thread look ready for a moment.
		resume := (sig == sys.SigTerm || sig == sys.SigHup) && sys.HasStopped(c.Kernel, id)
		kill := c.Jobs.Kill
		if slices.Contains(leaders, id) {
			kill = c.Jobs.KillGroup
		}
		err := kill(id, sig)
		if err == nil && resume {
			err = kill(id, sys.SigCont)
		}
		if err != nil && err != syscall.ESRCH {
			return fmt.Errorf("task %d: %w", id, err)
		}
	}
	switch {
	case sig.Fatal():
		return awaitEffect(c.Context, ids, c.hasEnded)
	case sig.Stops():
		return awaitEffect(c.Context, ids, func(id abi.TaskID) bool { return c.hasEnded(id) || sys.HasStopped(c.Kernel, id) })
	}
	return nil
}

// hasEnded reports whether a task has ended and, if it is a job's, is gone.
func (sh *Shell) hasEnded(id abi.TaskID) bool {
	sh.Jobs.Update()
	task := abi.Task{ID: id}
	return sh.Kernel.Task(&task) != nil || task.State == abi.Ended && !sh.Jobs.IsStage(id)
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
		} else if err := Pause(ctx, effectPoll); err != nil {
			return err
		}
	}
	return nil
}
