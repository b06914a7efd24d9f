//go:build linux

package vfs

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/ring"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A pipe copies straight between a program's buffer and its own, a page at most at a time,
// under a spin lock. A sleeping lock would allow longer copies, but then a starved job
// could hold it and so hang the shell, which reads that job's output.

const (
	pipeSize = 64 << 10
	// pipeChunk is PIPE_BUF: a write of no more is never split, or mixed with another.
	pipeChunk = 4096
)

// A pipeBuffer is a pipe without its lock and its waiting. Each step moves a chunk at most.
// One that fails, with EFAULT too, has changed nothing.
type pipeBuffer struct {
	data             ring.Ring
	readers, writers int // ends that are open
}

// read returns 0 and no error at the end of the data.
func (p *pipeBuffer) read(b vm.Buffer) (uintptr, unix.Errno) {
	if p.data.Len() == 0 && p.writers > 0 {
		return 0, unix.EAGAIN
	}
	n := min(p.data.Len(), int(min(b.Len, pipeChunk)))
	first, wrapped := p.data.Oldest(n)
	if b.Put(first) != 0 || len(wrapped) > 0 && b.Put(wrapped) != 0 {
		return 0, unix.EFAULT
	}
	p.data.Drop(n)
	return uintptr(n), 0
}

// write takes the whole of b's first chunk, or none of it.
func (p *pipeBuffer) write(b vm.Buffer) (uintptr, unix.Errno) {
	n := int(min(b.Len, pipeChunk))
	switch {
	case p.readers == 0:
		return 0, unix.EPIPE
	case p.data.Room() < n:
		return 0, unix.EAGAIN
	}
	first, wrapped := p.data.Vacant(n)
	if b.Take(first) != 0 || len(wrapped) > 0 && b.Take(wrapped) != 0 {
		return 0, unix.EFAULT
	}
	p.data.Keep(n)
	return uintptr(n), 0
}

func (p *pipeBuffer) readerEvents() kernel.Events {
	return eventsIf(p.data.Len() > 0, Readable) | eventsIf(p.writers == 0, HungUp)
}

func (p *pipeBuffer) writerEvents() kernel.Events {
	return eventsIf(p.data.Room() >= pipeChunk, Writable) | eventsIf(p.readers == 0, Failed)
}

// A pipe carries bytes from its writing ends to its reading ends. Only a FIFO's has more than one of each.
type pipe struct {
	storage *[pipeSize]byte
	use     *use // a FIFO's
	ends    int  // that have not been released; guarded by useLock
	// Where the ends wait, by their access mode. With a single queue, each write would stir the writer's epoll.
	queues [unix.O_RDWR + 1]kernel.WaitQueue
	opened kernel.WaitQueue // where a FIFO's first end waits for the other

	lock   kernel.Lock
	buffer pipeBuffer
	dry    atomic.Bool               // a read would be EAGAIN; it is read without the lock
	opens  [unix.O_WRONLY + 1]uint32 // counts every reader there has been, and every writer

	// A read stirs the writers only while these differ. A flag would not do: a reader that had cleared it
	// could be preempted before it told them, and the next reader would not.
	owed uint32 // counts the reads of a full pipe, and the times that someone has asked how much is unread
	paid atomic.Uint32
}

type pipeEnd struct {
	File
	pipe *pipe
	// The writers that there had been, if it was opened to read when there was none. It has not hung up until the next.
	writersBefore uint32
	early         bool
}

var (
	pipes    mem.Cache[pipe]
	pipeEnds mem.Cache[pipeEnd]
)

func newPipe(tier mem.Tier) *pipe {
	p := pipes.New(tier)
	if p == nil {
		return nil
	}
	storage := mem.TakePages(pipeSize/arch.PageSize, tier) // it need not be cleared
	if storage == 0 {
		pipes.Delete(p)
		return nil
	}
	p.storage = (*[pipeSize]byte)(storage.Pointer())
	p.buffer.data = ring.Over(p.storage[:])
	return p
}

func (p *pipe) free() {
	mem.Delete(p.storage)
	pipes.Delete(p)
}

// NewPipe opens the two ends of a pipe. Of the flags, only O_NONBLOCK counts.
func NewPipe(flags int, tier mem.Tier) (reader, writer *File, err unix.Errno) {
	p := newPipe(tier)
	if p == nil {
		return nil, nil, unix.ENOMEM
	}
	r, w := pipeEnds.New(tier), pipeEnds.New(tier)
	if r == nil || w == nil {
		for _, e := range [...]*pipeEnd{r, w} {
			if e != nil {
				pipeEnds.Delete(e)
			}
		}
		p.free()
		return nil, nil, unix.ENOMEM
	}
	p.ends = 2
	w.attach(p, flags&unix.O_NONBLOCK|unix.O_WRONLY)
	r.attach(p, flags&unix.O_NONBLOCK|unix.O_RDONLY)
	w.id = r.id
	return &r.File, &w.File, 0
}

