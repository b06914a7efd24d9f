//go:build linux

package proc

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file lets any task look at any process, for /proc.

// Current returns the calling thread's process, or nil for a task of the kernel's.
func Current() *Process {
	if t := threadOf(kernel.Current()); t != nil {
		return t.process
	}
	return nil
}

// NextPID returns the lowest id of a process from pid on, or 0.
func NextPID(pid abi.TaskID) abi.TaskID {
	processLock.Lock()
	defer processLock.Unlock()
	if p := processFrom(pid); p != nil {
		return p.pid
	}
	return 0
}

// Inspect calls look with the process of that pid, and reports whether there is one. No lock is held,
// and the process may be ending meanwhile, or have ended.
func Inspect(pid abi.TaskID, look func(*Process)) bool {
	var found *Process
	withProcess(pid, func(p *Process) {
		if p.byPID.Listed() {
			found = p.ref()
		}
	})
	if found != nil {
		look(found)
		found.unref()
	}
	return found != nil
}

// A Description is how a process stands. Its state and its settings are those of its first thread.
type Description struct {
	First                  abi.Task
	Parent, Group, Session abi.TaskID
	SchedulerGroup         abi.GroupPath
	Threads                int
	Resident               uint64 // bytes
	Segments               vm.Range
	Arguments, Environment vm.Buffer
}

// Describe fills d.
func (p *Process) Describe(d *Description) {
	kernel.WithTask(p.pid, func(first *kernel.Task) {
		first.Describe(&d.First)
		d.SchedulerGroup = first.GroupPath()
	})
	d.Parent = p.ParentPID()
	processLock.Lock()
	defer processLock.Unlock()
	d.Group, d.Session, d.Threads = p.group, p.session, p.threads.Len()
	if !p.exiting {
		d.Resident, d.Segments, d.Arguments, d.Environment = p.space.Usage().Resident, p.segments, p.arguments, p.environment
	}
}

// Executable returns a reference to the file that p runs, or none if p is exiting.
func (p *Process) Executable() vfs.Inode {
	processLock.Lock()
	defer processLock.Unlock()
	if p.exiting {
		return vfs.Inode{}
	}
	return p.executable.Inode()
}

// Peek is vm.Space.Peek for p's memory.
func (p *Process) Peek(into []byte, address uintptr) int {
	processLock.Lock()
	defer processLock.Unlock()
	if p.exiting {
		return 0
	}
	return p.space.Peek(into[:min(len(into), arch.PageSize)], address)
}

// RegionAfter returns the first of p's regions that ends above an address, if there is one.
func (p *Process) RegionAfter(address uintptr) (vm.Region, bool) {
	processLock.Lock()
	defer processLock.Unlock()
	if p.exiting {
		return vm.Region{}, false
	}
	return p.space.RegionAfter(address)
}

// RegionName returns Linux's name for the region that starts at an address, if the kernel put it there.
func RegionName(start uintptr) string {
	switch start {
	case vdsoAddress:
		return "[vdso]"
	case stackTop - stackSize:
		return "[stack]"
	}
	return ""
}
