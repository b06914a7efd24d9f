// Package setting changes how tasks are scheduled: all of the tasks or none, with
// a warning if the change will not do what people expect.
//
// A Setting is an edit to a task's description, and settings compose. The line
// "nice -n 5 taskset 2 job" comes to
//
//	setting.Nice(5).Then(setting.CPUs(2))
//
// and Apply makes the system calls that take each task to the result.
package setting

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// An aspect is a part of how a task is scheduled, or a set of them.
type aspect uint8

const (
	ofNice aspect = 1 << iota
	ofSlice
	ofPolicy
	OfCPUs
	OfGroup
)

// A Setting is something to change about tasks.
type Setting struct {
	Aspects aspect
	edit    func(*abi.Task) // nil if there are no aspects
}

// Then returns s followed by next.
func (s Setting) Then(next Setting) Setting {
	return Setting{s.Aspects | next.Aspects, func(t *abi.Task) { *t = next.On(s.On(*t)) }}
}

// On returns t as s would leave it.
func (s Setting) On(t abi.Task) abi.Task {
	if s.Aspects != 0 {
		s.edit(&t)
	}
	return t
}

// Nice sets the nice value.
func Nice(nice abi.Nice) Setting {
	return Setting{ofNice, func(t *abi.Task) { t.Nice = nice }}
}

// Slice sets the slice. It skips the policies for which sched_setattr takes none.
func Slice(slice time.Duration) Setting {
	return Setting{ofSlice, func(t *abi.Task) {
		if sys.WeighsNice(t.Policy) {
			t.Slice = slice
		}
	}}
}

// Class sets a policy and its parameters.
func Class(cl sys.Class) Setting {
	return Setting{ofPolicy, func(t *abi.Task) {
		t.Policy, t.Priority, t.ResetOnFork = cl.Policy, cl.Priority, cl.ResetOnFork
		t.Runtime, t.Deadline, t.Period = cl.Runtime, cl.Deadline, cl.Period
	}}
}

// CPUs sets the affinity.
func CPUs(cpus abi.CPUSet) Setting {
	return Setting{OfCPUs, func(t *abi.Task) { t.Affinity = cpus }}
}

// Group moves tasks to g.
func Group(g abi.Groups) Setting {
	return Setting{OfGroup, func(t *abi.Task) { t.Group = g.After }}
}
