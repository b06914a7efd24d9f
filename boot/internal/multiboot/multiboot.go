// Package multiboot reads the information that GRUB hands to a kernel
// (Multiboot2 Specification 2.0, section 3.6).
package multiboot

import (
	"encoding/binary"
	"unsafe"

	"github.com/lagom-os/lagom/boot/internal/firmware"
	"github.com/lagom-os/lagom/kernel/dev/screen"
)

// Magic is in EAX when a Multiboot 2 loader enters the kernel.
const Magic = 0x36d76289

// Info is as much of the information as Lagom uses. What is missing is zero.
type Info struct {
	Memory      []Memory
	ACPIRoot    []byte // a copy of the RSDP
	Framebuffer uint64 // its physical address
	Mode        screen.Mode
}

// Memory is one entry of the memory map.
type Memory struct {
	Start, Size uint64
	Kind, _     uint32
}

// freeRAM is the Kind of Memory that the kernel may use.
const freeRAM = 1

// AddFree adds to free the RAM that one entry calls free and no other claims.
// It returns false if that leaves more pieces than free can hold.
func AddFree(free *firmware.Ranges, entries []Memory) (ok bool) {
	for _, e := range entries {
		if e.Kind == freeRAM {
			free.Add(firmware.Range{Start: e.Start, End: e.Start + e.Size}) // past the limit, RAM goes unused
		}
	}
	for _, e := range entries {
		if e.Kind != freeRAM && !free.Remove(firmware.RangeAt(e.Start, e.Size)) {
			return false
		}
	}
	return true
}

// The types of tags.
const (
	tagEnd         = 0
	tagMemoryMap   = 6
	tagFramebuffer = 8
	tagOldACPI     = 14
	tagNewACPI     = 15
)

// The information and each tag in it start with two words, on a boundary of their size.
const headSize = 8

// Parse reads the tags in b, up to the first that is cut short. The result points into b.
func Parse(b []byte) (info Info) {
	for at := headSize; at+headSize <= len(b); {
		kind, size := binary.LittleEndian.Uint32(b[at:]), int(binary.LittleEndian.Uint32(b[at+4:]))
		if kind == tagEnd || size < headSize || size > len(b)-at {
			break
		}
		body := b[at+headSize : at+size]
		switch {
		case kind == tagMemoryMap:
			info.Memory = memoryMap(body)
		case kind == tagFramebuffer:
			info.Framebuffer, info.Mode = framebuffer(body)
		case kind == tagNewACPI, kind == tagOldACPI && info.ACPIRoot == nil:
			info.ACPIRoot = body
		}
		at += (size + headSize - 1) &^ (headSize - 1)
	}
	return info
}

func memoryMap(body []byte) []Memory {
	const entries, entrySize = 8, int(unsafe.Sizeof(Memory{})) // after an entry's size and its version
	if len(body) < entries+entrySize || int(binary.LittleEndian.Uint32(body)) != entrySize {
		return nil
	}
	return unsafe.Slice((*Memory)(unsafe.Pointer(&body[entries])), (len(body)-entries)/entrySize)
}

// framebuffer passes over a palette's or a text mode's.
func framebuffer(body []byte) (address uint64, mode screen.Mode) {
	const pitch, width, height, bitsPerPixel, kind, directColour = 8, 12, 16, 20, 21, 1
	if len(body) <= kind || body[kind] != directColour {
		return 0, mode
	}
	return binary.LittleEndian.Uint64(body), screen.Mode{
		Width: int(binary.LittleEndian.Uint32(body[width:])), Height: int(binary.LittleEndian.Uint32(body[height:])),
		PixelSize: (int(body[bitsPerPixel]) + 7) / 8, Pitch: int(binary.LittleEndian.Uint32(body[pitch:])),
	}
}
