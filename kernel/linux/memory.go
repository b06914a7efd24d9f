//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

const allAccess = unix.PROT_READ | unix.PROT_WRITE | unix.PROT_EXEC

// pagesOf returns the pages that length bytes from address cover. It reports
// false unless address starts a page and all of them are a program's.
func pagesOf(address, length uintptr) (vm.Range, bool) {
	ok := address%arch.PageSize == 0 && arch.IsUser(address, length)
	return vm.Range{Start: address, End: address + mem.PageUp(length)}, ok
}

func errnoOf(outcome vm.Outcome) unix.Errno {
	switch outcome {
	case vm.OK:
		return 0
	case vm.Occupied:
		return unix.EEXIST
	case vm.TooMany:
		proc.Explain(proc.TooManyMappings)
	}
	return unix.ENOMEM
}

// mmap(address, length, protection, flags, fd, offset) maps zeros or a packed
// file. Pages are allocated on first use. A hint is honoured if it is free.
func mmap(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const (
		fixed    = unix.MAP_FIXED | unix.MAP_FIXED_NOREPLACE
		harmless = unix.MAP_NORESERVE | unix.MAP_STACK
	)
	length, protection, flags, space := a[1], a.int(2), a.int(3), t.Process().Space()
	sharing := flags &^ (fixed | harmless | unix.MAP_ANONYMOUS)
	// Without fork nobody could share anonymous memory, so the two are one.
	if length == 0 || protection&^allAccess != 0 || sharing != unix.MAP_PRIVATE && sharing != unix.MAP_SHARED ||
		flags&fixed != 0 && a[0]%arch.PageSize != 0 {
		return 0, unix.EINVAL
	}
	if length > arch.UserTop {
		return 0, unix.ENOMEM
	}
	pages, usable := pagesOf(mem.PageDown(a[0]), length)
	usable = usable && pages.Start >= proc.MapBottom
	region := vm.Region{Range: pages, Access: arch.Access(protection), At: pages.Start}
	if flags&unix.MAP_ANONYMOUS == 0 {
		backing, err := backingOf(t, a.fd(4), a[5], sharing == unix.MAP_SHARED && protection&unix.PROT_WRITE != 0)
		if err != 0 {
			return 0, err
		}
		region.Backing = backing
	}

	switch {
	case flags&fixed != 0 && !usable:
		return 0, unix.ENOMEM
	case flags&unix.MAP_FIXED_NOREPLACE != 0:
		return pages.Start, errnoOf(space.Map(region))
	case flags&unix.MAP_FIXED != 0:
		return pages.Start, errnoOf(space.Remap(region))
	case usable && space.Map(region) == vm.OK:
		return pages.Start, 0
	}
	address, outcome := space.MapWithin(region, vm.Range{Start: proc.MapBottom, End: proc.MapTop})
	return address, errnoOf(outcome)
}

// backingOf returns a file's contents from an offset on.
func backingOf(t *proc.Thread, fd vfs.FD, offset uintptr, writesBack bool) (vm.Backing, unix.Errno) {
	f := t.Process().Files().Get(fd)
	if f == nil {
		return vm.Backing{}, unix.EBADF
	}
	defer f.Unref()
	backing, err := f.Backing()
	switch {
	case offset%arch.PageSize != 0:
		err = unix.EINVAL
	case err == 0 && writesBack:
		err = unix.EACCES
	}
	return backing.Slice(offset, backing.Size), err
}

// munmap(address, length) unmaps memory.
func munmap(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	pages, ok := pagesOf(a[0], a[1])
	if !ok || a[1] == 0 {
		return 0, unix.EINVAL
	}
	return 0, errnoOf(t.Process().Space().Unmap(pages))
}

// mprotect(address, length, protection) changes what may be done to memory.
func mprotect(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	pages, ok := pagesOf(a[0], a[1])
	if !ok || a.int(2)&^allAccess != 0 {
		return 0, unix.EINVAL
	}
	return 0, errnoOf(t.Process().Space().Protect(pages, arch.Access(a[2])))
}

// madvise(address, length, advice) frees pages for MADV_DONTNEED and MADV_FREE,
// after which they read as zeros. Hints about access patterns change nothing.
func madvise(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	pages, ok := pagesOf(a[0], a[1])
	if !ok {
		return 0, unix.EINVAL
	}
	switch a.int(2) {
	case unix.MADV_DONTNEED, unix.MADV_FREE:
		return 0, errnoOf(t.Process().Space().Discard(pages))
	case unix.MADV_NORMAL, unix.MADV_RANDOM, unix.MADV_SEQUENTIAL, unix.MADV_WILLNEED, unix.MADV_NOHUGEPAGE:
		return 0, errnoOf(t.Process().Space().Check(pages))
	}
	return 0, unix.EINVAL
}
