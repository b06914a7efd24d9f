//go:build linux

package proc

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A Thread is a task that runs a program.
type Thread struct {
	kernel.Task // first, for ThreadIn
	process     *Process

	// Its own.
	signalStack    SignalStack
	lead           lead
	hasOwnSlice    bool // see SetOwnSlice
	childrensSlice time.Duration
	napping        bool          // it is in a Nap; whoever finds it in a futex bucket may read this
	napLock        arch.SpinLock // guards nothing: SleepUnder is the way to sleep with interrupts off
	Polls          Polls
	restarting     bool // a system call has been wound back, and the next handler's SA_RESTART decides if it stays so
	hasComm        bool // see SetComm
	KeepsCaps      bool // only kept to be read back: no program ever loses a capability
	CalledWake     bool // FutexWake sets it, and whoever wants to know of the next clears it

	// Guarded by processLock.
	link       list.Link[Thread]
	blocked    SignalSet
	pending    pendingSignals
	timers     cpuTimers
	expedited  bool
	vforkChild *Process // that it waits for

	waiter futexWaiter
	pi     piState
	loan   kernel.Loan // the one that it makes

	borrowed    atomic.Bool    // a sibling has lent to it since it last looked
	toPreempt   atomic.Uintptr // see RequestPreemption
	RuntimeData atomic.Uintptr // for its process's Runtime to use
}

// A thread takes one page beside its stack.
const _ = arch.PageSize - unsafe.Sizeof(Thread{})

// ThreadIn returns the thread whose context c is. It must be a thread's.
func ThreadIn(c *arch.Context) *Thread { return (*Thread)(unsafe.Pointer(c)) }

// threadOf returns the thread that t is, or nil if it is a kernel task.
func threadOf(t *kernel.Task) *Thread {
	found, _ := t.Body().(*Thread)
	return found
}

// Process returns t's.
func (t *Thread) Process() *Process { return t.process }

// newThread returns a thread of p that has yet to be started, or nil. It is
// scheduled as its parent is, if it has one.
func (p *Process) newThread(id abi.TaskID, parent *Thread, affinity abi.CPUSet) *Thread {
	spec := kernel.Spec{Name: p.name, Space: &p.space.Translation, SharedPending: &p.broadcast.active, Tier: p.tier, PID: p.pid, ID: id, Affinity: affinity}
	if parent != nil {
		attributes, ok := parent.Status().Attributes.ForChild()
		if !ok {
			return nil
		}
		if parent.hasOwnSlice {
			attributes.Slice = parent.childrensSlice
		}
		spec.Attributes, spec.Parent = attributes, &parent.Task
	}
	for {
		finished := exits.finished.Load()
		t, err := allocateThread(&spec)
		switch {
		case err == 0:
			t.process = p.ref()
			return t
		case err == unix.EAGAIN:
			Explain(tooManyTasks)
			return nil
		case parent == nil || !parent.awaitMemory(forCall, finished):
			Explain(noMemoryForThread)
			return nil
		}
	}
}

func allocateThread(spec *kernel.Spec) (*Thread, unix.Errno) {
	t := mem.New[Thread](spec.Tier)
	if t == nil {
		return nil, unix.ENOMEM
	}
	t.pi.spare = piFutexes.New(spec.Tier)
	if t.pi.spare == nil {
		mem.Delete(t)
		return nil, unix.ENOMEM
	}
	spec.Body, spec.Program = t, t
	if err := t.Init(spec); err != 0 {
		t.free()
		return nil, err
	}
	return t, 0
}

func (t *Thread) free() {
	piFutexes.Delete(t.pi.spare)
	mem.Delete(t)
}

// start adds the new thread t to its process, and runs it.
func (t *Thread) start() {
	processLock.Lock()
	t.process.threads.Append(t, &t.link)
	t.noteRank()
	// It may have missed the broadcast that its process is stopping or exiting.
	t.tell()
	processLock.Unlock()
	t.Start()
}

// Run implements kernel.Body.
func (t *Thread) Run() { t.EnterUser() }

// Release implements kernel.Body.
func (t *Thread) Release() {
	p := t.process
	if t != p.first {
		t.free()
	}
	p.unref()
}

// CloneOptions say how a new thread differs from its parent.
type CloneOptions struct {
	Stack         uintptr // its stack pointer, or 0 for the parent's
	ThreadPointer uintptr
	SetPointer    bool
}

// Clone starts another thread of t's process. That returns from the same system call, with 0.
func (t *Thread) Clone(o CloneOptions) (abi.TaskID, unix.Errno) {
	child := t.process.newThread(0, t, t.Status().Affinity)
	if child == nil {
		return 0, unix.EAGAIN
	}
	id := child.ID() // it may be gone once it has started
	t.startCopy(child, o)
	return id, 0
}

// startCopy starts a new thread in the system call that t is making.
func (t *Thread) startCopy(child *Thread, o CloneOptions) {
	child.blocked, child.KeepsCaps = t.blocked, t.KeepsCaps
	if t.hasComm {
		child.SetComm(t.Comm())
	}
	context := child.Context()
	context.CloneUser()
	if o.SetPointer {
		context.SetThreadPointer(o.ThreadPointer)
	}
	*context.UserFrame().Result() = 0
	if o.Stack != 0 {
		context.UserFrame().SP = o.Stack
	}
	child.start()
}

// leaveProgram ends t's ties with the other threads of the program that it has been running.
func (t *Thread) leaveProgram() {
	if r := t.process.runtime; r != nil {
		r.ThreadExits(t)
	}
	t.releasePIFutexes()
}

// ExitThread ends t, and never returns. The status counts only if t is the last thread of a
// process that has none yet.
func (t *Thread) ExitThread(status WaitStatus) {
	p := t.process
	t.leaveProgram()
	t.LeaveSpace()

	processLock.Lock()
	t.expedite() // once it is off the list, nothing else can
	p.threads.Remove(&t.link)
	p.reorderings++
	if p.lastSearched == t {
		p.lastSearched = nil
	}
	p.exitedUsage.add(t.Usage())
	last := p.threads.Len() == 0
	if last {
		p.beginExit(status)
	}
	if p.replacing && p.threads.Len() == 1 {
		p.threads.First().Wake()
	}
	p.tellOne()
	processLock.Unlock()

	if last {
		p.end(t)
	}
	t.Exit()
}
