package main

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// topLevel stands for no group, wherever a task can be put.
const topLevel = "/"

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

// A groupSet holds every group by id. The top level reads as the zero value.
type groupSet map[abi.GroupID]abi.Groups

func (sh *shell) groups() (groupSet, error) {
	set := make(groupSet)
	for g := (abi.Groups{}); ; set[g.After] = g {
		if err := sh.kernel.Groups(&g); err == syscall.ENOENT {
			return set, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func groupName(g abi.Groups) string { return string(g.Path.Bytes()) }

func (set groupSet) name(id abi.GroupID) string { return groupName(set[id]) }

func (set groupSet) cell(id abi.GroupID) table.Cell { return table.String(set.name(id)).OrDash() }

// sorted returns the groups, each before those that are in it.
func (set groupSet) sorted() []abi.Groups {
	return slices.SortedFunc(maps.Values(set), func(a, b abi.Groups) int {
		return slices.Compare(strings.Split(groupName(a), "/"), strings.Split(groupName(b), "/"))
	})
}

func (set groupSet) names() []string {
	var names []string
	for _, g := range set.sorted() {
		names = append(names, groupName(g))
	}
	return names
}

// find returns the group that word names, which may be the top level.
func (set groupSet) find(word string) (abi.Groups, error) {
	if word == topLevel {
		return abi.Groups{}, nil
	}
	for _, g := range set {
		if groupName(g) == strings.Trim(word, "/") {
			return g, nil
		}
	}
	if len(set) == 0 {
		return abi.Groups{}, fmt.Errorf("no group is named %q; there are none until group create makes one", word)
	}
	return abi.Groups{}, fmt.Errorf("no group is named %q; the groups are %s", word, abridged(set.names()))
}

func groupChoices(sh *shell, args []string) []string {
	if len(args) > 0 {
		return sh.jobs.names()
	}
	set, _ := sh.groups() // without them there is nothing to offer
	return set.names()
}

// namedGroup returns the group that the first argument names, and all of them.
func (c *call) namedGroup() (g abi.Groups, set groupSet, err error) {
	if hasTasks := len(c.args)+len(c.wrapped) > 1; c.args[0] == topLevel && !hasTasks {
		return g, nil, usagef("%s is the top level, which is always there and has no settings", topLevel)
	}
	if set, err = c.groups(); err == nil {
		g, err = set.find(c.args[0])
	}
	return g, set, err
}

func groupSetting(g abi.Groups) setting {
	return setting{ofGroup, func(t *abi.Task) { t.Group = g.After }}
}

func moveToGroup(c *call) error {
	g, set, err := c.namedGroup()
	if err != nil {
		return err
	}
	return c.change(groupSetting(g), c.args[1:], oldAndNew("group", "GROUP", func(t abi.Task) table.Cell { return set.cell(t.Group) })...)
}

func runInGroup(c *call) error {
	g, _, err := c.namedGroup()
	if err != nil {
		return err
	}
	return c.startWith(groupSetting(g))
}

func createGroup(c *call) error {
	return c.configureGroup(abi.CreateGroup, abi.GroupSettings{Weight: abi.DefaultGroupWeight, Period: abi.DefaultQuotaPeriod})
}

func setGroup(c *call) error {
	g, _, err := c.namedGroup()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc([]flag{weightFlag, quotaFlag, quotaPeriodFlag}, c.has) {
		return c.misused("there is nothing to set")
	}
	return c.configureGroup(abi.SetGroup, g.Settings)
}

func removeGroup(c *call) error {
	if _, _, err := c.namedGroup(); err != nil {
		return err
	}
	return c.askGroup(abi.RemoveGroup, abi.GroupSettings{})
}

// configureGroup creates or sets the group, with the flags on top of s, and shows it.
func (c *call) configureGroup(action abi.GroupAction, s abi.GroupSettings) error {
	if err := c.parseGroupSettings(&s); err != nil {
		return err
	}
	if err := c.askGroup(action, s); err != nil {
		return err
	}
	g, _, err := c.namedGroup()
	if err == nil {
		err = c.warnOfGroup(g)
	}
	if err != nil {
		return err
	}
	return c.printGroups(g)
}

func (c *call) parseGroupSettings(s *abi.GroupSettings) (err error) {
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
func (c *call) askGroup(action abi.GroupAction, s abi.GroupSettings) error {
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
		return c.explainGroup()
	default:
		return err
	}
}

// explainGroup says that the named group is missing, or what keeps it in use.
func (c *call) explainGroup() error {
	g, set, err := c.namedGroup()
	if err != nil {
		return err
	}
	name := groupName(g)
	if inner := slices.DeleteFunc(set.names(), func(other string) bool { return !strings.HasPrefix(other, name+"/") }); len(inner) > 0 {
		return fmt.Errorf("%s is in use; first remove %s", name, abridged(inner))
	}
	tasks, err := c.tasks()
	if err != nil {
		return err
	}
	tasks = slices.DeleteFunc(tasks, func(t abi.Task) bool { return t.Group != g.After })
	return fmt.Errorf("%s is in use by %s (%s); first kill them, or group move them to %s", name, plural(len(tasks), "task"), idRanges(tasks), topLevel)
}

// warnOfGroup says where g's settings will not bind.
func (c *call) warnOfGroup(g abi.Groups) error {
	now, err := c.situation()
	if err != nil {
		return err
	}
	if now.system.RoundRobin {
		c.warn(c.command.name, roundRobinCaveat)
	}
	if c.has(quotaPeriodFlag) && g.Settings.Quota == 0 {
		c.warn(c.command.name, "a period has no effect without -quota")
	}
	tasks, err := c.tasks()
	for _, t := range tasks {
		if caveat := now.groupCaveat(ofGroup, t); caveat != "" && strings.HasPrefix(now.groups.name(t.Group)+"/", groupName(g)+"/") {
			c.warn(c.command.name, caveat)
			break
		}
	}
	return err
}

func listGroups(c *call) error {
	set, err := c.groups()
	if err != nil {
		return err
	}
	return c.printGroups(set.sorted()...)
}

func (c *call) printGroups(groups ...abi.Groups) error {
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
