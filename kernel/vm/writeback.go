package vm

import (
	"syscall"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// This file is for a PageCache whose file is elsewhere. A clean page is mapped read-only, so
// that the first write to it faults, and makes it dirty.

// Update follows a write of p to the file, at an offset. It extends the file if need be.
func (c *PageCache) Update(p []byte, offset int64) {
	for len(p) > 0 {
		part := p[:min(uintptr(len(p)), restOfPage(offset))]
		end := offset + int64(len(part))
		c.lock.Lock()
		if end > c.size {
			c.setSize(end)
		}
		c.spoilFills(offset, end)
		if page := c.find(offset); page != nil {
			copy(page.at(offset), part)
		}
		c.lock.Unlock()
		p, offset = p[len(part):], end
	}
}

// Invalidate forgets the clean pages, after the file has been changed behind c's back.
func (c *PageCache) Invalidate() {
	c.lock.Lock()
	c.spoilFills(0, abi.MaxFileSize)
	c.lock.Unlock()
	c.drop(0, abi.MaxFileSize, false)
}

// Dirty reports whether WriteBack would have anything to do.
func (c *PageCache) Dirty() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.dirty > 0
}

// WriteBack calls store with a copy of each page that programs have written to, cut at the
// end of the file. The copy is made in room. It stops at the first error, and what has
// not been stored is left for the next call.
func (c *PageCache) WriteBack(room *[arch.PageSize]byte, store func(offset int64, data []byte) syscall.Errno) (err syscall.Errno) {
	if !c.Dirty() {
		return 0
	}
	c.eachUnclean(func(p *cachedPage) { c.setState(p, writing) }, func() bool { return true })
	c.unmap(0, abi.MaxFileSize) // a write from now on makes its page dirty again

	var page *cachedPage // it stays, since nothing else may change the file meanwhile
	var data []byte
	c.eachUnclean(func(p *cachedPage) {
		page, data = p, room[:min(max(c.size-p.offset, 0), arch.PageSize)]
		copy(data, p.at(p.offset))
	}, func() bool {
		err = store(page.offset, data)
		c.lock.Lock()
		if err == 0 && page.state == writing {
			c.setState(page, clean)
		}
		c.lock.Unlock()
		return err == 0
	})
	return err
}

// eachUnclean calls locked, and then unlocked without the lock, for each page that is
// not clean, until unlocked returns false.
func (c *PageCache) eachUnclean(locked func(*cachedPage), unlocked func() bool) {
	for at, more := int64(0), true; more; {
		c.lock.Lock()
		p := c.from(at)
		visits := p != nil && p.state != clean
		if visits {
			locked(p)
		}
		more = p != nil
		if more {
			at = p.offset + arch.PageSize
		}
		c.lock.Unlock()
		if visits {
			more = unlocked()
		}
	}
}
