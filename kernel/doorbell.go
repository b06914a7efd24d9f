package kernel

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Doorbell tells one kernel task that there is work for it. A ring is remembered until the task
// next waits, so it may come at any time: while the task is at work, or before it has started.
//
// The zero Doorbell is ready for use.
type Doorbell struct {
	rung atomic.Bool
	task atomic.Pointer[Task] // nil until Attend
}

// Attend makes b the caller's, which must not exit while b can still be rung.
func (b *Doorbell) Attend() { b.task.Store(Current()) }

// Attended reports whether it has been.
func (b *Doorbell) Attended() bool { return b.task.Load() != nil }

// Ring may be called from an interrupt handler.
func (b *Doorbell) Ring() {
	b.rung.Store(true)
	if t := b.task.Load(); t != nil {
		t.Wake()
	}
}

// Await sleeps until b has been rung since the last Await, or until a time.
func (b *Doorbell) Await(reason *Reason, until abi.Time) {
	Current().Await(reason, until, func() bool { return b.rung.CompareAndSwap(true, false) })
}
