//go:build linux

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
	"github.com/lagom-os/lagom/rq"
)

// An exec has two halves. The caller loads the new image beside the old, which may fail and then
// changes nothing. Then every thread exits but the first, which takes over the image and the caller's
// settings. It must be the first, because a process's id is that thread's.

// A successor is an image that is about to take a process over.
type successor struct {
	image
	// Of the thread that called exec.
	caller     abi.TaskID
	blocked    SignalSet
	attributes rq.Attributes
	affinity   abi.CPUSet
	group      abi.GroupPath
}

// Exec is execve(2), for the addresses of its two vectors. If it succeeds, t
// never gets back to the program that called it.
func (t *Thread) Exec(program vfs.Inode, name abi.Name, arguments, environment uintptr) unix.Errno {
	p := t.process
	c := command{program: program, name: name}
	if err := c.readVectors(arguments, environment); err != 0 {
		return err
	}
	s := t.Status()
	next := successor{caller: t.ID(), blocked: t.blocked, attributes: s.Attributes, affinity: s.Affinity, group: t.GroupPath()}
	if err := t.load(&next.image, &c, p.tier); err != 0 {
		return err
	}
	processLock.Lock()
	possible := !p.exiting && !p.replacing && p.first.link.Listed()
	if possible {
		p.replacing, p.successor = true, next
		p.tellAll()
		t.SetSignalPending()
	}
	processLock.Unlock()
	if !possible {
		next.discard()
		return unix.EAGAIN
	}
	return 0
}

var execWait = kernel.Reason{Name: "exec", State: abi.Uninterruptible}

// takeOver is the second half. t is its process's first thread, on its way to user mode.
func (t *Thread) takeOver() {
	p := t.process
	t.leaveProgram()
	t.Await(&execWait, abi.Never, func() bool {
		processLock.Lock()
		defer processLock.Unlock()
		return p.threads.Len() == 1
	})
	if p.runtime != nil {
		p.runtime.ProcessEnds()
	}
	next, old := &p.successor, p.image
	t.EnterSpace(&next.space.Translation, next.name)
	if next.caller != t.ID() {
		t.MoveTo(next.group.Bytes())
		t.SetAffinity(next.affinity)
		t.Configure(func(a *rq.Attributes) { *a = next.attributes })
	}
	withProcess(p.pid, func(*Process) { t.swapImage() })

	old.discard()
	p.files.Exec()
	t.SetName(abi.Name{})
	t.SetAlarm(0)
	t.signalStack, t.Polls, t.hasComm, t.restarting = SignalStack{}, Polls{}, false, false
	t.RuntimeData.Store(0)
	t.toPreempt.Store(0)
	t.pi.exiting.Store(false)
	t.Context().InitUser(p.entry, p.sp)
	t.Context().SetThreadPointer(0)
}

// swapImage is called under the task table's lock and processLock, which is what lets others look at an image.
func (t *Thread) swapImage() {
	p := t.process
	p.leaveImage()
	p.image, p.replacing, p.hasExeced = p.successor.image, false, true
	p.profiling, t.timers, t.blocked = TimerSetting{}, cpuTimers{}, p.successor.blocked
	for i := range p.actions {
		if p.actions[i].handler != ignoreAction {
			p.actions[i] = SignalAction{}
		}
	}
	t.noteRank()
	if !p.exiting && !p.stopped {
		t.expedited = false
		t.Restore()
	}
}

// leaveImage notes what p's memory has cost, unless that was its parent's, who may now go on. processLock is held.
func (p *Process) leaveImage() {
	if p.ownsImage() {
		p.exitedUsage.add(memoryUsage(p.space))
	}
	p.vforkParent.endVfork()
}

func (p *Process) ownsImage() bool { return p.spawned || p.hasExeced || p.pid == kernel.FirstProgram }

func memoryUsage(s *vm.Space) Usage {
	u := s.Usage()
	return Usage{Faults: u.Faults, PeakMemory: u.Peak}
}
