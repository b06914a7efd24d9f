//go:build drills

package kernel

import (
	_ "unsafe" // for go:linkname

	"github.com/lagom-os/lagom/rq"
)

// These are faults for the boot's drills that only the kernel can plant.

// DropWakeUp claims t, if it is asleep, and delivers it nowhere.
func (t *Task) DropWakeUp() { claim(&t.sched) }

//go:linkname claim github.com/lagom-os/lagom/rq.(*Task).claim
func claim(*rq.Task) bool

// JamConsole takes the console's lock for good.
func JamConsole() { console.lock.Lock() }
