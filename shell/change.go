package main

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var allThreadsFlag = flag{name: "-a", long: "--all-tasks", help: "every thread of the task's program"}

// An aspect is a part of how a task is scheduled, or a set of them.
type aspect uint8

const (
	ofNice aspect = 1 << iota
	ofSlice
	ofPolicy
	ofCPUs
	ofGroup
)

// A setting is something to change about tasks.
type setting struct {
	aspects aspect
	edit    func(*abi.Task) // nil if there are no aspects
}

// then returns s followed by next.
func (s setting) then(next setting) setting {
	return setting{s.aspects | next.aspects, func(t *abi.Task) { *t = next.on(s.on(*t)) }}
}

// on returns t as s would leave it.
func (s setting) on(t abi.Task) abi.Task {
	if s.aspects != 0 {
		s.edit(&t)
	}
	return t
}

type change struct{ old, new abi.Task }

// change gives a setting to the tasks that pids name or, with -a, to all their
// programs' threads. All of them change, or none does.
func (c *call) change(s setting, pids []string, columns ...table.Column[change]) error {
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
	changes, err := c.changeNamed(s, named)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return fmt.Errorf("%s has ended", label(named[0]))
	}
	left, err := c.threadsLeft(changes)
	if err != nil {
		return err
	}
	return c.printChanges(changes, append(columns, table.Column[change]{
		Key: "threads_left", Cell: func(ch change) table.Cell { return table.Int(left[ch.old.Program]) },
	}))
}

// show reports on the task that pid names, or with -a on its program's threads,
// as if they had just been changed.
func (c *call) show(pid string, columns []table.Column[change]) error {
	tasks, err := c.findThreads(pid)
	if err != nil {
		return err
	}
	var rows []change
	for _, t := range tasks {
		rows = append(rows, change{t, t})
	}
	return c.printChanges(rows, columns)
}

// findThreads returns the task that pid names or, with -a, its program's threads.
func (c *call) findThreads(pid string) ([]abi.Task, error) {
	task, err := c.findTask(pid)
	if err != nil || !c.has(allThreadsFlag) {
		return []abi.Task{task}, err
	}
	return c.threads(task)
}

func (c *call) printChanges(changes []change, columns []table.Column[change]) error {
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

func (c *call) changeNamed(s setting, named []abi.Task) ([]change, error) {
	if !c.has(allThreadsFlag) {
		return c.apply(c.command.name, s, fixedList(named))
	}
	// A thread that is being made has copied its maker's settings, but is in no
	// list yet. A stopped program has none of those.
	for _, task := range named {
		if pid := task.Program; pid != 0 && pid != c.kernel.PID() && !c.hasStopped(pid) {
			defer c.kernel.Kill(pid, sigCont) // which fails only if it has ended
			if err := c.send(sigStop, []abi.TaskID{pid}); err != nil {
				return nil, err
			}
		}
	}
	return c.apply(c.command.name, s, func() ([]abi.Task, error) { return c.threads(named...) })
}

// threadsLeft counts each program's threads that did not change, and warns of them.
func (c *call) threadsLeft(changes []change) (map[abi.TaskID]int, error) {
	left := make(map[abi.TaskID]int)
	for _, ch := range changes {
		pid := ch.old.Program
		if _, counted := left[pid]; counted || c.has(allThreadsFlag) {
			continue
		}
		threads, err := c.threads(ch.old)
		if err != nil {
			return nil, err
		}
		left[pid] = len(slices.DeleteFunc(threads, func(t abi.Task) bool {
			return slices.ContainsFunc(changes, func(ch change) bool { return ch.old.ID == t.ID })
		}))
		if left[pid] > 0 {
			c.warn(c.command.name, fmt.Sprintf("%s of program %d left unchanged; -a changes them all", plural(left[pid], "other thread"), pid))
		}
	}
	return left, nil
}

// threads returns the tasks of some tasks' programs. A kernel task stands alone.
func (sh *shell) threads(of ...abi.Task) ([]abi.Task, error) {
	tasks, err := sh.tasks()
	return slices.DeleteFunc(tasks, func(t abi.Task) bool {
		return !slices.ContainsFunc(of, func(other abi.Task) bool { return owner(other) == owner(t) })
	}), err
}

// A taskList gives the tasks that a setting is for, as they are when it is called.
type taskList func() ([]abi.Task, error)

func fixedList(tasks []abi.Task) taskList { return func() ([]abi.Task, error) { return tasks, nil } }

// apply gives a setting to all the listed tasks that still exist, or to none,
// and warns in who's name of what it will not do. It lists them until no new
// one turns up.
func (sh *shell) apply(who string, s setting, list taskList) ([]change, error) {
	now, err := sh.situation()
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
				sh.warn(who, hog)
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
		sh.warn(who, caveat)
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
