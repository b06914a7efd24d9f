package abi

import (
	"time"
)

// A GroupID names a group while it exists. 0 is the top level.
type GroupID uint16

// A GroupWeight is a group's claim beside its siblings: 100 is a nice 0 task's.
type GroupWeight uint32

// The limits of groups. A quota is also at most MaxCPUs periods.
const (
	MaxGroups = 64

	MinGroupWeight     GroupWeight = 1
	DefaultGroupWeight GroupWeight = 100
	MaxGroupWeight     GroupWeight = 10000

	MinQuota           = time.Millisecond
	MinQuotaPeriod     = time.Millisecond
	DefaultQuotaPeriod = 100 * time.Millisecond
	MaxQuotaPeriod     = time.Second

	// A decision does a little work at every level.
	MaxGroupDepth = 8
)

// GroupSettings are what a group may use. They bind only its fair tasks.
type GroupSettings struct {
	Weight GroupWeight
	Quota  time.Duration // CPU time in each Period, on all CPUs together; 0 for no limit
	Period time.Duration
}

// Valid reports whether s can be used.
func (s GroupSettings) Valid() bool {
	return MinGroupWeight <= s.Weight && s.Weight <= MaxGroupWeight && MinQuotaPeriod <= s.Period && s.Period <= MaxQuotaPeriod &&
		(s.Quota == 0 || MinQuota <= s.Quota && s.Quota <= MaxCPUs*s.Period)
}

// A GroupPath is a group's name after those of the groups that it is in, as in
// "batch/night", padded with NULs. A name has letters, digits, '.', '_' and
// '-'. The empty path is the top level.
type GroupPath [128]byte

// GroupPathOf returns s as a GroupPath, and whether it fits.
func GroupPathOf(s string) (p GroupPath, fits bool) { return p, copy(p[:], s) == len(s) }

// Bytes returns the path without its padding.
func (p *GroupPath) Bytes() []byte { return unpadded(p[:]) }

// A GroupAction is what a Group request does.
type GroupAction uint8

// The actions.
const (
	CreateGroup GroupAction = iota + 1
	SetGroup
	RemoveGroup
)

// Group creates, changes or removes a group. EINVAL: a bad path or setting.
// ENOENT: no such group, or no such parent. EEXIST. ELOOP: nested too deep.
// ENOSPC: too many groups. ENOMEM. EBUSY: it still holds a task or a group.
type Group struct {
	Action   GroupAction   // in
	Path     GroupPath     // in
	Settings GroupSettings // in, unless it is being removed
}

// Groups describes the group with the lowest id above After. ENOENT: there is none.
type Groups struct {
	After     GroupID // in; out: this group's id
	Path      GroupPath
	Settings  GroupSettings
	Tasks     uint32        // in it, not counting the groups within it
	Usage     time.Duration // of its fair tasks, those groups' included
	Throttles uint64        // times that a CPU has stopped it for lack of quota
}

// Move puts one task in a group. The tasks that it starts later are in it too.
// ESRCH: no such task. ENOENT: no such group. EPERM: the task is the kernel's own.
type Move struct {
	Task TaskID    // in; 0 means the caller
	Path GroupPath // in
}
