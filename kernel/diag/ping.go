package diag

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
)

// A ping is an IPI that a CPU answers with its backtrace. It shows the watchdog
// which CPUs still take interrupts, and where they are.

// A watchedCPU is what the watchdog keeps for each CPU.
type watchedCPU struct {
	pingedAt   atomic.Int64     // the abi.Time of the oldest ping that it has not answered, or 0
	capturedAt atomic.Int64     // and of the ping that backtrace is for
	backtrace  kernel.Backtrace // empty if it was in a program

	// Its own, but that anyone may read spins.
	spins    uint64
	lastSpin abi.Time
	spun     time.Duration
	spinPing abi.Time // when its spinning led it to ping the others, or 0
}

var cpus [abi.MaxCPUs]watchedCPU

// ping returns the time at which it was sent.
func ping(set abi.CPUSet) abi.Time {
	defer arch.DisableInterrupts().Restore()
	now := kernel.Now()
	for id := range set.All() {
		cpus[id].pingedAt.CompareAndSwap(0, int64(now))
	}
	kernel.Ping(set)
	return now
}

func (c *watchedCPU) owesAnswer() bool { return c.pingedAt.Load() != 0 }

func answerPing(f *arch.Frame) {
	if c := &cpus[thisCPU()]; c.owesAnswer() {
		c.answer(f)
	}
}

// answer records where the interrupt of f found c, the calling CPU.
func (c *watchedCPU) answer(f *arch.Frame) {
	if f.FromUser() {
		c.capture(0, 0)
	} else {
		c.capture(f.PC, f.FramePointer())
	}
	c.pingedAt.Store(0)
}

func (c *watchedCPU) capture(pc, fp uintptr) {
	c.backtrace.Capture(pc, fp)
	c.capturedAt.Store(c.pingedAt.Load())
}

// captureRemotely takes the backtrace of a CPU that does not answer, if the hardware allows.
func captureRemotely(id abi.CPU) {
	c := &cpus[id]
	if c.backtrace.CaptureCPU(id) {
		c.capturedAt.Store(c.pingedAt.Load())
	}
}

// captured reports whether c's backtrace is good for the latest ping.
func (c *watchedCPU) captured() bool {
	at := c.pingedAt.Load()
	return at == 0 || at == c.capturedAt.Load()
}

// unanswered returns the CPUs that have yet to answer a ping sent by the given time.
func unanswered(by abi.Time) (set abi.CPUSet) {
	for id := range kernel.Online().All() {
		if at := abi.Time(cpus[id].pingedAt.Load()); at != 0 && at <= by {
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
// has spun for half of the watchdog's limit pings them all, and after the other
// half reports whoever has not answered. That may be itself.
func onSpin() {
	c := &cpus[thisCPU()] // if the task moves just now, a count is off by one
	c.spins++
	if c.spins%spinsPerLook != 0 {
		return
	}
	was := arch.DisableInterrupts()
	c = &cpus[thisCPU()]
	if was == arch.Off && !c.captured() {
		c.capture(0, arch.FramePointer())
	}
	silent, spun := c.countSpin(watchdog.limit)
	was.Restore()
	if silent != 0 {
		reportSilence(silent, spun)
	}
}

// forgetSpins is for a CPU that has shown that it is not stuck.
func forgetSpins() {
	defer arch.DisableInterrupts().Restore()
	c := &cpus[thisCPU()]
	c.spun, c.spinPing = 0, 0
}

// countSpin adds the time since the last call to how long c has spun. Once that
// is over the limit, it returns the CPUs that have not answered c's ping.
func (c *watchedCPU) countSpin(limit time.Duration) (silent abi.CPUSet, spun time.Duration) {
	now := kernel.Now()
	gap := now.Since(c.lastSpin)
	c.lastSpin = now
	switch {
	case gap > limit || console.Clogged():
		c.spun, c.spinPing = 0, 0
	case gap < longestSpins:
		c.spun += gap
	}
	switch {
	case c.spun > limit/2 && c.spinPing == 0:
		c.spinPing = ping(kernel.Online())
	case c.spun > limit:
		silent, spun = unanswered(c.spinPing), c.spun
		c.spun, c.spinPing = 0, 0
	}
	return silent, spun
}
