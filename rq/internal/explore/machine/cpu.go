package machine

import (
	"fmt"
	"math"
	"time"
)

// This file stands in for package arch, where its exported names are explained.

// A CPU is one processor.
type CPU struct {
	ID int
	// Remembers says that its TLB holds the one entry that is modelled.
	Remembers bool

	context    *Context
	interrupts Interrupts
	ipi        bool
	timer      time.Duration

	halted, atStart bool
	wants           *uint32 // a lock
	holdsLeaf       bool
	watches         sighting // what it spins on
}

// Epoch is the time until the clock jumps.
const Epoch = time.Second

const never time.Duration = math.MaxInt64

// Start gives a CPU its first Context, with interrupts off.
func Start(id int, first *Context) *CPU {
	run.cpus[id].context, first.onCPU = first, true
	return &run.cpus[id]
}

// ThisCPU returns the caller's.
func ThisCPU() *CPU { return run.cpu }

func (c *CPU) pending() bool { return c.ipi || c.timer <= run.now }

func (c *CPU) canGoOn() bool {
	if c.wants != nil {
		return read(c, c.wants) == 0
	}
	if w := c.watches; w.word != nil {
		return read(c, w.word) != w.value || c.interrupts == On && c.pending()
	}
	return !c.halted || c.pending() || c.atStart && run.racing
}

// SendIPI sends c an IPI. It does not wait for the sender's delayed stores.
func (c *CPU) SendIPI() {
	step(true)
	c.ipi = true
	if run.logging {
		note(fmt.Sprintf("sends an IPI to cpu%d", c.ID))
	}
}

func takeInterrupt() {
	c := run.cpu
	self, history, was := c.context, c.context.history, c.interrupts
	c.interrupts = Off
	timer := c.timer <= run.now && (!c.ipi || choose(whichInterrupt, 2) == 0)
	if timer {
		c.timer = never
		observe(1)
		note("takes a timer interrupt")
	} else {
		c.ipi = false
		observe(2)
		note("takes an IPI")
	}
	search.Interrupt(timer)
	self.history, run.cpu.interrupts = history, was
}

// Interrupts says whether a CPU takes interrupts.
type Interrupts bool

// The two settings.
const (
	Off Interrupts = false
	On  Interrupts = true
)

// DisableInterrupts turns interrupts off, and returns how they were.
func DisableInterrupts() (was Interrupts) {
	step(false)
	was, run.cpu.interrupts = run.cpu.interrupts, Off
	return was
}

// EnableInterrupts turns interrupts on.
func EnableInterrupts() { run.cpu.interrupts = On }

// Restore undoes the DisableInterrupts that returned was.
func (was Interrupts) Restore() { run.cpu.interrupts = was }

// Halt waits for an interrupt and handles it. Its caller must remember nothing
// that has happened since its Mark.
func Halt() {
	c := run.cpu
	c.context.history, c.halted = mix(c.context.mark, math.MaxUint64), true
	note("waits for an interrupt")
	takeTurns()
	c.halted, c.atStart = false, false
	if c.pending() {
		takeInterrupt()
	}
}

// A sighting is a word, and what was loaded from it.
type sighting struct {
	word  *uint64
	value uint64
}

var lastLoaded sighting

// Pause is only a hint, so it does nothing.
func Pause() {}

// Relax waits for an interrupt, or for a change in the Uint64 that the caller has
// just loaded. The turns of its loop that would see neither are left out.
func Relax() {
	c := run.cpu
	c.watches = lastLoaded
	takeTurns()
	c.watches = (sighting{})
	if c.interrupts == On && c.pending() {
		takeInterrupt()
	}
}

// Deactivate empties the TLB.
func Deactivate() {
	step(true)
	run.cpu.Remembers = false
}

// AwaitRace keeps the caller's CPU busy until the race begins.
func AwaitRace() {
	defer DisableInterrupts().Restore()
	for !run.racing {
		run.cpu.atStart = true
		Halt()
	}
}

// Uptime reads the clock.
func Uptime() time.Duration {
	step(!run.jumped)
	observe(uint64(run.now))
	return run.now
}

// SetTimer asks for one interrupt.
func SetTimer(when time.Duration) { run.cpu.timer = when }

// A Context is a task's registers and stack. It must lie in the Case's Memory.
type Context struct {
	name          string
	thread        int
	onCPU         bool
	mark, history uint64
}

// Init prepares c to run body, which must not return.
func (c *Context) Init(name string, body func()) { c.name, c.thread = name, newThread(body) }

// Mark says that the number n describes all that is on the stack of c, the caller.
func (c *Context) Mark(n int) { c.mark, c.history = uint64(n), mix(uint64(n), 0) }

// Current returns the running Context.
func Current() *Context { return run.cpu.context }

// Switch saves from's registers and loads to's.
func Switch(from, to *Context) {
	step(true)
	if run.logging {
		note("switches to " + to.name)
	}
	if to.onCPU {
		finish(fmt.Errorf("cpu%d runs %s before another CPU has saved its registers", run.cpu.ID, to.name))
	}
	observe(0)
	from.onCPU, to.onCPU, run.cpu.context = false, true, to
	suspend(from)
}

// Stack returns what Delete frees.
func (c *Context) Stack() *Context { return c }

// Delete stands in for the freeing of a stack.
func Delete(c *Context) {
	if c.onCPU {
		finish(fmt.Errorf("the stack of %s is freed while it is in use", c.name))
	}
}

// A PageTable has one entry, which a CPU caches as soon as it can.
type PageTable struct{ Mapped Bool }

// Activate is arch's.
func (p *PageTable) Activate() { ThisCPU().Remembers = p.Mapped.Load() }
