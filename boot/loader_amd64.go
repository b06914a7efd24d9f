//go:build linux

package main

import (
	"errors"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/firmware"
)

// startInfo is what a PVH loader hands over (Xen's hvm_start_info).
type startInfo struct {
	magic, version uint32
	_              [2]uint64
	bootLine       arch.Phys
	rsdp           arch.Phys
	memoryMap      arch.Phys
	memoryEntries  uint32
}

type memoryEntry struct {
	start, size uint64
	kind, _     uint32
}

const (
	startInfoMagic = 0x336ec578
	freeRAM        = 1
)

var (
	errNoMemoryMap = errors.New("the loader gave no PVH start information with a memory map")
	errManyPieces  = errors.New("the firmware's memory map has too many pieces")
)

// readLoader fills in loader, from what it left at handOver.
func readLoader(handOver arch.Phys) error {
	info := (*startInfo)(mapped(handOver, unsafe.Sizeof(startInfo{})))
	if info.magic != startInfoMagic || info.version < 1 {
		return errNoMemoryMap
	}
	loader.bootLine, loader.acpiRoot = cString(info.bootLine, len(bootLine)+1), info.rsdp
	showScreen()
	size := uintptr(info.memoryEntries) * unsafe.Sizeof(memoryEntry{})
	return readMemoryMap(unsafe.Slice((*memoryEntry)(mapped(info.memoryMap, size)), info.memoryEntries))
}

func readMemoryMap(entries []memoryEntry) error {
	for _, e := range entries {
		if e.kind == freeRAM {
			loader.memory.Add(firmware.Range{Start: e.start, End: e.start + e.size}) // past the limit, RAM goes unused
		}
	}
	for _, e := range entries {
		if e.kind != freeRAM && !loader.memory.Remove(firmware.Range{Start: e.start, End: e.start + e.size}) {
			return errManyPieces
		}
	}
	return nil
}

func cString(start arch.Phys, limit int) string {
	if start == 0 {
		return ""
	}
	s := unsafe.String((*byte)(mapped(start, uintptr(limit))), limit)
	for i := range len(s) {
		if s[i] == 0 {
			return s[:i]
		}
	}
	return s
}
