package kernel

import (
	"errors"
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// An IRQ ties a device's interrupt line to its driver. The driver embeds it, and
// so supplies its memory.
//
//	if err := d.irq.Register(line, d); err != nil { … }
//	d.irq.Unmask()
//
// The boot CPU takes every device's interrupts, so that the others are quiet. It
// accepts one, calls the handler, ends it at the controller, and only then lets
// a task that the handler woke run. Ending it sooner would deliver a level-triggered
// line twice. Ending it after a switch would block the line until the interrupted
// task next ran.
type IRQ struct {
	number  arch.IRQ
	handler InterruptHandler
	shared  bool
	next    *IRQ // another on the same line
}

// An InterruptHandler is a driver's part in its device's interrupts.
type InterruptHandler interface {
	// HandleInterrupt runs with interrupts off, so its work must be bounded. It
	// either quiets the device, or masks the IRQ and wakes a task to do that.
	HandleInterrupt()
}

var irqs struct {
	lock     arch.SpinLock // guards the interrupt controller; nothing is locked under it
	byNumber [arch.IRQs]atomic.Pointer[IRQ]
}

var errLineTaken = errors.New("two devices have the same interrupt line")

// Register gives a line to handler, for good. The line starts masked, and cannot be
// shared. The boot CPU must have started scheduling.
func (i *IRQ) Register(line arch.Line, handler InterruptHandler) error {
	irqs.lock.Lock()
	defer irqs.lock.Unlock()
	return i.join(line, handler)
}

// Share is Register for a level-triggered line that other devices may have too. Each
// interrupt goes to all of their handlers. The line starts unmasked, and must stay so.
func (i *IRQ) Share(line arch.Line, handler InterruptHandler) error {
	irqs.lock.Lock()
	defer irqs.lock.Unlock()
	i.shared = true
	if err := i.join(line, handler); err != nil {
		return err
	}
	i.number.Unmask()
	return nil
}

func (i *IRQ) join(line arch.Line, handler InterruptHandler) error {
	number, err := line.IRQ()
	if err != nil {
		return err
	}
	others := irqs.byNumber[number].Load()
	if others == nil {
		line.Route(number)
	} else if !i.shared || !others.shared {
		return errLineTaken
	}
	i.number, i.handler, i.next = number, handler, others
	irqs.byNumber[number].Store(i)
	return nil
}

// RegisterMSI gives handler an interrupt that has no line, and returns the message that
// its device is to send. Only the device can mask it.
func (i *IRQ) RegisterMSI(handler InterruptHandler) (arch.Message, error) {
	irqs.lock.Lock()
	defer irqs.lock.Unlock()
	number, message, err := arch.NewMessage()
	if err != nil {
		return arch.Message{}, err
	}
	i.number, i.handler = number, handler
	irqs.byNumber[number].Store(i)
	return message, nil
}

// Mask holds back i's interrupts, except one that is already on its way.
func (i *IRQ) Mask() { maskIRQ(i.number) }

// Unmask lets i interrupt. A level-triggered line that is raised does so at once,
// but an edge that came while it was masked may be lost.
func (i *IRQ) Unmask() {
	irqs.lock.Lock()
	i.number.Unmask()
	irqs.lock.Unlock()
}

func maskIRQ(number arch.IRQ) {
	irqs.lock.Lock()
	number.Mask()
	irqs.lock.Unlock()
}

// WakeAfter is for a handler that wakes a task whose first act is to take l. If the interrupted task holds l, that
// runs on until it unlocks. The woken one would only wait for it, at the cost of two more switches and a donation.
// Any other decision meanwhile still finds the woken task, so the holder cannot be starved.
func WakeAfter(l *PreemptibleLock) {
	if c := thisCPU(); l.holder.Load() == c.current() {
		c.current().preemption.deferred, c.wakesAfterLock = true, true
	}
}

// handleDevice handles and ends an interrupt that is neither the timer's nor an IPI.
func (c *cpu) handleDevice(number arch.IRQ) {
	i := irqs.byNumber[number].Load()
	switch {
	case i == nil:
		maskIRQ(number) // nobody will quiet the device
		c.strays.Add(1)
	case c.id != BootCPU: // it only has the number of a device's, whose handler must not run twice at once
		c.strays.Add(1)
	default:
		for each := i; each != nil; each = each.next {
			each.handler.HandleInterrupt()
		}
	}
	number.End()
}

// Strays returns how many interrupts a CPU has ignored, because no driver had asked for them.
func Strays(id abi.CPU) uint64 { return cpus[id].strays.Load() }
