package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// A policyFlag chooses a policy.
type policyFlag struct {
	interp.Flag
	policy abi.Policy
}

var (
	policyFlags = []policyFlag{
		{interp.Flag{Name: "-o", Long: "--other", Help: "share by nice, as tasks do at first"}, abi.PolicyOther},
		{interp.Flag{Name: "-b", Long: "--batch", Help: "the same share, but do not preempt on waking"}, abi.PolicyBatch},
		{interp.Flag{Name: "-i", Long: "--idle", Help: "a tiny share, and give way at once"}, abi.PolicyIdle},
		{interp.Flag{Name: "-f", Long: "--fifo", Help: "real-time: run until sleeping or outranked"}, abi.PolicyFIFO},
		{interp.Flag{Name: "-r", Long: "--rr", Help: "real-time, in turns with equals (the default)"}, abi.PolicyRR},
		{interp.Flag{Name: "-d", Long: "--deadline", Help: "a runtime in every period, before all others"}, abi.PolicyDeadline},
	}
	runtimeFlag  = interp.Flag{Name: "-T", Long: "--sched-runtime", Value: "NS", Help: "the runtime for -d, or the slice for -o and -b"}
	deadlineFlag = interp.Flag{Name: "-D", Long: "--sched-deadline", Value: "NS", Help: "when in the period it is due (default: the period)"}
	periodFlag   = interp.Flag{Name: "-P", Long: "--sched-period", Value: "NS", Help: "the period (default: the deadline)"}
	resetFlag    = interp.Flag{Name: "-R", Long: "--reset-on-fork", Help: "new threads are not real-time; -d implies it"}
	limitsFlag   = interp.Flag{Name: "-m", Long: "--max", Help: "show each policy's range of priorities"}
	pidFlag      = interp.Flag{Name: "-p", Long: "--pid", Help: "show or change the task that the last argument names"}
)

// Chrt returns the command chrt.
func Chrt() *interp.Command {
	var flags []interp.Flag
	for _, f := range policyFlags {
		flags = append(flags, f.Flag)
	}
	return &interp.Command{
		Name: "chrt", Args: "[PRIO] PROGRAM...", Max: 2,
		Flags:   append(flags, runtimeFlag, deadlineFlag, periodFlag, resetFlag, pidFlag, interp.AllThreadsFlag, limitsFlag, interp.JSONFlag),
		Summary: "show or set a class, or start a program in one",
		Detail: fmt.Sprintf(`Start a program, or spin, in a scheduling class. PRIO is from %d to %d for -f and
-r, and 0 or left out for the rest. A class may be named, as in chrt fifo 50.

  chrt -f 50 PROGRAM                chrt -p <pid>          shows a task's class
  chrt -d -T 10ms -P 50ms PROGRAM   chrt -fap 50 <pid>     sets a program's`, abi.MinPriority, abi.MaxPriority),
		Wraps:     func(c *interp.Call) bool { return !c.Has(pidFlag) },
		FlagAlias: policyByName,
		Choices:   interp.JobChoices,
		Run:       chrt,
	}
}

// policyByName takes a first word such as fifo or SCHED_FIFO for that policy's flag.
// No program can stand there, since the default policy needs a priority.
func policyByName(c *interp.Call, word string) string {
	name := strings.TrimPrefix(strings.ToUpper(word), "SCHED_")
	for _, f := range policyFlags {
		if name == abi.PolicyNames[f.policy] && len(c.Args)+len(chosenPolicies(c)) == 0 {
			return f.Name
		}
	}
	return word
}

func chrt(c *interp.Call) error {
	args := c.Args
	switch {
	case c.Has(limitsFlag) && len(args)+len(c.Wrapped) > 0:
		return c.Misused("-m takes no arguments")
	case c.Has(limitsFlag):
		return showPriorities(c)
	case !c.Has(pidFlag) && len(c.Wrapped) == 0:
		return c.Misused("it needs a program, or -p and a pid")
	case !c.Has(pidFlag):
		s, err := parseClass(c, args)
		if err != nil {
			return err
		}
		return c.StartWith(s)
	case len(args) == 0:
		return c.Misused("-p needs a pid")
	case len(args) == 1 && len(chosenPolicies(c)) == 0 && !slices.ContainsFunc([]interp.Flag{runtimeFlag, deadlineFlag, periodFlag, resetFlag}, c.Has):
		return showTasks(c, args[0], classColumns())
	}
	last := len(args) - 1
	s, err := parseClass(c, args[:last])
	if err != nil {
		return err
	}
	return changeTasks(c, s, args[last:], append(classColumns(),
		table.Column[setting.Change]{Key: "old_class", Heading: "WAS", Left: true, Cell: func(ch setting.Change) table.Cell { return format.ClassCell(ch.Old.Policy, ch.Old.Priority) }},
		table.Column[setting.Change]{Key: "old_priority", Cell: func(ch setting.Change) table.Cell { return table.Int(ch.Old.Priority) }},
	)...)
}

func chosenPolicies(c *interp.Call) []policyFlag {
	return slices.DeleteFunc(slices.Clone(policyFlags), func(f policyFlag) bool { return !c.Has(f.Flag) })
}

