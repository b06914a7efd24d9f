package acpi

import "github.com/lagom-os/lagom/boot/internal/firmware"

// Buses say where a virtual machine's devices can be.
type Buses struct {
	PCIMemory firmware.Range // the PCI host bridge's highest window below 4 GiB, or none

	Virtio      [32]VirtioMMIO // the first so many of them
	VirtioCount int
}

// A VirtioMMIO is a virtio device that is on no bus.
type VirtioMMIO struct {
	Address, Size uint32
	Route         Route
}

// Resource descriptors (6.4.3). Each begins with its tag and its length, and is followed here by its fields.
const (
	fixedMemory                       = "\x86\x09\x00"
	fixedAddress, fixedSize, fixedEnd = 4, 8, 12

	memoryWindow                       = "\x87\x17\x00\x00" // a DWord address space, of memory
	windowFlags, windowIsConsumed      = 4, 1 << 0
	windowFirst, windowLast            = 10, 14
	windowTranslation, windowEnd       = 18, 26
	oneInterrupt                       = "\x89\x06\x00"
	interruptFlags, interruptLine      = 3, 5
	interruptIsEdge, interruptIsLow    = 1 << 1, 1 << 2
	interruptEnd                       = 9
	nameVirtioMMIO, maxBytesToResource = "\x08_HID\x0dLNRO0005\x00", 64 // Name(_HID, "LNRO0005")
)

// FindBuses fills b from tables that Parse has accepted. A hypervisor states these resources
// as constants in the DSDT, so a search finds them without an interpreter for AML.
func FindBuses(read Memory, rsdp uint64, b *Buses) {
	*b = Buses{}
	root, err := read.root(rsdp)
	if err != nil {
		return
	}
	madtAddress, _ := root.find(read, "APIC")
	fadtAddress, _ := root.find(read, "FACP")
	madt, dsdt := read.table(madtAddress, "APIC"), read.table(dsdtAddress(read.table(fadtAddress, "FACP")), "DSDT")
	if len(madt) < madtEntries {
		return
	}
	for i, first := range dsdt {
		switch {
		case first == memoryWindow[0] && dsdt[i:].begins(memoryWindow):
			b.addWindow(dsdt[i:])
		case first == nameVirtioMMIO[0] && dsdt[i:].begins(nameVirtioMMIO):
			b.addVirtio(dsdt[i:], madt[madtEntries:])
		}
	}
}

func (b *Buses) addWindow(descriptor record) {
	window := firmware.Range{Start: descriptor.field(windowFirst, 4), End: descriptor.field(windowLast, 4) + 1}
	usable := len(descriptor) >= windowEnd && descriptor[windowFlags]&windowIsConsumed == 0 && descriptor.field(windowTranslation, 4) == 0
	if usable && window.Start < window.End && window.Start > b.PCIMemory.Start {
		b.PCIMemory = window
	}
}

// addVirtio notes a device, given the AML from its id on. Its registers and its interrupt soon follow.
func (b *Buses) addVirtio(aml, controllers record) {
	for i := range min(len(aml), maxBytesToResource) {
		memory := aml[i:]
		if len(memory) < fixedEnd+interruptEnd || !memory.begins(fixedMemory) || !memory[fixedEnd:].begins(oneInterrupt) {
			continue
		}
		interrupt := memory[fixedEnd:]
		route := routeLine(controllers, interrupt.field(interruptLine, 4))
		route.Level, route.ActiveLow = interrupt[interruptFlags]&interruptIsEdge == 0, interrupt[interruptFlags]&interruptIsLow != 0
		if route.IOAPIC != 0 && b.VirtioCount < len(b.Virtio) {
			b.Virtio[b.VirtioCount] = VirtioMMIO{uint32(memory.field(fixedAddress, 4)), uint32(memory.field(fixedSize, 4)), route}
			b.VirtioCount++
		}
		return
	}
}
