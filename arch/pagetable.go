package arch

import (
	"sync/atomic"
	"unsafe"
)

// The address map.
const (
	PageSize = 4096
	// UserTop is a page short of the hole in the middle, because a return to
	// the address after the last instruction there would fault in the kernel.
	UserTop = 1<<47 - PageSize
	// TableSpan is how much the entries of one table of pages cover.
	TableSpan = 512 * PageSize
	directMap = 0xffff800000000000
)

// A Phys is a physical address. Page 0 is never used, so 0 means none.
type Phys uint64

// window is where physical memory appears. It is 0 while the entry code's
// identity map is in force, and in host tests.
var window uintptr

// At turns a virtual address into a pointer.
func At(address uintptr) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(nil), address) }

// Pointer returns where p appears to the kernel.
func (p Phys) Pointer() unsafe.Pointer { return At(window + uintptr(p)) }

// Bytes returns the size bytes at p.
func (p Phys) Bytes(size int) []byte { return unsafe.Slice((*byte)(p.Pointer()), size) }

// PhysOf is the inverse of Phys.Pointer.
func PhysOf(p unsafe.Pointer) Phys { return Phys(uintptr(p) - window) }

// Access is what may be done to a page. The bits are those of mmap.
type Access uint8

// The kinds of access.
const (
	Read Access = 1 << iota
	Write
	Execute
)

// A use says who maps a page, and so how it is protected and cached.
type use uint8

const (
	userMemory use = iota
	kernelMemory
	deviceMemory
	pixelMemory // not cached, but stores may be combined
)

// An Entry is one slot of a page table. It is 0 if it holds nothing. A user
// page with no access keeps its entry, which the MMU treats as absent.
type Entry uint64

// Page returns the page that e holds, or 0.
func (e *Entry) Page() Phys { return Phys(*e & entryAddress) }

// SetUser makes e hold a program's page. The caller must flush TLBs if e held
// one before.
func (e *Entry) SetUser(page Phys, access Access) { e.set(leafEntry(page, access, userMemory, 0)) }

// Borrow is SetUser for a page that the program does not own.
func (e *Entry) Borrow(page Phys, access Access) {
	e.set(leafEntry(page, access, userMemory, 0) | entryBorrowed)
}

// Borrowed reports whether Borrow set e.
func (e *Entry) Borrowed() bool { return *e&entryBorrowed != 0 }

// Clear empties e. The caller must flush TLBs before it reuses the page.
func (e *Entry) Clear() { e.set(0) }

func (e *Entry) set(to Entry) {
	atomic.StoreUint64((*uint64)(e), uint64(to))
	publishEntry()
}

// A level is a table's height: 0 maps pages, and the root is 3.
type level uint

const rootLevel level = 3

// span returns how much address space one entry at this level covers.
func (l level) span() uintptr { return PageSize << (9 * l) }

type table [512]Entry

func tableAt(p Phys) *table { return (*table)(p.Pointer()) }

func (t *table) entry(address uintptr, l level) *Entry {
	return &t[address>>(12+9*l)%uintptr(len(t))]
}

// A PageTable is the root of one program's mappings, or of the kernel's.
type PageTable Phys

// Slot returns the entry for a user address. It makes any missing tables from
// the zeroed pages that newTable returns, and returns nil if one of those is 0.
func (root PageTable) Slot(address uintptr, newTable func() Phys) *Entry {
	t := tableAt(Phys(root))
	for l := rootLevel; l > 0; l-- {
		e := t.entry(address, l)
		if *e == 0 {
			page := newTable()
			if page == 0 {
				return nil
			}
			e.set(tableEntry(page))
		}
		t = tableAt(e.Page())
	}
	return t.entry(address, 0)
}

// Writable reports whether a user address can be written without a fault. It needs no
// lock, since tables are freed only with the root.
func (root PageTable) Writable(address uintptr) bool {
	e := tableAt(Phys(root)).entry(address, rootLevel)
	for l := rootLevel; l > 0 && *e != 0; l-- {
		e = tableAt(e.Page()).entry(address, l-1)
	}
	return e.writable()
}

// Leaves returns the entries for the user addresses from start, as far as end
// or the end of their table, and the address after them. Where there is no
// table it returns none, and skips the whole hole.
func (root PageTable) Leaves(start, end uintptr) (entries []Entry, next uintptr) {
	t := tableAt(Phys(root))
	for l := rootLevel; l > 0; l-- {
		next = min(start&^(l.span()-1)+l.span(), end)
		e := t.entry(start, l)
		if *e == 0 {
			return nil, next
		}
		t = tableAt(e.Page())
	}
	return unsafe.Slice(t.entry(start, 0), (next-start)/PageSize), next
}

// Free passes to free every page and table that a program owns, the root included.
// No CPU may have it active.
func (root PageTable) Free(free func(Phys)) {
	const userEntries = 256
	freeEntries(tableAt(Phys(root))[:userEntries], rootLevel, free)
	free(Phys(root))
}

func freeEntries(entries []Entry, l level, free func(Phys)) {
	for i := range entries {
		page := entries[i].Page()
		if page == 0 || entries[i].Borrowed() {
			continue
		}
		if l > 0 {
			freeEntries(tableAt(page)[:], l-1, free)
		}
		free(page)
	}
}
