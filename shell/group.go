package main

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	weightFlag      = flag{name: "-weight", value: "N", help: fmt.Sprintf("%d to %d; a nice 0 task has %d, as a group does at first", abi.MinGroupWeight, abi.MaxGroupWeight, abi.DefaultGroupWeight)}
	quotaFlag       = flag{name: "-quota", value: "US", help: "CPU time in each period, on all CPUs together, or max"}
	quotaPeriodFlag = flag{name: "-period", value: "US", help: fmt.Sprintf("%v (at first %v)", quotaPeriodRange, abi.DefaultQuotaPeriod)}

	quotaPeriodRange = timeRange{"period", "us", abi.MinQuotaPeriod, abi.MaxQuotaPeriod}
)

func groupCommand() *command {
	settings := []flag{weightFlag, quotaFlag, quotaPeriodFlag, jsonFlag}
	return &command{
		name: "group", flags: []flag{jsonFlag},
		summary: "share the CPUs among groups of tasks",
		detail: fmt.Sprintf(`A group competes as one task would, by its weight, and a quota holds it back
even on an idle CPU. Both bind only OTHER, BATCH and IDLE tasks. Groups nest %d
deep, as in batch/night, and %s is the top level. Alone, group lists them.`, abi.MaxGroupDepth, topLevel),
		subs: []*command{
			{name: "group create", args: "NAME", min: 1, max: 1, flags: settings, summary: "make a group", run: createGroup},
			{name: "group set", args: "NAME", min: 1, max: 1, flags: settings, summary: "change a group's weight or quota", choices: groupChoices, run: setGroup},
			{
				name: "group move", args: "NAME <pid>...", min: 2, max: math.MaxInt, flags: []flag{allThreadsFlag, jsonFlag},
				summary: "put tasks in a group, or in " + topLevel + " to leave", choices: groupChoices, run: moveToGroup,
			},
			{
				name: "group run", args: "NAME PROGRAM...", min: 1, max: 1, summary: "start a program, or spin, in a group",
				wraps: func(c *call) bool { return len(c.args) > 0 }, choices: groupChoices, run: runInGroup,
			},
			{name: "group list", flags: []flag{jsonFlag}, summary: "list the groups, with their use of the CPU", run: listGroups},
			{name: "group remove", args: "NAME", min: 1, max: 1, summary: "remove an empty group", standsIn: []string{"rm", "delete"}, choices: groupChoices, run: removeGroup},
		},
		run: listGroups,
	}
}

func groupChoices(sh *shell, args []string) []string {
	if len(args) > 0 {
		return sh.jobs.names()
	}
	set, _ := readGroups(sh.kernel) // without them there is nothing to offer
	return set.names()
}

// namedGroup returns the group that the first argument names, and all of them.
func namedGroup(c *call) (g abi.Groups, set groupSet, err error) {
	if hasTasks := len(c.args)+len(c.wrapped) > 1; c.args[0] == topLevel && !hasTasks {
		return g, nil, usagef("%s is the top level, which is always there and has no settings", topLevel)
	}
	if set, err = readGroups(c.kernel); err == nil {
		g, err = set.find(c.args[0])
	}
	return g, set, err
}

func moveToGroup(c *call) error {
	g, set, err := namedGroup(c)
	if err != nil {
		return err
	}
	return changeTasks(c, groupSetting(g), c.args[1:], oldAndNew("group", "GROUP", func(t abi.Task) table.Cell { return table.String(set.name(t.Group)).OrDash() })...)
}

func runInGroup(c *call) error {
	g, _, err := namedGroup(c)
	if err != nil {
		return err
	}
	return c.startWith(groupSetting(g))
}

func createGroup(c *call) error {
	return configureGroup(c, abi.CreateGroup, abi.GroupSettings{Weight: abi.DefaultGroupWeight, Period: abi.DefaultQuotaPeriod})
}

func setGroup(c *call) error {
	g, _, err := namedGroup(c)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc([]flag{weightFlag, quotaFlag, quotaPeriodFlag}, c.has) {
		return c.misused("there is nothing to set")
	}
	return configureGroup(c, abi.SetGroup, g.Settings)
}

func removeGroup(c *call) error {
	if _, _, err := namedGroup(c); err != nil {
		return err
	}
	return askGroup(c, abi.RemoveGroup, abi.GroupSettings{})
}

// configureGroup creates or sets the group, with the flags on top of s, and shows it.
func configureGroup(c *call, action abi.GroupAction, s abi.GroupSettings) error {
	if err := parseGroupSettings(c, &s); err != nil {
		return err
	}
	if err := askGroup(c, action, s); err != nil {
		return err
	}
	g, _, err := namedGroup(c)
	if err == nil {
		err = warnOfGroup(c, g)
	}
	if err != nil {
		return err
	}
	return printGroups(c, g)
}

