package vm

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A fault costs far more than a page does, so one may bring in a whole group.
const groupPages = 16

// Fault makes the page at address present, if its region allows the access.
// After OK the access should be tried again, and may fault again.
func (s *Space) Fault(address uintptr, access arch.Access) Outcome {
	address = mem.PageDown(address)
	region, group, at, outcome := s.examine(address, access)
	switch {
	case group == nil:
		return outcome
	case region.borrowsCached(address):
		outcome = s.faultCached(&region, address, access)
	default:
		outcome = s.faultOwn(&region, address, group, at)
	}
	region.mapping.release(1)
	return outcome
}

// faultOwn gives s pages of its own for a group of entries, or at least for the one at address.
func (s *Space) faultOwn(region *Region, address uintptr, group []arch.Entry, at int) Outcome {
	var block arch.Phys
	if len(group) == groupPages {
		block = mem.TakePages(groupPages, s.tier.ForPages())
	}
	if block != 0 {
		address -= uintptr(at) * arch.PageSize
	} else {
		block, group = mem.TakePages(1, s.tier.ForPages()), group[at:at+1]
	}
	if block == 0 {
		return NoMemory
	}
	// Filling is the slow part, so it is done with interrupts on.
	if err := region.fill(block, address, len(group)); err != 0 {
		mem.FreePage(block) // only a file can fail, and it gets no groups
		return outcomeOf(err)
	}
	s.install(address, group, block, region)
	return OK
}

// examine returns the region of a fault, the entries that are worth filling, and which of them is the
// fault's. There are none if it is present, or could be borrowed from the image. If there are
// some, the caller has one use of the region's mapping.
func (s *Space) examine(address uintptr, access arch.Access) (region Region, group []arch.Entry, at int, outcome Outcome) {
	s.lock.Lock()
	defer s.lock.Unlock()
	region, outcome = s.regionFor(address, access)
	if outcome != OK {
		return region, nil, 0, outcome
	}
	if s.Table.Slot(address, func() arch.Phys { return s.newTable() }) == nil {
		return region, nil, 0, NoMemory
	}
	s.usage.Faults++
	start := max(address&^(arch.TableSpan-1), region.Start)
	entries, _ := s.Table.Leaves(start, region.End)
	index := int((address - start) / arch.PageSize)
	first := index &^ (groupPages - 1)
	group, at = entries[first:min(first+groupPages, len(entries))], index-first
	switch {
	case group[at] != 0 && (access != arch.Write || !region.borrowsCached(address)):
		return region, nil, 0, OK
	case region.mapping != nil:
		region.mapping.uses.Add(1)
	case region.imagePage(address) != 0:
		for i := range group {
			if p := region.imagePage(start + uintptr(first+i)*arch.PageSize); p != 0 && group[i] == 0 {
				group[i].Borrow(p, region.Access)
			}
		}
		return region, nil, 0, OK
	// A program that has used all of the group before is likely to use all of this one.
	case first > 0 && !slices.Contains(entries[first-groupPages:first], 0) && slices.Max(group) == 0 && region.Flags&EndsWithFile == 0:
		return region, group, at, OK
	}
	return region, group[at : at+1], 0, OK
}

// borrow maps a page of a PageCache. The lock is held, as it is for giveBack.
func (s *Space) borrow(e *arch.Entry, page arch.Phys, access arch.Access) {
	if *e == 0 {
		s.cached++
	}
	e.Borrow(page, access)
}

// giveBack clears an entry that is borrowed, from a cache or from the image.
func (s *Space) giveBack(e *arch.Entry) {
	if mem.Manages(e.Page()) {
		s.notePeak()
		s.cached--
	}
	e.Clear()
}

func (s *Space) newTable() arch.Phys {
	p := mem.NewPage(s.tier.ForPages())
	if p != 0 {
		s.pages++
	}
	return p
}

func (s *Space) regionFor(address uintptr, access arch.Access) (Region, Outcome) {
	region := s.layout.at(address)
	switch {
	case region == nil:
		return Region{}, Unmapped
	// Neither MMU can forbid reading a page that allows something else.
	case region.Access == 0, access != arch.Read && region.Access&access == 0:
		return Region{}, Forbidden
	case region.Flags&EndsWithFile != 0 && address-region.At >= region.Backing.Size:
		return Region{}, BusError
	}
	return *region, OK
}

// install maps the pages of a block that was filled for the given region. It frees
// those whose place another thread has meanwhile filled, or given to another region.
func (s *Space) install(address uintptr, entries []arch.Entry, block arch.Phys, filledFor *Region) {
	s.lock.Lock()
	defer s.lock.Unlock()
	end := address
	if region := s.layout.at(address); region != nil && region.like(filledFor) {
		end = region.End
	}
	for i := range entries {
		if p := block + arch.Phys(i)*arch.PageSize; entries[i] == 0 && address+uintptr(i)*arch.PageSize < end {
			entries[i].SetUser(p, filledFor.Access)
			s.pages++
		} else {
			mem.FreePage(p)
		}
	}
}

// Write copies p into s, whose program must not have started.
func (s *Space) Write(address uintptr, p []byte) Outcome {
	for len(p) > 0 {
		if outcome := s.Fault(address, arch.Write); outcome != OK {
			return outcome
		}
		entry, _ := s.Table.Leaves(mem.PageDown(address), mem.PageDown(address)+arch.PageSize)
		n := copy(entry[0].Page().Bytes(arch.PageSize)[address%arch.PageSize:], p)
		address, p = address+uintptr(n), p[n:]
	}
	return OK
}

// Peek fills p, which is a page long at most, from an address in s. It may be called by any task
// and does not sleep, so it stops at a page that is not present. It returns how far it got.
func (s *Space) Peek(p []byte, address uintptr) (n int) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for n < len(p) && arch.IsUser(address, 1) {
		page := mem.PageDown(address)
		entry, _ := s.Table.Leaves(page, page+arch.PageSize)
		if len(entry) == 0 || entry[0] == 0 || !mem.Manages(entry[0].Page()) {
			break
		}
		copied := copy(p[n:], entry[0].Page().Bytes(arch.PageSize)[address-page:])
		n, address = n+copied, address+uintptr(copied)
	}
	return n
}

// CompareAndSwap is atomic.CompareAndSwapUint32 on an aligned word of s. It does
// not sleep, and so fails too if the page is not present and writable.
func (s *Space) CompareAndSwap(address uintptr, old, new uint32) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	word := (*uint32)(s.writable(address))
	return word != nil && atomic.CompareAndSwapUint32(word, old, new)
}

// CompareAndSwap64 is the same for 64 bits. It fails if they are not aligned.
func (s *Space) CompareAndSwap64(address uintptr, old, new uint64) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	word := (*uint64)(s.writable(address))
	return word != nil && address%8 == 0 && atomic.CompareAndSwapUint64(word, old, new)
}

// writable returns where the kernel can reach an address of s, for as long as it holds s's lock, or nil.
func (s *Space) writable(address uintptr) unsafe.Pointer {
	page := mem.PageDown(address)
	entry, _ := s.Table.Leaves(page, page+arch.PageSize)
	if _, outcome := s.regionFor(page, arch.Write); outcome != OK || len(entry) == 0 || !s.Table.Writable(page) {
		return nil
	}
	return (entry[0].Page() + arch.Phys(address-page)).Pointer()
}
