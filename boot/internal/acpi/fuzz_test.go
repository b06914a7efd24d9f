package acpi

import (
	"bytes"
	"slices"
	"testing"
)

// FuzzParse gives its tables right signatures and checksums, so that their contents
// are read. Then it changes one byte, which must be noticed.
func FuzzParse(f *testing.F) {
	const hpetAt, body = 0x3000, headerSize
	qemu, small := q35(f), modern()
	roots := slices.Concat(le(8, hpetAt), small[xsdtAt][body:])
	hpet := slices.Concat(le(4, 0), le(4, spaceMemory), le(8, 0xfed00000))
	server := madt(override(4, 30, 0xf), apic(7, 1), x2APIC(7, 1), x2APIC(0x1000, 1), ioAPIC(0xb000, 24), ioAPIC(0xa000, 0), entry(5, le(2, 0), le(8, 1<<40)))
	f.Add(small[rsdpAt], roots, qemu[q35MADT][body:], qemu[q35FADT][body:], hpet, []byte("\x08_S5_\x12\x08\x04\x0a\x07\x0a\x05\x00\x00"), uint(0))
	f.Add(small[rsdpAt], roots, server[body:], small[fadtAt][body:], hpet, []byte("\x08\\_S5_\x12\x47\x00\x02\x01\x0b\x02\x00"), uint(50))
	f.Add(slices.Concat([]byte("RSD PTR "), le(8, 0), le(4, 0x4000)), le(4, 0x5000), server[body:], []byte{}, []byte{}, []byte{}, uint(9))
	f.Add(small[rsdpAt], roots, server[body:], small[fadtAt][body:], hpet, slices.Concat(virtioAML(0x1000, 30, 1), windowAML(0x0c, 0x2000, 0x2fff, 0)), uint(1))
	f.Fuzz(func(t *testing.T, rsdp, roots, madt, fadt, hpet, dsdt []byte, damaged uint) {
		rsdp = append(bytes.Clone(rsdp), make([]byte, rsdpSize2)...)[:rsdpSize2]
		seal(rsdp[:rsdpSize], 8)
		controllers := table("APIC", madt)
		tables := memory{
			rsdpAt: seal(rsdp, 32), xsdtAt: table("XSDT", roots), 0x4000: table("RSDT", roots),
			madtAt: controllers, 0x5000: controllers, fadtAt: table("FACP", fadt), hpetAt: table("HPET", hpet),
			dsdtAt: table("DSDT", dsdt), q35DSDT: table("DSDT", dsdt),
		}
		var m Machine
		if Parse(tables.read, rsdpAt, &m) != nil {
			return
		}
		ids := slices.Sorted(slices.Values(m.CPUs.IDs[:m.CPUs.Count]))
		if len(ids) == 0 || m.CPUs.Found < len(ids) || len(slices.Compact(ids)) != m.CPUs.Count {
			t.Errorf("accepted the CPUs %+v", m.CPUs)
		}
		if off := m.PowerOff; off != (PowerOff{}) && (off.PortA|off.SleepPort == 0 && off.SleepAddress == 0 ||
			(off.ValueA|off.ValueB|uint16(off.SleepValue)<<8)&^(sleepTypeMask<<sleepTypeShift) != sleepEnable) {
			t.Errorf("it would power off with %#x", off)
		}
		for irq := range uint8(16) {
			if route, ok := m.ISA(irq); ok && !bytes.Contains(madt, le(4, route.IOAPIC)) {
				t.Errorf("interrupt %d goes to an I/O APIC that is not listed: %+v", irq, route)
			}
		}
		var buses Buses
		FindBuses(tables.read, rsdpAt, &buses)
		if window := buses.PCIMemory; window.Start > window.End || window.End > 1<<32 {
			t.Errorf("accepted the PCI window %#x", window)
		}
		for _, device := range buses.Virtio[:buses.VirtioCount] {
			if !bytes.Contains(madt, le(4, device.Route.IOAPIC)) {
				t.Errorf("a virtio device's interrupt goes to an I/O APIC that is not listed: %+v", device)
			}
		}
		controllers[body+damaged%uint(len(madt))]++
		if Parse(tables.read, rsdpAt, &m) == nil {
			t.Error("accepted a MADT with a wrong checksum")
		}
	})
}