func parseGroupSettings(c *call, s *abi.GroupSettings) (err error) {
	if s.Weight, err = parseInt("weight", c.value(weightFlag, fmt.Sprint(s.Weight)), abi.MinGroupWeight, abi.MaxGroupWeight); err != nil {
		return err
	}
	if s.Period, err = quotaPeriodRange.parse(c.value(quotaPeriodFlag, s.Period.String())); err != nil {
		return err
	}
	// A quota that stays is checked too, since its range moves with the period.
	if word := c.value(quotaFlag, s.Quota.String()); strings.EqualFold(word, "max") || word == "-1" || !c.has(quotaFlag) && s.Quota == 0 {
		s.Quota = 0
	} else if s.Quota, err = (timeRange{"quota", "us", abi.MinQuota, abi.MaxCPUs * s.Period}).parse(word); err != nil {
		return fmt.Errorf("%w, or max", err)
	}
	return nil
}

// askGroup has the kernel act on the group that the first argument names.
func askGroup(c *call, action abi.GroupAction, s abi.GroupSettings) error {
	word := c.args[0]
	name := strings.Trim(word, "/")
	p, fits := abi.GroupPathOf(name)
	if !fits {
		return usagef("the name has %d bytes, and the most is %d", len(name), len(p))
	}
	switch err := c.kernel.Group(&abi.Group{Action: action, Path: p, Settings: s}); {
	case err == syscall.EINVAL:
		return usagef("%q cannot name a group; use letters, digits, '.', '_' and '-', with '/' between levels", word)
	case err == syscall.ELOOP:
		return usagef("%s is nested %d deep; the range is 1 to %d", name, strings.Count(name, "/")+1, abi.MaxGroupDepth)
	case err == syscall.EEXIST:
		return fmt.Errorf("%s exists already; group set changes it", name)
	case err == syscall.ENOSPC:
		return fmt.Errorf("there are %d groups, which is the most", abi.MaxGroups)
	case err == syscall.ENOENT && action == abi.CreateGroup:
		return fmt.Errorf("no group is named %q; create it before %s", path.Dir(name), name)
	case err == syscall.ENOENT, err == syscall.EBUSY:
		return explainGroup(c)
	default:
		return err
	}
}

// explainGroup says that the named group is missing, or what keeps it in use.
func explainGroup(c *call) error {
	g, set, err := namedGroup(c)
	if err != nil {
		return err
	}
	name := groupName(g)
	if inner := slices.DeleteFunc(set.names(), func(other string) bool { return !strings.HasPrefix(other, name+"/") }); len(inner) > 0 {
		return fmt.Errorf("%s is in use; first remove %s", name, abridged(inner))
	}
	tasks, err := allTasks(c.kernel)
	if err != nil {
		return err
	}
	tasks = slices.DeleteFunc(tasks, func(t abi.Task) bool { return t.Group != g.After })
	return fmt.Errorf("%s is in use by %s (%s); first kill them, or group move them to %s", name, plural(len(tasks), "task"), idRanges(tasks), topLevel)
}

// warnOfGroup says where g's settings will not bind.
func warnOfGroup(c *call, g abi.Groups) error {
	now, err := readSituation(c.kernel)
	if err != nil {
		return err
	}
	if now.system.RoundRobin {
		c.warn(roundRobinCaveat)
	}
	if c.has(quotaPeriodFlag) && g.Settings.Quota == 0 {
		c.warn("a period has no effect without -quota")
	}
	tasks, err := allTasks(c.kernel)
	for _, t := range tasks {
		if caveat := now.groupCaveat(ofGroup, t); caveat != "" && strings.HasPrefix(now.groups.name(t.Group)+"/", groupName(g)+"/") {
			c.warn(caveat)
			break
		}
	}
	return err
}

func listGroups(c *call) error {
	set, err := readGroups(c.kernel)
	if err != nil {
		return err
	}
	return printGroups(c, set.sorted()...)
}

func printGroups(c *call, groups ...abi.Groups) error {
	return newTable(c, []table.Column[abi.Groups]{
		{Key: "group", Heading: "GROUP", Left: true, Cell: func(g abi.Groups) table.Cell { return table.String(groupName(g)) }},
		{Key: "weight", Heading: "WEIGHT", Cell: func(g abi.Groups) table.Cell { return table.Int(g.Settings.Weight) }},
		{Key: "quota_us", Heading: "QUOTA", Cell: func(g abi.Groups) table.Cell { return table.Micros(g.Settings.Quota).OrDash() }},
		{Key: "period_us", Heading: "PERIOD", Cell: func(g abi.Groups) table.Cell { return table.Micros(g.Settings.Period) }},
		{Key: "tasks", Heading: "TASKS", Cell: func(g abi.Groups) table.Cell { return table.Int(g.Tasks) }},
		{Key: "cpu_time_ms", Heading: "TIME", Cell: func(g abi.Groups) table.Cell { return table.Millis(g.Usage) }},
		{Key: "throttles", Heading: "THROTTLES", Cell: func(g abi.Groups) table.Cell { return table.Int(g.Throttles) }},
	}).Print(groups...)
}
