package sys

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/lagom-os/lagom/internal/abi"
)

func (lagom) Descendants(pid abi.TaskID) []abi.TaskID {
	_, group, ok := readFamily(pid)
	if !ok {
		return nil
	}
	children := map[abi.TaskID][]abi.TaskID{}
	entries, _ := os.ReadDir("/proc") // without it, none is known
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			if parent, itsGroup, ok := readFamily(abi.TaskID(n)); ok && itsGroup == group && abi.TaskID(n) != pid {
				children[parent] = append(children[parent], abi.TaskID(n))
			}
		}
	}
	found := slices.Clone(children[pid])
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// readFamily returns a program's parent and process group, unless it has gone.
func readFamily(pid abi.TaskID) (parent, group abi.TaskID, ok bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]) // the state, the parent, the group, ...
	if err != nil || len(fields) < 3 {
		return 0, 0, false
	}
	parentID, parentErr := strconv.Atoi(string(fields[1]))
	groupID, groupErr := strconv.Atoi(string(fields[2]))
	return abi.TaskID(parentID), abi.TaskID(groupID), parentErr == nil && groupErr == nil
}
