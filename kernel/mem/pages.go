// Package mem manages physical memory and programs' address spaces.
//
// There is no heap. Whatever the kernel makes at run time takes whole pages
// from New, and gives them back with Delete.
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

// A Claim says whose memory is being asked for.
type Claim uint8

const (
	// Ordinary claims fail while a reserve is still left.
	Ordinary Claim = iota
	// Vital claims may use the reserve. The first program's are, so that the
	// shell outlives a program that takes all it can.
	Vital
	// vitalPage is for the first program's own pages, which leave some of the reserve.
	// So it runs out at a fault, which can wait for memory, and not in a call.
	vitalPage
)

// mustLeave is the free bytes that each Claim may not touch.
var mustLeave = [...]uint64{Ordinary: abi.SpareMemory, Vital: 0, vitalPage: abi.SpareMemory / 8}

func (c Claim) forPages() Claim {
	if c == Vital {
		return vitalPage
	}
	return c
}

func take(o order, claim Claim) arch.Phys {
	ram.lock.Lock()
	defer ram.lock.Unlock()
	if ram.pool.free < mustLeave[claim]+uint64(o.size()) {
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
func New[T any](claim Claim) *T {
	size := unsafe.Sizeof(*(*T)(nil))
	p := take(orderFor(size), claim)
	if p == 0 {
		return nil
	}
	clear(p.Bytes(int(size)))
	return (*T)(p.Pointer())
}

// Keep returns room for n of T that is never freed, or nil if memory has run out.
func Keep[T any](n int) []T {
	if p := take(orderFor(uintptr(n)*unsafe.Sizeof(*(*T)(nil))), Vital); p != 0 {
		return sliceAt[T](p, n)
	}
	return nil
}

// Delete frees what New returned.
func Delete[T any](object *T) { give(physOf(object), orderFor(unsafe.Sizeof(*object))) }

type page [arch.PageSize]byte

// newPage returns a zeroed page, or 0.
func newPage(claim Claim) arch.Phys {
	if p := New[page](claim); p != nil {
		return physOf(p)
	}
	return 0
}

func freePage(p arch.Phys) { give(p, 0) }

func physOf[T any](object *T) arch.Phys { return arch.PhysOf(unsafe.Pointer(object)) }

func sliceAt[T any](p arch.Phys, n int) []T { return unsafe.Slice((*T)(p.Pointer()), n) }

type address interface{ ~uintptr | ~uint64 }

// PageDown rounds down to a page boundary.
func PageDown[A address](a A) A { return a &^ (arch.PageSize - 1) }

// PageUp rounds up to a page boundary, or wraps to 0.
func PageUp[A address](a A) A { return PageDown(a + arch.PageSize - 1) }
