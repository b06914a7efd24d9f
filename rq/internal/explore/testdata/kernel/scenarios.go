package main

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A scenario is a few tasks, of which every one that sleeps is owed a wake-up.
type scenario struct {
	name  string
	cpus  int
	timed bool // the clock jumps
	tasks []role
}

// A role is a task. Those of one CPU first run in the order given.
type role struct {
	name       string
	cpu        abi.CPU
	also       abi.CPUSet // where else it may run
	attributes rq.Attributes
	space      *Translation
	script     []act
}

func pinned(name string, cpu abi.CPU, script ...act) role {
	return role{name: name, cpu: cpu, script: script}
}

// mover may use CPUs 0 and 1, and begins on the first.
func mover(script ...act) role { return role{name: "mover", also: abi.Only(1), script: script} }

// blocker is a mover that keeps a FIFO task waiting.
func blocker(script ...act) role {
	return role{name: "blocker", also: abi.Only(1), attributes: rq.Attributes{Policy: abi.PolicyFIFO, Priority: 2}, script: script}
}

func (r role) with(a rq.Attributes) role {
	r.attributes = a
	return r
}

func (r role) in(s *Translation) role {
	r.space = s
	return r
}

var (
	program, otherProgram = &world.space, &world.otherSpace

	nice     = rq.Attributes{Nice: 5, Slice: time.Millisecond}
	batch    = rq.Attributes{Policy: abi.PolicyBatch} // its waking preempts nobody
	meek     = rq.Attributes{Policy: abi.PolicyIdle}
	fifo     = rq.Attributes{Policy: abi.PolicyFIFO, Priority: 1}
	urgent   = rq.Attributes{Policy: abi.PolicyFIFO, Priority: 3}
	deadline = rq.Attributes{Policy: abi.PolicyDeadline, Runtime: time.Millisecond, Deadline: time.Second, Period: time.Second}

	spinner = pinned("spinner", 0, spin)
	hog     = spinner.with(rq.Attributes{Policy: abi.PolicyFIFO, Priority: 2}) // keeps a mover waiting
	lateHog = pinned("hog", 0, await, spin).with(hog.attributes)

	// earlyWaiter is asleep by the start of the race, so the clock's jump outlasts its patience.
	earlyWaiter = pinned("waiter", 1, awaitOther, lockPreemptible, unlockPreemptible)
)

// other acts from CPU 1, which then falls idle and looks for work.
func other(script ...act) role { return pinned("other", 1, append([]act{race}, script...)...) }

