//go:build linux

package linux

import (
	"cmp"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/mem"
	"github.com/lagom-os/lagom/kernel"
)

// A page fault cannot be refused, so when memory runs out something must end. It is the
// largest job, since the one that faults may be a bystander. A job is a child of the first
// program, with all its descendants. The first program goes only if there is none.

// exits counts programs. While the two differ, memory is on its way back.
var exits struct {
	begun    uint64 // guarded by processLock
	finished atomic.Uint64
}

// awaitMemory follows a fault that found none, at a time when so many exits had
// finished. It reports whether to try again; if not, t's own program is ending.
func (t *thread) awaitMemory(finished uint64) bool {
	processLock.Lock()
	exiting, noneComing := t.process.exiting, exits.begun == finished
	processLock.Unlock()
	switch {
	case exiting:
		return false
	case noneComing:
		evictLargest(finished)
	default:
		kernel.Sleep(time.Millisecond)
	}
	return true
}

// evictLargest ends a job, unless programs end while it chooses.
func evictLargest(begun uint64) {
	victim, size, ok := largestJob()
	if !ok {
		return
	}
	defer victim.drop()
	processLock.Lock()
	ended := exits.begun == begun && victim.condemn(unix.SIGKILL)
	processLock.Unlock()
	if ended {
		total, _ := mem.Usage()
		victim.report("was ended", "out of memory (it had %d MiB, and the machine has %d MiB for programs)", size>>20, total>>20)
	}
}

// largestJob returns its root, held. It fails if a program is collected just as it is looked at.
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

// size returns about how many bytes p takes.
func (p *process) size() uint64 {
	size := uint64(unsafe.Sizeof(*p))
	processLock.Lock()
	if !p.exiting {
		size += p.space.Size() + uint64(p.threads.Len())*(arch.PageSize+arch.StackSize)
	}
	processLock.Unlock()
	for fd := range abi.MaxFiles {
		if f := p.files.get(fd); f != nil {
			size += f.size()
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
