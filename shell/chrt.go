package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// A policyFlag chooses a policy.
type policyFlag struct {
	flag
	policy abi.Policy
}

var (
	policyFlags = []policyFlag{
		{flag{name: "-o", long: "--other", help: "share by nice, as tasks do at first"}, abi.PolicyOther},
		{flag{name: "-b", long: "--batch", help: "the same share, but do not preempt on waking"}, abi.PolicyBatch},
		{flag{name: "-i", long: "--idle", help: "a tiny share, and give way at once"}, abi.PolicyIdle},
		{flag{name: "-f", long: "--fifo", help: "real-time: run until sleeping or outranked"}, abi.PolicyFIFO},
		{flag{name: "-r", long: "--rr", help: "real-time, in turns with equals (the default)"}, abi.PolicyRR},
		{flag{name: "-d", long: "--deadline", help: "a runtime in every period, before all others"}, abi.PolicyDeadline},
	}
	runtimeFlag  = flag{name: "-T", long: "--sched-runtime", value: "NS", help: "the runtime for -d, or the slice for -o and -b"}
	deadlineFlag = flag{name: "-D", long: "--sched-deadline", value: "NS", help: "when in the period it is due (default: the period)"}
	periodFlag   = flag{name: "-P", long: "--sched-period", value: "NS", help: "the period (default: the deadline)"}
	resetFlag    = flag{name: "-R", long: "--reset-on-fork", help: "new threads are not real-time; -d implies it"}
	limitsFlag   = flag{name: "-m", long: "--max", help: "show each policy's range of priorities"}
	pidFlag      = flag{name: "-p", long: "--pid", help: "show or change the task that the last argument names"}
)

func chrtCommand() *command {
	var flags []flag
	for _, f := range policyFlags {
		flags = append(flags, f.flag)
	}
	return &command{
		name: "chrt", args: "[PRIO] PROGRAM...", max: 2,
		flags:   append(flags, runtimeFlag, deadlineFlag, periodFlag, resetFlag, pidFlag, allThreadsFlag, limitsFlag, jsonFlag),
		summary: "show or set a class, or start a program in one",
		detail: fmt.Sprintf(`Start a program, or spin, in a scheduling class. PRIO is from %d to %d for -f and
-r, and 0 or left out for the rest. A class may be named, as in chrt fifo 50.

  chrt -f 50 PROGRAM                chrt -p <pid>          shows a task's class
  chrt -d -T 10ms -P 50ms PROGRAM   chrt -fap 50 <pid>     sets a program's`, abi.MinPriority, abi.MaxPriority),
		wraps:      func(c *call) bool { return !c.has(pidFlag) },
		spellsFlag: policyByName,
		choices:    jobChoices,
		run:        chrt,
	}
}

// policyByName takes a first word such as fifo or SCHED_FIFO for that policy's flag.
// No program can stand there, since the default policy needs a priority.
func policyByName(c *call, word string) string {
	name := strings.TrimPrefix(strings.ToUpper(word), "SCHED_")
	for _, f := range policyFlags {
		if name == abi.PolicyNames[f.policy] && len(c.args)+len(chosenPolicies(c)) == 0 {
			return f.name
		}
	}
	return word
}

func chrt(c *call) error {
	args := c.args
	switch {
	case c.has(limitsFlag) && len(args)+len(c.wrapped) > 0:
		return c.misused("-m takes no arguments")
	case c.has(limitsFlag):
		return showPriorities(c)
	case !c.has(pidFlag) && len(c.wrapped) == 0:
		return c.misused("it needs a program, or -p and a pid")
	case !c.has(pidFlag):
		s, err := parseClass(c, args)
		if err != nil {
			return err
		}
		return c.startWith(s)
	case len(args) == 0:
		return c.misused("-p needs a pid")
	case len(args) == 1 && len(chosenPolicies(c)) == 0 && !slices.ContainsFunc([]flag{runtimeFlag, deadlineFlag, periodFlag, resetFlag}, c.has):
		return showTasks(c, args[0], classColumns())
	}
	last := len(args) - 1
	s, err := parseClass(c, args[:last])
	if err != nil {
		return err
	}
	return changeTasks(c, s, args[last:], append(classColumns(),
		table.Column[change]{Key: "old_class", Heading: "WAS", Left: true, Cell: func(ch change) table.Cell { return rankCell(ch.old.Policy, ch.old.Priority) }},
		table.Column[change]{Key: "old_priority", Cell: func(ch change) table.Cell { return table.Int(ch.old.Priority) }},
	)...)
}

func chosenPolicies(c *call) []policyFlag {
	return slices.DeleteFunc(slices.Clone(policyFlags), func(f policyFlag) bool { return !c.has(f.flag) })
}

