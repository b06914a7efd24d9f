package mem

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
)

// Fault makes the page at address present, if its region allows the access.
// After OK the access should be tried again, and may fault again.
func (s *Space) Fault(address uintptr, access arch.Access) Outcome {
	address = PageDown(address)
	s.lock.Lock()
	region, outcome := s.regionFor(address, access)
	present, _ := s.table.Leaves(address, address+arch.PageSize)
	missing := outcome == OK && (len(present) == 0 || present[0] == 0)
	s.lock.Unlock()
	if !missing {
		return outcome
	}

	// Filling the page is the slow part, so it is done with interrupts on.
	p := newPage(s.claim)
	if p == 0 {
		return NoMemory
	}
	content, offset := region.contentOf(address)
	copy(p.Bytes(arch.PageSize)[offset:], content)
	if region.Access&arch.Execute != 0 {
		arch.SyncInstructions(p)
	}

	installed, outcome := s.install(address, p, &region)
	if !installed {
		freePage(p)
	}
	return outcome
}

func (s *Space) regionFor(address uintptr, access arch.Access) (Region, Outcome) {
	region := s.layout.at(address)
	switch {
	case region == nil:
		return Region{}, Unmapped
	// Neither MMU can forbid reading a page that allows something else.
	case region.Access == 0, access != arch.Read && region.Access&access == 0:
		return Region{}, Forbidden
	}
	return *region, OK
}

// install maps p, which was filled for the given region, unless another thread
// has meanwhile mapped a page there or changed the region.
func (s *Space) install(address uintptr, p arch.Phys, filledFor *Region) (bool, Outcome) {
	s.lock.Lock()
	defer s.lock.Unlock()
	region := s.layout.at(address)
	if region == nil || !region.like(filledFor) {
		return false, OK
	}
	e := s.table.Slot(address, func() arch.Phys { return newPage(s.claim) })
	if e == nil {
		return false, NoMemory
	}
	if *e != 0 {
		return false, OK
	}
	e.SetUser(p, region.Access)
	return true, OK
}

// Write copies p into s, whose program must not have started.
func (s *Space) Write(address uintptr, p []byte) Outcome {
	for len(p) > 0 {
		if outcome := s.Fault(address, arch.Write); outcome != OK {
			return outcome
		}
		entry, _ := s.table.Leaves(PageDown(address), PageDown(address)+arch.PageSize)
		n := copy(entry[0].Page().Bytes(arch.PageSize)[address%arch.PageSize:], p)
		address, p = address+uintptr(n), p[n:]
	}
	return OK
}

// CompareAndSwap is atomic.CompareAndSwapUint32 on an aligned word of s. It does
// not sleep, and so fails too if the page is not present and writable.
func (s *Space) CompareAndSwap(address uintptr, old, new uint32) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	page := PageDown(address)
	entry, _ := s.table.Leaves(page, page+arch.PageSize)
	if _, outcome := s.regionFor(page, arch.Write); outcome != OK || len(entry) == 0 || entry[0] == 0 {
		return false
	}
	return atomic.CompareAndSwapUint32((*uint32)((entry[0].Page() + arch.Phys(address-page)).Pointer()), old, new)
}
