package machine

import (
	"fmt"
	"hash/maphash"
	"slices"
	"unsafe"
)

type integer interface {
	~int32 | ~uint32 | ~int64 | ~uint64 | ~uintptr
}

// A delayed store is one that only its own CPU can see yet.
type delayed struct {
	word  unsafe.Pointer
	size  uintptr
	value uint64
}

// buffers holds each CPU's delayed stores, oldest first.
var buffers [MaxCPUs][]delayed

func (c *CPU) drainOne() {
	s := buffers[c.ID][0]
	buffers[c.ID] = slices.Delete(buffers[c.ID], 0, 1)
	if s.size == 4 {
		*(*uint32)(s.word) = uint32(s.value)
	} else {
		*(*uint64)(s.word) = s.value
	}
	if run.logging {
		run.log = append(run.log, fmt.Sprintf("cpu%d's store to %s reaches memory", c.ID, search.Name(uintptr(s.word))))
	}
}

// drainAfterStep makes a step that waits for the CPU's delayed stores.
func drainAfterStep(visible bool) {
	step(visible || len(buffers[run.cpu.ID]) > 0)
	for len(buffers[run.cpu.ID]) > 0 {
		run.cpu.drainOne()
	}
}

// Fence waits until the caller's stores have reached memory.
func Fence() { drainAfterStep(false) }

// read returns a word as c sees it.
func read[T integer](c *CPU, word *T) T {
	for _, s := range slices.Backward(buffers[c.ID]) {
		if s.word == unsafe.Pointer(word) {
			return T(s.value)
		}
	}
	return *word
}

func load[T integer](word *T) T {
	if run.over {
		return *word
	}
	shared := conflicts(unsafe.Pointer(word), false)
	step(shared)
	conflicts(unsafe.Pointer(word), false) // an interrupt may have moved the caller
	v := read(run.cpu, word)
	if unsafe.Sizeof(v) == 8 {
		lastLoaded = sighting{(*uint64)(unsafe.Pointer(word)), uint64(v)}
	}
	observe(uint64(v))
	if shared {
		noteAccess("loads", word, v)
	}
	return v
}

func store[T integer](word *T, v T) {
	if run.over {
		return
	}
	if search.DelayStores {
		step(false)
	} else {
		step(conflicts(unsafe.Pointer(word), true))
	}
	c := run.cpu
	if l := lockAt(unsafe.Pointer(word)); l != nil && l.leaf {
		c.holdsLeaf = false
	}
	if conflicts(unsafe.Pointer(word), true) && search.DelayStores {
		buffers[c.ID] = append(buffers[c.ID], delayed{unsafe.Pointer(word), unsafe.Sizeof(v), uint64(v)})
		noteAccess("delays a store to", word, v)
		return
	}
	*word = v
	noteAccess("stores", word, v)
}

// modify is a read-modify-write. It returns the old value.
func modify[T integer](word *T, change func(T) T) T {
	drainAfterStep(conflicts(unsafe.Pointer(word), true))
	conflicts(unsafe.Pointer(word), true) // as in load
	old := *word
	observe(uint64(old))
	*word = change(old)
	if *word == old {
		noteAccess("leaves", word, old)
	} else {
		noteAccess("changes", word, *word)
	}
	return old
}

func compareAndSwap[T integer](word *T, old, v T) bool {
	if l := lockAt(unsafe.Pointer(word)); l != nil {
		l.acquire()
		return true
	}
	return old == modify(word, func(found T) T {
		if found == old {
			return v
		}
		return found
	})
}

func noteAccess[T integer](verb string, word *T, v T) {
	if run.logging {
		note(fmt.Sprintf("%s %s = %s", verb, search.Name(uintptr(unsafe.Pointer(word))), search.Name(uintptr(v))))
	}
}

// A lock is a word whose compare-and-swap waits until it can succeed. Failed
// attempts change nothing, so no schedule is lost by leaving them out.
type lock struct {
	word    *uint32
	guarded []byte
	leaf    bool
}

// DeclareLock says that word is a spin lock. Nothing may be locked while a leaf is held.
func DeclareLock(word *Uint32, guarded []byte, leaf bool) {
	run.locks = append(run.locks, lock{&word.v, guarded, leaf})
}

func lockAt(word unsafe.Pointer) *lock {
	for i := range run.locks {
		if l := &run.locks[i]; unsafe.Pointer(l.word) == word {
			return l
		}
	}
	return nil
}

func (l *lock) acquire() {
	c := run.cpu
	if c.holdsLeaf || c.interrupts == On {
		finish(fmt.Errorf("cpu%d takes %s with a queue locked, or with interrupts on", c.ID, search.Name(uintptr(unsafe.Pointer(l.word)))))
	}
	c.wants = l.word
	drainAfterStep(conflicts(unsafe.Pointer(l.word), true) || *l.word != 0)
	c.wants, c.holdsLeaf, *l.word = nil, l.leaf, 1
	noteAccess("takes", l.word, 1)
	if run.racing {
		search.Tidy()
		observe(maphash.Bytes(seed, l.guarded))
	}
}

// A SpinLock is arch's.
type SpinLock struct {
	held Uint32
	was  Interrupts
}

// Declare must come before any use of l. Whoever takes l is taken to have read the guarded bytes.
func (l *SpinLock) Declare(guarded []byte) { DeclareLock(&l.held, guarded, false) }

// Take is Lock for a caller that has interrupts off.
func (l *SpinLock) Take() { l.held.CompareAndSwap(0, 1) }

// Drop undoes Take.
func (l *SpinLock) Drop() { l.held.Store(0) }

// Lock turns interrupts off and takes l.
func (l *SpinLock) Lock() {
	was := DisableInterrupts()
	l.Take()
	l.was = was
}

// Admit is the kernel's handler of that name.
var Admit func()

// UnlockAdmitting lets go of l, and puts interrupts back as they were.
func (l *SpinLock) UnlockAdmitting() {
	was := l.was
	l.Drop()
	if was == On {
		Admit()
	}
}
