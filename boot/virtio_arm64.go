//go:build linux

package main

import (
	"math"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/internal/fdt"
	"github.com/lagom-os/lagom/kernel/dev/pci"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
)

var (
	pciHost fdt.PCIHost
	pciECAM pci.ECAM
	pciBus  pci.Bus
)

// addVirtio makes known the devices on PCI. They interrupt by their pins, which
// every GIC and hypervisor can deliver; messages would need an ITS or a GICv2m.
func addVirtio() error {
	err := fdt.FindPCI(treeBlob, &pciHost)
	if err != nil || pciHost.Config.End-pciHost.Config.Start < pci.ECAMSize {
		return err
	}
	buses := min((pciHost.Config.End-pciHost.Config.Start)/pci.ECAMSize, math.MaxUint8+1)
	pciECAM.Base = arch.MapDevice(arch.Phys(pciHost.Config.Start), buses*pci.ECAMSize)
	pciBus.Config, pciBus.Last = &pciECAM, uint8(buses-1)
	pciBus.Free = pci.Range{Start: arch.Phys(pciHost.Memory.Start), End: arch.Phys(pciHost.Memory.End)}
	for slot := range pciHost.Pins {
		for pin, id := range pciHost.Pins[slot] {
			pciBus.Pins[slot][pin] = arch.Line{ID: id}
		}
	}
	return virtio.AddPCI(&pciBus)
}
