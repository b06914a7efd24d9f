package mem

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// A Range is a run of whole pages of a program's addresses.
type Range struct{ Start, End uintptr }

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
	a, b := r.Content, other.Content
	return r.Access == other.Access && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] && r.ContentAt == other.ContentAt)
}

// MaxRegions is the most regions that a program may have. Neighbours that are
// alike count as one, so a Go program has a few dozen.
const MaxRegions = 1024

// A layout is a program's regions, in order and disjoint. An array will do:
// it is searched by halving, and seldom changed.
type layout struct {
	count   int
	regions [MaxRegions]Region
}

// firstAfter returns the index of the first region that ends above address.
func (l *layout) firstAfter(address uintptr) int {
	low, high := 0, l.count
	for low < high {
		if middle := (low + high) / 2; l.regions[middle].End > address {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// at returns the region that holds address, or nil.
func (l *layout) at(address uintptr) *Region {
	if i := l.firstAfter(address); i < l.count && l.regions[i].Start <= address {
		return &l.regions[i]
	}
	return nil
}

// vacant reports whether no region overlaps r.
func (l *layout) vacant(r Range) bool {
	i := l.firstAfter(r.Start)
	return i == l.count || l.regions[i].Start >= r.End
}

// covers reports whether every page of r is in some region.
func (l *layout) covers(r Range) bool {
	for i := l.firstAfter(r.Start); r.Start < r.End && i < l.count && l.regions[i].Start <= r.Start; i++ {
		r.Start = l.regions[i].End
	}
	return r.Start >= r.End
}

// highestGap returns the highest vacant Range of the given size inside within.
func (l *layout) highestGap(size uintptr, within Range) (Range, bool) {
	end := within.End
	below := l.regions[:l.firstAfter(end)]
	if len(below) < l.count {
		end = min(end, l.regions[len(below)].Start)
	}
	for i := len(below) - 1; i >= 0 && end-below[i].End < size; i-- {
		end = below[i].Start
	}
	return Range{end - size, end}, end >= within.Start && end-within.Start >= size
}

// replace makes with the only region in r, or leaves r vacant if with is nil.
// It reports false, having changed nothing, if there would be too many.
func (l *layout) replace(r Range, with *Region) bool {
	// Rebuild the regions that r overlaps or touches, of which only the first
	// and the last can have a part left outside it.
	first, end := l.firstAfter(max(r.Start, 1)-1), l.firstAfter(r.End)
	if end < l.count && l.regions[end].Start <= r.End {
		end++
	}
	var pieces [3]Region
	n := 0
	keep := func(piece Region) {
		if n > 0 && pieces[n-1].End == piece.Start && pieces[n-1].like(&piece) {
			pieces[n-1].End = piece.End
		} else {
			pieces[n] = piece
			n++
		}
	}
	if first < end && l.regions[first].Start < r.Start {
		before := l.regions[first]
		before.End = r.Start
		keep(before)
	}
	if with != nil {
		keep(*with)
	}
	if first < end && l.regions[end-1].End > r.End {
		after := l.regions[end-1]
		after.Start = r.End
		keep(after)
	}

	count := l.count - (end - first) + n
	if count > MaxRegions {
		return false
	}
	copy(l.regions[first+n:], l.regions[end:l.count])
	copy(l.regions[first:], pieces[:n])
	l.count = count
	return true
}
