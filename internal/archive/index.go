package archive

import "unsafe"

// An Index finds entries by halving, in an Archive that is sorted by name. In any
// other it may miss some.
type Index struct {
	archive Archive
	offsets []uint32
}

// Len returns the number of entries.
func (a Archive) Len() (n int) {
	for e, ok := a.At(0); ok; e, ok = a.At(e.Next) {
		n++
	}
	return n
}

// Index makes one in the given room, which must have a place for each entry.
func (a Archive) Index(room []uint32) Index {
	offsets := room[:0]
	for e, ok := a.At(0); ok; e, ok = a.At(e.Next) {
		offsets = offsets[:len(offsets)+1]
		offsets[len(offsets)-1] = uint32(e.Offset)
	}
	return Index{a, offsets}
}

// Find returns the entry whose name is dir, a slash and name. If dir is empty, it is just name.
func (x *Index) Find(dir, name string) (Entry, bool) {
	skip := len(dir) + min(len(dir), len("/"))
	e, ok := x.archive.At(x.seek(func(other string) bool {
		order := compare(other, dir)
		return order > 0 || order == 0 && other[skip:] >= name
	}))
	if !ok || compare(e.Name, dir) != 0 || e.Name[skip:] != name {
		return Entry{}, false
	}
	return e, true
}

// NextIn returns the first entry of a directory that lies at or after an offset.
// The root's name is empty.
func (x *Index) NextIn(dir string, offset int) (Entry, bool) {
	if offset == 0 {
		offset = x.seek(func(name string) bool { return compare(name, dir) >= 0 })
	}
	for {
		e, ok := x.archive.At(offset)
		if !ok || compare(e.Name, dir) != 0 {
			return Entry{}, false
		}
		end := len(dir) + 1
		for end < len(e.Name) && e.Name[end] != '/' {
			end++
		}
		if end >= len(e.Name) {
			return e, true
		}
		offset = max(e.Next, x.seek(func(name string) bool { return compare(name, e.Name[:end]) > 0 }))
	}
}

// compare returns 0 for a name that is anywhere below dir. Those sort together, so
// any other comes before them all, which is negative, or after.
func compare(name, dir string) int {
	switch head := name[:min(len(name), len(dir))]; {
	case dir == "":
		return 0
	case head > dir:
		return 1
	case head < dir, name == dir:
		return -1
	}
	return int(name[len(dir)]) - '/'
}

// seek returns the offset of the first entry whose name has reached some point in the order.
// To save finding where each name ends, reached is given the archive from that name on. The NUL
// after a name sorts before any byte, so the order is the same.
func (x *Index) seek(reached func(name string) bool) int {
	low, high := 0, len(x.offsets)
	for low < high {
		middle := (low + high) / 2
		rest := x.archive[int(x.offsets[middle])+headerSize:]
		if reached(unsafe.String(&rest[0], len(rest))) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if low == len(x.offsets) {
		return len(x.archive)
	}
	return int(x.offsets[low])
}
