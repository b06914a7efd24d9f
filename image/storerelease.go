package image

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// On arm64, Go's atomic Store is a store-release (STLR) and its Load is a
// load-acquire (LDAR), and the architecture keeps the two in order. QEMU's TCG
// puts a barrier before the store and one after the load, but none between them.
// So when each CPU has a host thread of its own, both of these can see 0:
//
//	CPU 0: a.Store(1); b.Load()
//	CPU 1: b.Store(1); a.Load()
//
// An atomic swap whose result is discarded (SWPAL to the zero register) stores the
// same value, and TCG runs it as an atomic exchange of the host's, which no load
// passes. It also has the same size and the same faults, so nothing else in the
// program changes. It needs a CPU with ARMv8.1's atomics (LSE).

// SwapStoreReleases returns an arm64 executable with each store-release in its
// code rewritten as a swap. It returns any other file as it is, and never changes
// its argument.
func SwapStoreReleases(file []byte) []byte {
	text, ok := readText(file)
	if !ok {
		return file
	}
	swapped := bytes.Clone(file)
	for _, s := range text.stretches {
		for pc := s.start; pc < s.end; pc += arm64Size {
			if swap, ok := swapFor(s.word(pc)); ok && text.isInstruction(s, pc) {
				binary.LittleEndian.PutUint32(swapped[s.offset+pc-s.start:], swap)
			}
		}
	}
	return swapped
}

// SwapStoreReleasesIn applies SwapStoreReleases to those files that may be executed.
func SwapStoreReleasesIn(files []File) []File {
	files = slices.Clone(files)
	for i, f := range files {
		if f.Mode&0o100 != 0 {
			files[i].Data = SwapStoreReleases(f.Data)
		}
	}
	return files
}

// swapFor returns the SWPAL that does the work of a store-release of any width.
func swapFor(word uint32) (swap uint32, isStoreRelease bool) {
	const (
		stlr, stlrMask = 0x089f7c00, 0x3fff7c00 // also STLLR, which differs only in bit 15
		swpal          = 0x38e08000
		width, base    = 3 << 30, 31 << 5
		zeroRegister   = 31
	)
	source := word & 31
	return swpal | word&(width|base) | source<<16 | zeroRegister, word&stlrMask == stlr
}
