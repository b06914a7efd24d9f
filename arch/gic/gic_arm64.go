// Package gic drives Arm's Generic Interrupt Controller, version 3 (IHI 0069,
// chapter 12). Every interrupt is in group 1, at one priority.
package gic

import "github.com/lagom-os/lagom/arch/bus"

// An ID names an interrupt: 0 to 15 are sent by software, 16 to 31 are private
// to a CPU, and the rest are shared.
type ID uint32

// Spurious and the IDs above it mean that no interrupt is pending.
const Spurious ID = 1020

// An Affinity names a CPU, in the layout of MPIDR_EL1.
type Affinity uint64

// Registers that the distributor has for shared interrupts, and a
// redistributor's second frame for the others.
const (
	groupBits   = 0x080
	enableBits  = 0x100
	disableBits = 0x180
	priorities  = 0x400
)

func enable(base bus.Register, id ID) {
	const priority = 0xa0
	word, bit := bus.Register(id/32*4), uint32(1)<<(id%32)
	(base + groupBits + word).Write((base + groupBits + word).Read() | bit)
	(base + priorities + bus.Register(id&^3)).Write(priority * 0x01010101)
	(base + enableBits + word).Write(bit)
}

// A Distributor routes the shared interrupts.
type Distributor struct{ Base bus.Register }

const (
	distributorControl = 0x0000
	enableGroup1       = 1 << 1
	affinityRouting    = 1 << 4
	writePending       = 1 << 31

	distributorType = 0x0004
	lineWords       = 0x1f // the number of 32-line words, less one

	routes = 0x6000
)

// Init enables d with every line masked. It has taken effect once d is Ready.
func (d Distributor) Init() {
	for word := range bus.Register((d.Base + distributorType).Read() & lineWords) {
		(d.Base + disableBits + 4*(word+1)).Write(^uint32(0))
	}
	(d.Base + distributorControl).Write(affinityRouting | enableGroup1)
}

// Ready reports whether Init has taken effect.
func (d Distributor) Ready() bool { return (d.Base+distributorControl).Read()&writePending == 0 }

// Route enables a shared interrupt and delivers it to a CPU.
func (d Distributor) Route(id ID, to Affinity) {
	route := d.Base + routes + 8*bus.Register(id)
	route.Write(uint32(to))
	(route + 4).Write(uint32(to >> 32))
	enable(d.Base, id)
}

// A Redistributor serves one CPU.
type Redistributor struct{ Base bus.Register }

const (
	frameSize = 0x10000

	redistributorType = 0x08
	hasVirtualFrames  = 1 << 1
	lastInRegion      = 1 << 4
	servedAffinity    = 0x0c

	waker          = 0x14
	processorSleep = 1 << 1
	childrenAsleep = 1 << 2
)

// FindRedistributor searches a region of redistributors for a CPU's.
func FindRedistributor(start, end bus.Register, cpu Affinity) (Redistributor, bool) {
	packed := uint32(cpu&0xffffff | cpu>>32<<24)
	for base := start; base < end; base += 2 * frameSize {
		if (base + servedAffinity).Read() == packed {
			return Redistributor{base}, true
		}
		kind := (base + redistributorType).Read()
		if kind&lastInRegion != 0 {
			break
		}
		if kind&hasVirtualFrames != 0 {
			base += 2 * frameSize
		}
	}
	return Redistributor{}, false
}

// Wake tells r that its CPU is running. It has taken effect once r is Awake.
func (r Redistributor) Wake() { (r.Base + waker).Write((r.Base + waker).Read() &^ processorSleep) }

// Awake reports whether Wake has taken effect.
func (r Redistributor) Awake() bool { return (r.Base+waker).Read()&childrenAsleep == 0 }

// EnableOnly enables two of the CPU's own interrupts, and masks the rest.
func (r Redistributor) EnableOnly(a, b ID) {
	(r.Base + frameSize + disableBits).Write(^uint32(0))
	enable(r.Base+frameSize, a)
	enable(r.Base+frameSize, b)
}

// InitCPU lets the calling CPU receive interrupts.
func InitCPU()

// Accept returns the pending interrupt, having acknowledged and ended it. A
// line that is still raised when interrupts come back on is pending again.
func Accept() ID

// Interrupt sends a software-generated interrupt to a CPU.
func Interrupt(to Affinity, id ID) {
	level := func(shift uint) uint64 { return uint64(to) >> shift & 0xff }
	// ICC_SGI1R_EL1: three levels of affinity, then a block of 16 CPUs and a bit within it.
	generate(level(32)<<48 | level(16)<<32 | level(8)<<16 | level(0)/16<<44 | 1<<(level(0)%16) | uint64(id)<<24)
}

func generate(command uint64)
