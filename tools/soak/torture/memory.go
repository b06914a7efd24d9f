//go:build linux

package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pageSize    = 4096
	wordsInPage = pageSize / 8
)

// memory is what a worker has mapped.
type memory struct {
	regions [4]region
	// It maps one afresh in each bout, while the others may still read the last.
	notices [2][]uint64
	scratch []uint64 // for what it sends and stores
}

// A region holds what fill makes of its stamp.
type region struct {
	words []uint64
	stamp uint64
}

func newMemory() memory {
	return memory{notices: [...][]uint64{mapPages(nil, 1), mapPages(nil, 1)}, scratch: mapPages(nil, 5)}
}

// mapPages maps zeros anywhere, or in place of old.
func mapPages(old []uint64, pages int) []uint64 {
	flags := unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	if old != nil {
		flags |= unix.MAP_FIXED
	}
	start, err := unix.MmapPtr(-1, 0, unsafe.Pointer(unsafe.SliceData(old)), uintptr(pages*pageSize), unix.PROT_READ|unix.PROT_WRITE, flags)
	check("mmap", err)
	words := unsafe.Slice((*uint64)(start), pages*wordsInPage)
	verify("fresh memory", words, 0)
	return words
}

// stride spares an emulator most words. It is prime, so each page is tried at other places.
const stride = 7

// fill writes a pattern that depends on the stamp, begins with it, and is all zeros for 0.
func fill(words []uint64, stamp uint64) {
	for i := 0; i < len(words); i += stride {
		words[i] = stamp * uint64(i+1)
	}
}

func verify(what string, words []uint64, stamp uint64) {
	for i := 0; i < len(words); i += stride {
		if got, want := words[i], stamp*uint64(i+1); got != want {
			failf("%s holds %#x at %p, and should hold %#x", what, got, &words[i], want)
		}
	}
}

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
}

func (w *worker) anyRegion() *region {
	r := &w.regions[w.IntN(len(w.regions))]
	verify("mapped memory", r.words, r.stamp)
	return r
}

// mapRegion unmaps a region, and maps another.
func (w *worker) mapRegion() {
	r := w.anyRegion()
	if r.words != nil {
		check("munmap", unix.MunmapPtr(unsafe.Pointer(&r.words[0]), uintptr(len(bytesOf(r.words)))))
	}
	*r = region{mapPages(nil, 1+w.IntN(40)>>w.IntN(4)), w.Uint64()}
	fill(r.words, r.stamp)
}

func (w *worker) alterRegion() {
	switch r, discard := w.anyRegion(), w.oneIn(2); {
	case r.words == nil:
	case discard:
		check("madvise", unix.Madvise(bytesOf(r.words), unix.MADV_DONTNEED))
		verify("discarded memory", r.words, 0)
		fill(r.words, r.stamp)
	default:
		check("mprotect", unix.Mprotect(bytesOf(r.words), unix.PROT_NONE))
		check("mprotect", unix.Mprotect(bytesOf(r.words), unix.PROT_READ|unix.PROT_WRITE))
	}
}

// remapNotice puts a new page where the other CPUs have read an old one.
func (w *worker) remapNotice(bout uint32) { fill(mapPages(w.notices[bout%2], 1), w.stampFor(bout)) }

// readNotices fails on a CPU whose TLB has kept an old page.
func (w *worker) readNotices(bout uint32) {
	for _, other := range w.workers {
		verify("another thread's page", other.notices[bout%2], other.stampFor(bout))
	}
}

func (w *worker) stampFor(bout uint32) uint64 { return uint64(w.index)<<32 | uint64(bout) }