// attach makes e an end of p, which has counted it. It returns how p then is.
func (e *pipeEnd) attach(p *pipe, flags int) (opens [2]uint32, buffer pipeBuffer) {
	e.init(e, flags)
	e.pipe, e.queue = p, &p.queues[e.access]
	p.lock.Lock()
	defer p.lock.Unlock()
	e.count(+1)
	e.early, e.writersBefore = p.buffer.writers == 0, p.opens[unix.O_WRONLY]
	return p.opens, p.buffer
}

// count adds e to its pipe's readers and writers, or takes it off. The lock is held.
func (e *pipeEnd) count(change int) {
	p := e.pipe
	if e.reads() {
		p.buffer.readers += change
		p.opens[unix.O_RDONLY] += uint32(max(change, 0))
	}
	if e.writes() {
		p.buffer.writers += change
		p.opens[unix.O_WRONLY] += uint32(max(change, 0))
	}
}

// notifyBothWays tells the ends that can both read and write, which only a FIFO has.
func (p *pipe) notifyBothWays(events kernel.Events) {
	if p.use != nil {
		p.queues[unix.O_RDWR].Notify(events)
	}
}

// unread also has the next read stir the writers. That is how the shell learns that a program has taken its line.
func (p *pipe) unread() int {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.owed++
	return p.buffer.data.Len()
}

func (e *pipeEnd) Read(b vm.Buffer) (uintptr, unix.Errno) {
	if e.pipe.dry.Load() { // Go tries a read before it waits, so half of all reads end here
		return 0, unix.EAGAIN
	}
	return e.pipe.read(b)
}

func (p *pipe) read(b vm.Buffer) (total uintptr, err unix.Errno) {
	var owed uint32
	for more := true; more; {
		var n uintptr
		p.lock.Lock()
		held := uintptr(p.buffer.data.Len())
		if held > pipeSize-pipeChunk {
			p.owed++
		}
		owed = p.owed
		n, err = p.buffer.read(b)
		p.dry.Store(n == held && p.buffer.writers > 0)
		p.lock.Unlock()

		total += n
		if err == unix.EFAULT { // perhaps only because interrupts were off
			more = b.First(min(held, pipeChunk)).FaultIn(arch.Write) == 0
		} else if more = n < held && n < b.Len; more {
			b = b.After(n)
		}
	}
	if total == 0 {
		return 0, err
	}
	if owed != p.paid.Load() {
		p.queues[unix.O_WRONLY].Notify(Writable)
		p.notifyBothWays(Writable)
		p.paid.Store(owed)
	}
	return total, 0
}

func (e *pipeEnd) Write(b vm.Buffer) (uintptr, unix.Errno) {
	p := e.pipe
	for {
		p.lock.Lock()
		n, err := p.buffer.write(b)
		p.dry.Store(false)
		p.lock.Unlock()
		if err == 0 {
			p.queues[unix.O_RDONLY].Notify(Readable)
			p.notifyBothWays(Readable)
		}
		if err != unix.EFAULT || b.First(pipeChunk).FaultIn(arch.Read) != 0 {
			return n, err
		}
	}
}

func (e *pipeEnd) Poll() (events kernel.Events) {
	p := e.pipe
	p.lock.Lock()
	switch {
	case e.access == unix.O_WRONLY:
		events = p.buffer.writerEvents()
	case e.access == unix.O_RDWR:
		events = p.buffer.readerEvents() | p.buffer.writerEvents()
	case e.early && e.writersBefore == p.opens[unix.O_WRONLY]:
		events = p.buffer.readerEvents() &^ HungUp
	default:
		events = p.buffer.readerEvents()
	}
	p.lock.Unlock()
	return events
}

func (e *pipeEnd) Memory() uint64 { return pipeSize / 2 }

func (e *pipeEnd) Release() {
	p, u := e.pipe, e.pipe.use
	p.lock.Lock()
	e.count(-1)
	p.dry.Store(false)
	p.lock.Unlock()
	p.queues[unix.O_RDONLY].Notify(HungUp)
	p.queues[unix.O_WRONLY].Notify(Failed)
	pipeEnds.Delete(e)

	useLock.Lock()
	p.ends--
	last := p.ends == 0
	if last && u != nil {
		u.pipe = nil
	}
	useLock.Unlock()
	if last {
		p.free()
	}
	if u != nil {
		u.unref()
	}
}

// PipeSize returns how much f holds, if it is a pipe.
func (f *File) PipeSize() (size int, isPipe bool) {
	_, isPipe = f.ops.(*pipeEnd)
	return pipeSize, isPipe
}

// PeekPipe copies the oldest bytes of a pipe to a buffer of the kernel's, and leaves them there.
func (f *File) PeekPipe(b vm.Buffer, waits bool) (n uintptr, err unix.Errno) {
	p := f.ops.(*pipeEnd).pipe
	for err = f.check(b, f.reads()); err == 0; err = f.await(Readable, &readWait) {
		p.lock.Lock()
		first, wrapped := p.buffer.data.Oldest(min(p.buffer.data.Len(), int(b.Len)))
		b.Put(first)
		b.Put(wrapped)
		ended := p.buffer.writers == 0
		p.lock.Unlock()
		if n = uintptr(len(first) + len(wrapped)); n > 0 || ended {
			break
		}
		if !waits {
			return 0, unix.EAGAIN
		}
	}
	return n, err
}
