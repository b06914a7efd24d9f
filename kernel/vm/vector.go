package vm

import (
	"math"
	"syscall"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// A Vector is Buffers that are used one after another, as an array of iovecs names them.
type Vector struct {
	Len     uintptr // of all that is left
	current Buffer
	next    uintptr // the address of the next iovec
	count   int     // of those that are left
}

// MaxVector is IOV_MAX.
const MaxVector = 1024

// VectorOf returns a Vector of one Buffer.
func VectorOf(b Buffer) Vector { return Vector{Len: b.Len, current: b} }

// LoadVector returns the Vector that so many iovecs at an address name.
func LoadVector(address, count uintptr) (Vector, syscall.Errno) {
	if count > MaxVector {
		return Vector{}, syscall.EINVAL
	}
	v := Vector{next: address, count: int(count)}
	for rest := v; rest.count > 0; {
		b, err := rest.load()
		if err != 0 {
			return Vector{}, err
		}
		if b.Len > math.MaxInt64-v.Len {
			return Vector{}, syscall.EINVAL
		}
		v.Len += b.Len
	}
	return v, 0
}

func (v *Vector) load() (Buffer, syscall.Errno) {
	var iovec struct{ base, len uintptr }
	if v.count == 0 { // another thread has shortened them
		return Buffer{}, syscall.EFAULT
	}
	err := Load(&iovec, v.next)
	v.next, v.count = v.next+unsafe.Sizeof(iovec), v.count-1
	return Buffer{Address: iovec.base, Len: iovec.len}, err
}

// Next takes up to n bytes from the start of v, as far as they lie together. v must not be empty.
func (v *Vector) Next(n uintptr) (b Buffer, err syscall.Errno) {
	for v.current.Len == 0 && err == 0 {
		v.current, err = v.load()
	}
	if err != 0 {
		v.current = Buffer{}
		return Buffer{}, err
	}
	b = v.current.First(min(n, v.Len))
	v.current, v.Len = v.current.After(b.Len), v.Len-b.Len
	return b, 0
}

// holds reports whether p fits in the program's Buffer that v is at. That is the usual case, and needs no loop.
func (v *Vector) holds(p []byte) bool {
	return len(p) > 0 && uintptr(len(p)) <= v.current.Len && !v.current.inKernel
}

func (v *Vector) pass(p []byte, copied bool) syscall.Errno {
	n := uintptr(len(p))
	v.current.Address += n
	v.current.Len -= n
	v.Len -= n
	return faultUnless(copied)
}

// Take fills p, which must fit, from the start of v, and moves v past it.
func (v *Vector) Take(p []byte) syscall.Errno {
	if v.holds(p) {
		return v.pass(p, arch.CopyFromUser(p, v.current.Address))
	}
	for len(p) > 0 {
		b, err := v.Next(uintptr(len(p)))
		part := p[:b.Len]
		if err != 0 || b.Take(part) != 0 {
			return syscall.EFAULT
		}
		p = p[len(part):]
	}
	return 0
}

// Put copies p, which must fit, to the start of v, and moves v past it.
func (v *Vector) Put(p []byte) syscall.Errno {
	if v.holds(p) {
		return v.pass(p, arch.CopyToUser(v.current.Address, p))
	}
	for len(p) > 0 {
		b, err := v.Next(uintptr(len(p)))
		part := p[:b.Len]
		if err != 0 || b.Put(part) != 0 {
			return syscall.EFAULT
		}
		p = p[len(part):]
	}
	return 0
}
