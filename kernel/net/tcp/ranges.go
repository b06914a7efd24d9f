package tcp

import "github.com/lagom-os/lagom/kernel/net/wire"

// ranges are a set of sequence numbers, all within one window. They are in order, and no two touch.
type ranges struct {
	count int
	at    [24]wire.Range
}

func earlier(a, b wire.Seq) wire.Seq { return a.Add(min(b.Minus(a), 0)) }
func later(a, b wire.Seq) wire.Seq   { return a.Add(max(b.Minus(a), 0)) }

func (rs *ranges) all() []wire.Range { return rs.at[:rs.count] }

// touching returns the indexes of the first range that r overlaps or adjoins, and of the first beyond those.
func (rs *ranges) touching(r wire.Range) (first, end int) {
	for first < rs.count && rs.at[first].End.Before(r.Start) {
		first++
	}
	for end = first; end < rs.count && !r.End.Before(rs.at[end].Start); {
		end++
	}
	return first, end
}

func (rs *ranges) hasRoomFor(r wire.Range) bool {
	first, end := rs.touching(r)
	return first < end || rs.count < len(rs.at)
}

// add does nothing if there is no room.
func (rs *ranges) add(r wire.Range) {
	if !rs.hasRoomFor(r) {
		return
	}
	first, end := rs.touching(r)
	if first < end {
		r = wire.Range{Start: earlier(r.Start, rs.at[first].Start), End: later(r.End, rs.at[end-1].End)}
	}
	rs.count = first + 1 + copy(rs.at[first+1:], rs.at[end:rs.count])
	rs.at[first] = r
}

// dropBefore takes out the numbers before one.
func (rs *ranges) dropBefore(seq wire.Seq) {
	gone := 0
	for gone < rs.count && !seq.Before(rs.at[gone].End) {
		gone++
	}
	rs.count = copy(rs.at[:], rs.at[gone:rs.count])
	if rs.count > 0 {
		rs.at[0].Start = later(rs.at[0].Start, seq)
	}
}

// within returns how many of r's numbers are in the set.
func (rs *ranges) within(r wire.Range) (n int) {
	for _, held := range rs.all() {
		n += max(earlier(held.End, r.End).Minus(later(held.Start, r.Start)), 0)
	}
	return n
}

// firstGap returns the first stretch of r that is not in the set. Its Len is 0 or less if there is none.
func (rs *ranges) firstGap(r wire.Range) wire.Range {
	for _, held := range rs.all() {
		if r.Start.Before(held.Start) {
			return wire.Range{Start: r.Start, End: earlier(r.End, held.Start)}
		}
		r.Start = later(r.Start, held.End)
	}
	return r
}

// end returns the number after the set's highest. It must not be empty.
func (rs *ranges) end() wire.Seq { return rs.at[rs.count-1].End }
