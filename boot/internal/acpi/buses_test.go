package acpi

import (
	"slices"
	"testing"

	"github.com/lagom-os/lagom/boot/internal/firmware"
)

func TestQEMUsPCIWindow(t *testing.T) {
	var b Buses
	FindBuses(q35(t).read, q35RSDP, &b)
	if want := (Buses{PCIMemory: firmware.Range{Start: 0xc000_0000, End: 0xfec0_0000}}); b != want {
		t.Errorf("got %#x and %d virtio devices, want %#x and none", b.PCIMemory, b.VirtioCount, want.PCIMemory)
	}
}

// virtioAML describes a device as QEMU's microvm does.
func virtioAML(address, line uint64, flags byte) []byte {
	return slices.Concat([]byte("\x08_HID\x0dLNRO0005\x00\x08_UID\x0a\x17\x08_CCA\x01\x08_CRS\x11\x1a\x0a\x17"),
		[]byte{0x86, 9, 0, 1}, le(4, address), le(4, 0x200), []byte{0x89, 6, 0, flags, 1}, le(4, line), []byte{0x79, 0})
}

func windowAML(flags byte, first, last, translation uint64) []byte {
	return slices.Concat([]byte{0x87, 0x17, 0, 0, flags, 1}, le(4, 0), le(4, first), le(4, last), le(4, translation), le(4, last-first+1))
}

func busesIn(aml ...[]byte) (b Buses) {
	tables := modern()
	tables[madtAt], tables[dsdtAt] = madt(apic(0, 1), ioAPIC(0xa000, 8), ioAPIC(0xb000, 24)), table("DSDT", aml...)
	FindBuses(tables.read, rsdpAt, &b)
	return b
}

func TestVirtioDevicesAreFoundWithTheirLines(t *testing.T) {
	const levelHigh, edgeLow = 0x01, 0x07
	cut := virtioAML(0x4000, 25, levelHigh)
	b := busesIn(virtioAML(0x1000, 47, levelHigh), virtioAML(0x2000, 3, levelHigh), virtioAML(0x3000, 9, edgeLow), cut[:len(cut)-3])
	want := []VirtioMMIO{{0x1000, 0x200, Route{IOAPIC: 0xb000, Pin: 23, Level: true}}, {0x3000, 0x200, Route{IOAPIC: 0xa000, Pin: 1, ActiveLow: true}}}
	if got := b.Virtio[:b.VirtioCount]; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if b := busesIn(slices.Repeat(cut, 40)); b.VirtioCount != len(b.Virtio) {
		t.Errorf("of 40 devices, %d are kept", b.VirtioCount)
	}
}

func TestHighestUsableWindowIsChosen(t *testing.T) {
	const produced, consumed = 0x0c, 0x0d
	b := busesIn(windowAML(produced, 0x2000, 0x2fff, 0), windowAML(produced, 0x1000, 0x1fff, 0), windowAML(consumed, 0x3000, 0x3fff, 0),
		windowAML(produced, 0x4000, 0x4fff, 0x100), windowAML(produced, 0x5000, 0, 0), windowAML(produced, 0x6000, 0x6fff, 0)[:20])
	if want := (firmware.Range{Start: 0x2000, End: 0x3000}); b.PCIMemory != want {
		t.Errorf("got %#x, want %#x", b.PCIMemory, want)
	}
}
