package main

import (
	"fmt"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A situation is what decides, beside a task's own settings, what they do.
type situation struct {
	kernel kernel
	system abi.System
	groups groupSet
	shell  abi.Task
}

func readSituation(k kernel) (s situation, err error) {
	s.kernel, s.shell.ID = k, k.PID()
	if s.system, err = readSystem(k); err == nil {
		s.groups, err = readGroups(k)
	}
	if err == nil {
		err = k.Task(&s.shell)
	}
	return s, err
}

const roundRobinCaveat = "nice, slices, BATCH, IDLE and groups have no effect under sched policy rr"

// caveats says where changes to some aspects will not do what people expect.
// Each is said once, of the first task that it is true of.
func (s situation) caveats(changed aspect, changes []change) []string {
	var said []string
	for _, caveat := range []func(aspect, abi.Task) string{
		niceCaveat, sliceCaveat, s.batchCaveat, s.groupCaveat, s.baselineCaveat, resetCaveat,
	} {
		for _, ch := range changes {
			if warning := caveat(changed, ch.new); warning != "" {
				said = append(said, warning)
				break
			}
		}
	}
	return said
}

func niceCaveat(changed aspect, t abi.Task) string {
	if changed&ofNice == 0 || weighsNice(t.Policy) {
		return ""
	}
	return fmt.Sprintf("%s is %s, so nice has no effect until it is OTHER or BATCH", label(t), abi.PolicyNames[t.Policy])
}

func sliceCaveat(changed aspect, t abi.Task) string {
	if changed&ofSlice == 0 || weighsNice(t.Policy) {
		return ""
	}
	return fmt.Sprintf("%s is %s, so its slice is unchanged; only OTHER and BATCH take one", label(t), abi.PolicyNames[t.Policy])
}

func (s situation) batchCaveat(changed aspect, t abi.Task) string {
	if changed&ofPolicy == 0 || t.Policy != abi.PolicyBatch || t.Nice > 0 || s.system.RoundRobin {
		return ""
	}
	return "BATCH is not a low priority, and gets the same share as OTHER; for less, use nice or chrt -i"
}

func (s situation) groupCaveat(changed aspect, t abi.Task) string {
	if changed&(ofGroup|ofPolicy) == 0 || t.Group == 0 || t.Policy.IsFair() {
		return ""
	}
	return fmt.Sprintf("%s is %s, so the weight and quota of group %s do not bind it", label(t), abi.PolicyNames[t.Policy], s.groups.name(t.Group))
}

func (s situation) baselineCaveat(changed aspect, t abi.Task) string {
	ignored := changed&(ofNice|ofSlice|ofGroup) != 0 || changed&ofPolicy != 0 && t.Policy != abi.PolicyOther
	if !s.system.RoundRobin || !t.Policy.IsFair() || !ignored {
		return ""
	}
	return roundRobinCaveat
}

func resetCaveat(changed aspect, t abi.Task) string {
	if changed&ofPolicy == 0 || t.Policy != abi.PolicyDeadline || t.Program == 0 {
		return ""
	}
	return fmt.Sprintf("DEADLINE is not inherited, so the threads that %s starts are OTHER", label(t))
}

// fairReserve returns what fair tasks are sure of in each period, which may be 0.
func fairReserve(r abi.Reserve) time.Duration {
	if r.Runtime < 0 {
		return 0
	}
	return r.Period - r.Runtime
}

// hogCaveat warns of a real-time task that may take the shell's CPU from it.
// While there is a reserve, that must be likely and not just possible.
func (s situation) hogCaveat(t abi.Task) string {
	shells, left := s.shell.Affinity, fairReserve(s.system.Reserve)
	if !t.Policy.IsRealTime() || t.Program == s.shell.ID || !s.shell.Policy.IsFair() || t.Affinity&shells == 0 {
		return ""
	}
	hog := fmt.Sprintf("%s is %s and can use the shell's CPU %s; while it spins there", label(t), abi.PolicyNames[t.Policy], cpuList(shells))
	switch {
	case left == 0:
		return hog + " the shell cannot run at all, even to kill it, because sched rt keeps no reserve"
	case t.Affinity&^shells == 0, t.Program == 0 && shells.Has(t.CPU):
		return hog + fmt.Sprintf(" the shell gets only %s of every %s", brief(left), brief(s.system.Reserve.Period))
	}
	return ""
}
