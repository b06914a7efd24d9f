//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A FIFO is a name for a pipe, which lasts while any of its ends is open.

var fifoWait = kernel.Reason{Name: "fifo", State: abi.Sleeping}

// openFIFO waits until the other end has been opened too, unless it opens both or must not block.
func (n Inode) openFIFO(flags int, tier mem.Tier) (*File, unix.Errno) {
	if flags&unix.O_ACCMODE > unix.O_RDWR {
		return nil, unix.EINVAL
	}
	e := pipeEnds.New(tier)
	if e == nil {
		return nil, unix.ENOMEM
	}
	p := n.joinPipe(tier)
	if p == nil {
		pipeEnds.Delete(e)
		return nil, unix.ENOMEM
	}
	opens, buffer := e.attach(p, flags)
	e.inode = n.Ref()

	var err unix.Errno
	other, others := unix.O_WRONLY, buffer.writers
	if e.access == unix.O_WRONLY {
		other, others = unix.O_RDONLY, buffer.readers
	}
	p.opened.Notify(kernel.AnyEvent)
	switch blocks := flags&unix.O_NONBLOCK == 0; {
	case others > 0:
	case blocks:
		err = kernel.Interruptibly(func() kernel.Outcome {
			return p.opened.Await(kernel.AnyEvent, &fifoWait, abi.Never, func() bool {
				p.lock.Lock()
				defer p.lock.Unlock()
				return p.opens[other] != opens[other] // though it may have closed again
			})
		})
	case e.access == unix.O_WRONLY:
		err = unix.ENXIO
	}
	if err != 0 {
		e.Unref()
		return nil, err
	}
	return &e.File, 0
}

// joinPipe counts one more end of a FIFO's pipe, which it makes if need be. It returns nil if memory has run out.
func (n Inode) joinPipe(tier mem.Tier) *pipe {
	u := n.refUse(tier)
	if u == nil {
		return nil
	}
	useLock.Lock()
	if u.pipe == nil {
		u.pipe = newPipe(tier)
	}
	p := u.pipe
	if p != nil {
		p.use = u
		p.ends++
	}
	useLock.Unlock()
	if p == nil {
		u.unref()
	}
	return p
}
