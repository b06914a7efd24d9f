package mem

import (
	"sync/atomic"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// A Cache is a slab allocator for one type, of at most half a page. Declare it as a global:
//
//	var watches mem.Cache[watch]
//
//	w := watches.New(tier) // nil if memory has run out
//	watches.Delete(w)
//
// Objects share pages, called slabs, and a slab is freed with its last object. Each CPU
// also keeps the last few objects that it freed in a magazine, so that making and freeing
// them in turn touches nothing that another CPU does.
type Cache[T any] struct{ cache cache }

// New returns a zeroed T, or nil if memory has run out.
func (c *Cache[T]) New(tier Tier) *T {
	size := unsafe.Sizeof(*(*T)(nil))
	o := c.cache.get(size, tier)
	if o != nil {
		clear(unsafe.Slice((*byte)(unsafe.Pointer(o)), size))
	}
	return (*T)(unsafe.Pointer(o))
}

// Take is New without the zeroing.
func (c *Cache[T]) Take(tier Tier) *T {
	return (*T)(unsafe.Pointer(c.cache.get(unsafe.Sizeof(*(*T)(nil)), tier)))
}

// KeepSpare has each CPU keep n more objects, for a type that comes and goes in bursts. It is for the boot.
func (c *Cache[T]) KeepSpare(n int) { c.cache.spare = n }

// Delete frees what either returned.
func (c *Cache[T]) Delete(o *T) { c.cache.put((*object)(unsafe.Pointer(o))) }

// An object is the start of one that is free.
type object struct{ next *object }

// A slab is the start of a page. The objects follow it.
type slab struct {
	link  list.Link[slab]
	free  *object
	inUse int // those in magazines count
}

// slabHeader is the room for that. Objects whose size is whole cache lines stay aligned.
const slabHeader = 64

// A slabPool is the slabs of one Cache.
type slabPool struct {
	partial list.List[slab] // those with a free object
}

// add cuts a page into objects of a size.
func (pool *slabPool) add(page arch.Phys, size uintptr) {
	size = (size + 7) &^ 7
	if size > (arch.PageSize-slabHeader)/2 {
		panic("mem: a type is too large for a Cache")
	}
	s := (*slab)(page.Pointer())
	*s = slab{}
	for at := uintptr(slabHeader); at+size <= arch.PageSize; at += size {
		o := (*object)((page + arch.Phys(at)).Pointer())
		o.next, s.free = s.free, o
	}
	pool.partial.Append(s, &s.link)
}

// take returns an object, or nil if every slab is full.
func (pool *slabPool) take() *object {
	s := pool.partial.First()
	if s == nil {
		return nil
	}
	o := s.free
	s.free = o.next
	s.inUse++
	if s.free == nil {
		pool.partial.Remove(&s.link)
	}
	return o
}

// give takes back an object. If that empties its slab, it returns the page, to be freed.
func (pool *slabPool) give(o *object) (emptied arch.Phys) {
	page := PageDown(physOf(o))
	s := (*slab)(page.Pointer())
	o.next, s.free = s.free, o
	s.inUse--
	if s.inUse == 0 {
		pool.partial.Remove(&s.link)
		return page
	}
	if !s.link.Listed() {
		pool.partial.Append(s, &s.link)
	}
	return 0
}

// A cache is the part of a Cache that does not depend on the type.
type cache struct {
	magazines [abi.MaxCPUs]magazine
	spare     int // see KeepSpare

	lock   arch.SpinLock
	pool   slabPool
	listed bool   // in caches
	next   *cache // there
}

// A magazine has a lock only so that Reclaim can empty it from another CPU.
type magazine struct {
	lock    arch.SpinLock
	objects *object
	count   int
	_       [32]byte // a cache line each
}

const usualMagazine = 8

func (c *cache) magazineSize() int { return usualMagazine + c.spare }

// caches lists those that have been used.
var caches atomic.Pointer[cache]

// magazine returns the calling CPU's. It does no harm if the caller then moves to another.
func (c *cache) magazine() *magazine { return &c.magazines[arch.ThisCPU().Number] }

// pop is called under m's lock.
func (m *magazine) pop() *object {
	o := m.objects
	if o != nil {
		m.objects = o.next
		m.count--
	}
	return o
}

func (c *cache) get(size uintptr, tier Tier) *object {
	m := c.magazine()
	m.lock.Lock()
	o := m.pop()
	m.lock.Unlock()
	if o == nil {
		o = c.cut(size, tier)
	}
	return o
}

// cut takes an object from a slab.
func (c *cache) cut(size uintptr, tier Tier) *object {
	// A slab with room may have come out of the reserve, which is not for every tier.
	if _, free := Usage(); free < mustLeave[tier] {
		return nil
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	for !c.listed {
		c.next = caches.Load()
		c.listed = caches.CompareAndSwap(c.next, c)
	}
	if c.pool.partial.Len() == 0 {
		if page := take(0, tier); page != 0 {
			c.pool.add(page, size)
		}
	}
	return c.pool.take()
}

func (c *cache) put(o *object) {
	m := c.magazine()
	m.lock.Lock()
	fits := m.count < c.magazineSize()
	if fits {
		o.next, m.objects = m.objects, o
		m.count++
	}
	m.lock.Unlock()
	if !fits {
		c.release(o)
	}
}

// release returns an object to its slab.
func (c *cache) release(o *object) {
	c.lock.Lock()
	emptied := c.pool.give(o)
	c.lock.Unlock()
	if emptied != 0 {
		FreePage(emptied)
	}
}

// Reclaim empties every magazine, so that no page is kept for free objects alone.
func Reclaim() {
	for c := caches.Load(); c != nil; c = c.next {
		for cpu := 0; cpu < len(mmus) && mmus[cpu] != nil; cpu++ {
			for range c.magazineSize() {
				m := &c.magazines[cpu]
				m.lock.Lock()
				o := m.pop()
				m.lock.Unlock()
				if o == nil {
					break
				}
				c.release(o)
			}
		}
	}
}
