package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
)

// topLevel stands for no group, wherever a task can be put.
const topLevel = "/"

// A groupSet holds every group by id. The top level reads as the zero value.
type groupSet map[abi.GroupID]abi.Groups

func readGroups(k kernel) (groupSet, error) {
	set := make(groupSet)
	for g := (abi.Groups{}); ; set[g.After] = g {
		if err := k.Groups(&g); err == syscall.ENOENT {
			return set, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func groupName(g abi.Groups) string { return string(g.Path.Bytes()) }

func (set groupSet) name(id abi.GroupID) string { return groupName(set[id]) }

// sorted returns the groups, each before those that are in it.
func (set groupSet) sorted() []abi.Groups {
	return slices.SortedFunc(maps.Values(set), func(a, b abi.Groups) int {
		return slices.Compare(strings.Split(groupName(a), "/"), strings.Split(groupName(b), "/"))
	})
}

func (set groupSet) names() []string {
	var names []string
	for _, g := range set.sorted() {
		names = append(names, groupName(g))
	}
	return names
}

// find returns the group that word names, which may be the top level.
func (set groupSet) find(word string) (abi.Groups, error) {
	if word == topLevel {
		return abi.Groups{}, nil
	}
	for _, g := range set {
		if groupName(g) == strings.Trim(word, "/") {
			return g, nil
		}
	}
	if len(set) == 0 {
		return abi.Groups{}, fmt.Errorf("no group is named %q; there are none until group create makes one", word)
	}
	return abi.Groups{}, fmt.Errorf("no group is named %q; the groups are %s", word, abridged(set.names()))
}
