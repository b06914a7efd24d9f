package tracing

import (
	"fmt"
	"path"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// An advice is what would have shortened a wait: a sentence, and a command to type.
type advice struct{ says, command string }

func advisef(says, format string, args ...any) advice {
	return advice{says, fmt.Sprintf(format, args...)}
}

// An adviser knows the settings that are in force.
type adviser struct {
	system abi.System
	groups sys.GroupSet
	task   abi.Task
	trace.Cause
}

func advise(k sys.Kernel, x *trace.Explanation) (advice, error) {
	a := adviser{task: abi.Task{ID: x.ID}, Cause: x.Main}
	var err error
	if a.system, err = sys.ReadSystem(k); err == nil {
		a.groups, err = sys.ReadGroups(k)
	}
	if err == nil {
		err = k.Task(&a.task)
	}
	ended := err == syscall.ESRCH
	if ended {
		a.task, err = abi.Task{ID: x.ID, Policy: x.Policy, Priority: x.Priority, Group: x.Group, Slice: abi.DefaultSlice}, nil
	}
	var best advice
	switch a.Reason {
	case trace.Ineligible, trace.LaterDeadline:
		best = a.amongEquals()
	case trace.HigherClass:
		best = a.outrank()
	case trace.Throttled:
		best = a.unthrottle()
	case trace.InterruptsOff:
		best = advisef("No setting shortens that. To see whether the machine itself stalls:", "latency -stalls -a %d", a.CPU)
	}
	if ended && a.Reason != trace.InterruptsOff {
		best.says = "It has ended, so this is for another like it. " + best.says
	}
	return best, err
}

func (a *adviser) amongEquals() advice {
	t := &a.task
	const niceStep = 5 // three times the weight
	g := a.groups[t.Group]
	switch {
	case t.Policy == abi.PolicyDeadline && t.Deadline > t.Runtime:
		t.Deadline = max(t.Deadline/2, t.Runtime)
		return a.budget("An earlier deadline would help:")
	case t.Policy == abi.PolicyDeadline:
		return a.separate()
	case a.system.RoundRobin:
		return advisef("Round robin makes every task wait its turn. EEVDF does not:", "sched policy eevdf")
	case t.Policy == abi.PolicyIdle, t.Policy == abi.PolicyBatch && a.Reason == trace.LaterDeadline:
		return advisef("As OTHER, it would preempt when it wakes:", "chrt -o -p 0 %d", t.ID)
	case a.Reason == trace.LaterDeadline && t.Slice > abi.MinSlice:
		return advisef("A shorter slice gives it an earlier deadline, and the same share:", "sched slice %d %s", t.ID, format.Duration(abi.MinSlice))
	case a.Reason == trace.LaterDeadline:
	case t.Group != 0 && t.Group != a.Instead.Group && g.Settings.Weight < abi.MaxGroupWeight:
		return advisef("More weight gives its group a larger share:", "group set %s -weight %d", sys.GroupName(g), min(3*max(g.Settings.Weight, 1), abi.MaxGroupWeight))
	case t.Nice > abi.MinNice:
		return advisef("A lower nice gives it a larger share:", "sched nice %d %d", t.ID, max(t.Nice-niceStep, abi.MinNice))
	}
	return a.outrank()
}

func (a *adviser) outrank() advice {
	if a.Instead.Policy == abi.PolicyDeadline || a.Instead.Priority == abi.MaxPriority {
		return a.separate()
	}
	return advisef("With a higher priority, it would go first:", "chrt -f -p %d %d", a.Instead.Priority+1, a.task.ID)
}

// separate advises another CPU, when no priority would put the task ahead of its rival.
func (a *adviser) separate() advice {
	others := (abi.CPUSet(2)<<(a.system.CPUs-1) - 1) &^ (1 << a.CPU)
	if others == 0 {
		return advisef("Nothing outranks the other task, so that has to give way:", "chrt -o -p 0 %d", a.Instead.ID)
	}
	return advisef("No priority puts it first here, but another CPU would help:", "taskset -c -p %s %d", format.CPUList(others), a.task.ID)
}

func (a *adviser) unthrottle() advice {
	t := &a.task
	if t.Policy == abi.PolicyDeadline {
		if more := min(2*t.Runtime, t.Deadline, t.Period*abi.MaxAdmittedPercent/100); more > t.Runtime {
			t.Runtime = more
			return a.budget("More runtime would help, if a CPU has room for it:")
		}
		return advisef("FIFO has no budget:", "chrt -f -p %d %d", abi.MaxPriority, t.ID)
	}
	if t.Priority != 0 {
		return advisef("Without the reserve it need not wait, but can starve the shell:", "sched rt -1")
	}
	if g, found := a.tightestQuota(); found {
		quota := min(2*g.Settings.Quota, abi.MaxCPUs*g.Settings.Period)
		return advisef("A larger quota would help, and max is none at all:", "group set %s -quota %s", sys.GroupName(g), format.Duration(quota))
	}
	return advice{says: "No quota binds it any more."}
}

// tightestQuota looks at the task's group and those that it is in.
func (a *adviser) tightestQuota() (tightest abi.Groups, found bool) {
	share := func(g abi.Groups) float64 { return float64(g.Settings.Quota) / float64(g.Settings.Period) }
	for name := a.groups.Name(a.task.Group); name != "" && name != "."; name = path.Dir(name) {
		if g, err := a.groups.Find(name); err == nil && g.Settings.Quota != 0 && (!found || share(g) < share(tightest)) {
			tightest, found = g, true
		}
	}
	return tightest, found
}

func (a *adviser) budget(says string) advice {
	t := &a.task
	return advisef(says, "chrt -d -T %s -D %s -P %s -p 0 %d", format.Duration(t.Runtime), format.Duration(t.Deadline), format.Duration(t.Period), t.ID)
}
