package kernel

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// A roll call is an IPI that each CPU answers with a note of where it was.
// It shows the watchdog which still take interrupts.

// rollEntry is a CPU's part in roll calls.
type rollEntry struct {
	calledAt atomic.Int64 // the rq.Time of the oldest call that it has not answered, or 0
	notedAt  atomic.Int64 // and of the call that where is for
	where    backtrace    // empty if it was in a program

	// Its own, but that anyone may read spins.
	spins    uint64
	lastSpin abi.Time
	spun     time.Duration
	spinCall abi.Time // when its spinning led it to call the roll, or 0
}

// callRoll returns the time of the call.
func callRoll(set abi.CPUSet) abi.Time {
	defer arch.DisableInterrupts().Restore()
	now := Now()
	for id := range set.All() {
		cpus[id].roll.calledAt.CompareAndSwap(0, int64(now))
	}
	interrupt(set)
	return now
}

func (r *rollEntry) called() bool { return r.calledAt.Load() != 0 }

// answer is for the interrupt of f.
func (r *rollEntry) answer(f *arch.Frame) {
	if f.FromUser() {
		r.note(0, 0)
	} else {
		r.note(f.PC, f.FramePointer())
	}
	r.calledAt.Store(0)
}

func (r *rollEntry) note(pc, fp uintptr) {
	r.where.capture(pc, fp)
	r.notedAt.Store(r.calledAt.Load())
}

// peek takes the note of another CPU that cannot, if the hardware allows.
func (c *cpu) peek() {
	const timeOut = 100 * time.Millisecond
	if pc, fp, ok := c.hardware.Peek(timeOut); ok && !arch.IsUser(pc, 0) {
		c.roll.where.captureOn(c.hardware.Current().Stack(), pc, fp)
		c.roll.notedAt.Store(c.roll.calledAt.Load())
	}
}

// noted reports whether where is good for the latest call.
func (r *rollEntry) noted() bool {
	at := r.calledAt.Load()
	return at == 0 || at == r.notedAt.Load()
}

// unanswered returns the CPUs that have yet to answer a call made by the given time.
func unanswered(by abi.Time) (set abi.CPUSet) {
	for id := range Online().All() {
		if at := abi.Time(cpus[id].roll.calledAt.Load()); at != 0 && at <= by {
			set |= abi.Only(id)
		}
	}
	return set
}

const (
	spinsPerLook = 64 // between readings of the clock, which may be slow
	// If those take longer, the CPU did other work, or a host took it away.
	longestSpins = 10 * time.Millisecond
)

// onSpin is called from every spin loop, for a lock or for another CPU. A CPU that
// has spun for half of the watchdog's limit calls the roll, and after the other
// half reports whoever has not answered. That may be itself.
func onSpin() {
	r := &thisCPU().roll // if the task moves just now, a count is off by one
	if r.spins++; r.spins%spinsPerLook != 0 {
		return
	}
	was := arch.DisableInterrupts()
	r = &thisCPU().roll
	if was == arch.Off && !r.noted() {
		r.note(0, arch.FramePointer())
	}
	silent, spun := r.countSpin(watchdogLimit())
	if was.Restore(); silent != 0 {
		reportSilence(silent, spun)
	}
}

// forgetSpins is for a CPU that has shown that it is not stuck.
func forgetSpins() {
	defer arch.DisableInterrupts().Restore()
	r := &thisCPU().roll
	r.spun, r.spinCall = 0, 0
}

func (r *rollEntry) countSpin(limit time.Duration) (silent abi.CPUSet, spun time.Duration) {
	now := Now()
	switch gap := now.Since(r.lastSpin); {
	case limit == 0 || gap > limit || console.clogged.Load():
		r.spun, r.spinCall = 0, 0
	case gap < longestSpins:
		r.spun += gap
	}
	r.lastSpin = now
	switch {
	case r.spun > limit/2 && r.spinCall == 0:
		r.spinCall = callRoll(Online())
	case r.spun > limit:
		silent, spun = unanswered(r.spinCall), r.spun
		r.spun, r.spinCall = 0, 0
	}
	return silent, spun
}
