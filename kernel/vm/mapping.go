package vm

import (
	"sync/atomic"
	"syscall"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A mapping is one mmap of a PageCache: the reverse map, by which the cache finds the page
// tables that may have borrowed its pages. It outlives the splitting and trimming of its Region.
type mapping struct {
	cache *PageCache
	space *Space // it holds a reference to the struct, but not to the memory
	// The pages of its regions, and one for each fault in them that is under way.
	uses atomic.Int64

	// Guarded by the space's lock.
	extent Range
	offset int64 // in the file, of extent.Start

	// Guarded by the cache's lock.
	link list.Link[mapping]
	pins int // one while it has uses, and one for each unmap that has got as far as this
}

var mappings mem.Cache[mapping]

// newMapping gives a region of a PageCache its mapping. That must be placed, or else released.
func (s *Space) newMapping(r *Region) Outcome {
	c := r.Backing.cache
	if c == nil {
		return OK
	}
	m := mappings.New(s.tier)
	if m == nil {
		return NoMemory
	}
	c.pager.MappingBegins()
	s.refs.Add(1)
	m.cache, m.space, m.pins, r.mapping = c, s, 1, m
	m.uses.Store(r.pages())
	c.lock.Lock()
	c.mappings.Append(m, &m.link)
	c.lock.Unlock()
	return OK
}

// place says where m's region is. The space's lock is held. Like release, it allows a nil m.
func (m *mapping) place(r *Region) {
	if m != nil {
		m.extent, m.offset = r.Range, int64(r.Backing.Offset+r.Start-r.At)
	}
}

// release gives up some uses. Their pages must have left the page table, and every TLB.
func (m *mapping) release(uses int64) {
	if m != nil && m.uses.Add(-uses) == 0 {
		pager := m.cache.pager
		m.unpin()
		pager.MappingEnds()
	}
}

func (m *mapping) unpin() {
	c := m.cache
	c.lock.Lock()
	m.pins--
	last := m.pins == 0
	if last {
		c.mappings.Remove(&m.link)
	}
	c.lock.Unlock()
	if last {
		m.space.unrefStruct()
		mappings.Delete(m)
	}
}

// unmap takes a stretch of the file out of every page table. Its next use faults.
func (c *PageCache) unmap(start, end int64) {
	for m := c.pinAfter(nil); m != nil; {
		m.unmap(start, end)
		done := m
		m = c.pinAfter(m)
		done.unpin()
	}
}

// pinAfter returns the mapping after m, or the first if m is nil.
func (c *PageCache) pinAfter(m *mapping) *mapping {
	c.lock.Lock()
	defer c.lock.Unlock()
	next := c.mappings.First()
	if m != nil {
		next = m.link.Next()
	}
	if next != nil {
		next.pins++
	}
	return next
}

// unmap may take other borrowed pages too, if parts of the extent have been mapped anew. They come back.
func (m *mapping) unmap(start, end int64) {
	s := m.space
	s.lock.Lock()
	address := func(offset int64) uintptr {
		return m.extent.Start + mem.PageDown(min(uintptr(max(offset-m.offset, 0)), m.extent.End-m.extent.Start))
	}
	r := Range{address(start), address(end)}
	s.lock.Unlock()
	if r.Start == r.End {
		return
	}
	for r.Start < r.End {
		r.Start = s.visitPages(r, batch, func(_ uintptr, e *arch.Entry) {
			if e.Borrowed() {
				s.giveBack(e)
			}
		})
	}
	s.FlushTLBs() // even if it found none: a munmap may have cleared them, and not yet flushed
}

// faultCached is Fault for a page that a region borrows from its cache.
func (s *Space) faultCached(region *Region, address uintptr, access arch.Access) Outcome {
	content, _ := region.contentOf(address)
	switch s.borrowCached(region, address, access) {
	case syscall.EFAULT:
		return BusError
	case syscall.ENOENT:
		return outcomeOf(region.Backing.cache.bringIn(int64(content.Offset), false))
	case syscall.EEXIST:
		s.FlushTLBs() // which may have the page as read-only
	}
	return OK
}

func outcomeOf(pagerError syscall.Errno) Outcome {
	switch pagerError {
	case 0:
		return OK
	case syscall.ENOMEM:
		return NoMemory
	}
	return BusError
}

// borrowCached maps the page at an address, and its neighbours if the cache has them. It is EFAULT
// past the file's end, ENOENT if the cache lacks the page, and EEXIST if that was mapped already.
// Both locks are held throughout, so that the cache cannot drop a page that is about to be mapped.
func (s *Space) borrowCached(region *Region, address uintptr, access arch.Access) (err syscall.Errno) {
	c := region.Backing.cache
	s.lock.Lock()
	defer s.lock.Unlock()
	now := s.layout.at(address)
	if now == nil || !now.like(region) {
		return 0
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	const span = groupPages * arch.PageSize
	start := max(address&^(span-1), now.Start)
	group, _ := s.Table.Leaves(start, min(address&^(span-1)+span, now.End))
	for i := range group {
		at := start + uintptr(i)*arch.PageSize
		content, _ := now.contentOf(at)
		p, faulted := c.find(int64(content.Offset)), at == address
		result := syscall.Errno(0)
		switch {
		case !now.borrowsCached(at), group[i] != 0 && (!faulted || !group[i].Borrowed()):
		case int64(content.Offset) >= c.size:
			result = syscall.EFAULT
		case p == nil:
			result = syscall.ENOENT
		default:
			if faulted && access == arch.Write && c.tracksDirt {
				c.setState(p, dirty)
			}
			if group[i] != 0 {
				result = syscall.EEXIST
			}
			s.borrow(&group[i], p.frame, c.accessTo(p, now.Access))
		}
		if faulted {
			err = result
		}
	}
	return err
}

// accessTo returns as much of a region's access as a page may be mapped with.
func (c *PageCache) accessTo(p *cachedPage, access arch.Access) arch.Access {
	if access&arch.Execute != 0 {
		arch.SyncInstructions(p.frame)
	}
	if c.tracksDirt && p.state != dirty {
		return access&^arch.Write | arch.Read
	}
	return access
}

// SharedWord names the word at an address as every program that maps it would: by its file
// and its offset there. It returns a nil file unless the address is in a shared mapping of one.
func (s *Space) SharedWord(address uintptr) (file *PageCache, offset uintptr) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if r := s.layout.at(address); r != nil && r.Flags&Shared != 0 {
		return r.Backing.cache, r.Backing.Offset + address - r.At
	}
	return nil, 0
}

// Sync is msync(2): it syncs each file that has a shared mapping in r, until one fails.
func (s *Space) Sync(r Range) (err syscall.Errno) {
	for r.Start < r.End && err == 0 {
		var m *mapping
		s.lock.Lock()
		region := s.layout.root.firstCached(r)
		r.Start = r.End
		if region != nil {
			r.Start = region.End
			if region.Flags&Shared != 0 {
				m = region.mapping
				m.uses.Add(1)
			}
		}
		s.lock.Unlock()
		if m != nil {
			err = m.cache.pager.Sync()
			m.release(1)
		}
	}
	return err
}
