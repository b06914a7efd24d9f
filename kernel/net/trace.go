//go:build linux

package net

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio/ethernet"
)

// Trace starts or stops the recording of requests' steps. It takes no lock.
func Trace(on bool) { stack.Traced.Store(on) }

// A tracer is the stack's inet.Tracer, and is guarded by its lock.
type tracer struct{ cause kernel.Cause }

var stackTracer tracer

func (t *tracer) Begin(e abi.Event) abi.Time {
	t.cause = kernel.BeginCause(e)
	return t.cause.At
}

func (t *tracer) End() { t.cause.End() }

// interruptTimes has, for each frame that the card has given back, the time of the first traced interrupt that
// found it waiting. One that came while the driver was at work caused none, and has 0. The handler and the
// driver's task share one CPU, and never a frame: the handler sees only those that have yet to be taken.
type interruptTimes struct {
	byFrame [ethernet.QueueSize]abi.Time // by its number in the ring
	taken   uint16
}

func (t *interruptTimes) note(at abi.Time, first, count uint16) {
	for i := range min(count, ethernet.QueueSize) {
		if slot := &t.byFrame[(first+i)%ethernet.QueueSize]; *slot == 0 {
			*slot = at
		}
	}
}

// take returns the next frame's.
func (t *interruptTimes) take() (at abi.Time) {
	slot := &t.byFrame[t.taken%ethernet.QueueSize]
	at, *slot = *slot, 0
	t.taken++
	return at
}
