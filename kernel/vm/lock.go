package vm

import (
	"github.com/lagom-os/lagom/arch"
)

// Nothing is ever swapped out. So to lock memory is to bring it in now, and to keep Discard off it.

// A Locking says what mlock and mlockall do to a region.
type Locking uint8

// The choices.
const (
	Unlock      Locking = iota
	LockOnFault         // pages stay once they have been used
	LockNow
)

// Lock applies a Locking to r, all of which must be mapped.
func (s *Space) Lock(r Range, how Locking) Outcome {
	outcome := s.Check(r)
	for at := r.Start; outcome == OK && at < r.End; {
		at, outcome = s.editRegion(Range{at, r.End}, func(region Region) (Region, Outcome) {
			region.Flags &^= Locked
			if how != Unlock {
				region.Flags |= Locked
			}
			return region, OK
		})
	}
	if outcome == OK && how == LockNow {
		outcome = s.Populate(r, 0)
	}
	return outcome
}

// LockAll applies a Locking to every region. What lies past the end of a file is left out.
func (s *Space) LockAll(how Locking) Outcome {
	for region, found := s.RegionAfter(0); found; region, found = s.RegionAfter(region.End) {
		if outcome := s.Lock(region.Range, how); outcome == NoMemory || outcome == TooMany {
			return outcome
		}
	}
	return OK
}

// SetNewLocking sets what NewLocking returns.
func (s *Space) SetNewLocking(how Locking) {
	s.lock.Lock()
	s.locksNew = how
	s.lock.Unlock()
}

// NewLocking returns what is to be done to each new region.
func (s *Space) NewLocking() Locking {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.locksNew
}

// Populate brings in the pages of r, in the regions that have all of the given flags and allow any
// access. A page that is private and writable gets its own copy, so that no use of it will fault.
func (s *Space) Populate(r Range, only Flags) Outcome {
	return s.eachRegion(r, func(region Region) (outcome Outcome) {
		if region.Access == 0 || region.Flags&only != only {
			return OK
		}
		for at := region.Start; at < region.End && outcome == OK; {
			if s.Present(at) {
				at += arch.PageSize
			} else {
				outcome = s.Fault(at, arch.Read)
			}
		}
		return outcome
	})
}

// Present reports whether the page at an address is.
func (s *Space) Present(address uintptr) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	entry, _ := s.Table.Leaves(address, address+arch.PageSize)
	return len(entry) > 0 && entry[0] != 0
}
