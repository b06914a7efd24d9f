package pci

import (
	"errors"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
)

// A base address register (BAR) says where a block of a function's registers is (6.2.5.1). The
// block's size is a power of two, and it is aligned to that: the bits below cannot be set.
const (
	firstBAR         Offset = 0x10
	bars, bridgeBARs        = 6, 2

	barIsPorts = 1 << 0
	barIsWide  = 1 << 2 // the next BAR holds the upper half of the address
	barFlags   = 0xf

	// The first addresses that a bridge passes on, in MiB (PCI-to-PCI Bridge Specification, 3.2.5.8).
	bridgeMemory, bridgePrefetchable Offset = 0x20, 0x24
	bridgeBaseBits                          = 0xfff0

	maxAddress = 1 << 46 // that the kernel can map
	maxMapping = 4 << 20 // which bounds the page tables that a device can cost
)

var (
	errNoRoom  = errors.New("the firmware has neither placed the PCI device's registers nor left room for them")
	errOutside = errors.New("the PCI device names registers that it does not have")
)

// A bar is one that decodes memory, and not ports.
type bar struct {
	index uint8
	wide  bool
}

func (b bar) offset() Offset { return firstBAR + 4*Offset(b.index) }

// memoryBARs returns those among f's first so many, in room. Some may not be implemented.
func (f *Function) memoryBARs(count uint8, room *[bars]bar) []bar {
	found := room[:0]
	for index := uint8(0); index < count; index++ {
		b := bar{index: index}
		flags := f.Read(b.offset())
		if flags&barIsPorts != 0 {
			continue
		}
		if flags&barIsWide != 0 && index+1 < count {
			b.wide = true
			index++
		}
		found = append(found, b)
	}
	return found
}

func (f *Function) readBAR(b bar) arch.Phys {
	address := arch.Phys(f.Read(b.offset()) &^ barFlags)
	if b.wide {
		address |= arch.Phys(f.Read(b.offset()+4)) << 32
	}
	return address
}

func (f *Function) writeBAR(b bar, address arch.Phys) {
	f.write(b.offset(), uint32(address))
	if b.wide {
		f.write(b.offset()+4, uint32(address>>32))
	}
}

// Enable has f answer at its registers' addresses, which it is given if it has none, and lets it do DMA.
func (f *Function) Enable() error {
	f.changeCommand(0, decodeMemory) // while a BAR is measured, it holds an address that is not its own
	var room [bars]bar
	for _, b := range f.memoryBARs(bars, &room) {
		start := f.readBAR(b)
		f.writeBAR(b, ^arch.Phys(0))
		settable := f.readBAR(b)
		f.writeBAR(b, start)
		size := settable & -settable
		if size == 0 {
			continue
		}
		if start == 0 && f.address.bus() != 0 { // b.Free is not among what its bridge passes on
			return errNoRoom
		}
		if start == 0 {
			if start = f.bus.allocate(size); start == 0 {
				return errNoRoom
			}
			f.writeBAR(b, start)
		}
		if start < maxAddress && size < maxAddress {
			f.memory[b.index] = Range{start, start + size}
		}
	}
	for way := *f; ; way.address = f.bus.above(way.address) {
		way.changeCommand(decodeMemory|busMaster, 0)
		if way.address.bus() == 0 {
			return nil
		}
	}
}

// allocate returns the address for a block of registers, or 0.
func (b *Bus) allocate(size arch.Phys) arch.Phys {
	if !b.surveyed {
		b.survey()
	}
	start := (max(b.Free.Start, 1) + size - 1) &^ (size - 1)
	if start >= b.Free.End || size > b.Free.End-start {
		return 0
	}
	b.Free.Start = start + size
	return start
}

// survey ends b.Free before the first block that the firmware has placed in it. To
// learn where that block ends would take writing to a function that has no driver here.
func (b *Bus) survey() {
	b.surveyed = true
	for f := range b.Functions() {
		count := uint8(bars)
		if f.Read(headerType)&layoutBits == bridgeLayout {
			count = bridgeBARs
			b.keepBelow(arch.Phys(f.Read(bridgeMemory)&bridgeBaseBits) << 16)
			b.keepBelow(arch.Phys(f.Read(bridgePrefetchable)&bridgeBaseBits) << 16)
		}
		var room [bars]bar
		for _, placed := range f.memoryBARs(count, &room) {
			b.keepBelow(f.readBAR(placed))
		}
	}
}

func (b *Bus) keepBelow(taken arch.Phys) {
	if taken != 0 && taken >= b.Free.Start {
		b.Free.End = min(b.Free.End, taken)
	}
}

// HasMemory reports whether Enable found a block of registers behind the BAR with that index.
func (f *Function) HasMemory(index uint8) bool { return index < bars && f.memory[index] != Range{} }

// locate returns the address of some of a BAR's registers. The figures come from the device.
func (f *Function) locate(index uint8, offset, size uint32) (arch.Phys, error) {
	if !f.HasMemory(index) || size > maxMapping {
		return 0, errOutside
	}
	start := f.memory[index].Start + arch.Phys(offset)
	if start+arch.Phys(size) > f.memory[index].End {
		return 0, errOutside
	}
	return start, nil
}

// Map maps so many bytes of registers, at an offset behind one of f's BARs, and returns the first.
func (f *Function) Map(index uint8, offset, size uint32) (bus.Register, error) {
	start, err := f.locate(index, offset, size)
	if err != nil {
		return 0, err
	}
	return arch.MapDevice(start, uint64(size)), nil
}
