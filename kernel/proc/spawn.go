//go:build linux

package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A process begins in one of three ways: Start makes the first, Spawn is the shell's, and Vfork is os/exec's.

// A Boot is what the first process starts from.
type Boot struct {
	Command   []byte        // a packed abi.Command
	Time      time.Duration // when the uptime was 0, since 1970
	WakeEarly bool
	// RuntimeFor returns the Runtime for a new process that runs an executable file, or nil.
	RuntimeFor func(file []byte, tier mem.Tier) Runtime
	// Finish is called when the first process has ended, with the status that a shell would
	// give. It does not return.
	Finish func(status uint8)
}

var (
	finish     func(status uint8)
	runtimeFor func(file []byte, tier mem.Tier) Runtime
)

// Start starts the first process, on the console. The file systems must be mounted.
func Start(boot *Boot) {
	wakeEarly, finish, runtimeFor = boot.WakeEarly, boot.Finish, boot.RuntimeFor
	buildVDSO(boot.Time)

	var c command
	var p *Process
	err := c.parse(commandSource{kernel: boot.Command})
	if err == 0 {
		p, err = newProgram(nil, &c, mem.Vital)
	}
	if err == 0 {
		for fd, f := range vfs.OpenConsole(signalFirstProcess) {
			p.files.Replace(vfs.FD(fd), f, false)
		}
		err = p.addFirstThread(kernel.FirstProgram, nil, c.Affinity)
	}
	switch err {
	case 0:
	case unix.ENOMEM, unix.EAGAIN:
		kernel.Fatalf("too little memory to start %s", c.lastPath)
	default:
		kernel.Fatalf("cannot start %s: it is missing from the image, or not a static executable for this machine (errno %d)", c.lastPath, int(err))
	}
	c.release()
	p.keepsTree, p.group, p.umask = true, p.pid, 0o022
	p.coreLimit.Max = unix.RLIM_INFINITY
	p.first.Context().InitUser(p.entry, p.sp)
	p.list()
	was := arch.DisableInterrupts() // either task may keep the boot from running again
	p.first.start()
	net.TakeFrames()
	was.Restore()
}

// newProgram returns a process for a command, which has neither descriptors nor a thread. parent may be nil.
func newProgram(parent *Thread, c *command, tier mem.Tier) (*Process, unix.Errno) {
	var im image
	if err := parent.load(&im, c, tier); err != 0 {
		return nil, err
	}
	p, err := newProcess(parent, &im, c.dir.Ref(), tier)
	if err == 0 && c.Affinity&kernel.Online() == 0 {
		p.discard()
		return nil, unix.EINVAL
	}
	return p, err
}

// newProcess takes over an image and a reference to a directory, even if it fails.
func newProcess(parent *Thread, im *image, dir vfs.Inode, tier mem.Tier) (*Process, unix.Errno) {
	for {
		finished := exits.finished.Load()
		if p := mem.New[Process](tier); p != nil {
			p.image, p.dir, p.tier = *im, dir, tier
			p.files.Init(tier)
			return p, 0
		}
		if parent == nil || !parent.awaitMemory(forCall, finished) {
			im.discard()
			dir.Unref()
			return nil, unix.ENOMEM
		}
	}
}

// discard frees an image that has never run.
func (im *image) discard() {
	im.release()
	if im.runtime != nil {
		im.runtime.Release()
	}
}

// discard frees a process that has never had a thread.
func (p *Process) discard() {
	p.files.CloseAll()
	p.dir.Unref()
	p.image.discard()
	mem.Delete(p)
}

// addFirstThread is the last step that can fail, and then it discards p. The thread must be started.
func (p *Process) addFirstThread(pid abi.TaskID, parent *Thread, affinity abi.CPUSet) unix.Errno {
	p.first = p.newThread(pid, parent, affinity)
	if p.first == nil {
		p.discard()
		return unix.EAGAIN
	}
	p.pid = p.first.ID()
	p.ref() // the parent's
	return 0
}

// Spawn starts a program as a child of t's process.
func (t *Thread) Spawn(r *abi.Spawn) unix.Errno {
	var c command
	defer c.release()
	if err := c.parse(commandSource{user: vm.Buffer{Address: r.Command, Len: uintptr(r.Len)}}); err != 0 {
		return err
	}
	child, err := t.addChild(func() (*Process, unix.Errno) {
		child, err := newProgram(t, &c, mem.Ordinary)
		if err != 0 {
			return nil, err
		}
		for fd, given := range r.Files {
			err = unix.EBADF
			if f := t.process.files.Get(vfs.FD(given)); f != nil {
				err = child.files.Replace(vfs.FD(fd), f, false)
			}
			if err != 0 {
				child.discard()
				return nil, err
			}
		}
		child.spawned, child.keepsTree, child.stopped = true, true, r.Stopped
		child.startsGroup = !r.Joins
		return child, child.addFirstThread(0, t, c.Affinity)
	})
	if err == 0 {
		r.PID = child.pid
		child.first.Context().InitUser(child.entry, child.sp)
		child.first.start()
	}
	return err
}

var (
	vforkWait      = kernel.Reason{Name: "vfork", State: abi.Sleeping}
	vforkWaitToEnd = kernel.Reason{Name: "vfork", State: abi.Uninterruptible}
)

// Vfork starts a child that runs in t's own memory, and on its stack. So t waits until
// the child has called exec, or has ended.
func (t *Thread) Vfork(o CloneOptions) (abi.TaskID, unix.Errno) {
	p := t.process
	child, err := t.addChild(func() (*Process, unix.Errno) {
		im := p.image
		im.space, im.executable, im.runtime = im.space.Ref(), im.executable.Ref(), nil
		child, err := newProcess(t, &im, p.Dir(), mem.Ordinary)
		if err != 0 {
			return nil, err
		}
		if err := p.files.CopyTo(&child.files); err != 0 {
			child.discard()
			return nil, err
		}
		return child, child.addFirstThread(0, t, t.Status().Affinity)
	})
	if err != 0 {
		return 0, err
	}
	pid := child.pid
	processLock.Lock()
	child.actions, child.vforkParent, t.vforkChild = p.actions, t, child
	processLock.Unlock()
	child.first.signalStack = t.signalStack
	t.startCopy(child.first, o)

	over := func() bool {
		processLock.Lock()
		defer processLock.Unlock()
		if p.exiting || p.replacing { // t will not use its stack again
			t.endVfork()
		}
		return t.vforkChild == nil
	}
	// It can stop meanwhile, but a signal's handler must wait.
	if kernel.Interruptibly(func() kernel.Outcome { return t.Await(&vforkWait, abi.Never, over) }) != 0 {
		t.Await(&vforkWaitToEnd, abi.Never, over)
	}
	return pid, 0
}

// endVfork lets t go on, if it is waiting in Vfork. t may be nil. processLock is held.
func (t *Thread) endVfork() {
	if t != nil && t.vforkChild != nil {
		t.vforkChild.vforkParent, t.vforkChild = nil, nil
		t.Wake()
	}
}
