//go:build linux

package main

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/internal/acpi"
)

const port = "amd64"

const realModeTop = 1 << 20

var (
	errNoSerialIRQ = errors.New("no I/O APIC serves the serial port's interrupt")
	errNoLowPage   = errors.New("no page of the first MiB is free to start CPUs from")
)

var tables acpi.Machine

func discover(handOver arch.Phys) {
	must(readLoader(handOver))
	readBootLine(chooseBootLine(loader.bootLine))
	found.memory = loader.memory
	reserveLowMemory()

	must(acpi.Parse(readTable, uint64(loader.acpiRoot), &tables))
	serial, ok := tables.ISA(com1IRQ)
	if !ok {
		must(errNoSerialIRQ)
	}
	found.uartLine = lineOf(serial)
	off := tables.PowerOff
	found.cpus = tables.CPUs
	found.devices = arch.Machine{
		LocalAPIC: arch.Phys(tables.LocalAPIC),
		HighestID: arch.APICID(slices.Max(tables.CPUs.IDs[:])),
		HPET:      arch.Phys(tables.HPET),
		PMTimer:   arch.IOPort(tables.PMTimer),
		PowerOff: arch.PowerSwitch{
			PM1:       [...]arch.PortWrite{{Port: arch.IOPort(off.PortA), Value: off.ValueA}, {Port: arch.IOPort(off.PortB), Value: off.ValueB}},
			SleepPort: arch.IOPort(off.SleepPort), SleepAddress: arch.Phys(off.SleepAddress), SleepValue: off.SleepValue,
		},
		TrustTSC: options.trustTSC, NoTSCDeadline: options.noTSCDeadline,
	}
	for i, address := range &tables.IOAPICs {
		found.devices.IOAPICs[i] = arch.Phys(address)
	}
}

func lineOf(r acpi.Route) arch.Line {
	return arch.Line{IOAPIC: arch.Phys(r.IOAPIC), Pin: r.Pin, Level: r.Level, ActiveLow: r.ActiveLow}
}

// reserveLowMemory sets the first MiB aside, and picks the trampoline's page in it.
func reserveLowMemory() {
	for _, r := range found.memory.All() {
		page := (max(r.Start, 1) + pageSize - 1) &^ (pageSize - 1)
		if page+pageSize <= min(r.End, realModeTop) {
			trampolinePage = arch.Phys(page)
			break
		}
	}
	if trampolinePage == 0 {
		must(errNoLowPage)
	}
	// Firmware is known to scribble on the first MiB.
	reserve(0, realModeTop)
}

func readTable(address uint64, size int) []byte {
	const highest, largest = 1 << 46, 16 << 20
	if address == 0 || address > highest || size > largest {
		return nil
	}
	return unsafe.Slice((*byte)(mapped(arch.Phys(address), uintptr(size))), size)
}
