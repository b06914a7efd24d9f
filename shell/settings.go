package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var allThreadsFlag = flag{name: "-a", help: "change every thread of the task's program"}

func niceCommand() *command {
	return &command{
		name: "sched nice", args: "<pid> <n>", min: 2, max: 2,
		flags:   []flag{allThreadsFlag, jsonFlag},
		summary: "set a task's nice value, and so its share",
		detail: fmt.Sprintf(`Set a task's nice value, from %d to %d. Each step up costs it about a fifth
of its weight.`, abi.MinNice, abi.MaxNice),
		run: func(c *call) error {
			nice, err := parseNice(c.args[1])
			if err != nil {
				return err
			}
			return c.change("nice", func(t *abi.Task) { t.Nice = nice }, func(t abi.Task) table.Cell { return table.Int(t.Nice) })
		},
	}
}

func parseNice(word string) (abi.Nice, error) {
	return parseInt("nice", word, abi.MinNice, abi.MaxNice)
}

func sliceCommand() *command {
	return &command{
		name: "sched slice", args: "<pid> <us>", min: 2, max: 2,
		flags:   []flag{allThreadsFlag, jsonFlag},
		summary: "set how long a task runs at a stretch",
		detail: `Set how long a task runs at a stretch. A short slice buys promptness, never a
larger share.`,
		run: func(c *call) error {
			slice, err := timeRange{"slice", "us", abi.MinSlice, abi.MaxSlice}.parse(c.args[1])
			if err != nil {
				return err
			}
			return c.change("slice_us", func(t *abi.Task) { t.Slice = slice }, func(t abi.Task) table.Cell { return table.Micros(t.Slice) })
		},
	}
}

type change struct{ old, new abi.Task }

// change edits a setting of the task that the first argument names, or of all
// its program's threads, and reports the old and new values under key.
func (c *call) change(key string, edit func(*abi.Task), show func(abi.Task) table.Cell) error {
	task, err := c.findTask(c.args[0])
	if err != nil {
		return err
	}
	threads, err := c.threads(task)
	if err != nil {
		return err
	}
	left := 0
	if !c.has(allThreadsFlag) {
		threads, left = []abi.Task{task}, max(0, len(threads)-1)
	}
	changes, err := c.apply(threads, edit)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return fmt.Errorf("%s has ended", label(task))
	}
	setting := strings.ToUpper(strings.TrimSuffix(key, "_us"))
	err = newTable(c, []table.Column[change]{
		{Key: "id", Heading: "ID", Cell: func(ch change) table.Cell { return table.Int(ch.old.ID) }},
		{Key: "name", Heading: "NAME", Left: true, Cell: func(ch change) table.Cell { return table.String(text(ch.old.Name)) }},
		{Key: "old_" + key, Heading: "OLD " + setting, Cell: func(ch change) table.Cell { return show(ch.old) }},
		{Key: "new_" + key, Heading: "NEW " + setting, Cell: func(ch change) table.Cell { return show(ch.new) }},
		{Key: "threads_left", Cell: func(change) table.Cell { return table.Int(left) }},
	}).Print(changes...)
	if left > 0 {
		c.note(fmt.Sprintf("%s of program %d left unchanged; -a changes them all.", plural(left, "other thread"), task.Program))
	}
	return err
}

// threads returns the tasks of task's program. A kernel task stands alone.
func (sh *shell) threads(task abi.Task) ([]abi.Task, error) {
	if task.Program == 0 {
		return []abi.Task{task}, nil
	}
	tasks, err := sh.tasks()
	return slices.DeleteFunc(tasks, func(t abi.Task) bool { return t.Program != task.Program }), err
}

// apply edits all the tasks that still exist, or none.
func (sh *shell) apply(tasks []abi.Task, edit func(*abi.Task)) ([]change, error) {
	set := func(t abi.Task) error { return sh.kernel.SetAttr(t.ID, t.Nice, t.Slice) }
	var done []change
	for _, task := range tasks {
		ch := change{task, task}
		edit(&ch.new)
		switch err := set(ch.new); err {
		case nil:
			done = append(done, ch)
		case syscall.ESRCH:
		default:
			if err == syscall.EPERM {
				err = fmt.Errorf("%s belongs to the kernel, and its settings are fixed", label(task))
			}
			for _, ch := range done {
				if undoErr := set(ch.old); undoErr != nil && undoErr != syscall.ESRCH {
					err = fmt.Errorf("%w; %s stays changed: %w", err, label(ch.old), undoErr)
				}
			}
			return nil, err
		}
	}
	return done, nil
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

var sleepRules = []string{abi.Credit: "credit", abi.Carry: "carry"}

func sleepRuleCommand() *command {
	return &command{
		name: "sched sleep", args: "[carry|credit]", max: 1,
		flags:   []flag{jsonFlag},
		summary: "show or set what a sleeper comes back with",
		detail: `Show or set what a sleeper comes back with. Under carry, the classic rule, it
keeps the lag that it left with. Under credit, the default, it also earns a
bounded credit while it sleeps, so that it seldom waits when it wakes.`,
		choices: func(*shell, []string) []string { return slices.Clone(sleepRules) },
		run:     sleepRule,
	}
}

func sleepRule(c *call) error {
	type setting = abi.SetSleepRule
	columns := []table.Column[setting]{
		{Key: "rule", Heading: "SLEEP RULE", Left: true, Cell: func(s setting) table.Cell { return table.String(sleepRules[s.Rule]) }},
		{Key: "old_rule", Heading: "WAS", Left: true, Cell: func(s setting) table.Cell { return table.String(sleepRules[s.Old]) }},
	}
	if len(c.args) == 0 {
		system, err := c.system()
		if err != nil {
			return err
		}
		return newTable(c, columns[:1]).Print(setting{Rule: system.SleepRule})
	}
	rule := slices.Index(sleepRules, c.args[0])
	if rule < 0 {
		return usageError{fmt.Errorf("unknown rule %q; the rules are %s", c.args[0], strings.Join(sleepRules, " and "))}
	}
	s := setting{Rule: abi.SleepRule(rule)}
	if err := c.kernel.SetSleepRule(&s); err != nil {
		return err
	}
	return newTable(c, columns).Print(s)
}
