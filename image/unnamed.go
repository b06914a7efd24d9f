package image

import (
	"encoding/binary"
	"iter"
	"slices"
)

// addUnnamedData gives symbols to the data that the linker lists none for:
// func values, and what composite literals point to. Such an object is kept
// only because something refers to it, so one begins at every address that is
// referred to, and ends where the next object begins.
func (l *linked) addUnnamedData() {
	starts := []uint64{l.end()}
	for _, s := range l.symbols {
		starts = append(starts, s.start)
		if s.code && !s.assembly {
			for _, in := range l.disassemble(s) {
				if l.textEnd <= in.address && in.address < l.end() {
					starts = append(starts, in.address)
				}
			}
		}
	}
	for _, target := range l.pointers(l.textEnd, l.end()) {
		starts = append(starts, target)
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)

	var unnamed []*symbol
	for i, start := range starts[:len(starts)-1] {
		if start >= l.textEnd && l.symbolAt(start) == nil {
			unnamed = append(unnamed, &symbol{start: start, end: starts[i+1]})
		}
	}
	l.addSymbols(unnamed)
}

// pointers yields the address and value of each aligned word, from start up to
// end, that points into the kernel.
func (l *linked) pointers(start, end uint64) iter.Seq2[uint64, uint64] {
	const size = 8
	return func(yield func(at, target uint64) bool) {
		for at := (start + size - 1) &^ (size - 1); at+size <= end; at += size {
			target := binary.LittleEndian.Uint64(l.bytes(at, at+size))
			if textStart <= target && target < l.end() && !yield(at, target) {
				return
			}
		}
	}
}
