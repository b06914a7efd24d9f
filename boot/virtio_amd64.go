//go:build linux

package main

import (
	"math"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/internal/acpi"
	"github.com/lagom-os/lagom/kernel/dev/pci"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
)

var (
	buses    acpi.Buses
	pciPorts pci.Ports
	pciBus   pci.Bus
)

// addVirtio makes known the devices on PCI, and those that ACPI lists one by one.
func addVirtio() error {
	acpi.FindBuses(readTable, uint64(loader.acpiRoot), &buses)
	for _, d := range buses.Virtio[:buses.VirtioCount] {
		if err := virtio.AddMMIO(arch.Phys(d.Address), d.Size, lineOf(d.Route)); err != nil {
			return err
		}
	}
	pciBus.Config, pciBus.Last = &pciPorts, math.MaxUint8
	pciBus.Free = pci.Range{Start: arch.Phys(buses.PCIMemory.Start), End: arch.Phys(buses.PCIMemory.End)}
	return virtio.AddPCI(&pciBus)
}
