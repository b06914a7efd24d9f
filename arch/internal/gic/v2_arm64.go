package gic

import (
	"math/bits"

	"github.com/lagom-os/lagom/arch/bus"
)

// version2 is a GICv2. Every CPU sees its own interface at the same address.
// Interrupts stay in the group that they were found in, which is the one that
// the control registers' first bit enables, with or without a secure world.
type version2 struct {
	cpuInterface, distributor bus.Register
	cpus                      [8]Affinity // by the number of their interface
	started                   uint32      // a bit for each of those
}

// v2 is zero if the GIC is of version 3.
var v2 version2

// The distributor's registers, then the CPU interface's, and their bits.
const (
	targets  = 0x800 // a byte for each interrupt, with a bit for each interface
	generate = 0xf00

	interfaceControl = 0x00
	enableOwnGroup   = 1 << 0
	bypassBits       = 0xf << 5 // the firmware's
	priorityMask     = 0x04

	//lint:ignore U1000 read by the assembly
	acknowledge, endOfInterrupt, idBits = 0x0c, 0x10, 0x3ff
)

// InitV2 enables a GICv2 with every shared line masked.
func (d Distributor) InitV2(cpuInterface bus.Register) {
	v2 = version2{cpuInterface: cpuInterface, distributor: d.Base}
	silenceShared(d.Base)
	(d.Base + distributorControl).Write(enableOwnGroup)
}

func (d Distributor) routeV2(id ID, to Affinity) {
	word, shift := d.Base+targets+bus.Register(id&^3), id%4*8
	word.Write(word.Read()&^(0xff<<shift) | interfaceBit(to)<<shift)
}

// interfaceBit returns the bit that stands for a CPU, or 0 if it has not started.
func interfaceBit(of Affinity) uint32 {
	for i, cpu := range &v2.cpus {
		if cpu == of && v2.started>>i&1 != 0 {
			return 1 << i
		}
	}
	return 0
}

// ownInterface returns the number of the calling CPU's, which need not follow
// from its affinity. It is the target of the CPU's own interrupts, which reads
// as none if there is only one.
func ownInterface() int { return bits.TrailingZeros8(uint8((v2.distributor + targets).Read())) % 8 }

// InitCPUV2 lets the calling CPU receive two of its own interrupts, and masks
// the rest. CPUs call it one at a time.
func InitCPUV2(cpu Affinity, a, b ID) {
	own := ownInterface()
	v2.cpus[own] = cpu
	v2.started |= 1 << own
	silence(v2.distributor, 0)
	enable(v2.distributor, a)
	enable(v2.distributor, b)
	(v2.cpuInterface + priorityMask).Write(0xff)
	(v2.cpuInterface + interfaceControl).Write((v2.cpuInterface+interfaceControl).Read()&bypassBits | enableOwnGroup)
}

func sendIPIV2(to Affinity, id ID) {
	generateV2(v2.distributor+generate, interfaceBit(to)<<16|uint32(id))
}

func generateV2(r bus.Register, command uint32)
