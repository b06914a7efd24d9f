package vm

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// A Pager supplies the first contents of pages. An offset is a place in the pager's
// own store, which may hold many files. Its methods may be called under a spin lock.
// Only a pointer may be a Pager.
type Pager interface {
	// Bytes returns size bytes at an offset, for reading.
	Bytes(offset, size uintptr) []byte
	// Share returns a page that holds just the bytes at an offset, and that programs may
	// map read-only in place of a copy. It returns 0 if there is none.
	Share(offset uintptr) arch.Phys
}

// A Backing is a run of a Pager's bytes, such as a file. The zero Backing is empty.
type Backing struct {
	Pager        Pager
	Offset, Size uintptr
}

// Slice returns up to size bytes of b, from an offset in b.
func (b Backing) Slice(offset, size uintptr) Backing {
	offset = min(offset, b.Size)
	return Backing{b.Pager, b.Offset + offset, min(size, b.Size-offset)}
}

// Bytes returns what b holds, for reading.
func (b Backing) Bytes() []byte {
	if b.Size == 0 {
		return nil
	}
	return b.Pager.Bytes(b.Offset, b.Size)
}

// sameStart reports whether two backings begin at the same byte. Comparing
// interfaces needs Go's runtime, so it compares their two words.
func (b Backing) sameStart(other Backing) bool {
	type words = [2]uintptr
	return b.Offset == other.Offset && *(*words)(unsafe.Pointer(&b.Pager)) == *(*words)(unsafe.Pointer(&other.Pager))
}

// An ImagePager is the Pager for a part of the kernel's image.
type ImagePager struct{ Store []byte }

// All returns the whole of p's store.
func (p *ImagePager) All() Backing { return Backing{Pager: p, Size: uintptr(len(p.Store))} }

// Bytes implements Pager.
func (p *ImagePager) Bytes(offset, size uintptr) []byte { return p.Store[offset:][:size] }

// Share implements Pager.
func (p *ImagePager) Share(offset uintptr) arch.Phys {
	address := uintptr(unsafe.Pointer(&p.Store[offset]))
	if address%arch.PageSize != 0 {
		return 0
	}
	return arch.ImagePhys(address)
}
