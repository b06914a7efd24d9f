//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A program's addresses, from the top: the vDSO, the stack, and what mmap hands
// out, each a guard page apart. The lowest pages stay unmapped, to catch nil.
const (
	stackTop      = vdsoAddress - arch.PageSize
	stackSize     = abi.StackSize
	mmapTop       = stackTop - stackSize - arch.PageSize
	lowestAddress = 0x10000
)

const allAccess = unix.PROT_READ | unix.PROT_WRITE | unix.PROT_EXEC

// pagesOf returns the pages that length bytes from address cover. It reports
// false unless address starts a page and all of them are a program's.
func pagesOf(address, length uintptr) (vm.Range, bool) {
	ok := address%arch.PageSize == 0 && arch.IsUser(address, length)
	return vm.Range{Start: address, End: address + mem.PageUp(length)}, ok
}

func errnoOf(outcome vm.Outcome) errno {
	switch outcome {
	case vm.OK:
		return 0
	case vm.Occupied:
		return unix.EEXIST
	case vm.TooMany:
		explain(tooManyMappings)
	}
	return unix.ENOMEM
}

// mmap(address, length, protection, flags, fd, offset) maps zeros or a packed
// file. Pages are allocated on first use. A hint is honoured if it is free.
func (t *thread) mmap(a *args) (uintptr, errno) {
	const (
		fixed    = unix.MAP_FIXED | unix.MAP_FIXED_NOREPLACE
		harmless = unix.MAP_NORESERVE | unix.MAP_STACK
	)
	length, protection, flags, space := a[1], a.int(2), a.int(3), t.process.space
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
	usable = usable && pages.Start >= lowestAddress
	region := vm.Region{Range: pages, Access: arch.Access(protection), At: pages.Start}
	if flags&unix.MAP_ANONYMOUS == 0 {
		var err errno
		if region.Backing, err = t.contentToMap(a.int(4), a[5], sharing == unix.MAP_SHARED && protection&unix.PROT_WRITE != 0); err != 0 {
			return 0, err
		}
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
	address, outcome := space.MapWithin(region, vm.Range{Start: lowestAddress, End: mmapTop})
	return address, errnoOf(outcome)
}

func (t *thread) contentToMap(fd int, offset uintptr, writesBack bool) (content vm.Backing, err errno) {
	_, err = t.withFile(fd, func(f *file) (uintptr, errno) {
		p, ok := f.object.(*packedFile)
		switch {
		case offset%arch.PageSize != 0:
			return 0, unix.EINVAL
		case !ok || isDirectory(&p.entry):
			return 0, unix.ENODEV
		case writesBack:
			return 0, unix.EACCES
		}
		content = backingOf(&p.entry).Slice(offset, ^uintptr(0))
		return 0, 0
	})
	return content, err
}

// munmap(address, length) unmaps memory.
func (t *thread) munmap(a *args) (uintptr, errno) {
	pages, ok := pagesOf(a[0], a[1])
	if !ok || a[1] == 0 {
		return 0, unix.EINVAL
	}
	return 0, errnoOf(t.process.space.Unmap(pages))
}

// mprotect(address, length, protection) changes what may be done to memory.
func (t *thread) mprotect(a *args) (uintptr, errno) {
	pages, ok := pagesOf(a[0], a[1])
	if !ok || a.int(2)&^allAccess != 0 {
		return 0, unix.EINVAL
	}
	return 0, errnoOf(t.process.space.Protect(pages, arch.Access(a[2])))
}

// madvise(address, length, advice) frees pages for MADV_DONTNEED and MADV_FREE,
// after which they read as zeros. Hints about access patterns change nothing.
func (t *thread) madvise(a *args) (uintptr, errno) {
	pages, ok := pagesOf(a[0], a[1])
	if !ok {
		return 0, unix.EINVAL
	}
	switch a.int(2) {
	case unix.MADV_DONTNEED, unix.MADV_FREE:
		return 0, errnoOf(t.process.space.Discard(pages))
	case unix.MADV_NORMAL, unix.MADV_RANDOM, unix.MADV_SEQUENTIAL, unix.MADV_WILLNEED, unix.MADV_NOHUGEPAGE:
		return 0, errnoOf(t.process.space.Check(pages))
	}
	return 0, unix.EINVAL
}
