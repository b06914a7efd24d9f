//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/ring"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

type pipeBuffer [64 << 10]byte

// pipeChunk is PIPE_BUF: a write of no more is never split or mixed with another.
const pipeChunk = 4096

// A pipe carries bytes from one end to the other.
type pipe struct {
	reader, writer pipeEnd
	buffer         *pipeBuffer
	ends           atomic.Int32 // those that are not done with it

	lock   kernel.Lock
	data   ring.Ring
	broken bool // an end has closed
}

type pipeEnd struct {
	file
	pipe *pipe
	peer *file
}

// pipe2(fds, flags) opens a pipe that holds 64 KiB.
func (t *thread) pipe2(a *args) (uintptr, errno) {
	var fds [2]int32
	flags, files := a.int(1), &t.process.files
	if flags&^(unix.O_CLOEXEC|unix.O_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	if err := vm.Store(a[0], &fds); err != 0 {
		return 0, err
	}
	p := newPipe(flags, t.process.tier)
	if p == nil {
		return 0, unix.ENOMEM
	}
	reader, err := files.add(&p.reader.file, 0, flags&unix.O_CLOEXEC != 0)
	if err != 0 {
		p.writer.drop()
		return 0, err
	}
	writer, err := files.add(&p.writer.file, 0, flags&unix.O_CLOEXEC != 0)
	if err != 0 {
		files.replace(int(reader), nil, false)
		return 0, err
	}
	fds = [2]int32{int32(reader), int32(writer)}
	return 0, vm.Store(a[0], &fds)
}

func newPipe(flags int, tier mem.Tier) *pipe {
	p := mem.New[pipe](tier)
	if p == nil {
		return nil
	}
	if p.buffer = mem.New[pipeBuffer](tier); p.buffer == nil {
		mem.Delete(p)
		return nil
	}
	p.data = ring.Over(p.buffer[:])
	p.ends.Store(2)
	p.reader.pipe, p.reader.peer = p, &p.writer.file
	p.writer.pipe, p.writer.peer = p, &p.reader.file
	p.reader.open(&p.reader, flags|unix.O_RDONLY)
	p.writer.open(&p.writer, flags|unix.O_WRONLY)
	return p
}

func (e *pipeEnd) read(t *thread, b vm.Buffer) (total uintptr, err errno) {
	var chunk [pipeChunk]byte
	for p := e.pipe; b.Len > 0 && err == 0; {
		part := b.Fit(chunk[:])
		if b.First(uintptr(len(part))).FaultIn(arch.Write) != 0 {
			err = unix.EFAULT
			break
		}
		p.lock.Lock()
		n, broken := p.data.Read(part), p.broken
		p.lock.Unlock()
		if n == 0 && !broken {
			err = unix.EAGAIN
		} else {
			total, err = total+uintptr(n), b.Put(part[:n])
		}
		if n < len(part) {
			break
		}
	}
	if total == 0 {
		return 0, err
	}
	e.peer.notify()
	return total, 0
}

func (e *pipeEnd) write(t *thread, b vm.Buffer) (uintptr, errno) {
	var chunk [pipeChunk]byte
	part, p := b.Fit(chunk[:]), e.pipe
	if err := b.Take(part); err != 0 {
		return 0, err
	}
	p.lock.Lock()
	broken, fits := p.broken, p.data.Room() >= len(part)
	if !broken && fits {
		p.data.Write(part)
	}
	p.lock.Unlock()

	switch {
	case broken:
		t.signalThread(t, unix.SIGPIPE, true)
		return 0, unix.EPIPE
	case !fits:
		return 0, unix.EAGAIN
	}
	e.peer.notify()
	return uintptr(len(part)), 0
}

func (e *pipeEnd) poll() uint32 {
	p := e.pipe
	p.lock.Lock()
	defer p.lock.Unlock()
	if e == &p.reader {
		return flagIf[uint32](p.data.Len() > 0, unix.EPOLLIN) | flagIf[uint32](p.broken, unix.EPOLLHUP)
	}
	return flagIf[uint32](p.data.Room() >= pipeChunk, unix.EPOLLOUT) | flagIf[uint32](p.broken, unix.EPOLLERR)
}

func (e *pipeEnd) release() {
	p := e.pipe
	p.lock.Lock()
	p.broken = true
	p.lock.Unlock()
	e.peer.notify()
	if p.ends.Add(-1) == 0 {
		mem.Delete(p.buffer)
		mem.Delete(p)
	}
}
