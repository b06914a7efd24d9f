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
	data   ring.Ring
	broken bool // an end has closed
}

// read returns 0 and no error at the end of the data.
func (p *pipeBuffer) read(b vm.Buffer) (uintptr, unix.Errno) {
	if p.data.Len() == 0 && !p.broken {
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
	case p.broken:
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
	return eventsIf(p.data.Len() > 0, Readable) | eventsIf(p.broken, HungUp)
}

func (p *pipeBuffer) writerEvents() kernel.Events {
	return eventsIf(p.data.Room() >= pipeChunk, Writable) | eventsIf(p.broken, Failed)
}

// A pipe carries bytes from one end to the other.
type pipe struct {
	reader, writer pipeEnd
	storage        *[pipeSize]byte
	ends           atomic.Int32 // those that have not been released

	lock   kernel.Lock
	buffer pipeBuffer
}

type pipeEnd struct {
	File
	pipe *pipe
}

var pipes mem.Cache[pipe]

// NewPipe opens the two ends of a pipe. Of the flags, only O_NONBLOCK counts.
func NewPipe(flags int, tier mem.Tier) (reader, writer *File, err unix.Errno) {
	p := pipes.New(tier)
	if p == nil {
		return nil, nil, unix.ENOMEM
	}
	p.storage = mem.New[[pipeSize]byte](tier)
	if p.storage == nil {
		pipes.Delete(p)
		return nil, nil, unix.ENOMEM
	}
	p.buffer.data = ring.Over(p.storage[:])
	p.ends.Store(2)
	p.reader.pipe, p.writer.pipe = p, p
	p.reader.init(&p.reader, flags&unix.O_NONBLOCK|unix.O_RDONLY)
	p.writer.init(&p.writer, flags&unix.O_NONBLOCK|unix.O_WRONLY)
	return &p.reader.File, &p.writer.File, 0
}

func (e *pipeEnd) Read(b vm.Buffer) (total uintptr, err unix.Errno) {
	p := e.pipe
	for more := true; more; {
		var n uintptr
		p.lock.Lock()
		held := uintptr(p.buffer.data.Len())
		n, err = p.buffer.read(b)
		p.lock.Unlock()

		if err == unix.EFAULT { // perhaps only because interrupts were off
			more = b.First(min(held, pipeChunk)).FaultIn(arch.Write) == 0
			continue
		}
		total, b = total+n, b.After(n)
		more = n < held && b.Len > 0
	}
	if total == 0 {
		return 0, err
	}
	// Every read notifies, even of a pipe that was not full. That is how the shell
	// learns that a program has taken its line.
	p.writer.queue.Notify(Writable)
	return total, 0
}

func (e *pipeEnd) Write(b vm.Buffer) (uintptr, unix.Errno) {
	p := e.pipe
	for {
		p.lock.Lock()
		n, err := p.buffer.write(b)
		p.lock.Unlock()
		if err == 0 {
			p.reader.queue.Notify(Readable)
		}
		if err != unix.EFAULT || b.First(pipeChunk).FaultIn(arch.Read) != 0 {
			return n, err
		}
	}
}

func (e *pipeEnd) Poll() kernel.Events {
	p := e.pipe
	p.lock.Lock()
	defer p.lock.Unlock()
	if e == &p.reader {
		return p.buffer.readerEvents()
	}
	return p.buffer.writerEvents()
}

func (e *pipeEnd) Memory() uint64 { return pipeSize / 2 }

func (e *pipeEnd) Release() {
	p := e.pipe
	p.lock.Lock()
	p.buffer.broken = true
	p.lock.Unlock()
	p.reader.queue.Notify(HungUp)
	p.writer.queue.Notify(Failed)
	if p.ends.Add(-1) == 0 {
		mem.Delete(p.storage)
		pipes.Delete(p)
	}
}