// parseClass returns what the flags ask for, with the priority in args if there is one.
func parseClass(c *interp.Call, args []string) (s setting.Setting, err error) {
	cl := sys.Class{Policy: abi.PolicyRR, ResetOnFork: c.Has(resetFlag)}
	if chosen := chosenPolicies(c); len(chosen) > 1 {
		return s, exit.Usagef("%s and %s are different policies; choose one", chosen[0].Name, chosen[1].Name)
	} else if len(chosen) == 1 {
		cl.Policy = chosen[0].policy
	}
	if cl.Priority, err = parsePriority(cl.Policy, args); err != nil {
		return s, err
	}
	switch {
	case cl.Policy == abi.PolicyDeadline:
		cl.ResetOnFork = true // or it could start no thread, and every Go program does
		err = parseBudget(c, &cl)
	case c.Has(deadlineFlag) || c.Has(periodFlag) || c.Has(runtimeFlag) && !sys.WeighsNice(cl.Policy):
		err = exit.Usagef("%s has no runtime, deadline or period; -T, -D and -P go with -d", abi.PolicyNames[cl.Policy])
	case c.Has(runtimeFlag):
		inNanoseconds := sliceRange
		inNanoseconds.Unit = "ns"
		slice, err := inNanoseconds.Parse(c.Value(runtimeFlag, ""))
		return setting.Class(cl).Then(setting.Slice(slice)), err
	}
	return setting.Class(cl), err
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
		return 0, exit.Usagef("%s needs a priority; the range is %d to %d", abi.PolicyNames[p], low, high)
	case len(args) == 0:
		return 0, nil
	}
	priority, err := parse.Int(abi.PolicyNames[p]+" priority", args[0], low, high)
	if err != nil && !p.IsRealTime() {
		err = exit.Usagef("%s takes only priority 0, not %q; %d to %d are for -f and -r", abi.PolicyNames[p], args[0], abi.MinPriority, abi.MaxPriority)
	}
	return priority, err
}

// parseBudget fills in a DEADLINE class's times.
func parseBudget(c *interp.Call, cl *sys.Class) (err error) {
	if !c.Has(runtimeFlag) || !c.Has(periodFlag) && !c.Has(deadlineFlag) {
		return exit.Usagef("DEADLINE needs a runtime and a period, as in -T 10ms -P 50ms")
	}
	deadline, period := c.Value(deadlineFlag, ""), c.Value(periodFlag, "")
	if cl.Period, err = parse.Time("period", "ns", abi.MinPeriod, abi.MaxPeriod).Parse(cmp.Or(period, deadline)); err != nil {
		return err
	}
	if cl.Deadline, err = parse.Time("deadline", "ns", abi.MinRuntime, cl.Period).Parse(cmp.Or(deadline, period)); err != nil {
		return fmt.Errorf("%w, the period", err)
	}
	if cl.Runtime, err = parse.Time("runtime", "ns", abi.MinRuntime, cl.Deadline).Parse(c.Value(runtimeFlag, "")); err != nil {
		return fmt.Errorf("%w, the deadline", err)
	}
	if most := cl.Period * abi.MaxAdmittedPercent / 100; cl.Runtime > most {
		return exit.Usagef("runtime %s is more than the %d%% of a CPU that DEADLINE tasks may have; with this period the most is %s", format.Duration(cl.Runtime), abi.MaxAdmittedPercent, format.Duration(most))
	}
	return nil
}

func classColumns() []table.Column[setting.Change] {
	return []table.Column[setting.Change]{
		{Key: "class", Heading: "CLASS", Left: true, Cell: func(ch setting.Change) table.Cell { return table.String(abi.PolicyNames[ch.New.Policy]) }},
		{Key: "priority", Heading: "PRI", Cell: func(ch setting.Change) table.Cell { return table.Int(ch.New.Priority).OrDash() }},
		{Key: "runtime_us", Heading: "RUNTIME", Cell: func(ch setting.Change) table.Cell { return table.Micros(ch.New.Runtime).OrDash() }},
		{Key: "deadline_us", Heading: "DEADLINE", Cell: func(ch setting.Change) table.Cell { return table.Micros(ch.New.Deadline).OrDash() }},
		{Key: "period_us", Heading: "PERIOD", Cell: func(ch setting.Change) table.Cell { return table.Micros(ch.New.Period).OrDash() }},
		{Key: "reset_on_fork", Heading: "RESET", Left: true, Cell: func(ch setting.Change) table.Cell { return table.Bool(ch.New.ResetOnFork) }},
	}
}

func showPriorities(c *interp.Call) error {
	limit := func(pick func(low, high abi.Priority) abi.Priority) func(policyFlag) table.Cell {
		return func(f policyFlag) table.Cell { return table.Int(pick(priorityRange(f.policy))) }
	}
	return interp.NewTable(c, []table.Column[policyFlag]{
		{Key: "class", Heading: "CLASS", Left: true, Cell: func(f policyFlag) table.Cell { return table.String(abi.PolicyNames[f.policy]) }},
		{Key: "min_priority", Heading: "MIN", Cell: limit(func(low, _ abi.Priority) abi.Priority { return low })},
		{Key: "max_priority", Heading: "MAX", Cell: limit(func(_, high abi.Priority) abi.Priority { return high })},
	}).Print(policyFlags...)
}
