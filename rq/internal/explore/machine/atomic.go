package machine

import "unsafe"

// This file stands in for sync/atomic, as far as rq uses it.

// An Integer is any of sync/atomic's.
type Integer[T integer] struct{ v T }

// The integers.
type (
	Int32  = Integer[int32]
	Int64  = Integer[int64]
	Uint32 = Integer[uint32]
	Uint64 = Integer[uint64]
)

func (x *Integer[T]) Load() T                      { return load(&x.v) }
func (x *Integer[T]) Store(v T)                    { store(&x.v, v) }
func (x *Integer[T]) CompareAndSwap(old, v T) bool { return compareAndSwap(&x.v, old, v) }
func (x *Integer[T]) Swap(v T) T                   { return modify(&x.v, func(T) T { return v }) }
func (x *Integer[T]) Add(v T) T                    { return modify(&x.v, func(old T) T { return old + v }) + v }
func (x *Integer[T]) And(v T) T                    { return modify(&x.v, func(old T) T { return old & v }) }
func (x *Integer[T]) Or(v T) T                     { return modify(&x.v, func(old T) T { return old | v }) }

// A Bool is sync/atomic's.
type Bool struct{ v uint32 }

func (x *Bool) Load() bool { return load(&x.v) != 0 }

func (x *Bool) CompareAndSwap(old, v bool) bool {
	return compareAndSwap(&x.v, wordOf(old), wordOf(v))
}

func (x *Bool) Store(v bool) { store(&x.v, wordOf(v)) }

func wordOf(v bool) uint32 {
	if v {
		return 1
	}
	return 0
}

// A Pointer is sync/atomic's, for what is never collected.
type Pointer[T any] struct{ v unsafe.Pointer }

func (x *Pointer[T]) Load() *T   { return (*T)(LoadPointer(&x.v)) }
func (x *Pointer[T]) Store(v *T) { store((*uintptr)(unsafe.Pointer(&x.v)), uintptr(unsafe.Pointer(v))) }

func (x *Pointer[T]) CompareAndSwap(old, v *T) bool {
	return compareAndSwap((*uintptr)(unsafe.Pointer(&x.v)), uintptr(unsafe.Pointer(old)), uintptr(unsafe.Pointer(v)))
}

func LoadPointer(word *unsafe.Pointer) unsafe.Pointer {
	v := load((*uintptr)(unsafe.Pointer(word)))
	return *(*unsafe.Pointer)(unsafe.Pointer(&v))
}

func StoreUintptr(word *uintptr, v uintptr) { store(word, v) }

func SwapUintptr(word *uintptr, v uintptr) uintptr {
	return modify(word, func(uintptr) uintptr { return v })
}

func CompareAndSwapUintptr(word *uintptr, old, v uintptr) bool { return compareAndSwap(word, old, v) }
