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
	case vm.Refused:
		return unix.EINVAL
	case vm.BusError:
		return unix.EFAULT
	case vm.TooMany:
		proc.Explain(proc.TooManyMappings)
	}
	return unix.ENOMEM
}

// mmap(address, length, protection, flags, fd, offset) maps zeros or a file, shared or private. Pages are
// allocated on first use, or at once with MAP_POPULATE or MAP_LOCKED. A hint is honoured if it is free.
func mmap(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const harmless = unix.MAP_NORESERVE | unix.MAP_STACK | unix.MAP_DENYWRITE | unix.MAP_EXECUTABLE | unix.MAP_NONBLOCK
	length, protection, flags, space := a[1], a.int(2), a.int(3), t.Process().Space()
	sharing := flags &^ (fixed | harmless | unix.MAP_ANONYMOUS | unix.MAP_POPULATE | unix.MAP_LOCKED)
	if length == 0 || protection&^allAccess != 0 || sharing == 0 || sharing&^unix.MAP_SHARED_VALIDATE != 0 ||
		flags&fixed != 0 && a[0]%arch.PageSize != 0 {
		return 0, unix.EINVAL
	}
	if length > arch.UserTop {
		return 0, unix.ENOMEM
	}
	locking := space.NewLocking()
	if flags&unix.MAP_LOCKED != 0 {
		locking = vm.LockNow
	}
	start := mem.PageDown(a[0])
	region := vm.Region{
		Range: vm.Range{Start: start, End: start + mem.PageUp(length)}, Access: arch.Access(protection), At: start,
		Flags: flagIf(sharing != unix.MAP_PRIVATE, vm.Shared) | flagIf(locking != vm.Unlock, vm.Locked),
	}

	var err unix.Errno
	if flags&unix.MAP_ANONYMOUS != 0 {
		start, err = place(space, &region, flags)
	} else {
		start, err = withFile(t, a.fd(4), func(f *vfs.File) (uintptr, unix.Errno) {
			if err := backWith(f, a[5], &region); err != 0 {
				return 0, err
			}
			return place(space, &region, flags)
		})
	}
	if err != 0 || locking != vm.LockNow && flags&unix.MAP_POPULATE == 0 {
		return start, err
	}
	pages := vm.Range{Start: start, End: start + mem.PageUp(length)}
	if space.Populate(pages, 0) == vm.NoMemory {
		space.Unmap(pages)
		return 0, unix.ENOMEM
	}
	return start, 0
}

const fixed = unix.MAP_FIXED | unix.MAP_FIXED_NOREPLACE

// place adds a region where it asks to be, or elsewhere if the flags allow that.
func place(space *vm.Space, region *vm.Region, flags int) (uintptr, unix.Errno) {
	usable := region.Start >= proc.MapBottom && arch.IsUser(region.Start, region.End-region.Start)
	switch {
	case flags&fixed != 0 && !usable:
		return 0, unix.ENOMEM
	case flags&unix.MAP_FIXED_NOREPLACE != 0:
		return region.Start, errnoOf(space.Map(*region))
	case flags&unix.MAP_FIXED != 0:
		return region.Start, errnoOf(space.Remap(*region))
	case usable && space.Map(*region) == vm.OK:
		return region.Start, 0
	}
	address, outcome := space.MapWithin(*region, vm.Range{Start: proc.MapBottom, End: proc.MapTop})
	return address, errnoOf(outcome)
}

// backWith gives a region a file's contents from an offset on.
func backWith(f *vfs.File, offset uintptr, region *vm.Region) unix.Errno {
	access := f.Flags() & unix.O_ACCMODE
	if region.Flags&vm.Shared != 0 && access != unix.O_RDWR {
		region.Flags |= vm.NeverWritable
	}
	switch {
	case offset%arch.PageSize != 0:
		return unix.EINVAL
	case access != unix.O_RDONLY && access != unix.O_RDWR, region.Flags&vm.NeverWritable != 0 && region.Access&arch.Write != 0:
		return unix.EACCES
	case f.IsZero():
		return 0
	}
	backing, err := f.Backing()
	region.Backing = backing.Slice(offset, backing.Size)
	region.Flags |= vm.EndsWithFile
	return err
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
	space := t.Process().Space()
	outcome := space.Protect(pages, arch.Access(a[2]))
	switch {
	case outcome == vm.Refused:
		return 0, unix.EACCES
	case outcome == vm.OK && space.Populate(pages, vm.Locked) == vm.NoMemory:
		return 0, unix.ENOMEM
	}
	return 0, errnoOf(outcome)
}

// madvise(address, length, advice) frees private pages for MADV_DONTNEED and MADV_FREE, after which they start
// afresh, and brings pages in for MADV_POPULATE_READ and MADV_POPULATE_WRITE. Hints change nothing.
func madvise(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	pages, ok := pagesOf(a[0], a[1])
	if !ok {
		return 0, unix.EINVAL
	}
	switch space := t.Process().Space(); a.int(2) {
	case unix.MADV_DONTNEED, unix.MADV_FREE:
		return 0, errnoOf(space.Discard(pages))
	case unix.MADV_POPULATE_READ, unix.MADV_POPULATE_WRITE:
		return 0, errnoOf(space.Populate(pages, 0))
	case unix.MADV_NORMAL, unix.MADV_RANDOM, unix.MADV_SEQUENTIAL, unix.MADV_WILLNEED, unix.MADV_NOHUGEPAGE,
		unix.MADV_DONTDUMP, unix.MADV_DODUMP, unix.MADV_DONTFORK, unix.MADV_DOFORK:
		return 0, errnoOf(space.Check(pages))
	}
	return 0, unix.EINVAL
}

// msync(address, length, flags) is fsync for the files that have shared mappings there.
func msync(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const both = unix.MS_SYNC | unix.MS_ASYNC
	pages, ok := pagesOf(a[0], a[1])
	if a[0]%arch.PageSize != 0 || a.int(2)&^(both|unix.MS_INVALIDATE) != 0 || a.int(2)&both == both {
		return 0, unix.EINVAL
	}
	if space := t.Process().Space(); ok && space.Check(pages) == vm.OK {
		return 0, space.Sync(pages)
	}
	return 0, unix.ENOMEM
}

// mincore(address, length, vector) says which pages are present in the program's page table.
func mincore(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	pages, ok := pagesOf(a[0], a[1])
	space := t.Process().Space()
	switch {
	case a[0]%arch.PageSize != 0:
		return 0, unix.EINVAL
	case !ok || space.Check(pages) != vm.OK:
		return 0, unix.ENOMEM
	}
	for at, vector := pages.Start, a[2]; at < pages.End; at, vector = at+arch.PageSize, vector+1 {
		present := flagIf[byte](space.Present(at), 1)
		if err := vm.Store(vector, &present); err != 0 {
			return 0, err
		}
	}
	return 0, 0
}
