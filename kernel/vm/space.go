// Package vm is programs' address spaces, and the kernel's access to them.
//
// A Space is a set of Regions. Mapping one allocates nothing: each page is filled at
// its first use, with zeros or from the region's Backing. A private page is the
// space's own. A shared or read-only page of a file is borrowed, from the kernel's image or
// from the file's PageCache.
package vm

import (
	"sync/atomic"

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
	tier  mem.Tier
	users atomic.Int32 // of its memory: a process, and any child that has yet to exec
	refs  atomic.Int32 // to the struct: one while it has users, and one for each mapping

	lock     arch.SpinLock
	layout   layout
	pages    int  // that it owns, its tables and node pages included
	cached   int  // that it has borrowed from caches
	deleted  bool // its page table has gone
	locksNew Locking
	usage    Usage
}

// A Usage is how much of the machine a Space has needed.
type Usage struct {
	Resident, Peak uint64 // in bytes
	Faults         uint64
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
	BusError // the page is past the end of its file, or cannot be had from it
	Refused  // the region's Flags rule the change out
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
	s.users.Store(1)
	s.refs.Store(1)
	if !s.addNodePage() {
		s.Unref()
		return nil
	}
	return s
}

// Ref adds a user of s, which has one, and returns s.
func (s *Space) Ref() *Space {
	s.users.Add(1)
	return s
}

// Unref drops a user, whose tasks have left s. With the last one it frees s and all its pages, and may sleep.
func (s *Space) Unref() {
	if s.users.Add(-1) > 0 {
		return
	}
	s.FlushTLBs()
	s.lock.Lock()
	s.deleted = true
	s.lock.Unlock()
	s.Table.Free(mem.FreePage)
	l := &s.layout
	for r := l.root.firstCached(everything); r != nil; r = l.root.firstCached(Range{r.End, arch.UserTop}) {
		r.mapping.release(r.pages())
	}
	for l.pages != nil {
		first := l.pages
		l.pages = first.next
		mem.Delete(first)
	}
	s.unrefStruct()
}

var everything = Range{0, arch.UserTop}

func (s *Space) unrefStruct() {
	if s.refs.Add(-1) == 0 {
		spaces.Delete(s)
	}
}

// Usage returns s's. What is resident leaves out the pages of the kernel's image.
func (s *Space) Usage() Usage {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.notePeak()
	return s.usage
}

// notePeak must be called, under the lock, before s gives up a page.
func (s *Space) notePeak() {
	s.usage.Resident = uint64(s.pages+s.cached) * arch.PageSize
	s.usage.Peak = max(s.usage.Peak, s.usage.Resident)
}

// RegionAfter returns the first region that ends above an address, if there is one.
func (s *Space) RegionAfter(address uintptr) (Region, bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if region, _ := s.layout.root.firstAfter(address); region != nil {
		return *region, true
	}
	return Region{}, false
}

// adding calls add, for a region that is new to s.
func (s *Space) adding(region *Region, add func() Outcome) Outcome {
	outcome := s.newMapping(region)
	if outcome == OK {
		outcome = add()
	}
	if outcome != OK {
		region.mapping.release(region.pages())
	}
	return outcome
}

// Map adds a region where there is none.
func (s *Space) Map(region Region) Outcome {
	return s.adding(&region, func() Outcome {
		s.lock.Lock()
		defer s.lock.Unlock()
		if !s.layout.vacant(region.Range) {
			return Occupied
		}
		region.mapping.place(&region)
		return s.change(region.Range, &region)
	})
}

// MapWithin adds a region of the same size and content, at the highest place
// in within that is free, and returns where.
func (s *Space) MapWithin(region Region, within Range) (uintptr, Outcome) {
	outcome := s.adding(&region, func() Outcome {
		s.lock.Lock()
		defer s.lock.Unlock()
		gap, found := s.layout.root.highestGap(region.End-region.Start, within)
		if !found {
			return NoRoom
		}
		region.At += gap.Start - region.Start
		region.Range = gap
		region.mapping.place(&region)
		return s.change(gap, &region)
	})
	return region.Start, outcome
}

// Remap adds a region in place of whatever is there.
func (s *Space) Remap(region Region) Outcome {
	outcome := s.adding(&region, func() Outcome { return s.replace(region.Range, &region) })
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

// Discard frees the pages in r, so that they start afresh on their next use. It leaves shared memory as it is.
func (s *Space) Discard(r Range) Outcome {
	return s.eachRegion(r, func(part Region) Outcome {
		if part.Flags&Locked != 0 {
			return Refused
		}
		if part.Flags&Shared == 0 {
			s.dropPages(part.Range)
		}
		return OK
	})
}

// eachRegion calls visit with a copy of each region, cut to fit r, until that fails.
// If it never does, the outcome is Unmapped unless all of r is mapped.
func (s *Space) eachRegion(r Range, visit func(Region) Outcome) (outcome Outcome) {
	for r.Start < r.End {
		region, found := s.RegionAfter(r.Start)
		if !found || region.Start >= r.End {
			return Unmapped
		}
		if region.Start > r.Start {
			outcome = Unmapped
		}
		region.Range = region.within(r)
		if failure := visit(region); failure != OK {
			return failure
		}
		r.Start = region.End
	}
	return outcome
}

// Check returns Unmapped unless all of r is mapped.
func (s *Space) Check(r Range) Outcome { return s.eachRegion(r, func(Region) Outcome { return OK }) }

// Protect changes the access to r, all of which must be mapped.
func (s *Space) Protect(r Range, access arch.Access) Outcome {
	outcome := s.Check(r)
	done := Range{r.Start, r.Start}
	for outcome == OK && done.End < r.End {
		done.End, outcome = s.editRegion(Range{done.End, r.End}, func(old Region) (Region, Outcome) {
			if old.Flags&NeverWritable != 0 && access&arch.Write != 0 {
				return old, Refused
			}
			old.Access = access
			return old, OK
		})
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
		s.giveBack(e) // the next fault borrows it again, or copies it
		return
	}
	if access&arch.Execute != 0 {
		arch.SyncInstructions(e.Page())
	}
	e.SetUser(e.Page(), access)
}

// editRegion changes the access or the flags of the first region in r, and returns how far that got.
func (s *Space) editRegion(r Range, edit func(Region) (Region, Outcome)) (uintptr, Outcome) {
	s.lock.Lock()
	defer s.lock.Unlock()
	found := s.layout.at(r.Start)
	if found == nil {
		return r.Start, Unmapped
	}
	region, outcome := edit(*found)
	region.Range = region.within(r)
	if outcome == OK {
		outcome = s.change(region.Range, &region)
	}
	if outcome != OK {
		return r.Start, outcome
	}
	return region.End, OK
}

// replace is change for a range that may map files. Each of those must be told, so
// they go first, one by one, and leave their place reserved.
func (s *Space) replace(r Range, with *Region) Outcome {
	for {
		s.lock.Lock()
		cached := s.layout.root.firstCached(r)
		if cached == nil {
			break
		}
		m, part := cached.mapping, cached.within(r)
		outcome := s.change(part, &Region{Range: part})
		s.lock.Unlock()
		if outcome != OK {
			return outcome
		}
		s.dropPages(part)
		s.FlushTLBs() // of what another thread has cleared, too
		m.release(part.pages())
	}
	defer s.lock.Unlock()
	if with != nil {
		with.mapping.place(with)
	}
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
	if s.deleted {
		return r.End
	}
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
			if e.Borrowed() {
				s.giveBack(e)
				return
			}
			s.notePeak()
			pages[n] = e.Page()
			n++
			s.pages--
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
