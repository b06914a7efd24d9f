//go:build linux

package proc

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// The out-of-memory (OOM) killer.
//
// A page fault cannot be refused, and Go does not survive being refused a thread, so when
// memory runs out something must end. It is the largest job, since whoever asks may be a
// bystander. A job is a child of the first process, with all its descendants.

// A need is what memory is wanted for.
type need uint8

const (
	forCall  need = iota // with no job to end, the call fails
	forFault             // with no job to end, the first process is ended
)

// exits counts processes that have begun to exit, and those that have freed their memory.
// While the two differ, memory is on its way back, and nothing more need be killed.
var exits struct {
	begun    uint64 // guarded by processLock
	finished atomic.Uint64
	choosing atomic.Int32 // threads that are looking for the largest job
	queue    kernel.WaitQueue
}

var memoryWait = kernel.Reason{Name: "memory", State: abi.Uninterruptible}

// awaitMemory follows a failed allocation. If some process is exiting it blocks until that
// has finished, and otherwise it kills a job. It reports whether to try again. finished is
// exits.finished from before the allocation, so that an exit in between is not missed.
func (t *Thread) awaitMemory(n need, finished uint64) bool {
	var exiting, chooses bool
	exits.queue.Await(kernel.AnyEvent, &memoryWait, abi.Never, func() bool {
		processLock.Lock()
		defer processLock.Unlock()
		// One thread chooses for all, but it may be starved, so the first process does not count on it.
		exiting = t.process.exiting
		chooses = !exiting && exits.begun == finished && (exits.choosing.Load() == 0 || t.process.pid == kernel.FirstProgram)
		if chooses {
			exits.choosing.Add(1)
		}
		return exiting || chooses || exits.finished.Load() != finished
	})
	if !chooses {
		return !exiting
	}
	mem.Reclaim()
	again := oomKill(n, finished)
	exits.choosing.Add(-1)
	exits.queue.Notify(kernel.AnyEvent)
	return again
}

// oomKill ends the largest job, unless another process begins to exit while it chooses.
// It reports false if there is nothing that it may end.
func oomKill(n need, begun uint64) bool {
	victim, size, ok := largestJob()
	if !ok {
		return true
	}
	defer victim.unref()
	if victim.pid == kernel.FirstProgram && n == forCall {
		return false
	}
	processLock.Lock()
	ended := exits.begun == begun && victim.beginAbort(unix.SIGKILL)
	victim.keepsTree = victim.keepsTree || ended
	processLock.Unlock()
	if ended {
		total, _ := mem.Usage()
		victim.report("was ended", "out of memory (it had %d MiB, and the machine has %d MiB for programs)", size>>20, total>>20)
	}
	return true
}

// largestJob returns a reference to that job's root, or to the first process if there are no
// jobs. It walks the tree without a lock, and fails if a process is reaped under its feet.
func largestJob() (largest *Process, most uint64, ok bool) {
	withProcess(kernel.FirstProgram, func(first *Process) { largest = first.ref() })
	root, p := largest.ref(), largest.ref()
	firstSize, size := p.size(), uint64(0)
	for {
		processLock.Lock()
		next, lost := p.nextInTree()
		startsJob := next != nil && next.parent.pid == kernel.FirstProgram
		processLock.Unlock()
		p.unref()
		if next == nil {
			root.unref()
			if lost {
				largest.unref()
			}
			return largest, cmp.Or(most, firstSize), !lost
		}
		p = next
		if startsJob {
			root.unref()
			root, size = p.ref(), 0
		}
		size += p.size()
		if size > most {
			largest.unref()
			largest, most = root.ref(), size
		}
	}
}

// nextInTree returns a reference to the process after p, in a walk that takes parents before
// their children. The way is lost if p has been reaped. processLock is held.
func (p *Process) nextInTree() (next *Process, lost bool) {
	for next = p.children.First(); next == nil && p.parent != nil; p = p.parent {
		next = p.asChild.Next()
	}
	if next == nil {
		return nil, p.pid != kernel.FirstProgram
	}
	return next.ref(), false
}

// size returns about how many bytes p accounts for in its job.
func (p *Process) size() (size uint64) {
	processLock.Lock()
	if !p.exiting {
		size = p.space.Usage().Resident + uint64(p.threads.Len())*(arch.PageSize+arch.StackSize) + uint64(p.children.Len())*uint64(unsafe.Sizeof(*p))
	}
	processLock.Unlock()
	return size + p.files.Memory()
}
