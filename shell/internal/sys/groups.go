package sys

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
)

// TopLevel stands for no group, wherever a task can be put.
const TopLevel = "/"

// A GroupSet holds every group by id. The top level reads as the zero value.
type GroupSet map[abi.GroupID]abi.Groups

// ReadGroups returns every group.
func ReadGroups(k Kernel) (GroupSet, error) {
	set := make(GroupSet)
	for g := (abi.Groups{}); ; set[g.After] = g {
		if err := k.Groups(&g); err == syscall.ENOENT {
			return set, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// GroupName returns a group's path, such as batch/night.
func GroupName(g abi.Groups) string { return string(g.Path.Bytes()) }

// Name returns the path of a group, or "" for the top level.
func (set GroupSet) Name(id abi.GroupID) string { return GroupName(set[id]) }

// Sorted returns the groups, each before those that are in it.
func (set GroupSet) Sorted() []abi.Groups {
	groups := slices.Collect(maps.Values(set))
	steps := func(i int) []string { return strings.Split(GroupName(groups[i]), "/") }
	sort.SliceStable(groups, func(i, j int) bool { return slices.Compare(steps(i), steps(j)) < 0 })
	return groups
}

// Names returns the paths of all groups, in the order of Sorted.
func (set GroupSet) Names() []string {
	var names []string
	for _, g := range set.Sorted() {
		names = append(names, GroupName(g))
	}
	return names
}

// Find returns the group that word names, which may be the top level.
func (set GroupSet) Find(word string) (abi.Groups, error) {
	if word == TopLevel {
		return abi.Groups{}, nil
	}
	for _, g := range set {
		if GroupName(g) == strings.Trim(word, "/") {
			return g, nil
		}
	}
	if len(set) == 0 {
		return abi.Groups{}, fmt.Errorf("no group is named %q; there are none until group create makes one", word)
	}
	return abi.Groups{}, fmt.Errorf("no group is named %q; the groups are %s", word, format.Abridged(set.Names()))
}
