package vm

import (
	"syscall"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A PageCache holds pages of one file, which programs can map. A file system embeds one in
// each inode, and uses it in one of two ways:
//
//   - The cache is the file. Read and Write do the work, and a missing page is a hole.
//   - The file is elsewhere, and the cache has only what has been mapped. The file system tells
//     it of each write with Update, and stores what programs have written with WriteBack.
//
// The cache owns its pages, and page tables only borrow them, so a page needs no count. Instead
// the cache knows its mappings, and takes a page out of all of them before it frees that.
// Bytes are copied under its spin lock, a page at a time, so a reader needs no other lock.
//
// The file system must not let two of the methods that change the file overlap: Write, Update,
// Resize, Allocate, Punch, Invalidate and WriteBack.
type PageCache struct {
	pager      Pager
	tracksDirt bool

	lock     arch.SpinLock
	size     int64
	pages    tree.Tree[cachedPage] // by offset
	count    int
	dirty    int                   // those that are not clean
	filling  list.List[cachedPage] // that the pager is working on, and are not yet in the tree
	mappings list.List[mapping]
}

// A Pager is the file system's side of one PageCache. Its methods are called with no spin lock
// held. NewPage, Fill, FreePage and MappingEnds may be called in a page fault, and so in any copy to or from a
// program: they must not wait for a lock that is held over such a copy.
type Pager interface {
	// NewPage returns a page that holds whatever it last held. Fill gives that the file's bytes at an offset, and zeros
	// past its end. After ENOMEM a page fault calls the OOM killer, and after any other error the program gets SIGBUS.
	NewPage() (arch.Phys, syscall.Errno)
	Fill(page arch.Phys, offset int64) syscall.Errno
	FreePage(arch.Phys)
	// MappingBegins and MappingEnds come in pairs. Between them, the cache must stay.
	MappingBegins()
	MappingEnds()
	// Sync makes the file last, as fsync(2) does. It is not called in a page fault.
	Sync() syscall.Errno
}

// A cachedPage is a page of a file. Its cache's lock guards it.
type cachedPage struct {
	offset int64
	frame  arch.Phys
	state  pageState
	node   tree.Node[cachedPage]
	link   list.Link[cachedPage] // while it is being filled, or freed
}

type pageState uint8

const (
	clean   pageState = iota
	dirty             // a program may be writing to it
	writing           // it was dirty when a WriteBack began
	stale             // the file changed while the page was being filled
)

var cachedPages mem.Cache[cachedPage]

// Init readies an empty cache for a file of some size. If the file is elsewhere,
// the cache keeps track of the pages that programs write to.
func (c *PageCache) Init(pager Pager, size int64, fileIsElsewhere bool) {
	c.pager, c.size, c.tracksDirt = pager, size, fileIsElsewhere
}

// All returns the file as a Backing. That goes on past the file's end, since the file may grow.
func (c *PageCache) All() Backing { return Backing{cache: c, Size: abi.MaxFileSize} }

// Size returns the file's size, and the number of pages that c holds.
func (c *PageCache) Size() (bytes int64, pages int) {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.size, c.count
}

func pageStart(offset int64) int64 { return offset &^ (arch.PageSize - 1) }
func pageEnd(offset int64) int64   { return pageStart(offset + arch.PageSize - 1) }

// restOfPage returns the number of bytes from an offset to the end of its page.
func restOfPage(offset int64) uintptr { return uintptr(arch.PageSize - offset%arch.PageSize) }

// from returns the first page that ends after an offset, or nil. The lock is held, as for find.
func (c *PageCache) from(offset int64) *cachedPage {
	offset = pageStart(offset)
	return c.pages.Search(func(p *cachedPage) bool { return p.offset >= offset })
}

// find returns the page that an offset lies in, or nil.
func (c *PageCache) find(offset int64) *cachedPage {
	if p := c.from(offset); p != nil && p.offset <= offset {
		return p
	}
	return nil
}

// at returns the rest of p, from an offset in the file.
func (p *cachedPage) at(offset int64) []byte { return p.frame.Bytes(arch.PageSize)[offset-p.offset:] }

// bringIn has the pager fill the page that an offset lies in. Two tasks that want one page both do that, so
// that neither waits for the other. The page may be missing again, or still, when it returns.
func (c *PageCache) bringIn(offset int64, pastEnd bool) syscall.Errno {
	p, err := c.newPage(offset)
	if err != 0 {
		return err
	}
	c.lock.Lock()
	c.filling.Append(p, &p.link)
	c.lock.Unlock()

	err = c.pager.Fill(p.frame, p.offset)

	c.lock.Lock()
	c.filling.Remove(&p.link)
	wanted := err == 0 && p.state != stale && (pastEnd || p.offset < c.size) && c.find(offset) == nil
	if wanted {
		c.insert(p)
	}
	c.lock.Unlock()
	if !wanted {
		c.free(p)
	}
	return err
}

// newPage returns one for the page that an offset lies in. It is not yet filled, nor in the tree.
func (c *PageCache) newPage(offset int64) (*cachedPage, syscall.Errno) {
	p := cachedPages.New(mem.Ordinary)
	if p == nil {
		return nil, syscall.ENOMEM
	}
	frame, err := c.pager.NewPage()
	if err != 0 {
		cachedPages.Delete(p)
		return nil, err
	}
	p.offset, p.frame = pageStart(offset), frame
	return p, 0
}

// insert adds a page that c lacks. The lock is held.
func (c *PageCache) insert(p *cachedPage) {
	c.pages.Insert(p, &p.node, func(a, b *cachedPage) bool { return a.offset < b.offset })
	c.count++
}

func (c *PageCache) free(p *cachedPage) {
	c.pager.FreePage(p.frame)
	cachedPages.Delete(p)
}

// spoilFills follows a change to a stretch of the file. The lock is held.
func (c *PageCache) spoilFills(start, end int64) {
	for p := range c.filling.All() {
		if p.offset+arch.PageSize > start && p.offset < end {
			p.state = stale
		}
	}
}

// copyOut fills p from an offset, and brings in the pages for that.
func (c *PageCache) copyOut(p []byte, offset int64) (err syscall.Errno) {
	for len(p) > 0 && err == 0 {
		n := 0
		c.lock.Lock()
		if pageStart(offset) >= c.size {
			err = syscall.EFAULT
		} else if page := c.find(offset); page != nil {
			n = copy(p, page.at(offset))
		}
		c.lock.Unlock()
		if n == 0 && err == 0 {
			err = c.bringIn(offset, false)
		}
		p, offset = p[n:], offset+int64(n)
	}
	return err
}

// setSize clears what lies between the old end and the new, in the page that stays. The lock is held.
func (c *PageCache) setSize(size int64) {
	c.zero(min(size, c.size), abi.MaxFileSize)
	c.size = size
}

// zero clears from start to end, as far as they are in one page. The lock is held.
func (c *PageCache) zero(start, end int64) {
	if p := c.find(start); p != nil {
		clear(p.at(start)[:min(end-start, int64(restOfPage(start)))])
	}
}

// Free frees all that c holds. Nothing uses or maps the file any more, so it takes no lock.
func (c *PageCache) Free() {
	for p := c.pages.First(); p != nil; p = c.pages.First() {
		c.pages.Remove(&p.node)
		c.free(p)
	}
}

// Resize truncates or extends the file.
func (c *PageCache) Resize(size int64) {
	c.lock.Lock()
	shrinks := size <= c.size
	c.spoilFills(min(size, c.size), abi.MaxFileSize)
	c.setSize(size)
	c.lock.Unlock()
	if shrinks {
		c.drop(pageEnd(size), abi.MaxFileSize, true)
	}
}

// drop frees the pages from start up to end, which are both at the start of one.
func (c *PageCache) drop(start, end int64, dirtyToo bool) {
	var gone list.List[cachedPage]
	for at := start; at < end; at += arch.PageSize {
		c.lock.Lock()
		p := c.from(at)
		at = end
		if p != nil && p.offset < end {
			at = p.offset
			if dirtyToo || p.state == clean {
				c.setState(p, clean)
				c.pages.Remove(&p.node)
				c.count--
				gone.Append(p, &p.link)
			}
		}
		c.lock.Unlock()
	}
	if gone.Len() > 0 {
		c.unmap(start, end)
	}
	for p := range gone.All() {
		c.free(p)
	}
}

// setState keeps the count of dirty pages. The lock is held.
func (c *PageCache) setState(p *cachedPage, to pageState) {
	switch {
	case p.state == clean && to != clean:
		c.dirty++
	case p.state != clean && to == clean:
		c.dirty--
	}
	p.state = to
}
