package vm

import (
	"syscall"

	"github.com/lagom-os/lagom/arch"
)

// This file is for a PageCache that is the file itself.

// Zeros is a page of them, for reading.
var Zeros [arch.PageSize]byte

// Read fills b from an offset, as far as the file goes, and returns how much it read.
func (c *PageCache) Read(b Buffer, offset int64) (total uintptr, err syscall.Errno) {
	for b.Len > 0 && err == 0 {
		c.lock.Lock()
		if offset >= c.size {
			c.lock.Unlock()
			break
		}
		part := b.First(min(restOfPage(offset), uintptr(c.size-offset)))
		data := Zeros[:]
		if p := c.find(offset); p != nil {
			data = p.at(offset)
		}
		copied := b.Put(part.Fit(data)) == 0
		c.lock.Unlock()

		if copied {
			total, offset = total+part.Len, offset+int64(part.Len)
		} else {
			err = part.FaultIn(arch.Write)
		}
	}
	return total, err
}

// Write stores b at an offset, and extends the file if need be. It returns how much it wrote, and why it stopped.
func (c *PageCache) Write(b Buffer, offset int64) (total uintptr, err syscall.Errno) {
	for b.Len > 0 && err == 0 {
		part := b.First(restOfPage(offset))
		present, copied := c.writePage(part, offset)
		switch {
		case !present:
			copied, err = c.writeNewPage(part, offset)
		case !copied:
			err = part.FaultIn(arch.Read)
		}
		if copied {
			b, total, offset = b.After(part.Len), total+part.Len, offset+int64(part.Len)
		}
	}
	return total, err
}

func (c *PageCache) writePage(b Buffer, offset int64) (present, copied bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	p, end := c.find(offset), offset+int64(b.Len)
	if p == nil {
		return false, false
	}
	if offset > c.size {
		c.zero(c.size, offset) // a mapping can reach past the end
	}
	if b.Take(b.Fit(p.at(offset))) != 0 {
		if end > c.size {
			c.zero(max(offset, c.size), end) // some of it may have been copied
		}
		return true, false
	}
	c.size = max(c.size, end)
	return true, true
}

// writeNewPage is writePage for a hole. It fills a page before anyone else can see that, so it clears only
// what b does not cover. If a page fault has filled the hole meanwhile, it writes nothing.
func (c *PageCache) writeNewPage(b Buffer, offset int64) (written bool, err syscall.Errno) {
	p, err := c.newPage(offset)
	if err != 0 {
		return false, err
	}
	data, end := p.at(p.offset), offset+int64(b.Len)
	clear(data[:offset-p.offset])
	clear(data[end-p.offset:])
	err = b.Take(data[offset-p.offset : end-p.offset])

	c.lock.Lock()
	written = err == 0 && c.find(offset) == nil
	if written {
		if end > c.size {
			c.setSize(end)
		}
		c.insert(p)
	}
	c.lock.Unlock()
	if !written {
		c.free(p)
	}
	return written, err
}

// Allocate fills the holes in a stretch, and leaves the file's size alone.
func (c *PageCache) Allocate(start, end int64) (err syscall.Errno) {
	for at := pageStart(start); at < end && err == 0; {
		c.lock.Lock()
		present := c.find(at) != nil
		c.lock.Unlock()
		if present {
			at += arch.PageSize
		} else {
			err = c.bringIn(at, true)
		}
	}
	return err
}

// Punch makes a stretch read as zeros, and frees the pages that lie wholly in it.
func (c *PageCache) Punch(start, end int64) {
	c.lock.Lock()
	c.zero(start, end)
	c.zero(max(pageStart(end), start), end)
	c.lock.Unlock()
	c.drop(pageEnd(start), pageStart(end), true)
}

// NextData returns the first offset from the given one on that is not in a hole, or else the file's size.
func (c *PageCache) NextData(offset int64) int64 {
	c.lock.Lock()
	defer c.lock.Unlock()
	if p := c.from(offset); p != nil {
		return min(max(p.offset, offset), c.size)
	}
	return c.size
}

// NextHole returns the first that is in one, or else the file's size.
func (c *PageCache) NextHole(offset int64) int64 {
	for {
		c.lock.Lock()
		size, present := c.size, c.find(offset) != nil
		c.lock.Unlock()
		if !present {
			return min(offset, size)
		}
		offset = pageStart(offset) + arch.PageSize
	}
}
