//go:build linux

package goruntime

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/goabi"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A view reads the calling program's runtime. The program runs on meanwhile, so every answer
// may be out of date, and a pointer may lead anywhere. What cannot be read counts as 0.
type view struct{ goabi.Descriptor }

// The addresses of the runtime's structs. 0 is none.
type (
	g uintptr
	m uintptr
	p uintptr
)

func load[T any](address uintptr) (value T) {
	var read T
	if vm.Load(&read, address) == 0 {
		value = read
	}
	return value
}

func variable[T any](address goabi.Address) T { return load[T](uintptr(address)) }

func at[S ~uintptr](in S, offset goabi.Offset) uintptr { return uintptr(in) + uintptr(offset) }

// flag reads a bool, which a damaged runtime need not keep to 0 and 1.
func flag(address uintptr) bool { return load[uint8](address) != 0 }

// worldStopped reports whether the world is stopped, or being stopped.
func (v *view) worldStopped() bool { return flag(uintptr(v.Vars.GCWaiting)) }

func (v *view) idlePs() int { return int(variable[int32](v.Vars.IdlePs)) }

// maxPs is how many Ps the kernel looks at.
const maxPs = abi.MaxCPUs

// A pList is the runtime's slice of all Ps.
type pList struct{ first, len uintptr }

func (v *view) allP() pList { return variable[pList](v.Vars.AllP) }

func (l pList) count() int { return int(min(l.len, maxPs)) }

func (l pList) at(i int) p { return load[p](l.first + 8*uintptr(i)) }

// idle reports whether no goroutine is running, nor holds a P in a system call.
func (v *view) idle() bool { return uintptr(v.idlePs()) == v.allP().len }

// mWithG0 returns the M whose own stack a G stands for, or 0 if it is no such G.
func (v *view) mWithG0(g0 g) m {
	if own := load[m](at(g0, v.G.M)); own != 0 && load[g](at(own, v.M.G0)) == g0 {
		return own
	}
	return 0
}

func (v *view) isSysmon(own m) bool {
	start := load[uintptr](at(own, v.M.StartFn))
	return start != 0 && load[goabi.Address](start) == v.Code.Sysmon
}

func (v *view) threadOf(own m) abi.TaskID { return abi.TaskID(load[uint64](at(own, v.M.ProcID))) }

// current returns the goroutine that an M runs, or 0 while it is in the runtime's scheduler.
func (v *view) current(own m) g { return load[g](at(own, v.M.CurG)) }

func (v *view) status(of g) uint32 { return load[uint32](at(of, v.G.Status)) &^ goabi.GScan }

// wantsToRun reports whether a goroutine is running, or in a queue.
func (v *view) wantsToRun(of g) bool {
	status := v.status(of)
	return status == goabi.GRunnable || status == goabi.GRunning
}

// runner returns the M that has a P, or 0.
func (v *view) runner(of p) m {
	if of == 0 || load[uint32](at(of, v.P.Status)) != goabi.PRunning {
		return 0
	}
	return load[m](at(of, v.P.M))
}

// firstTimer returns when a P's first timer is due, or Never. The runtime's clock is the kernel's.
func (v *view) firstTimer(of p) abi.Time {
	first := abi.Never
	for _, offset := range [...]goabi.Offset{v.P.MinWhenHeap, v.P.MinWhenModified} {
		if when := load[abi.Time](at(of, offset)); when > 0 {
			first = min(first, when)
		}
	}
	return first
}

// sightOf also returns the M that has the P, or 0.
func (v *view) sightOf(of p) (m, sight) {
	runner := v.runner(of)
	s := sight{tick: load[uint32](at(of, v.P.SchedTick)), hasNext: load[g](at(of, v.P.RunNext)) != 0, timer: v.firstTimer(of)}
	if runner != 0 {
		s.running = v.current(runner)
		s.inCall = s.running != 0 && v.status(s.running) == goabi.GSyscall
	}
	return runner, s
}

// queueDepth is how far into a P's queue the kernel looks.
const queueDepth = 16

// holds reports whether a goroutine is near the front of a P's own queue.
func (v *view) holds(of p, wanted g) bool {
	head, tail := load[uint32](at(of, v.P.QueueHead)), load[uint32](at(of, v.P.QueueTail))
	for i := range min(tail-head, queueDepth) {
		if load[g](at(of, v.P.Queue)+8*uintptr((head+i)%goabi.QueueSize)) == wanted {
			return true
		}
	}
	return load[g](at(of, v.P.RunNext)) == wanted
}

// A pSet has bit i for the P with index i.
type pSet uint64

// victimFor returns the index of the P that should soonest find a goroutine that is ready, once it has stopped
// running its own, or -1. It passes over those that have been tried, unless the goroutine is in their queue.
func (v *view) victimFor(ready g, tried pSet) (victim int) {
	victim = -1
	ps, best := v.allP(), 0
	for i := range ps.count() {
		of := ps.at(i)
		runner, s := v.sightOf(of)
		var merit int
		switch mode := load[int](at(of, v.P.WorkerMode)); {
		case v.holds(of, ready):
			merit = 5
		case mode != 0 && mode != goabi.IdleWorker: // the collector would get it straight back
		case s.running == 0: // it is looking, or is on its way to an M that will
			merit = 4
		case s.inCall, tried>>i&1 != 0:
		case mode == goabi.IdleWorker:
			merit = 3
		case load[g](at(runner, v.M.LockedG)) == 0:
			merit = 2
		default: // it has to pass its P to another M first
			merit = 1
		}
		if merit > best {
			best, victim = merit, i
		}
	}
	return victim
}

// A duty is a set of things that an M is in the middle of, and that others may be waiting for. It
// is empty if the M is simply running its goroutine, or is in a system call.
type duty uint8

const (
	pausing    duty = 1 << iota // it has been asked to stop running its goroutine
	scheduling                  // it is between goroutines, or has just been given a P
	locking                     // it holds one of the runtime's locks, or cannot be preempted for another reason
	collecting                  // it is doing the collector's work, or has stopped the world

	anyDuty = pausing | scheduling | locking | collecting
)

func dutyIf(holds bool, d duty) duty {
	if holds {
		return d
	}
	return 0
}

// startUp is far longer than a new M runs before Introduce.
const startUp = time.Millisecond

// dutyOf judges the M of a thread that is ready to run.
func (v *view) dutyOf(s proc.Sibling) duty {
	own := m(s.RuntimeData &^ parked)
	switch {
	case own == 0: // it has yet to introduce itself, or is not the runtime's
		return dutyIf(s.Ran < startUp, scheduling)
	case s.RuntimeData&parked != 0 && load[p](at(own, v.M.NextP)) == 0:
		return 0
	}
	const stringLength = 8
	d, current := dutyIf(load[int32](at(own, v.M.Locks)) > 0, locking), v.current(own)
	if current == 0 {
		return d | scheduling
	}
	status, held := v.status(current), load[p](at(own, v.M.P))
	switch {
	case status == goabi.GSyscall:
		return d
	case held == 0 || load[p](at(own, v.M.NextP)) != 0:
		return d | scheduling
	}
	return d | dutyIf(flag(at(current, v.G.Preempt)) || v.worldStopped(), pausing) |
		dutyIf(status != goabi.GRunning || load[uintptr](at(own, v.M.PreemptOff+stringLength)) != 0, collecting)
}
