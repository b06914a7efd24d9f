// Package apic drives x86's interrupt controllers: each CPU's local APIC, with
// its timer (Intel SDM volume 3, chapter 11), and the I/O APIC (82093AA data
// sheet).
package apic

import "github.com/lagom-os/lagom/arch/bus"

// An ID names a CPU's local APIC.
type ID uint32

// MaxID is the highest ID that the memory-mapped interface can address.
const MaxID ID = 254

// A Vector is an index into the interrupt descriptor table.
type Vector uint8

// Local is the local APIC. Every CPU sees its own at the same address.
type Local struct{ Base bus.Register }

// Registers, and their bits.
const (
	identity       = 0x020
	taskPriority   = 0x080
	endOfInterrupt = 0x0b0

	spuriousVector = 0x0f0
	softwareEnable = 1 << 8

	commandLow  = 0x300
	commandHigh = 0x310
	modeInit    = 5 << 8
	modeStartup = 6 << 8
	sendPending = 1 << 12
	levelAssert = 1 << 14

	timerVector = 0x320 // one-shot, with no mode bits set
	legacyLine  = 0x350 // LINT0, where the 8259 is wired
	errorVector = 0x370
	masked      = 1 << 16

	timerInitial = 0x380
	timerCurrent = 0x390
	timerDivide  = 0x3e0
	divideBy16   = 3
)

// Init enables the calling CPU's APIC, with its timer stopped.
func (l Local) Init(timer, spurious Vector) {
	(l.Base + spuriousVector).Write(softwareEnable | uint32(spurious))
	(l.Base + taskPriority).Write(0)
	(l.Base + legacyLine).Write(masked)
	(l.Base + errorVector).Write(masked)
	(l.Base + timerDivide).Write(divideBy16)
	(l.Base + timerVector).Write(uint32(timer))
	l.SetTimer(0)
}

// ID returns the calling CPU's.
func (l Local) ID() ID { return ID((l.Base + identity).Read() >> 24) }

// Acknowledge ends the interrupt in service.
func (l Local) Acknowledge() { (l.Base + endOfInterrupt).Write(0) }

// SetTimer makes the timer fire once, after so many ticks; 0 stops it.
func (l Local) SetTimer(ticks uint32) { (l.Base + timerInitial).Write(ticks) }

// TimerLeft returns the ticks until the timer fires.
func (l Local) TimerLeft() uint32 { return (l.Base + timerCurrent).Read() }

// Interrupt sends a vector to a CPU.
func (l Local) Interrupt(to ID, v Vector) { l.send(to, uint32(v)) }

// Reset puts a CPU into the state in which it waits for Start.
func (l Local) Reset(to ID) { l.send(to, modeInit) }

// Start starts a CPU in real mode, at the given page of the first MiB.
func (l Local) Start(to ID, page uint8) { l.send(to, modeStartup|uint32(page)) }

func (l Local) send(to ID, command uint32) {
	for (l.Base+commandLow).Read()&sendPending != 0 {
		// The previous command leaves within a few bus cycles.
	}
	(l.Base + commandHigh).Write(uint32(to) << 24)
	(l.Base + commandLow).Write(levelAssert | command)
}
