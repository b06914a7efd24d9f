package vm

// A node is the root of an AVL tree of regions, in order of address; nil is the
// empty tree. Trees change only by split and join, so that cutting out any
// number of regions takes a time that grows only with the height.
type node struct {
	Region
	below, above *node
	nextSpare    *node

	// Of the whole tree.
	span          Range
	widestGap     uintptr // between two of its regions
	count, levels int32
	anyCached     bool // some region has a mapping
}

func (n *node) len() int {
	if n == nil {
		return 0
	}
	return int(n.count)
}

func (n *node) height() int32 {
	if n == nil {
		return 0
	}
	return n.levels
}

// over makes n the root of two trees, and returns it.
func (n *node) over(below, above *node) *node {
	n.below, n.above = below, above
	n.count, n.levels = int32(below.len()+1+above.len()), 1+max(below.height(), above.height())
	n.span, n.widestGap = n.Range, 0
	n.anyCached = n.mapping != nil || below != nil && below.anyCached || above != nil && above.anyCached
	if below != nil {
		n.span.Start, n.widestGap = below.span.Start, max(below.widestGap, n.Start-below.span.End)
	}
	if above != nil {
		n.span.End, n.widestGap = above.span.End, max(n.widestGap, above.widestGap, above.span.Start-n.End)
	}
	return n
}

// balanced is over for trees whose heights may differ by two.
func (n *node) balanced(below, above *node) *node {
	switch {
	case below.height() > above.height()+1:
		if inner := below.above; inner.height() > below.below.height() {
			return inner.over(below.over(below.below, inner.below), n.over(inner.above, above))
		}
		return below.over(below.below, n.over(below.above, above))
	case above.height() > below.height()+1:
		if inner := above.below; inner.height() > above.above.height() {
			return inner.over(n.over(below, inner.below), above.over(inner.above, above.above))
		}
		return above.over(n.over(below, above.below), above.above)
	}
	return n.over(below, above)
}

// join returns one tree of below, n's own region and above, whatever their heights.
func (n *node) join(below, above *node) *node {
	switch {
	case below.height() > above.height()+1:
		return below.balanced(below.below, n.join(below.above, above))
	case above.height() > below.height()+1:
		return above.balanced(n.join(below, above.below), above.above)
	}
	return n.over(below, above)
}

// split returns a tree of the first i regions, and one of the rest.
func (n *node) split(i int) (first, rest *node) {
	switch {
	case i == 0:
		return nil, n
	case i == n.len():
		return n, nil
	case i <= n.below.len():
		first, rest = n.below.split(i)
		return first, n.join(rest, n.above)
	}
	first, rest = n.above.split(i - n.below.len() - 1)
	return n.join(n.below, first), rest
}

// firstAfter returns the first region that ends above address, or nil, and how
// many come before it.
func (n *node) firstAfter(address uintptr) (region *Region, before int) {
	for n != nil {
		if n.End > address {
			region, n = &n.Region, n.below
		} else {
			before, n = before+n.below.len()+1, n.above
		}
	}
	return region, before
}

// highestGap returns the highest vacant Range of the given size inside within.
func (n *node) highestGap(size uintptr, within Range) (Range, bool) {
	switch {
	case !within.fits(size):
		return Range{}, false
	case n == nil, Range{n.span.End, within.End}.fits(size):
		return Range{within.End - size, within.End}, true
	case n.widestGap < size && !(Range{within.Start, n.span.Start}).fits(size):
		return Range{}, false
	}
	if gap, found := n.above.highestGap(size, Range{max(within.Start, n.End), within.End}); found {
		return gap, true
	}
	return n.below.highestGap(size, Range{within.Start, min(within.End, n.Start)})
}

// firstCached returns the first region that overlaps r and has a mapping, or nil.
func (n *node) firstCached(r Range) *Region {
	if n == nil || !n.anyCached || n.span.End <= r.Start || n.span.Start >= r.End {
		return nil
	}
	if found := n.below.firstCached(r); found != nil {
		return found
	}
	if n.mapping != nil && n.End > r.Start && n.Start < r.End {
		return &n.Region
	}
	return n.above.firstCached(r)
}
