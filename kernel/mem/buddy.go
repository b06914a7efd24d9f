package mem

import (
	"cmp"
	"math/bits"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// An order is a block's size: 2^order pages, aligned to that size.
type order uint8

const maxOrder order = 10

func (o order) size() arch.Phys { return arch.PageSize << o }

// orderFor returns the least order that holds size bytes.
func orderFor(size uintptr) order { return order(bits.Len(uint(max(size, 1)-1) / arch.PageSize)) }

// A buddyPool hands out blocks of physical memory. A freed block merges with
// the other half of the block it was split from, its buddy, if that is free.
type buddyPool struct {
	zones       [abi.MaxRanges]zone
	zoneCount   int
	blocks      [maxOrder + 1]list.List[freeBlock]
	total, free uint64 // bytes
}

// A freeBlock is the start of one.
type freeBlock struct{ link list.Link[freeBlock] }

// A zone is one stretch of RAM.
type zone struct {
	start, end arch.Phys
	// The largest blocks from fresh up to freshEnd are free but on no list. To
	// list one is to write to it, and a hypervisor then has to find it memory.
	fresh, freshEnd arch.Phys
	// For each page, one more than the order of the free block that starts
	// there, or 0.
	freeOrder []order
}

func (z *zone) holds(p arch.Phys) bool { return z.start <= p && p < z.end }

func (z *zone) mark(p arch.Phys) *order { return &z.freeOrder[(p-z.start)/arch.PageSize] }

// isFree reports whether the page at p lies anywhere in a free block.
func (z *zone) isFree(p arch.Phys) bool {
	for o := range maxOrder + 1 {
		if start := p &^ (o.size() - 1); z.holds(start) && *z.mark(start) > o {
			return true
		}
	}
	return false
}

// add gives the pool the whole pages between start and end, some of which it
// keeps for its own records.
func (pool *buddyPool) add(start, end arch.Phys) {
	start, end = max(PageUp(start), arch.PageSize), PageDown(end)
	if end <= start+arch.PageSize || pool.zoneCount == len(pool.zones) {
		return
	}
	pages := (end - start) / arch.PageSize
	z := &pool.zones[pool.zoneCount]
	pool.zoneCount++
	*z = zone{start: start + PageUp(pages), end: end, freeOrder: sliceAt[order](start, int(pages))}
	clear(z.freeOrder)

	pool.total += uint64(z.end - z.start)
	for p := z.start; p < z.end; {
		o := maxOrder
		for p%o.size() != 0 || p+o.size() > z.end {
			o--
		}
		if o < maxOrder {
			pool.insert(z, p, o)
		} else {
			z.fresh, z.freshEnd = cmp.Or(z.fresh, p), p+o.size()
			*z.mark(p) = o + 1
			pool.free += uint64(o.size())
		}
		p += o.size()
	}
}

// listFresh puts one of the fresh blocks on its list, if any is left.
func (pool *buddyPool) listFresh() {
	for i := range pool.zoneCount {
		if z := &pool.zones[i]; z.fresh < z.freshEnd {
			block := (*freeBlock)(z.fresh.Pointer())
			pool.blocks[maxOrder].Append(block, &block.link)
			z.fresh += maxOrder.size()
			return
		}
	}
}

// take returns a block, with whatever it last held, or 0.
func (pool *buddyPool) take(wanted order) arch.Phys {
	for o := wanted; o <= maxOrder; o++ {
		if o == maxOrder && pool.blocks[o].Len() == 0 {
			pool.listFresh()
		}
		block := pool.blocks[o].First()
		if block == nil {
			continue
		}
		p := physOf(block)
		z := pool.zoneOf(p)
		pool.remove(z, p, o)
		for o > wanted {
			o--
			pool.insert(z, p+o.size(), o)
		}
		return p
	}
	return 0
}

// give takes back a block.
func (pool *buddyPool) give(p arch.Phys, o order) {
	z := pool.zoneOf(p)
	if z.isFree(p) {
		panic("mem: a block was freed twice")
	}
	for ; o < maxOrder; o++ {
		buddy := p ^ o.size()
		if !z.holds(buddy) || *z.mark(buddy) != o+1 {
			break
		}
		pool.remove(z, buddy, o)
		p = min(p, buddy)
	}
	pool.insert(z, p, o)
}

func (pool *buddyPool) insert(z *zone, p arch.Phys, o order) {
	block := (*freeBlock)(p.Pointer())
	pool.blocks[o].Append(block, &block.link)
	*z.mark(p) = o + 1
	pool.free += uint64(o.size())
}

func (pool *buddyPool) remove(z *zone, p arch.Phys, o order) {
	pool.blocks[o].Remove(&(*freeBlock)(p.Pointer()).link)
	*z.mark(p) = 0
	pool.free -= uint64(o.size())
}

func (pool *buddyPool) zoneOf(p arch.Phys) *zone {
	z := pool.findZone(p)
	if z == nil {
		panic("mem: a block lies outside RAM")
	}
	return z
}

func (pool *buddyPool) findZone(p arch.Phys) *zone {
	for i := range pool.zoneCount {
		if pool.zones[i].holds(p) {
			return &pool.zones[i]
		}
	}
	return nil
}
