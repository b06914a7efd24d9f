//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

func lockPages(t *proc.Thread, a *args, how vm.Locking) (uintptr, unix.Errno) {
	if !arch.IsUser(a[0], a[1]) {
		return 0, unix.ENOMEM
	}
	pages := vm.Range{Start: mem.PageDown(a[0]), End: mem.PageUp(a[0] + a[1])}
	if outcome := t.Process().Space().Lock(pages, how); outcome != vm.BusError {
		return 0, errnoOf(outcome)
	}
	return 0, unix.ENOMEM
}

// mlock(address, length) brings pages in, and keeps them. It is ENOMEM if they do not fit.
func mlock(t *proc.Thread, a *args) (uintptr, unix.Errno) { return lockPages(t, a, vm.LockNow) }

// munlock(address, length) lets madvise free them again.
func munlock(t *proc.Thread, a *args) (uintptr, unix.Errno) { return lockPages(t, a, vm.Unlock) }

// mlockall(flags) is mlock for all that is mapped now, or that will be.
func mlockall(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const when = unix.MCL_CURRENT | unix.MCL_FUTURE
	flags, how, space := a.int(0), vm.LockNow, t.Process().Space()
	if flags&when == 0 || flags&^(when|unix.MCL_ONFAULT) != 0 {
		return 0, unix.EINVAL
	}
	if flags&unix.MCL_ONFAULT != 0 {
		how = vm.LockOnFault
	}
	space.SetNewLocking(flagIf(flags&unix.MCL_FUTURE != 0, how))
	if flags&unix.MCL_CURRENT == 0 {
		return 0, 0
	}
	outcome := space.LockAll(how)
	if outcome != vm.OK {
		munlockall(t, a)
	}
	return 0, errnoOf(outcome)
}

// munlockall() undoes every lock.
func munlockall(t *proc.Thread, _ *args) (uintptr, unix.Errno) {
	t.Process().Space().SetNewLocking(vm.Unlock)
	return 0, errnoOf(t.Process().Space().LockAll(vm.Unlock))
}
