package main

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
	"github.com/lagom-os/lagom/rq/internal/explore/machine"
)

// An act is one line of a task's script. After the last, the task exits.
type act func(t *Task)

// subject is the task that the others act on: the first of its scenario.
var subject = &world.tasks[0]

var interruptible = Reason{"wait", abi.Sleeping}

// timeOut is when timed waits end. The clock jumps past it, and past a slice.
const (
	timeOut = abi.Time(machine.Epoch + time.Millisecond)
	jump    = 5 * time.Millisecond
)

// race keeps the CPU until the race begins. What comes before it sets the scene.
func race(*Task) { machine.AwaitRace() }

// spin runs in user mode until t is Interrupted. To the scheduler, that is a
// wait for interrupts with the check of kernel.Task.attend after each.
func spin(t *Task) {
	machine.DisableInterrupts()
	for !t.Interrupted() {
		machine.Halt()
	}
	machine.EnableInterrupts()
}

func yield(*Task) { Yield() }

func await(t *Task) { t.Await(&interruptible, abi.Never, world.flags[0].Load) }

func awaitTimed(t *Task) { t.Await(&interruptible, timeOut, world.flags[0].Load) }

func awaitBoth(t *Task) {
	t.Await(&interruptible, abi.Never, func() bool { return world.flags[0].Load() && world.flags[1].Load() })
}

func signal(flag int) act {
	return func(*Task) {
		world.flags[flag].Store(true)
		subject.Wake()
	}
}

func awaitEvent(*Task) { world.event.Await(&interruptible, abi.Never, world.flags[0].Load) }

func awaitEventTimed(*Task) { world.event.Await(&interruptible, timeOut, world.flags[1].Load) }

func signalEvent(*Task) {
	world.flags[0].Store(true)
	world.event.Signal()
}

// unmap takes away the page of world.space.
func unmap(*Task) {
	world.space.table.mapped.Store(false)
	if world.space.flushTLBs(); staleTLB() {
		machine.Fail(errStaleTLB)
	}
}

// announce interrupts every task of world.space at once, as the end of a program does.
func announce(*Task) {
	world.news.Store(true)
	InterruptCPUs(world.space.CPUs())
}

func sendErrand(*Task) {
	cpus[0].errand.Store(true)
	cpus[0].idle.Wake()
}

// awaitUnder and signalUnder are a futex's two halves.
func awaitUnder(t *Task) {
	machine.DisableInterrupts()
	world.lock.spin.Take()
	for !world.posted && t.SleepUnder(&world.lock.spin, &interruptible, abi.Never) == Ready {
	}
	world.lock.spin.Drop()
	machine.EnableInterrupts()
}

func signalUnder(t *Task) {
	machine.DisableInterrupts()
	world.lock.spin.Take()
	world.posted = true
	woken := t.WakeUnder(subject)
	world.lock.spin.Drop()
	t.LetRun(woken)
	machine.EnableInterrupts()
}

func configure(a rq.Attributes) act {
	return func(*Task) {
		defer machine.DisableInterrupts().Restore()
		others, _ := subject.sched.Configure(func(old *rq.Attributes) { *old = a })
		SendIPI(others)
	}
}

func pin(id abi.CPU) act {
	return func(*Task) {
		defer machine.DisableInterrupts().Restore()
		others, _ := subject.sched.SetAffinity(abi.Only(id))
		SendIPI(others)
	}
}

func favour(t *Task) {
	machine.DisableInterrupts()
	home, _ := t.cpu.queue.Favour(&subject.sched, 0)
	t.LetRun(home)
	machine.EnableInterrupts()
}

func expedite(*Task) {
	defer machine.DisableInterrupts().Restore()
	SendIPI(subject.sched.Expedite(0))
}

func poke(*Task) { subject.Interrupt() }

func stop(*Task) { send(&world.stopped) }

func kill(*Task) { send(&world.killed) }

func send(signal *bool) {
	world.lock.Lock()
	*signal = true
	subject.Interrupt()
	world.lock.Unlock()
}

// obey spins, or sleeps while t is stopped, until t is killed.
func obey(t *Task) {
	for {
		t.ClearInterrupt()
		world.lock.Lock()
		stopped, killed := world.stopped, world.killed
		machine.Keep(stopped, killed)
		world.lock.Unlock()
		switch {
		case killed:
			return
		case stopped:
			t.Await(&interruptible, abi.Never, t.Interrupted)
		default:
			spin(t)
		}
	}
}
