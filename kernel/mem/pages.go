// Package mem allocates physical memory, and loads page tables.
//
// There is no heap. A large object takes whole pages from New and gives them back
// with Delete. Small ones share pages, through a Cache for each type. Either way an
// allocation can fail, and its caller must cope.
package mem

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

var ram struct {
	lock arch.SpinLock
	pool buddyPool
}

// Add gives the allocator the RAM between start and end, which must be mapped.
func Add(start, end arch.Phys) { ram.pool.add(start, end) }

// Usage returns how many bytes the allocator has, and how many are free.
func Usage() (total, free uint64) {
	ram.lock.Lock()
	defer ram.lock.Unlock()
	return ram.pool.total, ram.pool.free
}

// Manages reports whether a page is one of the allocator's, and so no part of the kernel's image.
func Manages(p arch.Phys) bool { return ram.pool.findZone(p) != nil }

// A Tier says how far an allocation may reach into the last of the memory.
type Tier uint8

const (
	// Ordinary allocations fail while a reserve is still left.
	Ordinary Tier = iota
	// Vital allocations may use the reserve. The first program's are vital, so that
	// the shell outlives a program that takes all it can.
	Vital
	// vitalPage is for the first program's own pages, which leave some of the reserve.
	// So it runs out at a fault, which can wait for memory, and not in a call.
	vitalPage
)

// mustLeave is the free bytes that each Tier may not touch.
var mustLeave = [...]uint64{Ordinary: abi.SpareMemory, Vital: 0, vitalPage: abi.SpareMemory / 8}

// ForPages returns the tier of a program's pages and page tables, given that of
// the kernel objects which it owns.
func (t Tier) ForPages() Tier {
	if t == Vital {
		return vitalPage
	}
	return t
}

func take(o order, tier Tier) arch.Phys {
	ram.lock.Lock()
	defer ram.lock.Unlock()
	if ram.pool.free < mustLeave[tier]+uint64(o.size()) {
		return 0
	}
	return ram.pool.take(o)
}

func give(p arch.Phys, o order) {
	ram.lock.Lock()
	ram.pool.give(p, o)
	ram.lock.Unlock()
}

// New returns a zeroed, page-aligned T, or nil if memory has run out.
func New[T any](tier Tier) *T {
	size := unsafe.Sizeof(*(*T)(nil))
	p := take(orderFor(size), tier)
	if p == 0 {
		return nil
	}
	clear(p.Bytes(int(size)))
	return (*T)(p.Pointer())
}

// NewSlice is New for n of T.
func NewSlice[T any](n int, tier Tier) []T {
	size := uintptr(n) * unsafe.Sizeof(*(*T)(nil))
	p := take(orderFor(size), tier)
	if p == 0 {
		return nil
	}
	clear(p.Bytes(int(size)))
	return sliceAt[T](p, n)
}

// DeleteSlice frees what NewSlice returned.
func DeleteSlice[T any](s []T) { give(physOf(&s[0]), orderFor(uintptr(len(s))*unsafe.Sizeof(s[0]))) }

// Delete frees what New returned.
func Delete[T any](object *T) { give(physOf(object), orderFor(unsafe.Sizeof(*object))) }

type page [arch.PageSize]byte

// NewPage returns a zeroed page, or 0.
func NewPage(tier Tier) arch.Phys {
	if p := New[page](tier); p != nil {
		return physOf(p)
	}
	return 0
}

// TakePages returns n pages that lie together and hold whatever they last held, or 0.
// n is a power of two. Each page is to be freed on its own.
func TakePages(n int, tier Tier) arch.Phys { return take(orderFor(uintptr(n)*arch.PageSize), tier) }

// FreePage frees one page from NewPage or TakePages.
func FreePage(p arch.Phys) { give(p, 0) }

func physOf[T any](object *T) arch.Phys { return arch.PhysOf(unsafe.Pointer(object)) }

func sliceAt[T any](p arch.Phys, n int) []T { return unsafe.Slice((*T)(p.Pointer()), n) }

type address interface{ ~uintptr | ~uint64 }

// PageDown rounds down to a page boundary.
func PageDown[A address](a A) A { return a &^ (arch.PageSize - 1) }

// PageUp rounds up to a page boundary, or wraps to 0.
func PageUp[A address](a A) A { return PageDown(a + arch.PageSize - 1) }
