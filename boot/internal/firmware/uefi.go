package firmware

import (
	"encoding/binary"
	"math"
)

// UEFIItemSize is the least that an EFI_MEMORY_DESCRIPTOR takes.
const UEFIItemSize = 40

// readUEFI returns a descriptor's memory, and whether that is free once the boot services have ended.
func readUEFI(item []byte) (r Range, free bool) {
	const (
		pageSize, writeBack            = 4096, 1 << 3
		loaderCode, bootServicesData   = 1, 4 // the two kinds in between are free too
		conventional                   = 7
		startAt, pagesAt, attributesAt = 8, 24, 32
	)
	le := binary.LittleEndian
	kind, pages := le.Uint32(item), min(le.Uint64(item[pagesAt:]), math.MaxUint64/pageSize)
	free = loaderCode <= kind && kind <= bootServicesData || kind == conventional
	return RangeAt(le.Uint64(item[startAt:]), pages*pageSize), free && le.Uint64(item[attributesAt:])&writeBack != 0
}

// AddUEFI adds the RAM that UEFI's memory map calls free, and nowhere calls anything else. With
// too many pieces, some goes unused. Like package uefi, it uses no address that the linker has stored.
func (s *Ranges) AddUEFI(items []byte, itemSize uint64) {
	if itemSize < UEFIItemSize {
		return
	}
	for rest := items; uint64(len(rest)) >= itemSize; rest = rest[itemSize:] {
		if r, free := readUEFI(rest); free {
			s.Add(r)
		}
	}
	for rest := items; uint64(len(rest)) >= itemSize; rest = rest[itemSize:] {
		if r, free := readUEFI(rest); !free && !s.Remove(r) {
			s.Remove(Range{r.Start, math.MaxUint64}) // which needs no room
		}
	}
}
