//go:build linux

package linux

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// A refusal is a limit that a call has met. The call's errno says little of
// which it was, and nothing of its value.
type refusal uint8

const (
	tooManyTasks refusal = iota
	noMemoryForThread
	tooManyPrograms
	tooManyMappings
	tooManyFiles
)

var refusals = [...]struct {
	what, why string
	limit     int
}{
	tooManyTasks:      {"was refused a thread", "the machine may have %d tasks", abi.MaxTasks},
	noMemoryForThread: {"was refused a thread", "out of memory", 0},
	tooManyPrograms:   {"was refused a child", "the machine may have %d programs", abi.MaxPrograms},
	tooManyMappings:   {"was refused a mapping", "a program may have %d mappings", abi.MaxMappings},
	tooManyFiles:      {"was refused a descriptor", "a program may have %d open files", abi.MaxFiles},
}

// explain names a limit, the first time that the calling program meets it.
func explain(r refusal) {
	if t := threadOf(kernel.Current()); t != nil && !t.process.isExiting() && t.process.refusals.Or(1<<r)&(1<<r) == 0 {
		t.process.report(refusals[r].what, refusals[r].why, refusals[r].limit)
	}
}
