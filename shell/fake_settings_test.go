package main

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// The part of a fakeKernel that changes how tasks are scheduled.

func (k *fakeKernel) online() abi.CPUSet { return 1<<k.cpus - 1 }

// configure edits a task, unless that leaves a DEADLINE task with no room on
// the first of its CPUs.
func (k *fakeKernel) configure(id abi.TaskID, edit func(*abi.Task)) error {
	if k.onConfigure != nil {
		k.onConfigure(id)
	}
	t, err := k.changeable(id)
	if err != nil {
		return err
	}
	old := t.Task
	edit(&t.Task)
	t.CPU = slices.Collect(t.Affinity.All())[0]
	if k.admitted(t.CPU) > 950*time.Millisecond {
		t.Task = old
		return syscall.EBUSY
	}
	return nil
}

func (k *fakeKernel) admitted(cpu abi.CPU) (perSecond time.Duration) {
	for _, t := range k.tasks {
		if t.Policy == abi.PolicyDeadline && t.CPU == cpu {
			perSecond += time.Second * t.Runtime / t.Period
		}
	}
	return perSecond
}

func (k *fakeKernel) SetAttr(id abi.TaskID, cl sys.Class, nice abi.Nice, slice time.Duration) error {
	return k.configure(id, func(t *abi.Task) {
		*t = setting.Class(cl).On(*t)
		if sys.WeighsNice(cl.Policy) {
			t.Nice, t.Slice = nice, slice
		}
	})
}

func (k *fakeKernel) SetNice(id abi.TaskID, nice abi.Nice) error {
	return k.configure(id, func(t *abi.Task) { t.Nice = nice })
}

func (k *fakeKernel) SetAffinity(id abi.TaskID, cpus abi.CPUSet) error {
	return k.configure(id, func(t *abi.Task) { t.Affinity = cpus & k.online() })
}

func (k *fakeKernel) Tune(r *abi.Tune) error {
	if r.SetRoundRobin {
		k.roundRobin = r.RoundRobin
	}
	if r.SetReserve {
		k.reserve = r.Reserve
	}
	return nil
}

func (k *fakeKernel) groupAt(name string) abi.GroupID {
	for id, g := range k.groups {
		if sys.GroupName(g) == name {
			return id
		}
	}
	return 0
}

func (k *fakeKernel) members(group abi.GroupID) (n uint32) {
	for _, id := range k.ids(0) {
		if k.tasks[id].Group == group {
			n++
		}
	}
	return n
}

func (k *fakeKernel) Group(r *abi.Group) error {
	name := string(r.Path.Bytes())
	id := k.groupAt(name)
	isChild := func(other string) bool { return path.Dir(other) == name }
	switch {
	case !regexp.MustCompile(`^[\w.-]+(/[\w.-]+)*$`).MatchString(name), r.Action != abi.RemoveGroup && !r.Settings.Valid():
		return syscall.EINVAL
	case strings.Count(name, "/") >= abi.MaxGroupDepth:
		return syscall.ELOOP
	case r.Action == abi.CreateGroup && id != 0:
		return syscall.EEXIST
	case r.Action == abi.CreateGroup && (path.Dir(name) == "." || k.groupAt(path.Dir(name)) != 0):
		for id = 1; k.groups[id].After != 0; id++ {
		}
	case id == 0:
		return syscall.ENOENT
	case r.Action == abi.RemoveGroup && (k.members(id) > 0 || slices.ContainsFunc(k.groups.Names(), isChild)):
		return syscall.EBUSY
	case r.Action == abi.RemoveGroup:
		delete(k.groups, id)
		return nil
	}
	k.groups[id] = abi.Groups{After: id, Path: r.Path, Settings: r.Settings}
	return nil
}

func (k *fakeKernel) Groups(r *abi.Groups) error {
	for _, id := range slices.Sorted(maps.Keys(k.groups)) {
		if id > r.After {
			*r = k.groups[id]
			r.Tasks = k.members(id)
			return nil
		}
	}
	return syscall.ENOENT
}

func (k *fakeKernel) Move(r *abi.Move) error {
	return k.configure(r.Task, func(t *abi.Task) { t.Group = k.groupAt(string(r.Path.Bytes())) })
}