var scenarios = []scenario{
	{"wake/sleep", 2, false, []role{pinned("sleeper", 0, race, await), other(signal(0))}},
	{"wake/futex", 2, false, []role{mover(race, awaitUnder), other(signalUnder)}},
	{"wake/futex/local", 2, false, []role{mover(awaitUnder), pinned("waker", 0, race, signalUnder), other(poke)}},
	{"wake/wake", 2, false, []role{mover(awaitBoth), pinned("waker", 0, race, signal(1)), other(signal(0))}},
	{"wake/wake/sleep", 3, false, []role{pinned("sleeper", 0, race, awaitBoth), other(signal(0), spin), pinned("waker", 2, race, signal(1), spin)}},
	{"wake/time-out", 2, true, []role{pinned("sleeper", 0, race, awaitTimed), other(signal(0), spin)}},
	{"wake/time-out/move", 2, true, []role{mover(awaitTimed), spinner, other(signal(0))}},
	{"wake/time-out/urgent", 2, true, []role{mover(awaitTimed).with(fifo), spinner, other(signal(0))}},
	{"wake/halt", 2, false, []role{pinned("leaver", 0, race), other(crossCall, spin)}},
	{"wake/move", 2, false, []role{mover(race, await), spinner, other(signal(0))}},
	{"wake/move/switch", 3, false, []role{mover(race, await), spinner, other(), pinned("waker", 2, race, signal(0), spin)}},
	{"yield/pull", 2, false, []role{mover(race, yield, spin), spinner, other()}},
	{"slice-end/pull", 2, true, []role{mover(spin), spinner, other()}},
	{"push/pull", 2, false, []role{mover(await, spin).with(batch), pinned("waker", 0, race, signal(0), spin), other()}},
	{"push/pull/crowded", 3, false, []role{
		mover(await, spin).with(batch), pinned("waker", 0, race, signal(0), spin), other(),
		{name: "waiter", also: abi.Only(2), script: []act{spin}}, pinned("spinner", 2, spin),
	}},
	{"aside/pull", 2, false, []role{mover(spin).with(fifo), spinner, other()}},
	{"aside/wake", 2, false, []role{pinned("sleeper", 0, await, spin).with(rq.Attributes{Policy: abi.PolicyFIFO, Priority: 2}), blocker(spin), other(signal(0))}},
	{"aside/exit", 2, false, []role{mover(race).with(fifo), spinner, other()}},
	{"background/pull", 2, false, []role{mover(await, spin).with(batch), pinned("waker", 0, race, signal(0), spin), other(), pinned("meek", 1, spin).with(meek)}},
	{"expedite/move", 2, false, []role{pinned("starved", 0, spin).with(fifo), hog, other(expedite, poke)}},
	{"nice/exit", 2, false, []role{mover(race), spinner, other(configure(nice))}},
	{"nice/move", 3, false, []role{mover(spin), hog, other(), pinned("setter", 2, race, configure(nice), spin)}},
	{"class/exit", 2, false, []role{mover(race), spinner, other(configure(fifo))}},
	{"class/move", 2, false, []role{mover(race, pin(1), spin), other(configure(fifo))}},
	{"class/pull", 3, false, []role{mover(spin), hog, other(), pinned("setter", 2, race, configure(fifo), spin)}},
	{"deadline/exit", 2, false, []role{mover(race, pin(1)), other(configure(deadline))}},
	{"affinity/exit", 2, false, []role{mover(race), other(pin(1))}},
	{"affinity/move", 2, false, []role{mover(race, pin(1), spin), other(pin(0))}},
	{"affinity/pull", 3, false, []role{mover(spin), hog, other(), pinned("setter", 2, race, pin(2), spin)}},
	{"affinity/wake", 2, false, []role{mover(race, await), other(pin(1), signal(0))}},
	{"kill/sleep", 2, false, []role{mover(race, await), other(poke)}},
	{"kill/futex", 2, false, []role{mover(race, awaitUnder), other(poke)}},
	{"kill/time-out", 2, true, []role{pinned("sleeper", 0, awaitTimed, spin), other(poke, spin)}},
	{"kill/wake", 3, false, []role{pinned("sleeper", 0, race, await, spin), other(signal(0), spin), pinned("killer", 2, race, poke, spin)}},
	{"kill/class", 2, false, []role{mover(spin), pinned("setter", 0, race, configure(fifo)).with(nice), other(poke)}},
	{"kill/exit", 2, false, []role{mover(race), other(poke)}},
	{"kill/move", 2, false, []role{mover(race, pin(1), spin), other(poke)}},
	{"stop/kill", 2, false, []role{mover(obey), other(stop, kill)}},
	{"stop/kill/move", 2, false, []role{mover(obey), other(stop, pin(1), kill)}},
	{"queue/sleep", 2, false, []role{mover(race, awaitQueue), other(notify(0))}},
	{"queue/two", 2, false, []role{pinned("sleeper", 0, race, awaitQueue), pinned("second", 0, awaitQueue), other(notify(0))}},
	{"queue/urgent", 2, false, []role{pinned("sleeper", 0, awaitQueue), pinned("urgent", 0, race, awaitQueue).with(fifo), other(notify(0))}},
	{"queue/time-out", 2, true, []role{pinned("leaver", 0, awaitQueueTimed), pinned("sleeper", 0, awaitQueue), other(notify(0), spin)}},
	{"queue/events", 2, false, []role{pinned("sleeper", 0, awaitOther), pinned("second", 0, race, awaitQueue), other(notify(0), notify(1))}},
	{"queue/notify/notify", 2, false, []role{
		pinned("sleeper", 0, awaitOther).with(batch), pinned("second", 0, awaitQueue).with(batch), pinned("waker", 0, race, notify(1)), other(notify(0)),
	}},
	{"queue/watchers", 2, false, []role{pinned("notifier", 0, watch, race, notify(0)), other(notify(1))}},
	{"mutex/lock/lock", 2, false, []role{pinned("locker", 0, race, lock(0), unlock(0)), other(lock(0), unlock(0))}},
	{"mutex/kill", 2, false, []role{pinned("waiter", 0, race, lockOrGiveUp), pinned("holder", 1, lock(0), race, poke, unlock(0), lock(0), unlock(0))}},
	// In the rest a hog starves the holder, unless that inherits.
	{"mutex/inversion", 2, false, []role{lateHog, pinned("holder", 0, lock(0), race, wake(0), unlock(0), spin), other(lock(0), unlock(0)).with(urgent)}},
	{"mutex/chain", 2, false, []role{
		lateHog, pinned("holder", 0, lock(0), yield, wake(0), unlock(0), spin),
		pinned("middle", 0, lock(1), lock(0), unlock(1), spin), other(lock(1), spin).with(urgent),
	}},
	{"mutex/class", 2, false, []role{
		pinned("waiter", 1, race, lock(0), spin), pinned("hog", 0, await, race, promote, spin).with(hog.attributes),
		pinned("holder", 0, lock(0), wake(1), unlock(0), spin),
	}},
	{"preemptible/lock/lock", 2, false, []role{pinned("locker", 0, race, lockPreemptible, unlockPreemptible), other(lockPreemptible, unlockPreemptible)}},
	{"preemptible/two", 2, false, []role{
		pinned("holder", 0, lockPreemptible, race, unlockPreemptible), other(lockPreemptible, unlockPreemptible), pinned("second", 1, lockPreemptible, unlockPreemptible),
	}},
	{"preemptible/wake", 2, false, []role{pinned("sleeper", 0, await).with(fifo), pinned("holder", 0, lockPreemptible, race, signal(0), unlockPreemptible, spin), other()}},
	{"preemptible/time-out", 2, true, []role{pinned("holder", 0, lockPreemptible, notify(1), race, unlockPreemptible), earlyWaiter}},
	// In these two the waiter is fair, and a spinner starves the holder unless that is lifted.
	{"preemptible/fair", 2, false, []role{
		pinned("spinner", 0, await, spin), pinned("holder", 0, lockPreemptible, race, signal(0), yield, unlockPreemptible).with(meek), other(lockPreemptible, unlockPreemptible),
	}},
	{"preemptible/starved", 2, true, []role{
		lateHog, pinned("holder", 0, lockPreemptible, notify(1), signal(0), yield, unlockPreemptible), earlyWaiter,
	}},
	{"packet/start", 2, false, []role{pinned("worker", 0, race, serve(1), spin), other(receive)}},
	{"packet/two", 2, false, []role{pinned("worker", 0, race, serve(2), spin), other(receive, receive)}},
	{"packet/reader", 2, false, []role{pinned("worker", 0, race, serve(1), spin), other(receive, awaitQueue)}},
	{"unmap/enter", 2, false, []role{pinned("leaver", 0, race), spinner.in(program), other(unmap).in(program)}},
	{"unmap/leave", 2, false, []role{pinned("leaver", 0, race).in(program), spinner.in(otherProgram), other(unmap)}},
	{"unmap/idle", 2, false, []role{pinned("leaver", 0, race).in(program), other(unmap)}},
	{"unmap/unmap", 2, false, []role{pinned("unmapper", 0, race, unmap).in(program), other(unmap).in(program)}},
	{"end/enter", 2, false, []role{pinned("leaver", 0, race), spinner.in(program), other(announce)}},
	{"turn/sleep", 2, false, []role{mover(race, yield, await), spinner, other(giveTurn, signal(0), spin)}},
	{"turn/exit", 2, false, []role{mover(race, yield), spinner, other(giveTurn, spin)}},
	{"turn/move", 2, false, []role{mover(race, yield, spin), spinner, other(giveTurn)}},
}
