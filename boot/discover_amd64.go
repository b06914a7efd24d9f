//go:build linux

package main

import (
	"errors"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/apic"
	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/boot/acpi"
	"github.com/lagom-os/lagom/boot/firmware"
)

const port = "amd64"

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
	realModeTop    = 1 << 20
)

var (
	errNoMemoryMap = errors.New("the loader gave no PVH start information with a memory map")
	errNoSerialIRQ = errors.New("no I/O APIC serves the serial port's interrupt")
	errNoLowPage   = errors.New("no page of the first MiB is free to start CPUs from")
)

var tables acpi.Machine

func discover(handOver arch.Phys) {
	arch.Serial.Init()
	info := (*startInfo)(mapped(handOver, unsafe.Sizeof(startInfo{})))
	if info.magic != startInfoMagic || info.version < 1 {
		must(errNoMemoryMap)
	}
	readBootLine(cString(info.bootLine, len(bootLine)+1))
	readMemoryMap(info)

	must(acpi.Parse(readTable, uint64(info.rsdp), &tables))
	serial, ok := tables.ISA(arch.SerialIRQ)
	if !ok {
		must(errNoSerialIRQ)
	}
	off := tables.PowerOff
	found.cpus = tables.CPUs
	found.devices = arch.Machine{
		LocalAPIC:  arch.Phys(tables.LocalAPIC),
		IOAPIC:     arch.Phys(serial.IOAPIC),
		SerialLine: apic.Line{Pin: serial.Pin, Level: serial.Level, ActiveLow: serial.ActiveLow},
		PMTimer:    bus.Port(tables.PMTimer),
		Century:    tables.CenturyRegister,
		PowerOff:   [...]arch.PortWrite{{Port: bus.Port(off.PortA), Value: off.ValueA}, {Port: bus.Port(off.PortB), Value: off.ValueB}},
	}
}

func readMemoryMap(info *startInfo) {
	size := uintptr(info.memoryEntries) * unsafe.Sizeof(memoryEntry{})
	entries := unsafe.Slice((*memoryEntry)(mapped(info.memoryMap, size)), info.memoryEntries)
	for _, e := range entries {
		if e.kind == freeRAM {
			found.memory.Add(firmware.Range{Start: e.start, End: e.start + e.size}) // past the limit, RAM goes unused
		}
	}
	for _, e := range entries {
		if e.kind != freeRAM {
			reserve(arch.Phys(e.start), e.size)
		}
	}
	for _, r := range found.memory.All() {
		if page := max(r.Start, 1) + pageSize - 1; page&^(pageSize-1)+pageSize <= min(r.End, realModeTop) {
			trampolinePage = arch.Phys(page &^ (pageSize - 1))
			break
		}
	}
	if trampolinePage == 0 {
		must(errNoLowPage)
	}
	// Firmware is known to scribble on the first MiB.
	reserve(0, realModeTop)
}

func mapped(start arch.Phys, size uintptr) unsafe.Pointer {
	arch.MapMemory(start, uint64(size))
	return start.Pointer()
}

func readTable(address uint64, size int) []byte {
	const highest, largest = 1 << 46, 16 << 20
	if address == 0 || address > highest || size > largest {
		return nil
	}
	return unsafe.Slice((*byte)(mapped(arch.Phys(address), uintptr(size))), size)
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
