package vm

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// A layout is a program's regions, which are disjoint.
type layout struct {
	root *node
	// spare lists trees that are out of use. Their nodes are taken one by one,
	// since there may be too many to visit at once.
	spare    *node
	pages    *nodePage
	capacity int // the nodes in the pages
}

// A nodePage is a page of nodes. They do not come from a mem.Cache, since a space
// must be able to give up any number of them in a bounded time.
type nodePage struct {
	next  *nodePage
	nodes [30]node
}

const _ = arch.PageSize - unsafe.Sizeof(nodePage{})

// stock gives l a zeroed nodePage.
func (l *layout) stock(s *nodePage) {
	s.next, l.pages = l.pages, s
	l.capacity += len(s.nodes)
	for i := range s.nodes {
		l.retire(&s.nodes[i])
	}
}

func (l *layout) retire(tree *node) {
	if tree != nil {
		tree.nextSpare, l.spare = l.spare, tree
	}
}

func (l *layout) newNode(region *Region) *node {
	n := l.spare
	l.spare = n.nextSpare
	l.retire(n.below)
	l.retire(n.above)
	n.Region = *region
	return n
}

// at returns the region that holds address, or nil.
func (l *layout) at(address uintptr) *Region {
	if region, _ := l.root.firstAfter(address); region != nil && region.Start <= address {
		return region
	}
	return nil
}

// vacant reports whether no region overlaps r.
func (l *layout) vacant(r Range) bool {
	region, _ := l.root.firstAfter(r.Start)
	return region == nil || region.Start >= r.End
}

// replace makes with the only region in r, or leaves r vacant if with is nil.
// It changes nothing if there would be TooMany, or NoMemory in the pages.
func (l *layout) replace(r Range, with *Region) Outcome {
	// Rebuild the regions that r overlaps or that with joins, of which only the
	// first and the last can have a part left outside it.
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
	first, start := l.root.firstAfter(max(r.Start, 1) - 1)
	if first != nil && first.End == r.Start && !first.like(with) {
		start++
	} else if first != nil && first.Start < r.Start {
		before := *first
		before.End = r.Start
		keep(before)
	}
	if with != nil {
		keep(*with)
	}
	last, end := l.root.firstAfter(r.End)
	if last != nil && (last.Start < r.End || last.Start == r.End && last.like(with)) {
		after := *last
		after.Start = r.End
		keep(after)
		end++
	}

	switch count := l.root.len() - (end - start) + n; {
	case count > abi.MaxMappings:
		return TooMany
	case count > l.capacity:
		return NoMemory
	}
	l.splice(start, end, pieces[:n])
	return OK
}

// splice puts pieces in place of the regions from the start'th up to the end'th.
func (l *layout) splice(start, end int, pieces []Region) {
	below, rest := l.root.split(start)
	gone, above := rest.split(end - start)
	l.retire(gone)
	switch last := len(pieces) - 1; {
	case last >= 0:
		for i := range last {
			below = l.newNode(&pieces[i]).join(below, nil)
		}
		l.root = l.newNode(&pieces[last]).join(below, above)
	case above != nil:
		lowest, rest := above.split(1)
		l.root = lowest.join(below, rest)
	default:
		l.root = below
	}
}
