//go:build linux

package main

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// longModePC is set by the assembly: where the trampoline leads.
var longModePC uintptr

// A trampoline takes a starting CPU from real mode straight to long mode (Intel
// SDM volume 3, section 10.8.5). Go's assembler has no 16-bit mode.
type trampoline struct {
	code     [64]byte
	gdt      [2]uint64
	_        uint16
	gdtLimit uint16
	gdtBase  uint32
	target   uint32
	selector uint16
	_        uint16
	root     uint32
}

func newTrampoline(at, root, target arch.Phys) trampoline {
	const (
		gdtPointer = byte(unsafe.Offsetof(trampoline{}.gdtLimit))
		farPointer = byte(unsafe.Offsetof(trampoline{}.target))
		rootField  = byte(unsafe.Offsetof(trampoline{}.root))
	)
	return trampoline{
		code: [64]byte{
			0x8c, 0xc8, // mov ax, cs
			0x8e, 0xd8, // mov ds, ax
			0x66, 0x0f, 0x01, 0x16, gdtPointer, 0, // lgdt [gdtPointer]
			0x66, 0xb8, cr4 & 0xff, cr4 >> 8, 0, 0, // mov eax, cr4's bits
			0x0f, 0x22, 0xe0, // mov cr4, eax
			0x66, 0xa1, rootField, 0, // mov eax, [root]
			0x0f, 0x22, 0xd8, // mov cr3, eax
			0x66, 0xb9, msrEFER & 0xff, 0, 0, msrEFER >> 24, // mov ecx, EFER
			0x0f, 0x32, // rdmsr
			0x0d, 0, efer >> 8, // or ax, EFER's bits
			0x0f, 0x30, // wrmsr
			0x66, 0xb8, cr0 & 0xff, 0, cr0 >> 16 & 0xff, cr0 >> 24, // mov eax, cr0's bits
			0x0f, 0x22, 0xc0, // mov cr0, eax
			0x66, 0xff, 0x2e, farPointer, 0, // jmp far [farPointer]
		},
		gdt:      [2]uint64{codeSelector >> 3: codeDescriptor},
		gdtLimit: 2*8 - 1,
		gdtBase:  uint32(at) + uint32(unsafe.Offsetof(trampoline{}.gdt)),
		target:   uint32(target),
		selector: codeSelector,
		root:     uint32(root),
	}
}

// kernelTable is what a starting CPU loads, once it has left the identity map.
//
//lint:ignore U1000 read by the entry code
var kernelTable arch.PageTable

// trampolinePage is a free page that real mode can reach.
var trampolinePage arch.Phys

// secondaryEntry returns where the other CPUs are to start.
func secondaryEntry() arch.Phys {
	kernelTable = arch.KernelTable()
	root := (arch.ImagePhys(uintptr(unsafe.Pointer(&bootTables))) + pageSize - 1) &^ (pageSize - 1)
	*(*trampoline)(mapped(trampolinePage, pageSize)) = newTrampoline(trampolinePage, root, arch.ImagePhys(longModePC))
	return trampolinePage
}
