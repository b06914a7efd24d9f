package vm

import (
	"github.com/lagom-os/lagom/arch"
)

// A Range is a run of whole pages of a program's addresses.
type Range struct{ Start, End uintptr }

func (r Range) fits(size uintptr) bool { return r.Start <= r.End && r.End-r.Start >= size }

// A Region is a Range that a program may use.
type Region struct {
	Range
	Access arch.Access
	// Its pages start as zeros, except for Backing's bytes, which lie from the address At on.
	Backing Backing
	At      uintptr
}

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
func (r *Region) fill(block arch.Phys, address uintptr, pages int) {
	clear(block.Bytes(pages * arch.PageSize))
	for range pages {
		content, offset := r.contentOf(address)
		copy(block.Bytes(arch.PageSize)[offset:], content.Bytes())
		if r.Access&arch.Execute != 0 {
			arch.SyncInstructions(block)
		}
		block, address = block+arch.PageSize, address+arch.PageSize
	}
}

// share returns a page of the pager's own that can serve as the one at address, or 0.
// That saves the copy and the memory, and an emulator translating the code afresh.
func (r *Region) share(address uintptr) arch.Phys {
	content, _ := r.contentOf(address)
	if r.Access&arch.Write != 0 || content.Size < arch.PageSize {
		return 0
	}
	return content.Pager.Share(content.Offset)
}

// like reports whether r and other differ in nothing but their Range.
func (r *Region) like(other *Region) bool {
	if other == nil || r.Access != other.Access || r.Backing.Size != other.Backing.Size {
		return false
	}
	return r.Backing.Size == 0 || r.At == other.At && r.Backing.sameStart(other.Backing)
}
