package kernel

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// A cpu is the kernel's state for one processor.
type cpu struct {
	hardware arch.CPU // first, for thisCPU
	id       abi.CPU
	queue    rq.Queue
	mmu      mem.MMU
	idle     Task

	// Its own, with interrupts off.
	timer          abi.Time // what the hardware timer is set for
	timersDue      abi.Time // when to look at timers next, which is early if another CPU has cancelled one
	wakesAfterLock bool     // the interrupt in hand has called WakeAfter, to some effect
	exited         *Task    // one whose stack it has just left for good

	timerLock arch.SpinLock // nothing is locked under it
	timers    timerQueue
	expiring  atomic.Pointer[Timer] // the one whose handler it is running

	stalls atomic.Uint64
	strays atomic.Uint64
	call   atomic.Pointer[CrossCall] // for its idle task to run
	pinged atomic.Bool               // its next IPI is to call the Watchdog
}

var (
	scheduler rq.Scheduler
	cpus      [abi.MaxCPUs]cpu
)

// BootCPU is the one that the firmware started. It takes the devices' interrupts.
const BootCPU abi.CPU = 0

// thisCPU is meaningful only while interrupts are off.
func thisCPU() *cpu { return (*cpu)(unsafe.Pointer(arch.ThisCPU())) }

func (c *cpu) current() *Task { return taskIn(c.hardware.Current()) }

// isRunning reports whether some CPU runs t just now. It does not look at t, which may have exited.
func isRunning(t *Task) bool {
	for id := range Online().All() {
		if cpus[id].current() == t {
			return true
		}
	}
	return false
}

// Now returns the time since boot.
func Now() abi.Time { return abi.Time(arch.Uptime()) }

// Online returns the CPUs that are running.
func Online() abi.CPUSet { return scheduler.Online() }

// TakeCPU is each CPU's first act. The code that calls it, running on stack
// with interrupts off, becomes the idle task of the CPU with that number.
func TakeCPU(id abi.CPU, stack *arch.Stack) {
	if id == BootCPU {
		scheduler.Clock, scheduler.Relax = arch.UptimeAs[abi.Time](), arch.Relax
		arch.SetHandlers(arch.Handlers{Start: startTask, Interrupt: onInterrupt, Fault: onFault, Admit: admit, Spin: onSpin})
		keepPanicHandlers()
	}
	c := &cpus[id]
	c.id, c.idle.cpu, c.hardware.Woken = id, c, c.queue.WokenWord()
	c.timer, c.timersDue = abi.Never, abi.Never
	text.Append(c.idle.name[:0], "idle/%d", id)
	c.hardware.Number = id
	c.hardware.Init(&c.idle.context, stack)
}

// StartScheduling brings the calling CPU online and turns its interrupts on.
// The machine's clock must be running.
func StartScheduling() {
	c := thisCPU()
	if err := c.hardware.InitInterrupts(); err != nil {
		Fatalf("cpu%d: %s", c.id, err.Error())
	}
	c.mmu.Init(c.id, &c.hardware)
	c.idle.reserveID(0)
	pkg, core := arch.Location()
	scheduler.Add(&c.queue, c.id, rq.Location{Package: pkg, Core: core}, &c.idle.sched)
	c.idle.publish()
	arch.EnableInterrupts()
}

var idleWait = Reason{"idle", abi.Idle}

// Idle is the rest of an idle task's life: it sleeps, which halts the CPU
// whenever nothing else is ready, and runs cross-CPU calls.
func Idle() {
	c := thisCPU() // an idle task never moves
	for {
		c.idle.Await(&idleWait, abi.Never, func() bool { return c.call.Load() != nil })
		c.call.Load().Do()
		c.call.Store(nil)
		callDone.Notify(AnyEvent)
	}
}

// A CrossCall is a function to be run on a chosen CPU. That CPU's idle task runs
// it, and not an interrupt handler, so it may sleep and take any time.
type CrossCall struct{ Do func() }

var (
	callDone WaitQueue
	callWait = Reason{"errand", abi.Uninterruptible}
)

// RunOn runs call on a CPU, after any that came first, and waits until it has returned.
func (call *CrossCall) RunOn(id abi.CPU) { call.RunBeside(id, func() {}) }

// RunBeside is RunOn, but the caller does something of its own before it waits.
func (call *CrossCall) RunBeside(id abi.CPU, meanwhile func()) {
	c := &cpus[id]
	callDone.Await(AnyEvent, &callWait, abi.Never, func() bool { return c.call.CompareAndSwap(nil, call) })
	c.idle.Wake()
	meanwhile()
	callDone.Await(AnyEvent, &callWait, abi.Never, func() bool { return c.call.Load() != call })
}

// StallTime is how late a timer interrupt must be to count as a stall of the
// machine. The kernel never keeps interrupts off so long, so a hypervisor or the
// firmware has taken the CPU away. The kernel's own stalls are the watchdog's.
const StallTime = 5 * time.Millisecond

// Stalls returns the number of stalls so far, on all CPUs.
func Stalls() (n uint64) {
	for id := range Online().All() {
		n += cpus[id].stalls.Load()
	}
	return n
}
