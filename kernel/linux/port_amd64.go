//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/proc"
)

const (
	machineName      = "x86_64"
	cloneTLSArgument = 4
)

type linkCount = uint64 // st_nlink

// arch_prctl(ARCH_SET_FS, address) sets the thread pointer.
func archPrctl(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const setFS = 0x1002
	switch {
	case a.int(0) != setFS:
		return 0, unix.EINVAL
	case !arch.IsUser(a[1], 0):
		return 0, unix.EPERM
	}
	t.Context().SetThreadPointer(a[1])
	return 0, 0
}
