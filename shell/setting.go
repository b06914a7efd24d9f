package main

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// An aspect is a part of how a task is scheduled, or a set of them.
type aspect uint8

const (
	ofNice aspect = 1 << iota
	ofSlice
	ofPolicy
	ofCPUs
	ofGroup
)

// A setting is something to change about tasks.
type setting struct {
	aspects aspect
	edit    func(*abi.Task) // nil if there are no aspects
}

// then returns s followed by next.
func (s setting) then(next setting) setting {
	return setting{s.aspects | next.aspects, func(t *abi.Task) { *t = next.on(s.on(*t)) }}
}

// on returns t as s would leave it.
func (s setting) on(t abi.Task) abi.Task {
	if s.aspects != 0 {
		s.edit(&t)
	}
	return t
}

func niceSetting(nice abi.Nice) setting {
	return setting{ofNice, func(t *abi.Task) { t.Nice = nice }}
}

// sliceSetting passes over the policies for which sched_setattr takes no slice.
func sliceSetting(slice time.Duration) setting {
	return setting{ofSlice, func(t *abi.Task) {
		if weighsNice(t.Policy) {
			t.Slice = slice
		}
	}}
}

// classSetting sets a policy and its parameters.
func classSetting(cl class) setting {
	return setting{ofPolicy, func(t *abi.Task) {
		t.Policy, t.Priority, t.ResetOnFork = cl.policy, cl.priority, cl.resetOnFork
		t.Runtime, t.Deadline, t.Period = cl.runtime, cl.deadline, cl.period
	}}
}

func cpusSetting(cpus abi.CPUSet) setting {
	return setting{ofCPUs, func(t *abi.Task) { t.Affinity = cpus }}
}

func groupSetting(g abi.Groups) setting {
	return setting{ofGroup, func(t *abi.Task) { t.Group = g.After }}
}
