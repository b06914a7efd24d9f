//go:build linux

package linux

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

// A page fault cannot be refused, and Go does not survive being refused a thread, so when
// memory runs out something must end. It is the largest job, since whoever asks may be a
// bystander. A job is a child of the first program, with all its descendants.

// A need is what memory is wanted for.
type need uint8

const (
	forCall  need = iota // if there is no job to end, it fails
	forFault             // then the first program ends
)

// exits counts programs. While the two differ, memory is on its way back.
var exits struct {
	begun    uint64 // guarded by processLock
	finished atomic.Uint64
	choosing atomic.Int32 // threads that are looking for the largest job
	changed  kernel.Event
}

var memoryWait = kernel.Reason{Name: "memory", State: abi.Uninterruptible}

// awaitMemory follows a want of it, at a time when so many exits had finished.
// It reports whether to try again.
func (t *thread) awaitMemory(n need, finished uint64) bool {
	var exiting, chooses bool
	exits.changed.Await(&memoryWait, abi.Never, func() bool {
		processLock.Lock()
		defer processLock.Unlock()
		// One thread chooses for all, but it may be starved, so the first program does not count on it.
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
	again := evictLargest(n, finished)
	exits.choosing.Add(-1)
	exits.changed.Signal()
	return again
}

// evictLargest ends a job, unless programs end while it chooses. It reports false if there is none.
func evictLargest(n need, begun uint64) bool {
	victim, size, ok := largestJob()
	if !ok {
		return true
	}
	defer victim.drop()
	if victim.pid == kernel.FirstProgram && n == forCall {
		return false
	}
	processLock.Lock()
	ended := exits.begun == begun && victim.condemn(unix.SIGKILL)
	processLock.Unlock()
	if ended {
		total, _ := mem.Usage()
		victim.report("was ended", "out of memory (it had %d MiB, and the machine has %d MiB for programs)", size>>20, total>>20)
	}
	return true
}

// largestJob returns its root or else the first program, held. It fails if a program
// is collected just as it is looked at.
func largestJob() (largest *process, most uint64, ok bool) {
	withProgram(kernel.FirstProgram, func(first *process) { largest = first.hold() })
	root, p := largest.hold(), largest.hold()
	firstSize, size := p.size(), uint64(0)
	for {
		processLock.Lock()
		next, lost := p.nextInTree()
		startsJob := next != nil && next.parent.pid == kernel.FirstProgram
		processLock.Unlock()
		if p.drop(); next == nil {
			if root.drop(); lost {
				largest.drop()
			}
			return largest, cmp.Or(most, firstSize), !lost
		}
		if p = next; startsJob {
			root.drop()
			root, size = p.hold(), 0
		}
		if size += p.size(); size > most {
			largest.drop()
			largest, most = root.hold(), size
		}
	}
}

// nextInTree returns, held, the program after p in a walk that takes parents before their
// children. The way is lost if p has been collected. processLock is held.
func (p *process) nextInTree() (next *process, lost bool) {
	for next = p.children.First(); next == nil && p.parent != nil; p = p.parent {
		next = p.asChild.Next()
	}
	if next == nil {
		return nil, p.pid != kernel.FirstProgram
	}
	return next.hold(), false
}

// size returns about how many bytes the end of p's job would free of p's.
func (p *process) size() (size uint64) {
	processLock.Lock()
	if !p.exiting {
		size = p.space.Size() + uint64(p.threads.Len())*(arch.PageSize+arch.StackSize) + uint64(p.children.Len())*uint64(unsafe.Sizeof(*p))
	}
	processLock.Unlock()
	for fd := p.files.nextOpen(0); fd < abi.MaxFiles; fd = p.files.nextOpen(fd + 1) {
		if f := p.files.get(fd); f != nil {
			size += f.size() / uint64(max(f.holds.Load()-1, 1)) // its descriptors share it
			f.drop()
		}
	}
	return size
}

func (f *file) size() uint64 {
	switch o := f.object.(type) {
	case *pipeEnd:
		return uint64(len(o.pipe.buffer)) / 2
	case *epoll:
		epollLock.Lock()
		defer epollLock.Unlock()
		return uint64(1+o.all.Len()) * arch.PageSize
	}
	return arch.PageSize
}
