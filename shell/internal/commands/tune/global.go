package tune

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// The commands here show and set what all CPUs share.

// SleepRule returns the command sched sleep.
func SleepRule() *interp.Command {
	return &interp.Command{
		Name: "sched sleep", Args: "[carry|credit]", Max: 1,
		Flags:   []interp.Flag{interp.JSONFlag},
		Summary: "show or set what a sleeper comes back with",
		Detail: `Show or set what a sleeper comes back with. Under carry, the classic rule, it
keeps the lag that it left with. Under credit, the default, it also earns a
bounded credit while it sleeps, so that it seldom waits when it wakes.`,
		Choices: func(*interp.Shell, []string) []string { return slices.Clone(format.SleepRules) },
		Run:     sleepRule,
	}
}

func sleepRule(c *interp.Call) error {
	type request = abi.SetSleepRule
	columns := []table.Column[request]{
		{Key: "rule", Heading: "SLEEP RULE", Left: true, Cell: func(s request) table.Cell { return table.String(format.SleepRules[s.Rule]) }},
		{Key: "old_rule", Heading: "WAS", Left: true, Cell: func(s request) table.Cell { return table.String(format.SleepRules[s.Old]) }},
	}
	if len(c.Args) == 0 {
		system, err := sys.ReadSystem(c.Kernel)
		if err != nil {
			return err
		}
		return interp.NewTable(c, columns[:1]).Print(request{Rule: system.SleepRule})
	}
	rule := slices.Index(format.SleepRules, strings.ToLower(c.Args[0]))
	if rule < 0 {
		return exit.Usagef("unknown rule %q; the rules are %s", c.Args[0], strings.Join(format.SleepRules, " and "))
	}
	s := request{Rule: abi.SleepRule(rule)}
	if err := c.Kernel.SetSleepRule(&s); err != nil {
		return err
	}
	return interp.NewTable(c, columns).Print(s)
}

// Policy returns the command sched policy.
func Policy() *interp.Command {
	return &interp.Command{
		Name: "sched policy", Args: "[rr|eevdf]", Max: 1,
		Flags:   []interp.Flag{interp.JSONFlag},
		Summary: "show or set how fair tasks share a CPU",
		Detail: fmt.Sprintf(`Show or set how OTHER, BATCH and IDLE tasks share a CPU. rr is plain round robin
in turns of %v, which ignores their settings. It is there to compare with:
try sched probe under each.`, abi.BaselineQuantum),
		Choices: func(*interp.Shell, []string) []string { return []string{format.EEVDF, format.RoundRobin} },
		Run:     policy,
	}
}

func policy(c *interp.Call) error {
	system, err := sys.ReadSystem(c.Kernel)
	if err != nil {
		return err
	}
	old := format.FairPolicy(system.RoundRobin)
	columns := []table.Column[string]{
		{Key: "policy", Heading: "POLICY", Left: true, Cell: table.String},
		{Key: "old_policy", Heading: "WAS", Left: true, Cell: func(string) table.Cell { return table.String(old) }},
	}
	if len(c.Args) == 0 {
		return interp.NewTable(c, columns[:1]).Print(old)
	}
	name := strings.ToLower(c.Args[0])
	if name != format.EEVDF && name != format.RoundRobin {
		return exit.Usagef("unknown policy %q; the policies are %s and %s, and chrt sets a task's class", c.Args[0], format.EEVDF, format.RoundRobin)
	}
	tasks, err := sys.AllTasks(c.Kernel)
	if err == nil {
		err = c.Kernel.Tune(&abi.Tune{SetRoundRobin: true, RoundRobin: name == format.RoundRobin})
	}
	if err != nil {
		return err
	}
	if name == format.RoundRobin && slices.ContainsFunc(tasks, needsEEVDF) {
		c.Warn(setting.RoundRobinCaveat)
	}
	return interp.NewTable(c, columns).Print(name)
}

// needsEEVDF reports whether t has a setting that round robin ignores.
func needsEEVDF(t abi.Task) bool {
	return t.Policy.IsFair() && (t.Policy != abi.PolicyOther || t.Nice != 0 || t.Slice != abi.DefaultSlice || t.Group != 0)
}

// noLimit is the runtime of a Reserve that reserves nothing.
const noLimit = "-1"

// Reserve returns the command sched rt.
func Reserve() *interp.Command {
	return &interp.Command{
		Name: "sched rt", Args: "[runtime [period]]", Max: 2, Timed: true,
		Flags:   []interp.Flag{interp.JSONFlag},
		Summary: "show or set the limit on real-time tasks",
		Detail: fmt.Sprintf(`Show or set the runtime that FIFO and RR tasks get in each period, on a CPU
where fair tasks wait. Bare numbers are microseconds, and %s is no limit.
RESERVE is what that leaves. ADMITTED%% is promised to DEADLINE tasks, up to %d.`, noLimit, abi.MaxAdmittedPercent),
		Run: reserve,
	}
}

func reserve(c *interp.Call) error {
	now, err := setting.ReadSituation(c.Kernel)
	if err == nil && len(c.Args) > 0 {
		err = setReserve(c, &now)
	}
	if err != nil {
		return err
	}
	stats, err := sys.ReadCPUStats(c.Kernel)
	if err != nil {
		return err
	}
	r := now.System.Reserve
	runtime := table.Micros(r.Runtime)
	if r.Runtime < 0 {
		runtime = table.Int(-1).As("no limit")
	}
	return interp.NewTable(c, []table.Column[abi.CPUStats]{
		{Key: "cpu", Heading: "CPU", Cell: func(s abi.CPUStats) table.Cell { return table.Int(s.CPU) }},
		{Key: "runtime_us", Heading: "RUNTIME", Cell: func(abi.CPUStats) table.Cell { return runtime }},
		{Key: "period_us", Heading: "PERIOD", Cell: func(abi.CPUStats) table.Cell { return table.Micros(r.Period) }},
		{Key: "reserve_us", Heading: "RESERVE", Cell: func(abi.CPUStats) table.Cell { return table.Micros(setting.FairReserve(r)).OrDash() }},
		{Key: "admitted_percent", Heading: "ADMITTED%", Cell: func(s abi.CPUStats) table.Cell { return table.Ratio(s.Admitted, time.Second, 100) }},
	}).Print(stats...)
}

// setReserve sets the reserve that the arguments give, in the kernel and in now.
func setReserve(c *interp.Call, now *setting.Situation) (err error) {
	r := &now.System.Reserve
	if len(c.Args) > 1 {
		if r.Period, err = parse.Time("period", "us", abi.MinReservePeriod, abi.MaxReservePeriod).Parse(c.Args[1]); err != nil {
			return err
		}
	}
	if c.Args[0] == noLimit {
		r.Runtime = -1
	} else if r.Runtime, err = parse.Time("runtime", "us", 0, r.Period).Parse(c.Args[0]); err != nil {
		return fmt.Errorf("%w, the period, or %s for no limit", err, noLimit)
	}
	tasks, err := sys.AllTasks(c.Kernel)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		if hog := now.HogCaveat(t); hog != "" {
			c.Warn(hog)
			break
		}
	}
	return c.Kernel.Tune(&abi.Tune{SetReserve: true, Reserve: *r})
}
