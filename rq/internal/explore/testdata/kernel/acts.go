package main

import (
	"errors"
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

// spin runs in user mode until t has a signal pending. To the scheduler, that is a
// wait for interrupts with the check of kernel.Task.BeforeUser after each.
func spin(t *Task) {
	machine.DisableInterrupts()
	for !t.SignalPending() {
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

// wake sets the first flag for a task that is not the subject.
func wake(task int) act {
	return func(*Task) {
		world.flags[0].Store(true)
		world.tasks[task].Wake()
	}
}

func signal(flag int) act {
	return func(*Task) {
		world.flags[flag].Store(true)
		subject.Wake()
	}
}

// Each of the flags has its own event.

func awaitQueue(*Task) { world.queue.Await(1<<0, &interruptible, abi.Never, world.flags[0].Load) }

func awaitOther(*Task) { world.queue.Await(1<<1, &interruptible, abi.Never, world.flags[1].Load) }

// awaitQueueTimed is woken for a flag that it does not want, and times out.
func awaitQueueTimed(*Task) {
	world.queue.Await(AnyEvent, &interruptible, timeOut, world.flags[1].Load)
}

func notify(flag int) act {
	return func(*Task) {
		world.flags[flag].Store(true)
		world.queue.Notify(1 << flag)
	}
}

// A watcher wants the first flag's event.
type watcher struct {
	entry Watcher
	told  bool
}

func (w *watcher) Notified() { w.told = true }

func watch(*Task) {
	for i := range world.watchers {
		world.queue.Watch(&world.watchers[i].entry, 1<<0, &world.watchers[i])
	}
}

var errTwoHolders = errors.New("two tasks hold a mutex")

func lock(mutex int) act {
	return func(*Task) {
		world.mutexes[mutex].Lock()
		enter(mutex)
	}
}

func enter(mutex int) {
	if !world.inside[mutex].CompareAndSwap(false, true) {
		machine.Fail(errTwoHolders)
	}
}

func unlock(mutex int) act {
	return func(*Task) {
		world.inside[mutex].Store(false)
		world.mutexes[mutex].Unlock()
	}
}

func lockPreemptible(*Task) {
	world.preemptible.Lock()
	enter(0)
}

func unlockPreemptible(*Task) {
	world.inside[0].Store(false)
	world.preemptible.Unlock()
}

// The next two are a packet's way to its reader, in the order of package net's steps. A spin
// lock stands in for its PreemptibleLock, which has scenarios of its own and would make these too large.

// receive is the driver's part. It rings only for the first packet that waits.
func receive(*Task) {
	world.lock.Lock()
	if world.packets++; world.packets == 1 {
		world.bell.Ring()
	}
	world.lock.Unlock()
}

// serve is a worker, which tells the reader once it has had n packets.
func serve(n int) act {
	const inLoop = 100 // a mark that no script reaches; with it, one round looks like another
	return func(t *Task) {
		world.bell.Attend()
		for done := false; !done; {
			t.context.Mark(inLoop)
			world.lock.Lock()
			served := world.packets > 0
			if served {
				world.packets, world.delivered = world.packets-1, world.delivered+1
			}
			done = world.delivered == n
			machine.Keep(served, done)
			if done {
				notify(0)(t)
			}
			world.lock.Unlock()
			if !served {
				world.bell.Await(&interruptible, abi.Never)
			}
		}
	}
}

// lockOrGiveUp is for a task that may be interrupted.
func lockOrGiveUp(t *Task) {
	if world.mutexes[0].Lock() == Ready {
		enter(0)
		unlock(0)(t)
	}
}

// promote makes the subject as urgent as a task can be here.
func promote(t *Task) {
	configure(urgent)(t)
	DonationLock.Lock()
	subject.PriorityChanged()
	DonationLock.Unlock()
}

// unmap takes away the page of world.space.
func unmap(*Task) {
	world.space.Table.Mapped.Store(false)
	world.space.FlushTLBs()
	if staleTLB() {
		machine.Fail(errStaleTLB)
	}
}

// announce interrupts every task of world.space at once, as the end of a program does.
func announce(*Task) {
	world.sharedPending.Store(true)
	KickCPUs(world.space.CPUs())
}

func crossCall(*Task) {
	cpus[0].call.Store(true)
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
	claimed := subject.Claim()
	world.lock.spin.Drop()
	if claimed {
		t.HandOver(subject)
	}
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

func giveTurn(t *Task) {
	machine.DisableInterrupts()
	home := t.cpu.queue.GiveTurn(&subject.sched)
	t.LetRun(home)
	machine.EnableInterrupts()
}

func expedite(*Task) {
	defer machine.DisableInterrupts().Restore()
	SendIPI(subject.sched.Expedite(0))
}

func poke(*Task) { subject.SetSignalPending() }

func stop(*Task) { send(&world.stopped) }

func kill(*Task) { send(&world.killed) }

func send(signal *bool) {
	world.lock.Lock()
	*signal = true
	subject.SetSignalPending()
	world.lock.Unlock()
}

// obey spins, or sleeps while t is stopped, until t is killed.
func obey(t *Task) {
	for {
		t.ClearSignalPending()
		world.lock.Lock()
		stopped, killed := world.stopped, world.killed
		machine.Keep(stopped, killed)
		world.lock.Unlock()
		switch {
		case killed:
			return
		case stopped:
			t.Await(&interruptible, abi.Never, t.SignalPending)
		default:
			spin(t)
		}
	}
}
