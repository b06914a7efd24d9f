package tune

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	weightFlag      = interp.Flag{Name: "-weight", Value: "N", Help: fmt.Sprintf("%d to %d; a nice 0 task has %d, as a group does at first", abi.MinGroupWeight, abi.MaxGroupWeight, abi.DefaultGroupWeight)}
	quotaFlag       = interp.Flag{Name: "-quota", Value: "US", Help: "CPU time in each period, on all CPUs together, or max"}
	quotaPeriodFlag = interp.Flag{Name: "-period", Value: "US", Help: fmt.Sprintf("%v (at first %v)", quotaPeriodRange, abi.DefaultQuotaPeriod)}

	quotaPeriodRange = parse.Time("period", "us", abi.MinQuotaPeriod, abi.MaxQuotaPeriod)
)

// Group returns the command group.
func Group() *interp.Command {
	settings := []interp.Flag{weightFlag, quotaFlag, quotaPeriodFlag, interp.JSONFlag}
	return &interp.Command{
		Name: "group", Flags: []interp.Flag{interp.JSONFlag},
		Summary: "share the CPUs among groups of tasks",
		Detail: fmt.Sprintf(`A group competes as one task would, by its weight, and a quota holds it back
even on an idle CPU. Both bind only OTHER, BATCH and IDLE tasks. Groups nest %d
deep, as in batch/night, and %s is the top level. Alone, group lists them.`, abi.MaxGroupDepth, sys.TopLevel),
		Subs: []*interp.Command{
			{Name: "group create", Args: "NAME", Min: 1, Max: 1, Flags: settings, Summary: "make a group", Run: createGroup},
			{Name: "group set", Args: "NAME", Min: 1, Max: 1, Flags: settings, Summary: "change a group's weight or quota", Choices: groupChoices, Run: setGroup},
			{
				Name: "group move", Args: "NAME <pid>...", Min: 2, Max: math.MaxInt, Flags: []interp.Flag{interp.AllThreadsFlag, interp.JSONFlag},
				Summary: "put tasks in a group, or in " + sys.TopLevel + " to leave", Choices: groupChoices, Run: moveToGroup,
			},
			{
				Name: "group run", Args: "NAME PROGRAM...", Min: 1, Max: 1, Summary: "start a program, or spin, in a group",
				Wraps: func(c *interp.Call) bool { return len(c.Args) > 0 }, Choices: groupChoices, Run: runInGroup,
			},
			{Name: "group list", Flags: []interp.Flag{interp.JSONFlag}, Summary: "list the groups, with their use of the CPU", Run: listGroups},
			{Name: "group remove", Args: "NAME", Min: 1, Max: 1, Summary: "remove an empty group", SuggestFor: []string{"rm", "delete"}, Choices: groupChoices, Run: removeGroup},
		},
		Run: listGroups,
	}
}

func groupChoices(sh *interp.Shell, args []string) []string {
	if len(args) > 0 {
		return sh.Jobs.Names()
	}
	set, _ := sys.ReadGroups(sh.Kernel) // without them there is nothing to offer
	return set.Names()
}

// namedGroup returns the group that the first argument names, and all of them.
func namedGroup(c *interp.Call) (g abi.Groups, set sys.GroupSet, err error) {
	hasTasks := len(c.Args)+len(c.Wrapped) > 1
	if c.Args[0] == sys.TopLevel && !hasTasks {
		return g, nil, exit.Usagef("%s is the top level, which is always there and has no settings", sys.TopLevel)
	}
	if set, err = sys.ReadGroups(c.Kernel); err == nil {
		g, err = set.Find(c.Args[0])
	}
	return g, set, err
}

func moveToGroup(c *interp.Call) error {
	g, set, err := namedGroup(c)
	if err != nil {
		return err
	}
	return changeTasks(c, setting.Group(g), c.Args[1:], oldAndNew("group", "GROUP", func(t abi.Task) table.Cell { return table.String(set.Name(t.Group)).OrDash() })...)
}

func runInGroup(c *interp.Call) error {
	g, _, err := namedGroup(c)
	if err != nil {
		return err
	}
	return c.StartWith(setting.Group(g))
}

func createGroup(c *interp.Call) error {
	return configureGroup(c, abi.CreateGroup, abi.GroupSettings{Weight: abi.DefaultGroupWeight, Period: abi.DefaultQuotaPeriod})
}

func setGroup(c *interp.Call) error {
	g, _, err := namedGroup(c)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc([]interp.Flag{weightFlag, quotaFlag, quotaPeriodFlag}, c.Has) {
		return c.Misused("there is nothing to set")
	}
	return configureGroup(c, abi.SetGroup, g.Settings)
}

func removeGroup(c *interp.Call) error {
	if _, _, err := namedGroup(c); err != nil {
		return err
	}
	return askGroup(c, abi.RemoveGroup, abi.GroupSettings{})
}

