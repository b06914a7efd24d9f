//go:build linux

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/vfs"
)

// inherited is what a child starts with a copy of. It is guarded by processLock.
type inherited struct {
	group, session abi.TaskID // the first process's session is 0, so that it leads none
	umask          vfs.Mode
	coreLimit      unix.Rlimit // only kept to be read back: there are no core dumps
}

// Umask returns the permissions that p's new files do not get.
func (p *Process) Umask() vfs.Mode {
	processLock.Lock()
	defer processLock.Unlock()
	return p.umask
}

// SwapUmask changes it, and returns the old one.
func (p *Process) SwapUmask(mask vfs.Mode) (old vfs.Mode) {
	processLock.Lock()
	defer processLock.Unlock()
	old, p.umask = p.umask, mask
	return old
}

// ResourceLimit is getrlimit(2), for a resource that Linux has.
func (p *Process) ResourceLimit(resource int) unix.Rlimit {
	switch resource {
	case unix.RLIMIT_NOFILE:
		limit, _ := p.files.Limit()
		return unix.Rlimit{Cur: uint64(limit), Max: abi.MaxFiles}
	case unix.RLIMIT_STACK:
		return unix.Rlimit{Cur: abi.StackSize, Max: abi.StackSize}
	case unix.RLIMIT_CORE:
		processLock.Lock()
		defer processLock.Unlock()
		return p.coreLimit
	}
	return unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
}

// SetResourceLimit is setrlimit(2). A limit that would not be kept to is EPERM.
func (p *Process) SetResourceLimit(resource int, limit unix.Rlimit) unix.Errno {
	switch {
	case limit.Cur > limit.Max:
		return unix.EINVAL
	case resource == unix.RLIMIT_NOFILE && limit.Max <= abi.MaxFiles:
		p.files.SetLimit(vfs.FD(limit.Cur)) // the hard limit binds no program, since each may raise it again
	case resource == unix.RLIMIT_CORE:
		processLock.Lock()
		p.coreLimit = limit
		processLock.Unlock()
	case limit != p.ResourceLimit(resource):
		return unix.EPERM
	}
	return 0
}
