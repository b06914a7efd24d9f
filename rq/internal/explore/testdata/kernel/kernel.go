package main

import (
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
	"github.com/lagom-os/lagom/rq/internal/explore/machine"
)

// The overlay adds the kernel's own files for waiting, dispatch and the MMU to this
// package. This file is what they need of the rest of the kernel.

// world is all that the CPUs share.
var world struct {
	scheduler rq.Scheduler
	cpus      [machine.MaxCPUs]cpu
	tasks     [5]Task

	flags              [2]machine.Bool
	queue              WaitQueue
	watchers           [2]watcher
	mutexes            [2]Mutex
	preemptible        PreemptibleLock
	bell               Doorbell
	packets, delivered int             // guarded by lock
	inside             [2]machine.Bool // some task holds the mutex
	donationLock       Lock
	space, otherSpace  Translation
	sharedPending      machine.Bool
	lock               Lock
	posted             bool // guarded by lock, as are the next two
	stopped, killed    bool
}

var (
	cpus         = &world.cpus
	DonationLock = &world.donationLock
)

type cpu struct {
	hardware  *machine.CPU
	id        abi.CPU
	queue     rq.Queue
	mmu       MMU
	idle      Task
	timer     abi.Time
	timersDue abi.Time
	exited    *Task
	call      machine.Bool
}

type Task struct {
	context       machine.Context // first, for Current
	sched         rq.Task
	cpu           *cpu
	waitsIn       *Reason
	signalPending machine.Bool
	sharedPending *machine.Bool
	waiter        waiter
	preemption    preemption
	handedOver    machine.Bool
	program       *absent
	space         *Translation
	body          absent
}

// absent stands for what a task owns.
type absent struct{}

func (absent) Release() {}
func (absent) Requeue() {}

func Now() abi.Time           { return abi.Time(machine.Uptime()) }
func Current() *Task          { return (*Task)(unsafe.Pointer(machine.Current())) }
func thisCPU() *cpu           { return &cpus[machine.ThisCPU().ID] }
func (c *cpu) current() *Task { return Current() }

// isRunning has a waiter sleep at once. To spin first would change nothing that is shared.
func isRunning(*Task) bool { return false }

func (*cpu) check(*Task) {} // scenario.check stands in for it

func taskOf(t *rq.Task) *Task {
	return (*Task)(unsafe.Add(unsafe.Pointer(t), -int(unsafe.Offsetof(Task{}.sched))))
}

func onInterrupt(timer bool) {
	if c := thisCPU(); timer {
		c.timer = timerSpent
		c.dispatch(c.queue.Timer())
	} else {
		c.mmu.Serve()
		c.dispatch(c.queue.IPI())
	}
}

var idleNames = [machine.MaxCPUs]string{"idle0", "idle1", "idle2"}

func (s *scenario) boot() {
	clear(memory())
	world.scheduler.Clock = Now
	world.lock.spin.Declare(nil)
	world.donationLock.spin.Declare(bytesOf(&world.mutexes))
	world.queue.lock.spin.Declare(bytesOf(&world.queue))
	world.queue.watchLock.spin.Declare(bytesOf(&world.queue))
	world.space.Table.Mapped.Store(true)
	machine.Fence()
	for id := range s.cpus {
		c := &cpus[id]
		c.id, c.idle.cpu = abi.CPU(id), c
		c.timer, c.timersDue = abi.Never, abi.Never
		c.idle.context.Init(idleNames[id], c.runIdle)
		c.hardware = machine.Start(id, &c.idle.context)
		c.mmu.Init(c.id, c.hardware)
		c.queue.DeclareLock()
		world.scheduler.Add(&c.queue, c.id, rq.Location{Core: uint32(id)}, &c.idle.sched)
	}
	for i := range s.tasks {
		world.tasks[i].start(&s.tasks[i])
	}
}

func (c *cpu) runIdle() {
	machine.EnableInterrupts()
	for {
		c.idle.context.Mark(0)
		c.idle.Await(&pauseWait, abi.Never, c.call.Load)
		c.call.Store(false)
	}
}

func (t *Task) start(r *role) {
	t.context.Init(r.name, func() {
		thisCPU().finishSwitch()
		machine.EnableInterrupts()
		for i, act := range r.script {
			t.context.Mark(1 + i)
			act(t)
		}
		t.context.Mark(1 + len(r.script))
		c := enterScheduler()
		c.exited = t
		c.dispatch(c.queue.Exit())
		panic("a dead task ran")
	})
	t.space = r.space
	if t.space == &world.space {
		t.sharedPending = &world.sharedPending
	}
	t.sched.Init(r.attributes, abi.Only(r.cpu), nil)
	world.scheduler.Place(&t.sched)
	t.sched.SetAffinity(abi.Only(r.cpu) | r.also)
	cpus[r.cpu].queue.Start(&t.sched)
}

func swapHolder(holder *machine.Pointer[Task], old, new *Task) bool {
	return holder.CompareAndSwap(old, new)
}
