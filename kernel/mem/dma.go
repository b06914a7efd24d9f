package mem

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// DMAAddress returns the address at which a device finds p, or 0 if p is empty.
//
// Any of the kernel's memory will do for DMA: an object from New or a Cache, a page, or a
// global. Each lies in one piece in RAM and never moves. There is no IOMMU, and only devices
// that see the CPUs' caches are used, so nothing has to be mapped or flushed.
func DMAAddress(p []byte) arch.Phys {
	if len(p) == 0 {
		return 0
	}
	return arch.KernelPhys(unsafe.Pointer(&p[0]))
}
