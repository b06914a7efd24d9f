package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// The commands here show and set what all CPUs share.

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
	type request = abi.SetSleepRule
	columns := []table.Column[request]{
		{Key: "rule", Heading: "SLEEP RULE", Left: true, Cell: func(s request) table.Cell { return table.String(sleepRules[s.Rule]) }},
		{Key: "old_rule", Heading: "WAS", Left: true, Cell: func(s request) table.Cell { return table.String(sleepRules[s.Old]) }},
	}
	if len(c.args) == 0 {
		system, err := readSystem(c.kernel)
		if err != nil {
			return err
		}
		return newTable(c, columns[:1]).Print(request{Rule: system.SleepRule})
	}
	rule := slices.Index(sleepRules, strings.ToLower(c.args[0]))
	if rule < 0 {
		return usagef("unknown rule %q; the rules are %s", c.args[0], strings.Join(sleepRules, " and "))
	}
	s := request{Rule: abi.SleepRule(rule)}
	if err := c.kernel.SetSleepRule(&s); err != nil {
		return err
	}
	return newTable(c, columns).Print(s)
}

func policyCommand() *command {
	return &command{
		name: "sched policy", args: "[rr|eevdf]", max: 1,
		flags:   []flag{jsonFlag},
		summary: "show or set how fair tasks share a CPU",
		detail: fmt.Sprintf(`Show or set how OTHER, BATCH and IDLE tasks share a CPU. rr is plain round robin
in turns of %v, which ignores their settings. It is there to compare with:
try sched probe under each.`, abi.BaselineTurn),
		choices: func(*shell, []string) []string { return []string{eevdfPolicy, roundRobinPolicy} },
		run:     policy,
	}
}

func policy(c *call) error {
	system, err := readSystem(c.kernel)
	if err != nil {
		return err
	}
	old := fairPolicy(system.RoundRobin)
	columns := []table.Column[string]{
		{Key: "policy", Heading: "POLICY", Left: true, Cell: table.String},
		{Key: "old_policy", Heading: "WAS", Left: true, Cell: func(string) table.Cell { return table.String(old) }},
	}
	if len(c.args) == 0 {
		return newTable(c, columns[:1]).Print(old)
	}
	name := strings.ToLower(c.args[0])
	if name != eevdfPolicy && name != roundRobinPolicy {
		return usagef("unknown policy %q; the policies are %s and %s, and chrt sets a task's class", c.args[0], eevdfPolicy, roundRobinPolicy)
	}
	tasks, err := allTasks(c.kernel)
	if err == nil {
		err = c.kernel.Tune(&abi.Tune{SetRoundRobin: true, RoundRobin: name == roundRobinPolicy})
	}
	if err != nil {
		return err
	}
	if name == roundRobinPolicy && slices.ContainsFunc(tasks, needsEEVDF) {
		c.warn(roundRobinCaveat)
	}
	return newTable(c, columns).Print(name)
}

// needsEEVDF reports whether t has a setting that round robin ignores.
func needsEEVDF(t abi.Task) bool {
	return t.Policy.IsFair() && (t.Policy != abi.PolicyOther || t.Nice != 0 || t.Slice != abi.DefaultSlice || t.Group != 0)
}

// noLimit is the runtime of a Reserve that reserves nothing.
const noLimit = "-1"

func reserveCommand() *command {
	return &command{
		name: "sched rt", args: "[runtime [period]]", max: 2, timed: true,
		flags:   []flag{jsonFlag},
		summary: "show or set the limit on real-time tasks",
		detail: fmt.Sprintf(`Show or set the runtime that FIFO and RR tasks get in each period, on a CPU
where fair tasks wait. Bare numbers are microseconds, and %s is no limit.
RESERVE is what that leaves. ADMITTED%% is promised to DEADLINE tasks, up to %d.`, noLimit, abi.MaxAdmittedPercent),
		run: reserve,
	}
}

func reserve(c *call) error {
	now, err := readSituation(c.kernel)
	if err == nil && len(c.args) > 0 {
		err = setReserve(c, &now)
	}
	if err != nil {
		return err
	}
	stats, err := readCPUStats(c.kernel)
	if err != nil {
		return err
	}
	r := now.system.Reserve
	runtime := table.Micros(r.Runtime)
	if r.Runtime < 0 {
		runtime = table.Int(-1).As("no limit")
	}
	return newTable(c, []table.Column[abi.CPUStats]{
		{Key: "cpu", Heading: "CPU", Cell: func(s abi.CPUStats) table.Cell { return table.Int(s.CPU) }},
		{Key: "runtime_us", Heading: "RUNTIME", Cell: func(abi.CPUStats) table.Cell { return runtime }},
		{Key: "period_us", Heading: "PERIOD", Cell: func(abi.CPUStats) table.Cell { return table.Micros(r.Period) }},
		{Key: "reserve_us", Heading: "RESERVE", Cell: func(abi.CPUStats) table.Cell { return table.Micros(fairReserve(r)).OrDash() }},
		{Key: "admitted_percent", Heading: "ADMITTED%", Cell: func(s abi.CPUStats) table.Cell { return table.Ratio(s.Admitted, time.Second, 100) }},
	}).Print(stats...)
}

// setReserve sets the reserve that the arguments give, in the kernel and in now.
func setReserve(c *call, now *situation) (err error) {
	r := &now.system.Reserve
	if len(c.args) > 1 {
		if r.Period, err = (timeRange{"period", "us", abi.MinReservePeriod, abi.MaxReservePeriod}).parse(c.args[1]); err != nil {
			return err
		}
	}
	if c.args[0] == noLimit {
		r.Runtime = -1
	} else if r.Runtime, err = (timeRange{"runtime", "us", 0, r.Period}).parse(c.args[0]); err != nil {
		return fmt.Errorf("%w, the period, or %s for no limit", err, noLimit)
	}
	tasks, err := allTasks(c.kernel)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		if hog := now.hogCaveat(t); hog != "" {
			c.warn(hog)
			break
		}
	}
	return c.kernel.Tune(&abi.Tune{SetReserve: true, Reserve: *r})
}
