package arch

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch/bus"
)

// The kernel's page tables come from a fixed pool, since the page allocator
// cannot start until memory is mapped. With 2 MiB pages each table covers a
// GiB; CPUs with more memory than the pool can map that way have 1 GiB pages.
const poolTables = 96

var (
	tablePool   [(poolTables + 1) * PageSize]byte // a spare page, to align the rest
	tablesUsed  Phys
	kernelTable PageTable
	image       Image

	// What the MMU can do, asked once since a hypervisor is slow to answer.
	largestKernelLeaf level
	unforbiddable     Access
)

// An Image says where the kernel was loaded and how its parts are protected.
type Image struct {
	Base                       uintptr
	Phys                       Phys
	TextEnd, ReadOnlyEnd, Size uintptr // offsets from Base
}

// ImagePhys returns the physical address of something in the kernel's image.
func ImagePhys(address uintptr) Phys { return image.Phys + Phys(address-image.Base) }

// KernelPhys returns the physical address of something in the image or in allocated memory.
func KernelPhys(p unsafe.Pointer) Phys {
	if address := uintptr(p); address-image.Base < image.Size {
		return ImagePhys(address)
	}
	return PhysOf(p)
}

func newKernelTable() Phys {
	if tablesUsed == poolTables {
		panic("arch: the firmware's memory map needs more page tables than the kernel has")
	}
	tablesUsed++
	return ImagePhys(uintptr(unsafe.Pointer(&tablePool)))&^(PageSize-1) + tablesUsed*PageSize
}

// InitPaging moves the boot CPU from the entry code's page tables to the
// kernel's own. In those, text is read-only, data cannot be executed, and
// nothing lies at address 0.
func InitPaging(loaded Image) {
	image, largestKernelLeaf, unforbiddable = loaded, largestLeaf(), alwaysAllowed()
	kernelTable = PageTable(newKernelTable())
	mapImage(0, image.TextEnd, Read|Execute)
	mapImage(image.TextEnd, image.ReadOnlyEnd, Read)
	mapImage(image.ReadOnlyEnd, image.Size, Read|Write)
	MapMemory(image.Phys, uint64(image.Size))
	enterKernelTable()
	window = directMap
}

func mapImage(from, to uintptr, access Access) {
	mapKernel(tableAt(Phys(kernelTable)), rootLevel, image.Base+from, image.Phys+Phys(from), to-from, access, kernelMemory)
}

// MapMemory makes RAM or a firmware table readable and writable through
// Phys.Pointer. Mappings are made at boot only: programs copy the root.
func MapMemory(start Phys, size uint64) { mapDirect(start, size, kernelMemory) }

// MapDevice maps a device's registers, uncached, and returns the first. Like
// MapMemory, it is for the boot only.
func MapDevice(start Phys, size uint64) bus.Register {
	mapDirect(start, size, deviceMemory)
	return directMap + bus.Register(start)
}

func mapDirect(start Phys, size uint64, u use) {
	first := start &^ (PageSize - 1)
	end := (start + Phys(size) + PageSize - 1) &^ (PageSize - 1)
	mapKernel(tableAt(Phys(kernelTable)), rootLevel, directMap+uintptr(first), first, uintptr(end-first), Read|Write, u)
}

// mapKernel maps size bytes with the largest pages that fit, and leaves alone
// whatever is mapped already.
func mapKernel(t *table, l level, address uintptr, p Phys, size uintptr, access Access, u use) {
	for size > 0 {
		e := t.entry(address, l)
		step := min(l.span()-address%l.span(), size)
		if *e == 0 && step == l.span() && uintptr(p)%l.span() == 0 && l <= largestKernelLeaf {
			e.set(leafEntry(p, access|unforbiddable, u, l))
		} else if *e == 0 {
			e.set(tableEntry(newKernelTable()))
		}
		if l > 0 && e.isTable() {
			mapKernel(tableAt(e.Page()), l-1, address, p, step, access, u)
		}
		address, p, size = address+step, p+Phys(step), size-step
	}
}
