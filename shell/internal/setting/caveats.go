package setting

import (
	"fmt"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A Situation is the state of the machine that decides whether a setting has any
// effect: the fair policy, the reserve, the groups and the shell's own CPU.
type Situation struct {
	kernel sys.Kernel
	System abi.System
	Groups sys.GroupSet
	shell  abi.Task
}

// ReadSituation returns the situation as it is now.
func ReadSituation(k sys.Kernel) (s Situation, err error) {
	s.kernel, s.shell.ID = k, k.PID()
	if s.System, err = sys.ReadSystem(k); err == nil {
		s.Groups, err = sys.ReadGroups(k)
	}
	if err == nil {
		err = k.Task(&s.shell)
	}
	return s, err
}

// RoundRobinCaveat warns of the settings that round robin ignores.
const RoundRobinCaveat = "nice, slices, BATCH, IDLE and groups have no effect under sched policy rr"

// caveats returns warnings about changes that will not do what people expect.
// Each kind of warning is given once, for the first task that it applies to.
func (s Situation) caveats(changed aspect, changes []Change) []string {
	var said []string
	for _, caveat := range []func(aspect, abi.Task) string{
		niceCaveat, sliceCaveat, s.batchCaveat, s.GroupCaveat, s.baselineCaveat, resetCaveat,
	} {
		for _, ch := range changes {
			if warning := caveat(changed, ch.New); warning != "" {
				said = append(said, warning)
				break
			}
		}
	}
	return said
}

func niceCaveat(changed aspect, t abi.Task) string {
	if changed&ofNice == 0 || sys.WeighsNice(t.Policy) {
		return ""
	}
	return fmt.Sprintf("%s is %s, so nice has no effect until it is OTHER or BATCH", format.Task(t), abi.PolicyNames[t.Policy])
}

func sliceCaveat(changed aspect, t abi.Task) string {
	if changed&ofSlice == 0 || sys.WeighsNice(t.Policy) {
		return ""
	}
	return fmt.Sprintf("%s is %s, so its slice is unchanged; only OTHER and BATCH take one", format.Task(t), abi.PolicyNames[t.Policy])
}

func (s Situation) batchCaveat(changed aspect, t abi.Task) string {
	if changed&ofPolicy == 0 || t.Policy != abi.PolicyBatch || t.Nice > 0 || s.System.RoundRobin {
		return ""
	}
	return "BATCH is not a low priority, and gets the same share as OTHER; for less, use nice or chrt -i"
}

// GroupCaveat warns of a task whose class its group does not bind, or returns "".
func (s Situation) GroupCaveat(changed aspect, t abi.Task) string {
	if changed&(OfGroup|ofPolicy) == 0 || t.Group == 0 || t.Policy.IsFair() {
		return ""
	}
	return fmt.Sprintf("%s is %s, so the weight and quota of group %s do not bind it", format.Task(t), abi.PolicyNames[t.Policy], s.Groups.Name(t.Group))
}

func (s Situation) baselineCaveat(changed aspect, t abi.Task) string {
	ignored := changed&(ofNice|ofSlice|OfGroup) != 0 || changed&ofPolicy != 0 && t.Policy != abi.PolicyOther
	if !s.System.RoundRobin || !t.Policy.IsFair() || !ignored {
		return ""
	}
	return RoundRobinCaveat
}

func resetCaveat(changed aspect, t abi.Task) string {
	if changed&ofPolicy == 0 || t.Policy != abi.PolicyDeadline || t.Program == 0 {
		return ""
	}
	return fmt.Sprintf("DEADLINE is not inherited, so the threads that %s starts are OTHER", format.Task(t))
}

// FairReserve returns what fair tasks are sure of in each period, which may be 0.
func FairReserve(r abi.Reserve) time.Duration {
	if r.Runtime < 0 {
		return 0
	}
	return r.Period - r.Runtime
}

// HogCaveat warns of a real-time task that may take the shell's CPU from it.
// While there is a reserve, that must be likely and not just possible.
func (s Situation) HogCaveat(t abi.Task) string {
	shells, left := s.shell.Affinity, FairReserve(s.System.Reserve)
	isCard := t.Program == 0 && t.Name == abi.NameOf(abi.CardTask)
	if !t.Policy.IsRealTime() || isCard || t.Program == s.shell.ID || !s.shell.Policy.IsFair() || t.Affinity&shells == 0 {
		return ""
	}
	hog := fmt.Sprintf("%s is %s and can use the shell's CPU %s; while it spins there", format.Task(t), abi.PolicyNames[t.Policy], format.CPUList(shells))
	switch {
	case left == 0:
		return hog + " the shell cannot run at all, even to kill it, because sched rt keeps no reserve"
	case t.Affinity&^shells == 0, t.Program == 0 && shells.Has(t.CPU):
		return hog + fmt.Sprintf(" the shell gets only %s of every %s", format.Duration(left), format.Duration(s.System.Reserve.Period))
	}
	return ""
}
