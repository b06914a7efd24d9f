package abi

import (
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/kernel/dev/screen"
)

// statedLimits returns the figures of the page's first table, by their rows' names.
func statedLimits(t *testing.T) map[string]int {
	page, err := os.ReadFile("../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	units := map[string]int{"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
	stated := map[string]int{}
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		number, unit, _ := strings.Cut(strings.Trim(cells[2], " %"), " ")
		n, err := strconv.Atoi(strings.ReplaceAll(number, ",", ""))
		if err != nil {
			t.Fatal(err)
		}
		stated[strings.TrimSpace(cells[1])] = n * units[unit]
	}
	return stated
}

func TestThePageStatesTheLimits(t *testing.T) {
	want := map[string]int{
		"CPUs":                                           MaxCPUs,
		"A framebuffer":                                  screen.MaxSize,
		"Tasks":                                          MaxTasks,
		"Further tasks for the first program":            SpareTasks,
		"Programs":                                       MaxPrograms,
		"Memory kept for the first program":              SpareMemory,
		"A program's mappings":                           MaxMappings,
		"A program's open files":                         MaxFiles,
		"The network's buffers":                          100 / NetworkShare,
		"A socket's buffer":                              MaxSocketBuffer,
		"Connections that wait to be accepted":           MaxBacklog,
		"Connections in their handshake":                 MaxHalfOpen,
		"Closed connections that are still delivering":   MaxOrphans,
		"Sockets on one port":                            MaxPortSharers,
		"Neighbours on the link":                         MaxNeighbors,
		"Datagrams arriving in fragments":                MaxReassemblies,
		"Packets of one kind that are for no program":    MaxChores,
		"Descriptors in one message":                     MaxPassedFiles,
		"Epoll watches on one file":                      MaxWatches,
		"A chain of priority-inheriting locks":           MaxLockChain,
		"Groups":                                         MaxGroups,
		"Depth of groups":                                MaxGroupDepth,
		"Bytes in a group's path":                        len(GroupPath{}),
		"DEADLINE tasks' part of a CPU":                  MaxAdmittedPercent,
		"Characters in a typed line":                     MaxTypedLine,
		"A line from a pipe":                             MaxLine,
		"Arguments and environment":                      MaxCommand,
		"Files in memory":                                100 / MemoryFilesShare,
		"Bytes in a name":                                MaxName,
		"Symbolic links in a path":                       MaxLinks,
		"Depth to which a folder in memory can be moved": MaxRenameDepth,
		"Locks on one file":                              MaxFileLocks,
		"Bytes in a packed file's path":                  MaxPath,
		"Packed files and directories":                   MaxPackedFiles,
		"Shared folders":                                 MaxShares,
		"An image":                                       layout.MaxImage,
		"Bytes in an image's boot line":                  MaxBootLine,
		"A program's first stack":                        StackSize,
	}
	if got := statedLimits(t); !maps.Equal(got, want) {
		t.Errorf("the page has\n%v\nand the code\n%v", got, want)
	}
}
