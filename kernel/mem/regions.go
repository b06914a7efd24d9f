package mem

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// A Range is a run of whole pages of a program's addresses.
type Range struct{ Start, End uintptr }

func (r Range) fits(size uintptr) bool { return r.Start <= r.End && r.End-r.Start >= size }

// A Region is a Range that a program may use.
type Region struct {
	Range
	Access arch.Access
	// Its pages start as zeros, but for Content, which lies at ContentAt and is
	// a part of the image.
	Content   []byte
	ContentAt uintptr
}

// contentOf returns the content that falls in the page at address, and how far
// into the page it starts.
func (r *Region) contentOf(address uintptr) (content []byte, offset uintptr) {
	start, end := max(address, r.ContentAt), min(address+arch.PageSize, r.ContentAt+uintptr(len(r.Content)))
	if start >= end {
		return nil, 0
	}
	return r.Content[start-r.ContentAt : end-r.ContentAt], start - address
}

// fill makes a block the pages from address on.
func (r *Region) fill(block arch.Phys, address uintptr, pages int) {
	clear(block.Bytes(pages * arch.PageSize))
	for range pages {
		content, offset := r.contentOf(address)
		copy(block.Bytes(arch.PageSize)[offset:], content)
		if r.Access&arch.Execute != 0 {
			arch.SyncInstructions(block)
		}
		block, address = block+arch.PageSize, address+arch.PageSize
	}
}

// lend returns a page of the image that can serve as the one at address, or 0.
// That saves the copy and the memory, and an emulator translating the code afresh.
func (r *Region) lend(address uintptr) arch.Phys {
	content, _ := r.contentOf(address)
	at := uintptr(unsafe.Pointer(unsafe.SliceData(content)))
	if r.Access&arch.Write != 0 || len(content) < arch.PageSize || at%arch.PageSize != 0 {
		return 0
	}
	return arch.ImagePhys(at)
}

// like reports whether r and other differ in nothing but their Range.
func (r *Region) like(other *Region) bool {
	if other == nil {
		return false
	}
	a, b := r.Content, other.Content
	return r.Access == other.Access && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] && r.ContentAt == other.ContentAt)
}
