//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
)

func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func faultUnless(ok bool) errno {
	if ok {
		return 0
	}
	return unix.EFAULT
}

// load reads *v from the calling program's memory.
func load[T any](v *T, address uintptr) errno {
	return faultUnless(arch.CopyFromUser(bytesOf(v), address))
}

// store writes *v to the calling program's memory.
func store[T any](address uintptr, v *T) errno {
	return faultUnless(arch.CopyToUser(address, bytesOf(v)))
}

// storeOptional is store for a pointer that the program may leave null.
func storeOptional[T any](address uintptr, v *T) errno {
	if address == 0 {
		return 0
	}
	return store(address, v)
}

// A buffer is a stretch of the calling program's memory.
type buffer struct{ address, len uintptr }

// fit returns as much of p as b would fill.
func (b *buffer) fit(p []byte) []byte { return p[:min(uintptr(len(p)), b.len)] }

// take fills p, which must fit, from the start of b, and moves b past it.
func (b *buffer) take(p []byte) errno { return b.advance(p, arch.CopyFromUser(p, b.address)) }

// put copies p, which must fit, to the start of b, and moves b past it.
func (b *buffer) put(p []byte) errno { return b.advance(p, arch.CopyToUser(b.address, p)) }

func (b *buffer) advance(p []byte, copied bool) errno {
	if copied {
		b.address, b.len = b.address+uintptr(len(p)), b.len-uintptr(len(p))
	}
	return faultUnless(copied)
}

// writable reports whether put would work for n bytes, from 1 to a page. A read
// asks before it consumes its input, so that a bad pointer loses nothing.
func (t *thread) writable(b *buffer, n int) bool {
	last := b.address + uintptr(n) - 1
	return t.resolve(b.address, arch.Write) == mem.OK && t.resolve(last, arch.Write) == mem.OK
}