// configureGroup creates or sets the group, with the flags on top of s, and shows it.
func configureGroup(c *interp.Call, action abi.GroupAction, s abi.GroupSettings) error {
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

func parseGroupSettings(c *interp.Call, s *abi.GroupSettings) (err error) {
	if s.Weight, err = parse.Int("weight", c.Value(weightFlag, fmt.Sprint(s.Weight)), abi.MinGroupWeight, abi.MaxGroupWeight); err != nil {
		return err
	}
	if s.Period, err = quotaPeriodRange.Parse(c.Value(quotaPeriodFlag, s.Period.String())); err != nil {
		return err
	}
	// A quota that stays is checked too, since its range moves with the period.
	word := c.Value(quotaFlag, s.Quota.String())
	if strings.EqualFold(word, "max") || word == "-1" || !c.Has(quotaFlag) && s.Quota == 0 {
		s.Quota = 0
	} else if s.Quota, err = parse.Time("quota", "us", abi.MinQuota, abi.MaxCPUs*s.Period).Parse(word); err != nil {
		return fmt.Errorf("%w, or max", err)
	}
	return nil
}

// askGroup has the kernel act on the group that the first argument names.
func askGroup(c *interp.Call, action abi.GroupAction, s abi.GroupSettings) error {
	word := c.Args[0]
	name := strings.Trim(word, "/")
	p, fits := abi.GroupPathOf(name)
	if !fits {
		return exit.Usagef("the name has %d bytes, and the most is %d", len(name), len(p))
	}
	err := c.Kernel.Group(&abi.Group{Action: action, Path: p, Settings: s})
	switch {
	case err == syscall.EINVAL:
		return exit.Usagef("%q cannot name a group; use letters, digits, '.', '_' and '-', with '/' between levels", word)
	case err == syscall.ELOOP:
		return exit.Usagef("%s is nested %d deep; the range is 1 to %d", name, strings.Count(name, "/")+1, abi.MaxGroupDepth)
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
func explainGroup(c *interp.Call) error {
	g, set, err := namedGroup(c)
	if err != nil {
		return err
	}
	name := sys.GroupName(g)
	if inner := slices.DeleteFunc(set.Names(), func(other string) bool { return !strings.HasPrefix(other, name+"/") }); len(inner) > 0 {
		return fmt.Errorf("%s is in use; first remove %s", name, format.Abridged(inner))
	}
	tasks, err := sys.AllTasks(c.Kernel)
	if err != nil {
		return err
	}
	isWorker := func(t abi.Task) bool { return t.Program == 0 && strings.HasPrefix(string(t.Name.Bytes()), "net/") } // which leaves by itself
	tasks = slices.DeleteFunc(tasks, func(t abi.Task) bool { return t.Group != g.After || isWorker(t) })
	return fmt.Errorf("%s is in use by %s (%s); first kill them, or group move them to %s", name, format.Plural(len(tasks), "task"), format.IDRanges(tasks), sys.TopLevel)
}

// warnOfGroup says where g's settings will not bind.
func warnOfGroup(c *interp.Call, g abi.Groups) error {
	now, err := setting.ReadSituation(c.Kernel)
	if err != nil {
		return err
	}
	if now.System.RoundRobin {
		c.Warn(setting.RoundRobinCaveat)
	}
	if c.Has(quotaPeriodFlag) && g.Settings.Quota == 0 {
		c.Warn("a period has no effect without -quota")
	}
	tasks, err := sys.AllTasks(c.Kernel)
	for _, t := range tasks {
		if caveat := now.GroupCaveat(setting.OfGroup, t); caveat != "" && strings.HasPrefix(now.Groups.Name(t.Group)+"/", sys.GroupName(g)+"/") {
			c.Warn(caveat)
			break
		}
	}
	return err
}

func listGroups(c *interp.Call) error {
	set, err := sys.ReadGroups(c.Kernel)
	if err != nil {
		return err
	}
	return printGroups(c, set.Sorted()...)
}

func printGroups(c *interp.Call, groups ...abi.Groups) error {
	return interp.NewTable(c, []table.Column[abi.Groups]{
		{Key: "group", Heading: "GROUP", Left: true, Cell: func(g abi.Groups) table.Cell { return table.String(sys.GroupName(g)) }},
		{Key: "weight", Heading: "WEIGHT", Cell: func(g abi.Groups) table.Cell { return table.Int(g.Settings.Weight) }},
		{Key: "quota_us", Heading: "QUOTA", Cell: func(g abi.Groups) table.Cell { return table.Micros(g.Settings.Quota).OrDash() }},
		{Key: "period_us", Heading: "PERIOD", Cell: func(g abi.Groups) table.Cell { return table.Micros(g.Settings.Period) }},
		{Key: "tasks", Heading: "TASKS", Cell: func(g abi.Groups) table.Cell { return table.Int(g.Tasks) }},
		{Key: "cpu_time_ms", Heading: "TIME", Cell: func(g abi.Groups) table.Cell { return table.Millis(g.Usage) }},
		{Key: "throttles", Heading: "THROTTLES", Cell: func(g abi.Groups) table.Cell { return table.Int(g.Throttles) }},
	}).Print(groups...)
}