// parseClass returns what the flags ask for, with the priority in args if there is one.
func parseClass(c *call, args []string) (s setting, err error) {
	cl := class{policy: abi.PolicyRR, resetOnFork: c.has(resetFlag)}
	if chosen := chosenPolicies(c); len(chosen) > 1 {
		return s, usagef("%s and %s are different policies; choose one", chosen[0].name, chosen[1].name)
	} else if len(chosen) == 1 {
		cl.policy = chosen[0].policy
	}
	if cl.priority, err = parsePriority(cl.policy, args); err != nil {
		return s, err
	}
	switch {
	case cl.policy == abi.PolicyDeadline:
		cl.resetOnFork = true // or it could start no thread, and every Go program does
		err = parseBudget(c, &cl)
	case c.has(deadlineFlag) || c.has(periodFlag) || c.has(runtimeFlag) && !weighsNice(cl.policy):
		err = usagef("%s has no runtime, deadline or period; -T, -D and -P go with -d", abi.PolicyNames[cl.policy])
	case c.has(runtimeFlag):
		inNanoseconds := sliceRange
		inNanoseconds.unit = "ns"
		slice, err := inNanoseconds.parse(c.value(runtimeFlag, ""))
		return classSetting(cl).then(sliceSetting(slice)), err
	}
	return classSetting(cl), err
}

func priorityRange(p abi.Policy) (low, high abi.Priority) {
	if p.IsRealTime() {
		return abi.MinPriority, abi.MaxPriority
	}
	return 0, 0
}

func parsePriority(p abi.Policy, args []string) (abi.Priority, error) {
	low, high := priorityRange(p)
	switch {
	case len(args) == 0 && p.IsRealTime():
		return 0, usagef("%s needs a priority; the range is %d to %d", abi.PolicyNames[p], low, high)
	case len(args) == 0:
		return 0, nil
	}
	priority, err := parseInt(abi.PolicyNames[p]+" priority", args[0], low, high)
	if err != nil && !p.IsRealTime() {
		err = usagef("%s takes only priority 0, not %q; %d to %d are for -f and -r", abi.PolicyNames[p], args[0], abi.MinPriority, abi.MaxPriority)
	}
	return priority, err
}

// parseBudget fills in a DEADLINE class's times.
func parseBudget(c *call, cl *class) (err error) {
	if !c.has(runtimeFlag) || !c.has(periodFlag) && !c.has(deadlineFlag) {
		return usagef("DEADLINE needs a runtime and a period, as in -T 10ms -P 50ms")
	}
	deadline, period := c.value(deadlineFlag, ""), c.value(periodFlag, "")
	if cl.period, err = (timeRange{"period", "ns", abi.MinPeriod, abi.MaxPeriod}).parse(cmp.Or(period, deadline)); err != nil {
		return err
	}
	if cl.deadline, err = (timeRange{"deadline", "ns", abi.MinRuntime, cl.period}).parse(cmp.Or(deadline, period)); err != nil {
		return fmt.Errorf("%w, the period", err)
	}
	if cl.runtime, err = (timeRange{"runtime", "ns", abi.MinRuntime, cl.deadline}).parse(c.value(runtimeFlag, "")); err != nil {
		return fmt.Errorf("%w, the deadline", err)
	}
	if most := cl.period * abi.MaxAdmittedPercent / 100; cl.runtime > most {
		return usagef("runtime %s is more than the %d%% of a CPU that DEADLINE tasks may have; with this period the most is %s", brief(cl.runtime), abi.MaxAdmittedPercent, brief(most))
	}
	return nil
}

func classColumns() []table.Column[change] {
	return []table.Column[change]{
		{Key: "class", Heading: "CLASS", Left: true, Cell: func(ch change) table.Cell { return table.String(abi.PolicyNames[ch.new.Policy]) }},
		{Key: "priority", Heading: "PRI", Cell: func(ch change) table.Cell { return table.Int(ch.new.Priority).OrDash() }},
		{Key: "runtime_us", Heading: "RUNTIME", Cell: func(ch change) table.Cell { return table.Micros(ch.new.Runtime).OrDash() }},
		{Key: "deadline_us", Heading: "DEADLINE", Cell: func(ch change) table.Cell { return table.Micros(ch.new.Deadline).OrDash() }},
		{Key: "period_us", Heading: "PERIOD", Cell: func(ch change) table.Cell { return table.Micros(ch.new.Period).OrDash() }},
		{Key: "reset_on_fork", Heading: "RESET", Left: true, Cell: func(ch change) table.Cell { return table.Bool(ch.new.ResetOnFork) }},
	}
}

func showPriorities(c *call) error {
	limit := func(pick func(low, high abi.Priority) abi.Priority) func(policyFlag) table.Cell {
		return func(f policyFlag) table.Cell { return table.Int(pick(priorityRange(f.policy))) }
	}
	return newTable(c, []table.Column[policyFlag]{
		{Key: "class", Heading: "CLASS", Left: true, Cell: func(f policyFlag) table.Cell { return table.String(abi.PolicyNames[f.policy]) }},
		{Key: "min_priority", Heading: "MIN", Cell: limit(func(low, _ abi.Priority) abi.Priority { return low })},
		{Key: "max_priority", Heading: "MAX", Cell: limit(func(_, high abi.Priority) abi.Priority { return high })},
	}).Print(policyFlags...)
}
