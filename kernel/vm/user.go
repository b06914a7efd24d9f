package vm

import (
	"bytes"
	"syscall"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// This file reaches the memory of the calling program. A bad address is EFAULT.
//
// With interrupts on, a copy takes page faults as the program would, and so may sleep.
// With them off, a page that is not present is EFAULT too. Code that copies under a spin
// lock therefore drops it after a failure, calls Buffer.FaultIn, and tries again.

// BytesOf returns the memory of *v.
func BytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func faultUnless(ok bool) syscall.Errno {
	if ok {
		return 0
	}
	return syscall.EFAULT
}

// Load reads *v from an address.
func Load[T any](v *T, address uintptr) syscall.Errno {
	return faultUnless(arch.CopyFromUser(BytesOf(v), address))
}

// Store writes *v to an address.
func Store[T any](address uintptr, v *T) syscall.Errno {
	return faultUnless(arch.CopyToUser(address, BytesOf(v)))
}

// StoreOptional is Store for a pointer that the program may leave null.
func StoreOptional[T any](address uintptr, v *T) syscall.Errno {
	if address == 0 {
		return 0
	}
	return Store(address, v)
}

// LoadString fills p from an address, up to a NUL. It returns the bytes before that, and
// whether it got there. It reads no page beyond the one with the NUL.
func LoadString(p []byte, address uintptr) (n int, ended bool, err syscall.Errno) {
	const piece = 64 // most strings are shorter
	for n < len(p) {
		at := address + uintptr(n)
		part := p[n:min(len(p), n+piece, n+int(arch.PageSize-at%arch.PageSize))]
		if !arch.CopyFromUser(part, at) {
			return n, false, syscall.EFAULT
		}
		if end := bytes.IndexByte(part, 0); end >= 0 {
			return n + end, true, 0
		}
		n += len(part)
	}
	return n, false, 0
}

// A Buffer is a stretch of the calling program's memory. It is passed by value, down to
// the code that has the data, so that each byte is copied once.
type Buffer struct {
	Address, Len uintptr
	inKernel     bool
}

// KernelBuffer lets memory of the kernel's own, which is not on a stack, stand in for a program's.
func KernelBuffer(p []byte) Buffer {
	return Buffer{uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), true}
}

// Possible reports whether b lies where a Buffer of its kind can.
func (b Buffer) Possible() bool { return arch.IsUser(b.Address, b.Len) || b.inKernel }

func (b Buffer) kernelBytes() []byte { return unsafe.Slice((*byte)(arch.At(b.Address)), b.Len) }

// Fit returns as much of p as b would fill.
func (b Buffer) Fit(p []byte) []byte { return p[:min(uintptr(len(p)), b.Len)] }

// First returns up to n bytes from the start of b.
func (b Buffer) First(n uintptr) Buffer { return Buffer{b.Address, min(b.Len, n), b.inKernel} }

// After returns b without its first n bytes, which it must have.
func (b Buffer) After(n uintptr) Buffer { return Buffer{b.Address + n, b.Len - n, b.inKernel} }

// Take fills p, which must fit, from the start of b, and moves b past it.
func (b *Buffer) Take(p []byte) syscall.Errno {
	if b.inKernel {
		return b.advance(p, copy(p, b.kernelBytes()) == len(p))
	}
	return b.advance(p, arch.CopyFromUser(p, b.Address))
}

// Put copies p, which must fit, to the start of b, and moves b past it.
func (b *Buffer) Put(p []byte) syscall.Errno {
	if b.inKernel {
		return b.advance(p, copy(b.kernelBytes(), p) == len(p))
	}
	return b.advance(p, arch.CopyToUser(b.Address, p))
}

func (b *Buffer) advance(p []byte, copied bool) syscall.Errno {
	if copied {
		*b = b.After(uintptr(len(p)))
	}
	return faultUnless(copied)
}

// FaultIn makes b, which is from one byte to a page long, present for an access, and changes
// none of it. A call that would lose its data if the copy failed uses it to check b beforehand.
func (b Buffer) FaultIn(access arch.Access) syscall.Errno {
	if b.inKernel {
		return 0
	}
	program, last := kernel.Current().Program(), b.Address+b.Len-1
	onePage := mem.PageDown(last) == mem.PageDown(b.Address)
	return faultUnless(program.FaultIn(b.Address, access) && (onePage || program.FaultIn(last, access)))
}

// LoadGrowing reads b into a zeroed struct that has grown at its end from one release to
// the next. b may be an earlier version, or a later one whose extra fields are all zero.
// Otherwise the program is asking for something unknown, which is E2BIG.
func (b Buffer) LoadGrowing(known []byte) syscall.Errno {
	if b.Len > uintptr(len(known))+arch.PageSize {
		return syscall.E2BIG
	}
	err := b.Take(b.Fit(known))
	for err == 0 && b.Len > 0 {
		var extra [1]byte
		err = b.Take(extra[:])
		if extra[0] != 0 {
			return syscall.E2BIG
		}
	}
	return err
}
