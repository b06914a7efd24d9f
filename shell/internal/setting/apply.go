package setting

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A Change is a task before and after a setting.
type Change struct{ Old, New abi.Task }

// Apply gives a setting to all the listed tasks that still exist, or to none,
// and calls warn about whatever the setting will not do. It lists the tasks
// again until no new one turns up, since a program may be starting threads.
func Apply(k sys.Kernel, s Setting, list sys.TaskList, warn func(string)) ([]Change, error) {
	now, err := ReadSituation(k)
	if err != nil {
		return nil, err
	}
	var done []Change
	seen := make(map[abi.TaskID]bool)
	warnedOfHog := s.Aspects&(ofPolicy|OfCPUs) == 0
	for more := true; more; {
		more = false
		tasks, err := list()
		if err != nil {
			return nil, now.undo(done, err)
		}
		for _, task := range tasks {
			if seen[task.ID] {
				continue
			}
			seen[task.ID], more = true, true
			ch := Change{task, s.On(task)}
			// Afterwards the shell may have no CPU to say it with.
			if hog := now.HogCaveat(ch.New); hog != "" && !warnedOfHog {
				warnedOfHog = true
				warn(hog)
			}
			switch err := now.write(ch.Old, ch.New); err {
			case nil:
				done = append(done, ch)
			case syscall.ESRCH:
			default:
				return nil, now.undo(done, ExplainRefusal(ch.New, err))
			}
		}
	}
	for _, caveat := range now.caveats(s.Aspects, done) {
		warn(caveat)
	}
	return done, nil
}

// write makes the calls that take a task from one state to another. The CPUs
// come first, since they decide where a DEADLINE task can be admitted.
func (s Situation) write(from, to abi.Task) (err error) {
	if to.Affinity != from.Affinity {
		err = s.kernel.SetAffinity(to.ID, to.Affinity)
	}
	if err == nil && to.Group != from.Group {
		err = s.kernel.Move(&abi.Move{Task: to.ID, Path: s.Groups[to.Group].Path})
	}
	if err == nil && to.Nice != from.Nice {
		err = s.kernel.SetNice(to.ID, to.Nice)
	}
	if err == nil && (sys.ClassOf(to) != sys.ClassOf(from) || to.Slice != from.Slice) {
		err = s.kernel.SetAttr(to.ID, sys.ClassOf(to), to.Nice, to.Slice)
	}
	return err
}

// undo takes changes back, and returns their cause with any that stayed. The
// last goes first, so that each finds the bandwidth that it gave up.
func (s Situation) undo(done []Change, cause error) error {
	for _, ch := range slices.Backward(done) {
		if err := s.write(ch.New, ch.Old); err != nil && err != syscall.ESRCH {
			cause = fmt.Errorf("%w; %s stays changed: %w", cause, format.Task(ch.Old), err)
		}
	}
	return cause
}

// ExplainRefusal says why a task could not become t.
func ExplainRefusal(t abi.Task, err error) error {
	switch err {
	case syscall.EPERM:
		return fmt.Errorf("%s belongs to the kernel, and its settings are fixed", format.Task(t))
	case syscall.EBUSY:
		return fmt.Errorf("there is no room on CPU %s for %s to run %s within %s in every %s; on a CPU, runtime over period may add up to %d%%, which sched rt shows, and runtime over deadline to 100%%",
			format.CPUList(t.Affinity), format.Task(t), format.Duration(t.Runtime), format.Duration(t.Deadline), format.Duration(t.Period), abi.MaxAdmittedPercent)
	case syscall.ENOENT:
		return errors.New("the group has just been removed")
	}
	return fmt.Errorf("%s: %w", format.Task(t), err)
}
