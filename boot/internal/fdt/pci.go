package fdt

import (
	"errors"

	"github.com/lagom-os/lagom/boot/internal/firmware"
)

// A PCIHost is a generic host bridge, such as QEMU's.
type PCIHost struct {
	Config firmware.Range // its ECAM, which begins with the first bus; empty if there is no such bridge
	Memory firmware.Range // its window below 4 GiB, for devices' registers
	Pins   [32][4]uint32  // the INTID of each slot's INTA to INTD on the first bus, or 0
}

var pciHost = []string{"pci-host-ecam-generic"}

var (
	errPCIReg        = errors.New("the device tree does not say where the PCI bridge's registers are")
	errPCIIncoherent = errors.New("the device tree says that PCI devices do not see the CPUs' caches")
	errPCITranslated = errors.New("the device tree gives PCI devices other addresses than the CPUs use")
)

// A PCI address is three cells: one that says what it is of, and a number (the PCI Bus Binding to IEEE 1275, 2.2.1.1).
const (
	pciAddressCells = 3

	spaceShift, spaceBits = 24, 3
	memory32, memory64    = 2, 3
	busShift, slotShift   = 16, 11
)

// FindPCI fills h from a blob that Parse has accepted.
func FindPCI(blob []byte, h *PCIHost) error {
	*h = PCIHost{}
	var c cursor
	if err := c.tree.open(blob); err != nil {
		return err
	}
	if !c.seekGIC() {
		return errNoGIC
	}
	gic := interruptParent{c.countAt(c.depth, "phandle", 0), c.countAt(c.depth, "#address-cells", 0), c.countAt(c.depth, "#interrupt-cells", interruptCells)}
	if !c.seekDevice(pciHost) {
		return nil
	}
	config, _, ok := c.cutRegion(c.property("reg"))
	if !ok {
		return errPCIReg
	}
	if c.property("dma-coherent") == nil {
		return errPCIIncoherent
	}
	if err := h.readWindows(&c); err != nil {
		return err
	}
	h.readPins(&c, gic)
	h.Config = config
	return nil
}

// readWindows reads "ranges", where each entry is a PCI address, the parent's address, and a size.
func (h *PCIHost) readWindows(c *cursor) error {
	for ranges := c.property("ranges"); len(ranges) > 0; {
		kind, rest, ok1 := cutNumber(ranges, 1)
		onBus, rest, ok2 := cutNumber(rest, pciAddressCells-1)
		start, rest, ok3 := cutNumber(rest, c.addressCells(c.depth-1))
		size, rest, ok4 := cutNumber(rest, c.sizeCells(c.depth))
		ok := ok1 && ok2 && ok3 && ok4
		for bus := c.depth - 1; ok && bus > 1; bus-- {
			start, ok = c.translate(bus, start)
		}
		space, window := kind>>spaceShift&spaceBits, firmware.RangeAt(start, size)
		switch {
		case !ok:
			return errPCIReg
		case (space == memory32 || space == memory64) && onBus != start:
			return errPCITranslated
		case space == memory32 && window.End <= 1<<32:
			h.Memory = window
		}
		ranges = rest
	}
	return nil
}

// An interruptParent is a controller's handle, and how many cells name an address and an interrupt of its.
type interruptParent struct{ handle, addressCells, interruptCells uint32 }

// readPins reads "interrupt-map" (Devicetree Specification, 2.4.3). Each entry is a PCI address and a pin,
// then a controller's handle, address and interrupt. It stops at one for a controller other than the GIC.
func (h *PCIHost) readPins(c *cursor, gic interruptParent) {
	const pinAt, handleAt = pciAddressCells * cellSize, (pciAddressCells + 1) * cellSize
	interruptAt := handleAt + cellSize + int(gic.addressCells)*cellSize
	size := interruptAt + int(gic.interruptCells)*cellSize

	addressMask, pinMask, firstBus := ^uint32(0), ^uint32(0), uint32(0)
	if mask := c.property("interrupt-map-mask"); len(mask) == handleAt {
		addressMask, pinMask = cell(mask, 0), cell(mask, pinAt)
	}
	if buses := c.property("bus-range"); len(buses) >= cellSize {
		firstBus = cell(buses, 0)
	}
	for entries := c.property("interrupt-map"); len(entries) >= size && cell(entries, handleAt) == gic.handle; entries = entries[size:] {
		id, _ := intID(entries[:size], interruptAt)
		for slot := range h.Pins {
			if (firstBus<<busShift|uint32(slot)<<slotShift)&addressMask != cell(entries, 0) {
				continue
			}
			for pin := range h.Pins[slot] {
				if uint32(pin+1)&pinMask == cell(entries, pinAt) {
					h.Pins[slot][pin] = id
				}
			}
		}
	}
}
