//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A thread is a task that runs a program.
type thread struct {
	kernel.Task
	process *process

	// Its own.
	signalStack signalStack
	lead        lead
	polling     polling
	restarting  bool // a call has been wound back, pending a handler's SA_RESTART

	// Guarded by processLock.
	link      list.Link[thread]
	blocked   signalSet
	pending   pendingSignals
	timers    cpuTimers
	expedited bool

	waiter      futexWaiter
	inheritance inheritance
}

// A thread takes one page beside its stack.
const _ = arch.PageSize - unsafe.Sizeof(thread{})

// newThread returns a thread of p that has yet to be started, or nil. It is
// scheduled as its parent is, if it has one.
func (p *process) newThread(id abi.TaskID, parent *thread, affinity abi.CPUSet) *thread {
	spec := kernel.Spec{Name: p.name, Space: &p.space.Translation, News: &p.news, Tier: p.tier, PID: p.pid, ID: id, Affinity: affinity}
	if parent != nil {
		attributes, ok := parent.Status().Attributes.ForChild()
		if !ok {
			return nil
		}
		spec.Attributes, spec.Parent = attributes, &parent.Task
	}
	for {
		finished := exits.finished.Load()
		err := unix.ENOMEM
		if t := mem.New[thread](p.tier); t != nil {
			spec.Body, spec.Program = t, t
			if err = t.Init(&spec); err == 0 {
				t.process = p.hold()
				return t
			}
			mem.Delete(t)
		}
		switch {
		case err == unix.EAGAIN:
			explain(tooManyTasks)
			return nil
		case parent == nil || !parent.awaitMemory(forCall, finished):
			explain(noMemoryForThread)
			return nil
		}
	}
}

// threadOf returns the thread that t is, or nil if it is a kernel task.
func threadOf(t *kernel.Task) *thread {
	found, _ := t.Body().(*thread)
	return found
}

// start adds t to its program and runs it.
func (t *thread) start() {
	processLock.Lock()
	t.process.threads.Append(t, &t.link)
	t.noteRank()
	// It may have missed the news that its program is stopping or exiting.
	t.tell()
	processLock.Unlock()
	t.Start()
}

// Run implements kernel.Body.
func (t *thread) Run() { t.EnterUser() }

// Release implements kernel.Body.
func (t *thread) Release() {
	p := t.process
	if t != p.first {
		mem.Delete(t)
	}
	p.drop()
}

// clone(flags, stack, ...) starts a thread. There is no fork.
func (t *thread) clone(a *args) (uintptr, errno) {
	const thread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
	flags, stack, tls := a[0], a[1], a[cloneTLSArgument]
	switch {
	case flags&unix.CLONE_THREAD == 0:
		return 0, unix.ENOSYS
	case flags&^(unix.CLONE_SYSVSEM|unix.CLONE_SETTLS) != thread:
		return 0, unix.EINVAL
	case flags&unix.CLONE_SETTLS != 0 && !arch.IsUser(tls, 0):
		return 0, unix.EPERM
	}
	child := t.process.newThread(0, t, t.Status().Affinity)
	if child == nil {
		return 0, unix.EAGAIN
	}
	child.blocked = t.blocked
	context := child.Context()
	context.CloneUser()
	if flags&unix.CLONE_SETTLS != 0 {
		context.SetThreadPointer(tls)
	}
	*context.UserFrame().Result() = 0
	if stack != 0 {
		context.UserFrame().SP = stack
	}
	id := child.ID()
	child.start()
	return uintptr(id), 0
}

// exit(status) ends the thread, and with the last one the program.
func (t *thread) exit(a *args) (uintptr, errno) {
	t.die(exited(a[0]))
	return 0, 0
}

// die ends t, the caller. The status counts only if t is the last thread of a
// program that has none yet.
func (t *thread) die(status waitStatus) {
	p := t.process
	t.abandonLocks()
	t.LeaveSpace()

	processLock.Lock()
	t.expedite() // once it is off the list, nothing else can
	p.threads.Remove(&t.link)
	p.reshuffles++
	if p.lastFavoured == t {
		p.lastFavoured = nil
	}
	p.retired.add(t)
	last := p.threads.Len() == 0
	if last {
		p.beginExit(status)
	}
	p.passOnNews()
	processLock.Unlock()

	if last {
		p.end(t)
	}
	t.Exit()
}

// gettid() returns the thread's id.
func (t *thread) gettid(*args) (uintptr, errno) { return uintptr(t.ID()), 0 }

// prctl(option, ...) fails with EINVAL, the one error after which Go does not ask
// again.
func (t *thread) prctl(*args) (uintptr, errno) { return 0, unix.EINVAL }
