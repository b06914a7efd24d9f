package kernel

import (
	"sync/atomic"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// heldLocks has each CPU's, outermost first.
var heldLocks [abi.MaxCPUs]struct {
	locks [12]heldLock
	len   int
	_     [64]byte
}

type heldLock struct {
	class   *checks.Class
	takenAt uintptr
}

// lockOrder is what the CPUs have learnt so far. It only grows, so they read it
// freely, and take turns to add what they find missing.
var lockOrder struct {
	learning atomic.Bool
	checks.Order
	sites [1024]lockSite // a hash table
}

// A lockSite is a call on the way to taking a lock.
type lockSite struct {
	pc       atomic.Uintptr
	inMethod bool // of the lock's own, so its caller is the one that tells
	class    checks.Class
}

// watchLock is checks.WatchLock.
func watchLock(lock *checks.Class, taking bool) {
	if panicking {
		return
	}
	if arch.DisableInterrupts() == arch.On {
		failCheck("a spin lock is used with interrupts on", 0)
	}
	held := &heldLocks[thisCPU().id]
	if !taking {
		for i, h := range held.locks[:held.len] {
			if h.class == lock {
				held.len = i + copy(held.locks[i:], held.locks[i+1:held.len])
				break
			}
		}
		return
	}
	o, site := &lockOrder, callingSite(arch.FramePointer())
	if !o.Same(site.class, *lock) && !learn(func() bool { return o.Identify(&site.class, lock) }) {
		failCheck("locks of this kind have been taken out of order", 0)
	}
	for _, outer := range held.locks[:held.len] {
		if !o.Knows(*outer.class, *lock) && !learn(func() bool { return o.Nest(*outer.class, *lock) }) {
			failCheck("a lock is taken out of order", outer.takenAt)
		}
	}
	held.locks[held.len] = heldLock{lock, site.pc.Load()}
	held.len++
}

func learn(add func() bool) bool {
	for !lockOrder.learning.CompareAndSwap(false, true) {
		arch.Relax()
	}
	defer lockOrder.learning.Store(false)
	return add()
}

// callingSite returns the first call above a frame that is not a lock's own.
func callingSite(fp uintptr) *lockSite {
	for {
		var pc uintptr
		fp, pc, _ = arch.Caller(fp)
		if site := siteAt(pc - 1); !site.inMethod {
			return site
		}
	}
}

func siteAt(pc uintptr) *lockSite {
	for i := pc; ; i++ {
		site := &lockOrder.sites[i%uintptr(len(lockOrder.sites))]
		if site.pc.Load() == 0 {
			learn(func() bool { return site.occupy(pc) })
		}
		if site.pc.Load() == pc {
			return site
		}
	}
}

// occupy makes s the entry for pc, and reports whether it was still free.
func (s *lockSite) occupy(pc uintptr) bool {
	if s.pc.Load() != 0 {
		return false
	}
	s.inMethod = within(checks.Taking, pc) || within((*arch.SpinLock).Take, pc) || within((*arch.SpinLock).Lock, pc) || within((*Lock).Lock, pc)
	s.pc.Store(pc)
	return true
}

// within reports whether pc is in a short function's own code.
func within[T arch.SpinLock | Lock | checks.Class](function func(*T), pc uintptr) bool {
	const longest = 512 // this spares most callers the search of Symbols, which is slow
	entry := **(**uintptr)(unsafe.Pointer(&function))
	if pc-entry > longest {
		return false
	}
	first, _ := Symbols.Lookup(entry)
	this, _ := Symbols.Lookup(pc)
	return first.Func == this.Func
}
