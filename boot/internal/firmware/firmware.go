// Package firmware holds what the device tree and ACPI both describe: ranges
// of physical memory and the list of CPUs. Both have a fixed size, because the
// kernel reads its firmware before it can allocate.
package firmware

import (
	"math"
	"slices"
)

// A Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// RangeAt returns the size bytes from start, cut off at the last address. A Range
// whose End had wrapped round would be empty, and so would reserve nothing.
func RangeAt(start, size uint64) Range { return Range{start, start + min(size, math.MaxUint64-start)} }

// Ranges is a set of addresses. The zero value is empty.
type Ranges struct {
	count  int
	ranges [128]Range // sorted, none empty, no two touching
}

// All returns the ranges in rising order. The slice points into s.
func (s *Ranges) All() []Range { return s.ranges[:s.count] }

// Add puts r in the set. If there is no room it changes nothing and returns false.
func (s *Ranges) Add(r Range) bool {
	if r.Start >= r.End {
		return true
	}
	first, end := s.touching(r)
	if first < end {
		r = Range{min(r.Start, s.ranges[first].Start), max(r.End, s.ranges[end-1].End)}
	}
	return s.replace(first, end, r)
}

// Remove takes r out of the set. If that splits a range and there is no room
// for both halves, it changes nothing and returns false.
func (s *Ranges) Remove(r Range) bool {
	first, end := s.touching(r)
	if r.Start >= r.End || first == end {
		return true
	}
	below, above := Range{s.ranges[first].Start, r.Start}, Range{r.End, s.ranges[end-1].End}
	switch {
	case below.Start < below.End && above.Start < above.End:
		return s.replace(first, end, below, above)
	case below.Start < below.End:
		return s.replace(first, end, below)
	case above.Start < above.End:
		return s.replace(first, end, above)
	}
	return s.replace(first, end)
}

// touching returns the span of indices whose ranges overlap or adjoin r.
func (s *Ranges) touching(r Range) (first, end int) {
	for first < s.count && s.ranges[first].End < r.Start {
		first++
	}
	for end = first; end < s.count && s.ranges[end].Start <= r.End; {
		end++
	}
	return first, end
}

func (s *Ranges) replace(first, end int, with ...Range) bool {
	count := s.count - (end - first) + len(with)
	if count > len(s.ranges) {
		return false
	}
	copy(s.ranges[first+len(with):], s.ranges[end:s.count])
	copy(s.ranges[first:], with)
	s.count = count
	return true
}

// CPUs lists the machine's processors by their hardware ids, in the firmware's order.
type CPUs struct {
	IDs   [64]uint64
	Count int // how many of IDs are in use
	Found int // how many the firmware lists, which may be more
}

// Add notes a CPU, unless IDs has it already: firmware may list one twice.
func (c *CPUs) Add(id uint64) {
	if slices.Contains(c.IDs[:c.Count], id) {
		return
	}
	c.Found++
	if c.Count < len(c.IDs) {
		c.IDs[c.Count] = id
		c.Count++
	}
}
