//go:build linux

package linux

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The advisory locks.

// recordLock does one of fcntl's commands. owner is nil unless the lock is a POSIX one.
func recordLock(t *proc.Thread, f *vfs.File, owner *vfs.Table, a *args) unix.Errno {
	var given unix.Flock_t
	if err := vm.Load(&given, a[2]); err != 0 {
		return err
	}
	request, err := lockOf(f, &given)
	request.Holder = t.Process().PID()
	switch command := a.int(1); {
	case err != 0:
		return err
	case owner == nil && given.Pid != 0:
		return unix.EINVAL
	case command != unix.F_GETLK && command != unix.F_OFD_GETLK:
		waits := command == unix.F_SETLKW || command == unix.F_OFD_SETLKW
		return f.SetLock(request, owner, a.fd(0), waits, t.Process().Tier())
	case request.Type == unix.F_UNLCK:
		return unix.EINVAL
	}
	found := f.TestLock(request, owner)
	given.Type = int16(found.Type)
	if found.Type != unix.F_UNLCK {
		given.Whence, given.Start, given.Pid = unix.SEEK_SET, found.Start, int32(found.Holder)
		given.Len = flagIf(found.End != vfs.ToTheEnd, found.End-found.Start)
	}
	return vm.Store(a[2], &given)
}

// lockOf works out which bytes a request is for.
func lockOf(f *vfs.File, given *unix.Flock_t) (l vfs.Lock, err unix.Errno) {
	var origin int64
	switch given.Whence {
	case unix.SEEK_SET:
	case unix.SEEK_CUR:
		origin, err = f.SetOffset(0, unix.SEEK_CUR)
	case unix.SEEK_END:
		var s vfs.Stat
		s, err = f.Stat()
		origin = s.Size
	default:
		err = unix.EINVAL
	}
	l = vfs.Lock{Type: vfs.LockType(given.Type), Start: origin + given.Start, End: vfs.ToTheEnd}
	switch {
	case err != 0:
		return l, err
	case given.Start > math.MaxInt64-origin, l.Start >= 0 && given.Len > math.MaxInt64-l.Start:
		return l, unix.EOVERFLOW
	case l.Start < 0:
	case given.Len > 0:
		l.End = l.Start + given.Len
	case given.Len < 0:
		l.Start, l.End = l.Start+given.Len, l.Start
	}
	if l.Start < 0 || l.Start == l.End || l.Type != unix.F_RDLCK && l.Type != unix.F_WRLCK && l.Type != unix.F_UNLCK {
		return l, unix.EINVAL
	}
	return l, 0
}

// flock(fd, operation) takes or gives up an advisory lock on a whole file. Like a record lock, it holds only within the machine.
func flock(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var kind vfs.LockType
	switch a.int(1) &^ unix.LOCK_NB {
	case unix.LOCK_SH:
		kind = unix.F_RDLCK
	case unix.LOCK_EX:
		kind = unix.F_WRLCK
	case unix.LOCK_UN:
		kind = unix.F_UNLCK
	default:
		return 0, unix.EINVAL
	}
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		return 0, f.Flock(kind, a.int(1)&unix.LOCK_NB == 0, t.Process().Tier())
	})
}
