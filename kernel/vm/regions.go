package vm

import (
	"syscall"

	"github.com/lagom-os/lagom/arch"
)

// A Range is a run of whole pages of a program's addresses.
type Range struct{ Start, End uintptr }

func (r Range) fits(size uintptr) bool { return r.Start <= r.End && r.End-r.Start >= size }
func (r Range) pages() int64           { return int64((r.End - r.Start) / arch.PageSize) }
func (r Range) within(outer Range) Range {
	return Range{max(r.Start, outer.Start), min(r.End, outer.End)}
}

// A Region is a Range that a program may use.
type Region struct {
	Range
	Access arch.Access
	Flags  Flags
	// Its pages start as zeros, except for Backing's bytes, which lie from the address At on.
	Backing Backing
	At      uintptr

	mapping *mapping // if Backing is in a PageCache
}

// Flags say how a Region behaves.
type Flags uint8

// The flags.
const (
	// Shared has writes go to the file, if there is one. Either way, Discard keeps them.
	Shared Flags = 1 << iota
	// NeverWritable is for a shared mapping of a file that was opened only for reading.
	NeverWritable
	// EndsWithFile makes it a BusError to touch a page that has none of the Backing.
	EndsWithFile
	// Locked is mlock's: Discard refuses to free the pages.
	Locked
)

// contentOf returns the bytes of the backing that fall in the page at address, and
// how far into the page they start.
func (r *Region) contentOf(address uintptr) (content Backing, offset uintptr) {
	start, end := max(address, r.At), min(address+arch.PageSize, r.At+r.Backing.Size)
	if start >= end {
		return Backing{}, 0
	}
	return r.Backing.Slice(start-r.At, end-start), start - address
}

// fill makes a block the pages from address on.
func (r *Region) fill(block arch.Phys, address uintptr, pages int) (err syscall.Errno) {
	clear(block.Bytes(pages * arch.PageSize))
	for ; pages > 0 && err == 0; pages-- {
		content, offset := r.contentOf(address)
		err = content.CopyTo(block.Bytes(arch.PageSize)[offset:])
		if r.Access&arch.Execute != 0 {
			arch.SyncInstructions(block)
		}
		block, address = block+arch.PageSize, address+arch.PageSize
	}
	return err
}

// imagePage returns a page of the kernel's image that can serve as the one at address, or 0.
// That saves the copy and the memory, and an emulator translating the code afresh.
func (r *Region) imagePage(address uintptr) arch.Phys {
	if r.Access&arch.Write != 0 {
		return 0
	}
	content, _ := r.contentOf(address)
	return content.imagePage()
}

// borrowsCached reports whether the page at address is one of a PageCache's own, and not a copy.
func (r *Region) borrowsCached(address uintptr) bool {
	content, _ := r.contentOf(address)
	return r.mapping != nil && content.Size == arch.PageSize && content.Offset%arch.PageSize == 0 &&
		(r.Flags&Shared != 0 || r.Access&arch.Write == 0)
}

// like reports whether r and other differ in nothing but their Range.
func (r *Region) like(other *Region) bool {
	if other == nil || r.Access != other.Access || r.Flags != other.Flags || r.mapping != other.mapping || r.Backing.Size != other.Backing.Size {
		return false
	}
	return r.Backing.Size == 0 || r.At == other.At && r.Backing.image == other.Backing.image && r.Backing.Offset == other.Backing.Offset
}
