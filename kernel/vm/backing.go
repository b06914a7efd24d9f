package vm

import (
	"syscall"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// A Backing is a run of a file's bytes. They lie in the kernel's image, where they never change,
// or in a PageCache. The zero Backing is empty.
type Backing struct {
	image        *byte
	cache        *PageCache
	Offset, Size uintptr
}

// InImage returns the Backing for a part of the kernel's image.
func InImage(b []byte) Backing { return Backing{image: unsafe.SliceData(b), Size: uintptr(len(b))} }

// Slice returns up to size bytes of b, from an offset in b.
func (b Backing) Slice(offset, size uintptr) Backing {
	offset = min(offset, b.Size)
	b.Offset, b.Size = b.Offset+offset, min(size, b.Size-offset)
	return b
}

// Bytes returns what b holds, for reading, or nil unless that is in the image.
func (b Backing) Bytes() []byte {
	if b.Size == 0 || b.image == nil {
		return nil
	}
	return unsafe.Slice(b.image, b.Offset+b.Size)[b.Offset:]
}

// CopyTo fills the start of p with b, which must fit. It may sleep. It is EFAULT if the
// file has ended by then, a page or more before b does.
func (b Backing) CopyTo(p []byte) syscall.Errno {
	if b.cache != nil {
		return b.cache.copyOut(p[:b.Size], int64(b.Offset))
	}
	copy(p, b.Bytes())
	return 0
}

// imagePage returns the page of the image that holds just b, or 0.
func (b Backing) imagePage() arch.Phys {
	address := uintptr(unsafe.Pointer(b.image)) + b.Offset
	if b.image == nil || b.Size != arch.PageSize || address%arch.PageSize != 0 {
		return 0
	}
	return arch.ImagePhys(address)
}
