// Package pci finds the functions on a machine's PCI buses, and readies one for its driver:
// addresses for its registers, DMA, and its interrupt. It writes only to a function that a driver
// enables and to the bridges above that, and keeps every address that the firmware has assigned. It looks
// behind a bridge only if the firmware has set that up, as it does libvirt's root ports.
//
// All of it is for the boot CPU, during the boot. Sections cited are those of the PCI Local Bus
// Specification 3.0.
package pci

import (
	"iter"

	"github.com/lagom-os/lagom/arch"
)

// A Bus is what the firmware says of the first one.
type Bus struct {
	Config ConfigSpace
	Last   uint8 // the highest number of a bus that Config reaches
	// Free is where the registers of a function go if the firmware has not placed them. It lies
	// below 4 GiB, and shrinks as it is used. The bus and the CPUs must agree on its addresses.
	Free Range
	// Pins has the line of each slot's INTA to INTD, or the zero Line where that is unknown.
	Pins [Slots][4]arch.Line

	bridges  [buses]bridge // by the number of the bus that each leads to
	surveyed bool          // Free has been cut down to leave out what the firmware placed
}

// A bridge is a function with a bus behind it.
type bridge struct {
	address Address
	exists  bool
}

// A Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End arch.Phys }

// A machine may have so many buses, a bus so many slots, and each of those so many functions.
const (
	buses            = 256
	Slots            = 32
	functionsPerSlot = 8
)

// An Address names a function: its bus's number times 256, plus its slot times 8, plus its number there.
type Address uint16

func (a Address) bus() uint8 { return uint8(a >> 8) }
func (a Address) slot() int  { return int(uint8(a) / functionsPerSlot) }

// An Offset is that of a 32-bit word among a function's 256 bytes of configuration.
type Offset uint8

// A ConfigSpace reaches the functions' configuration. Where there is no function, every bit reads as 1.
type ConfigSpace interface {
	Read(Address, Offset) uint32
	Write(Address, Offset, uint32)
}

// The words of a function's header, and their fields (6.1).
const (
	identity Offset = 0x00
	noVendor uint16 = 0xffff

	command         Offset = 0x04 // the status is above it, and ignores the zeros that are written
	commandBits            = 0xffff
	decodeMemory           = 1 << 1
	busMaster              = 1 << 2
	disablePin             = 1 << 10
	hasCapabilities        = 1 << 20

	headerType    Offset = 0x0c
	layoutBits           = 0x7f << 16
	bridgeLayout         = 0x01 << 16
	multiFunction        = 1 << 23

	busNumbers      Offset = 0x18 // of a bridge; the second byte is that of the bus behind it
	subsystem       Offset = 0x2c
	firstCapability Offset = 0x34
	interruptPin    Offset = 0x3c // in its second byte
	headerSize             = 0x40
)

// A Function is a device, or one part of a device that has several.
type Function struct {
	bus     *Bus
	address Address
	memory  [bars]Range // what each BAR decodes, after Enable
}

// Functions yields all that are on b, and then those behind its bridges.
func (b *Bus) Functions() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		const perBus = Slots * functionsPerSlot
		for address := 0; address < (int(b.Last)+1)*perBus; address++ {
			f := Function{bus: b, address: Address(address)}
			if number := f.address.bus(); number != 0 && !b.bridges[number].exists {
				address += perBus - 1
				continue
			}
			maker, _ := f.ID()
			if maker != noVendor {
				f.noteBridge()
				if !yield(f) {
					return
				}
			}
			// A device with one function may answer for all eight.
			if address%functionsPerSlot == 0 && (maker == noVendor || f.Read(headerType)&multiFunction == 0) {
				address += functionsPerSlot - 1
			}
		}
	}
}

// noteBridge has the search look behind f, if it is a bridge. Numbers rise away from the first bus, so there is no loop.
func (f *Function) noteBridge() {
	if f.Read(headerType)&layoutBits != bridgeLayout {
		return
	}
	if behind := uint8(f.Read(busNumbers) >> 8); behind > f.address.bus() {
		f.bus.bridges[behind] = bridge{f.address, true}
	}
}

// above returns the bridge that a function is behind. It must not be on the first bus.
func (b *Bus) above(a Address) Address { return b.bridges[a.bus()].address }

// Read returns a word of f's configuration.
func (f *Function) Read(at Offset) uint32 { return f.bus.Config.Read(f.address, at) }

func (f *Function) write(at Offset, value uint32) { f.bus.Config.Write(f.address, at, value) }

func (f *Function) changeCommand(set, clear uint32) {
	f.write(command, f.Read(command)&commandBits&^clear|set)
}

// ID returns who made f, and the maker's number for it.
func (f *Function) ID() (vendor, device uint16) {
	id := f.Read(identity)
	return uint16(id), uint16(id >> 16)
}

// Subsystem returns the id of f's subsystem.
func (f *Function) Subsystem() uint16 { return uint16(f.Read(subsystem) >> 16) }

// A Capability is a kind of entry in a function's list of them (6.7).
type Capability uint8

// The kinds that are used.
const (
	VendorSpecific Capability = 0x09
	msixCapability Capability = 0x11
)

// Capabilities yields where each of f's capabilities of a kind begins.
func (f *Function) Capabilities(kind Capability) iter.Seq[Offset] {
	return func(yield func(Offset) bool) {
		if f.Read(command)&hasCapabilities == 0 {
			return
		}
		const most = (256 - headerSize) / 4 // so a longer list has a loop
		at := Offset(f.Read(firstCapability)) &^ 3
		for n := 0; n < most && at >= headerSize; n++ {
			first := f.Read(at)
			if Capability(first) == kind && !yield(at) {
				return
			}
			at = Offset(first>>8) &^ 3
		}
	}
}
