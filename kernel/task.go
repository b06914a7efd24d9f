package kernel

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// A Task is a thread: a kernel stack, and a place in a run queue. Its owner
// embeds it in a struct of its own, the Body, and so supplies its memory.
type Task struct {
	context arch.Context // first, for Current
	sched   rq.Task

	// Fixed before it starts.
	pid           abi.TaskID
	name          abi.Name // but for EnterSpace
	started       abi.Time
	body          Body
	program       Program
	sharedPending *atomic.Bool
	killable      bool
	lodger        bool

	// Written by the task itself.
	space      *mem.Translation
	waitsIn    *Reason
	preemption preemption

	cpu *cpu // that runs it; for its own use, with interrupts off

	// Guarded by policyLock.
	group       *group
	groupSerial groupSerial
	exiting     bool // it is in no group, and can be put in none

	signalPending atomic.Bool
	waiter        waiter
	handedOver    atomic.Bool // the Turnstile that it last waited at is its own
	lending       *Loan       // or nil; guarded by DonationLock
	threadName    threadName
}

// A Body is what a task does.
type Body interface {
	// Run is the task's life. When it returns, the task is unlisted and exits.
	Run()
	// Release is called, with interrupts off, once the task has exited and the
	// kernel has done with it. It must not wake anything.
	Release()
}

// Current returns the running task.
func Current() *Task { return taskIn(arch.Current()) }

func taskIn(c *arch.Context) *Task { return (*Task)(unsafe.Pointer(c)) }

// swapHolder is CompareAndSwap, for the quick paths of locks. Go's own for pointers is
// a call into the runtime, which costs 34 instructions for the collector's sake.
func swapHolder(holder *atomic.Pointer[Task], old, new *Task) bool {
	return atomic.CompareAndSwapUintptr((*uintptr)(unsafe.Pointer(holder)), uintptr(unsafe.Pointer(old)), uintptr(unsafe.Pointer(new)))
}

func taskOf(t *rq.Task) *Task {
	return (*Task)(unsafe.Add(unsafe.Pointer(t), -int(unsafe.Offsetof(Task{}.sched))))
}

// A Spec describes a new task.
type Spec struct {
	Name       abi.Name
	Body       Body
	Attributes rq.Attributes
	Affinity   abi.CPUSet
	Parent     *Task    // whose group it starts in; nil for the top level
	Tier       mem.Tier // of the memory for its stack
	Killable   bool     // users may change its settings, and Kill it: its Body returns once it has a signal pending
	Lodger     bool     // it does not keep its group in use: if that is removed, it moves to the one above
	WatchLag   bool     // see rq.Task.WatchLag

	// For a thread of a program.
	Program       Program
	Space         *mem.Translation
	SharedPending *atomic.Bool // while it is set, all of the program's threads have a signal pending
	PID           abi.TaskID   // 0 if it is the first thread
	ID            abi.TaskID   // 0 for any that is free
}

// Init gives t a stack, an id and the least loaded CPU of its Affinity, which
// must hold one that is online. Start must follow, unless it fails: with ENOMEM,
// or with EAGAIN at the limit on tasks.
func (t *Task) Init(spec *Spec) syscall.Errno {
	stack := mem.New[arch.Stack](spec.Tier)
	if stack == nil {
		return syscall.ENOMEM
	}
	if !t.reserveID(spec.ID) {
		mem.Delete(stack)
		return syscall.EAGAIN
	}
	t.name, t.body, t.program, t.space, t.pid = spec.Name, spec.Body, spec.Program, spec.Space, spec.PID
	t.sharedPending, t.killable, t.lodger = spec.SharedPending, spec.Killable, spec.Lodger
	if t.program != nil && t.pid == 0 {
		t.pid = t.ID()
	}
	t.context.Init(stack)
	t.sched.Init(spec.Attributes, spec.Affinity, t.joinGroupOf(spec.Parent))
	if spec.WatchLag {
		t.sched.WatchLag()
	}
	scheduler.Place(&t.sched)
	return 0
}

// Start lists t and makes it runnable. By the time it returns, t may have exited.
func (t *Task) Start() {
	t.publish()
	was := arch.DisableInterrupts()
	SendIPI(thisCPU().queue.Start(&t.sched))
	restoreInterrupts(was)
}

func startTask() {
	thisCPU().finishSwitch()
	arch.EnableInterrupts()
	t := Current()
	t.body.Run()
	t.Exit()
}

// Exit ends t, the caller. A program's first task stays in the table, to keep the
// pid, until someone Unlists it. Any other leaves only once it cannot be preempted,
// so that whatever still holds memory is listed.
func (t *Task) Exit() {
	t.leaveGroups()
	c := enterScheduler()
	if t.pid != t.ID() {
		t.Unlist()
	}
	c.exited = t
	c.dispatch(c.queue.Exit())
	panic("a dead task ran")
}

// ID returns t's id.
func (t *Task) ID() abi.TaskID { return t.sched.ID }

// CPU returns where t runs, or last ran.
func (t *Task) CPU() abi.CPU { return t.sched.CPU() }

// Name returns the name of t's program, or of t if it is a kernel task.
func (t *Task) Name() *abi.Name { return &t.name }

// Body returns what t was started with, or nil if it is an idle task.
func (t *Task) Body() Body { return t.body }

// Program returns t's user mode, or nil if it is a kernel task.
func (t *Task) Program() Program { return t.program }

// Context returns t's registers and stack.
func (t *Task) Context() *arch.Context { return &t.context }

// LeaveSpace lets go of the address space of t, the caller.
func (t *Task) LeaveSpace() {
	was := arch.DisableInterrupts()
	t.space = nil
	thisCPU().mmu.Use(nil)
	was.Restore()
}

// EnterSpace gives t, the caller, another address space, and the name of the program in that.
func (t *Task) EnterSpace(space *mem.Translation, name abi.Name) {
	tasks.lock.Lock()
	t.space, t.name = space, name
	thisCPU().mmu.Use(space)
	tasks.lock.Unlock()
}

// Killable reports whether t is a kernel task that was started as such.
func (t *Task) Killable() bool { return t.killable }

// Kill ends a Killable task, whatever its settings.
func (t *Task) Kill() {
	t.Expedite(abi.MinNice)
	t.SetSignalPending()
}
