package main

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
)

type change struct{ old, new abi.Task }

// apply gives a setting to all the listed tasks that still exist, or to none,
// and calls warn about whatever the setting will not do. It lists the tasks
// again until no new one turns up, since a program may be starting threads.
func apply(k kernel, s setting, list taskList, warn func(string)) ([]change, error) {
	now, err := readSituation(k)
	if err != nil {
		return nil, err
	}
	var done []change
	seen := make(map[abi.TaskID]bool)
	warnedOfHog := s.aspects&(ofPolicy|ofCPUs) == 0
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
			ch := change{task, s.on(task)}
			// Afterwards the shell may have no CPU to say it with.
			if hog := now.hogCaveat(ch.new); hog != "" && !warnedOfHog {
				warnedOfHog = true
				warn(hog)
			}
			switch err := now.write(ch.old, ch.new); err {
			case nil:
				done = append(done, ch)
			case syscall.ESRCH:
			default:
				return nil, now.undo(done, explainRefusal(ch.new, err))
			}
		}
	}
	for _, caveat := range now.caveats(s.aspects, done) {
		warn(caveat)
	}
	return done, nil
}

// write makes the calls that take a task from one state to another. The CPUs
// come first, since they decide where a DEADLINE task can be admitted.
func (s situation) write(from, to abi.Task) (err error) {
	if to.Affinity != from.Affinity {
		err = s.kernel.SetAffinity(to.ID, to.Affinity)
	}
	if err == nil && to.Group != from.Group {
		err = s.kernel.Move(&abi.Move{Task: to.ID, Path: s.groups[to.Group].Path})
	}
	if err == nil && to.Nice != from.Nice {
		err = s.kernel.SetNice(to.ID, to.Nice)
	}
	if err == nil && (classOf(to) != classOf(from) || to.Slice != from.Slice) {
		err = s.kernel.SetAttr(to.ID, classOf(to), to.Nice, to.Slice)
	}
	return err
}

// undo takes changes back, and returns their cause with any that stayed. The
// last goes first, so that each finds the bandwidth that it gave up.
func (s situation) undo(done []change, cause error) error {
	for _, ch := range slices.Backward(done) {
		if err := s.write(ch.new, ch.old); err != nil && err != syscall.ESRCH {
			cause = fmt.Errorf("%w; %s stays changed: %w", cause, label(ch.old), err)
		}
	}
	return cause
}

// explainRefusal says why a task could not become t.
func explainRefusal(t abi.Task, err error) error {
	switch err {
	case syscall.EPERM:
		return fmt.Errorf("%s belongs to the kernel, and its settings are fixed", label(t))
	case syscall.EBUSY:
		return fmt.Errorf("there is no room on CPU %s for %s to run %s within %s in every %s; on a CPU, runtime over period may add up to %d%%, which sched rt shows, and runtime over deadline to 100%%",
			cpuList(t.Affinity), label(t), brief(t.Runtime), brief(t.Deadline), brief(t.Period), abi.MaxAdmittedPercent)
	case syscall.ENOENT:
		return errors.New("the group has just been removed")
	}
	return fmt.Errorf("%s: %w", label(t), err)
}
