//go:build linux

package proc

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// A Limit is one that a call has met. The call's errno says little of
// which it was, and nothing of its value.
type Limit uint8

// The limits.
const (
	tooManyTasks Limit = iota
	noMemoryForThread
	tooManyPrograms
	TooManyMappings
	TooManyFiles
	ReadOnlyPlace
	NoWayOut
	unpublished
)

var limits = [...]struct {
	what, why string
	limit     int
}{
	tooManyTasks:      {"was refused a thread", "the machine may have %d tasks", abi.MaxTasks},
	noMemoryForThread: {"was refused a thread", "out of memory", 0},
	tooManyPrograms:   {"was refused a child", "the machine may have %d programs", abi.MaxPrograms},
	TooManyMappings:   {"was refused a mapping", "a program may have %d mappings", abi.MaxMappings},
	TooManyFiles:      {"was refused a descriptor", "a program may have %d open files", abi.MaxFiles},
	ReadOnlyPlace:     {"was refused a write", "the place is read-only; -share DIR lets it write to a folder of the host's", 0},
	NoWayOut:          {"was refused a connection", "the machine has no way out; -net user gives it one", 0},
	unpublished:       {"listens, but only this machine can call it", "-publish %d lets the host do so", 0},
}

// Explain names a limit, the first time that the calling program meets it.
func Explain(l Limit) { explain(l, limits[l].limit) }

// ExplainPort says likewise how a port that the calling program listens on could be reached.
func ExplainPort(port uint16) { explain(unpublished, int(port)) }

func explain(l Limit, figure int) {
	if t := threadOf(kernel.Current()); t != nil && !t.process.isExiting() && t.process.explained.Or(1<<l)&(1<<l) == 0 {
		t.process.report(limits[l].what, limits[l].why, figure)
	}
}
