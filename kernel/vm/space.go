// Package vm is programs' address spaces, and the kernel's access to them.
//
// A Space is a set of Regions. Mapping one allocates nothing: each page is filled at
// its first use, with zeros or by the region's Pager.
package vm

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A Space is one program's memory. Pages are filled on their first use.
//
// Its lock is held only for a few pages at a time, and no sleeping lock covers
// a whole call, so a starved thread cannot hold up its program's page faults.
// Two calls that race for one range can therefore confuse only the program.
type Space struct {
	mem.Translation
	tier mem.Tier

	lock   arch.SpinLock
	layout layout
	pages  int // that it owns, its tables and node pages included
}

var spaces mem.Cache[Space]

// An Outcome is how a request to a Space ended.
type Outcome uint8

// The outcomes.
const (
	OK        Outcome = iota
	Unmapped          // no region holds the address
	Forbidden         // its region does not allow the access
	Occupied          // the range is in use
	NoRoom            // no gap is large enough
	TooMany           // there would be more than abi.MaxMappings regions
	NoMemory
)

// NewSpace returns an empty Space, or nil if memory has run out.
func NewSpace(tier mem.Tier) *Space {
	root := mem.NewPage(tier)
	if root == 0 {
		return nil
	}
	s := spaces.New(tier)
	if s == nil {
		mem.FreePage(root)
		return nil
	}
	s.tier, s.Table = tier, arch.NewPageTable(root)
	if !s.addNodePage() {
		s.Delete()
		return nil
	}
	return s
}

// Delete frees s and all its pages. No task may be using it.
func (s *Space) Delete() {
	s.FlushTLBs()
	s.Table.Free(mem.FreePage)
	for l := &s.layout; l.pages != nil; {
		first := l.pages
		l.pages = first.next
		mem.Delete(first)
	}
	spaces.Delete(s)
}

// Size returns the bytes that deleting s would free.
func (s *Space) Size() uint64 {
	s.lock.Lock()
	defer s.lock.Unlock()
	return uint64(s.pages) * arch.PageSize
}

// Map adds a region where there is none.
func (s *Space) Map(region Region) Outcome {
	s.lock.Lock()
	defer s.lock.Unlock()
	if !s.layout.vacant(region.Range) {
		return Occupied
	}
	return s.change(region.Range, &region)
}

// MapWithin adds a region of the same size and content, at the highest place
// in within that is free, and returns where.
func (s *Space) MapWithin(region Region, within Range) (uintptr, Outcome) {
	s.lock.Lock()
	defer s.lock.Unlock()
	gap, found := s.layout.root.highestGap(region.End-region.Start, within)
	if !found {
		return 0, NoRoom
	}
	region.At += gap.Start - region.Start
	region.Range = gap
	return gap.Start, s.change(gap, &region)
}

// Remap adds a region in place of whatever is there.
func (s *Space) Remap(region Region) Outcome {
	outcome := s.replace(region.Range, &region)
	if outcome == OK {
		s.dropPages(region.Range)
	}
	return outcome
}

// Unmap removes whatever is in r.
func (s *Space) Unmap(r Range) Outcome {
	// Until its pages are gone, r stays reserved, or another thread could be
	// given the range with them still in it.
	if outcome := s.Remap(Region{Range: r}); outcome != OK {
		return outcome
	}
	return s.replace(r, nil)
}

// Discard frees the pages in r, so that they start afresh on their next use.
func (s *Space) Discard(r Range) Outcome {
	s.dropPages(r)
	return s.Check(r)
}

// Check returns Unmapped unless all of r is mapped.
func (s *Space) Check(r Range) Outcome {
	for r.Start < r.End {
		s.lock.Lock()
		region := s.layout.at(r.Start)
		if region != nil {
			r.Start = region.End
		}
		s.lock.Unlock()
		if region == nil {
			return Unmapped
		}
	}
	return OK
}

// Protect changes the access to r, all of which must be mapped.
func (s *Space) Protect(r Range, access arch.Access) Outcome {
	outcome := s.Check(r)
	done := Range{r.Start, r.Start}
	for outcome == OK && done.End < r.End {
		done.End, outcome = s.protectRegion(Range{done.End, r.End}, access)
	}
	most := batch
	if access&arch.Execute != 0 {
		most = 1 // on arm64 each is cleaned from the cache, line by line
	}
	for done.Start < done.End {
		done.Start = s.visitPages(done, most, func(address uintptr, e *arch.Entry) { s.followRegion(address, e) })
	}
	s.FlushTLBs()
	return outcome
}

// followRegion gives a page the access that its region has, which a later call
// may have changed again. Were the two to disagree, the page could fault for ever.
func (s *Space) followRegion(address uintptr, e *arch.Entry) {
	var access arch.Access
	if region := s.layout.at(address); region != nil {
		access = region.Access
	}
	if e.Borrowed() {
		e.Clear() // the next fault borrows it again, or copies it
		return
	}
	if access&arch.Execute != 0 {
		arch.SyncInstructions(e.Page())
	}
	e.SetUser(e.Page(), access)
}

// protectRegion changes the first region in r, and returns how far that got.
func (s *Space) protectRegion(r Range, access arch.Access) (uintptr, Outcome) {
	s.lock.Lock()
	defer s.lock.Unlock()
	found := s.layout.at(r.Start)
	if found == nil {
		return r.Start, Unmapped
	}
	region := *found
	region.Range, region.Access = Range{r.Start, min(r.End, found.End)}, access
	if outcome := s.change(region.Range, &region); outcome != OK {
		return r.Start, outcome
	}
	return region.End, OK
}

func (s *Space) replace(r Range, with *Region) Outcome {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.change(r, with)
}

// change is layout.replace, with more nodes if that needs one. The lock is held.
func (s *Space) change(r Range, with *Region) Outcome {
	outcome := s.layout.replace(r, with)
	if outcome == NoMemory && s.addNodePage() {
		return s.layout.replace(r, with)
	}
	return outcome
}

func (s *Space) addNodePage() bool {
	more := mem.New[nodePage](s.tier)
	if more != nil {
		s.layout.stock(more)
		s.pages++
	}
	return more != nil
}

// batch is how many pages are changed in one hold of the lock.
const batch = 32

// visitPages calls visit, under the lock, for the first most pages present in
// r. It returns the address to go on from.
func (s *Space) visitPages(r Range, most int, visit func(uintptr, *arch.Entry)) (next uintptr) {
	s.lock.Lock()
	defer s.lock.Unlock()
	entries, next := s.Table.Leaves(r.Start, r.End)
	for i, visited := 0, 0; i < len(entries); i++ {
		if entries[i] == 0 {
			continue
		}
		address := r.Start + uintptr(i)*arch.PageSize
		visited++
		if visited > most {
			return address
		}
		visit(address, &entries[i])
	}
	return next
}

// dropPages frees the pages in r, each only once no TLB can reach it.
func (s *Space) dropPages(r Range) {
	for r.Start < r.End {
		var pages [batch]arch.Phys
		n, changed := 0, false
		r.Start = s.visitPages(r, batch, func(_ uintptr, e *arch.Entry) {
			changed = true
			if !e.Borrowed() {
				pages[n] = e.Page()
				n++
				s.pages--
			}
			e.Clear()
		})
		if changed {
			s.FlushTLBs()
		}
		for _, p := range pages[:n] {
			mem.FreePage(p)
		}
	}
}
