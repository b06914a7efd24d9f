//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

// maxThreadName is the bytes that Linux keeps of a thread's name, before its NUL.
const maxThreadName = 15

// prctl(option, name) sets the calling thread's name with PR_SET_NAME, and reads it with
// PR_GET_NAME. A name is cut to 15 bytes, and new threads inherit it. It also has PR_SET_PDEATHSIG, for
// when the parent program ends, and PR_SET_KEEPCAPS and PR_GET_KEEPCAPS. Any other option fails with EINVAL, the one error after which Go does not ask again.
func prctl(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	switch a.int(0) {
	case unix.PR_SET_NAME:
		return 0, setThreadName(t, a[1])
	case unix.PR_GET_NAME:
		var padded [maxThreadName + 1]byte
		name := t.Comm()
		copy(padded[:maxThreadName], name[:])
		return 0, vm.Store(a[1], &padded)
	case unix.PR_SET_PDEATHSIG:
		if a[1] <= proc.MaxSignal {
			t.Process().SetDeathSignal(unix.Signal(a[1]))
			return 0, 0
		}
	case unix.PR_SET_KEEPCAPS:
		if a[1] <= 1 {
			t.KeepsCaps = a[1] == 1
			return 0, 0
		}
	case unix.PR_GET_KEEPCAPS:
		return flagIf[uintptr](t.KeepsCaps, 1), 0
	}
	return 0, unix.EINVAL
}

// setThreadName reads a byte at a time, since a short name may end where its page does.
func setThreadName(t *proc.Thread, address uintptr) unix.Errno {
	var name abi.Name
	for i := range uintptr(maxThreadName) {
		if err := vm.Load(&name[i], address+i); err != 0 {
			return err
		}
		if name[i] == 0 {
			break
		}
	}
	t.SetComm(name)
	return 0
}
