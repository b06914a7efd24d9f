//go:build linux

package main

import (
	"errors"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/internal/fdt"
	"github.com/lagom-os/lagom/boot/internal/firmware"
	"github.com/lagom-os/lagom/kernel/dev/screen/painter"
)

const port = "arm64"

// otherEntryPC is set by the assembly.
var otherEntryPC uintptr

var (
	treeBlob []byte // it stays reserved
	tree     fdt.Machine
)

var errNoConsole = errors.New("the device tree has no PL011 or 16550 serial port, and there is no screen")

// virtUART is the serial port of QEMU's machine "virt", which is the one that lagom runs.
var virtUART = fdt.UART{Model: fdt.PL011, Base: 0x9000000}

// discover reads the device tree. If there is none, there is no known UART to
// say so on either.
func discover(handOver arch.Phys) {
	const headerSize = 8
	showScreen()
	arch.MapMemory(handOver, headerSize)
	size, err := fdt.Size(handOver.Bytes(headerSize))
	must(err)
	arch.MapMemory(handOver, uint64(size))
	treeBlob = handOver.Bytes(size)
	err = fdt.Parse(treeBlob, &tree)

	attachUART(tree.UART)
	if tree.PSCI != fdt.NoPSCI {
		arch.UsePSCI(tree.PSCI == fdt.SMC)
	}
	line := chooseBootLine(tree.BootLine)
	if tree.UART.Model == fdt.NoUART && !painter.Present() {
		if err == nil {
			err = errNoConsole
		}
		if wantsFrames(line) { // so lagom is listening
			attachUART(virtUART)
		}
	}
	readBootLine(line)
	must(err)

	found.memory, found.cpus, found.seed = tree.Usable, tree.CPUs, tree.Seed
	reserveFirmware()
	reserve(handOver, uint64(size))
	d := &found.devices
	d.Distributor, d.CPUInterface = regionOf(tree.GICDistributor), regionOf(tree.GICInterface)
	d.Timer, d.TimerHz = arch.Line{ID: tree.TimerIRQ}, uint64(tree.TimerHz)
	for i, r := range tree.GICRedistributors.All() {
		if i < len(d.Redistributors) {
			d.Redistributors[i] = regionOf(r)
		}
	}
	if tree.RTC != 0 {
		rtc.Base = arch.MapDevice(arch.Phys(tree.RTC), pageSize)
	}
}

func regionOf(r firmware.Range) arch.Region {
	return arch.Region{Start: arch.Phys(r.Start), Size: r.End - r.Start}
}

// secondaryEntry returns where the other CPUs are to start.
func secondaryEntry() arch.Phys { return arch.ImagePhys(otherEntryPC) }

// A starting CPU's own stack is not in the entry code's tables, so it borrows
// this one to leave them.
//
//lint:ignore U1000 the entry code's
var borrowedStack [borrowedSize]byte

const borrowedSize = 512

//lint:ignore U1000 called from assembly
func adoptKernelTable() { arch.AdoptKernelTable() }
