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
}

// Explain names a limit, the first time that the calling program meets it.
func Explain(l Limit) {
	if t := threadOf(kernel.Current()); t != nil && !t.process.isExiting() && t.process.explained.Or(1<<l)&(1<<l) == 0 {
		t.process.report(limits[l].what, limits[l].why, limits[l].limit)
	}
}
