//go:build linux

package ninep

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file keeps a mapped file's pages in step with the host's file:
//
//	a page fault                   reads the page from the host
//	write(2)                       goes to the host, and then into the page
//	a store through a mapping      makes the page dirty
//	read(2), close, sync, munmap   write the dirty pages back, as does the end of a program
//	open, mmap                     also drop the clean pages, which the host may have changed
//
// A mapping outlives its open file, so the inode keeps that file's fid for itself.

func (n *inode) isMapped() bool {
	n.fs.lock.Lock()
	defer n.fs.lock.Unlock()
	return n.reader != nil
}

func (fs *FS) Backing(o vfs.Opened) (vm.Backing, unix.Errno) {
	n, file := inodeOf(o.Inode), fileOf(o)
	fs.lock.Lock()
	if n.reader == nil && file.access != unix.O_WRONLY {
		n.reader = file.fid.ref()
	}
	if n.writer == nil && file.access == unix.O_RDWR {
		n.writer = file.fid.ref()
	}
	fs.lock.Unlock()
	return n.cache.All(), n.refresh(file)
}

// refresh makes the cache show what the host now has, but for dirty pages that cannot be stored.
func (n *inode) refresh(file *openFile) unix.Errno {
	if err := n.lockForCall(); err != 0 {
		return err
	}
	defer n.writeLock.Unlock()
	s, err := n.stat(file.fid)
	if err != 0 {
		return err
	}
	n.cache.Resize(s.Size) // first, so that nothing is stored past an end that the host has made
	n.writeBack()
	n.cache.Invalidate()
	return 0
}

// flush stores the dirty pages. A signal does not stop it, since a program that is being killed has one.
func (n *inode) flush() unix.Errno {
	if !n.cache.Dirty() {
		return 0
	}
	n.writeLock.LockUninterruptibly()
	defer n.writeLock.Unlock()
	return n.writeBack()
}

// writeBack is flush for the holder of the writeLock.
func (n *inode) writeBack() unix.Errno {
	if !n.cache.Dirty() {
		return 0
	}
	room := newBuffer(arch.PageSize)
	if room == nil {
		return unix.ENOMEM
	}
	defer freeBuffer(room)
	writer := n.fs.refFid(&n.writer)
	defer n.fs.unrefFid(writer)
	return n.cache.WriteBack((*[arch.PageSize]byte)(room), func(offset int64, data []byte) unix.Errno {
		_, err := n.fs.host.Write(writer.number, offset, data)
		return err
	})
}

// flushOrSay is flush where no program can be given the error.
func (n *inode) flushOrSay() unix.Errno {
	err := n.flush()
	if err == 0 {
		return 0
	}
	n.fs.lock.Lock()
	name, told := n.name, n.toldOfLoss
	n.toldOfLoss = true
	n.fs.lock.Unlock()
	if !told {
		kernel.Reportf(abi.Stderr, "lagom: what was written to a mapping of %s is not on the host: %s", name.String(), causeOf(err))
	}
	return err
}

func causeOf(err unix.Errno) string {
	switch err {
	case unix.ENOSPC, unix.EDQUOT:
		return "its disk is full"
	case unix.EFBIG:
		return "the file is too large for it"
	case unix.ENOMEM:
		return "the machine is out of memory"
	}
	return "it could not write the file"
}

func (fs *FS) SyncAll() (err unix.Errno) {
	for n := fs.inodeAfter(nil); n != nil; {
		if failure := n.flushOrSay(); err == 0 {
			err = failure
		}
		done := n
		n = fs.inodeAfter(n)
		done.unref()
	}
	return err
}

// inodeAfter returns a reference to the inode whose id comes after n's, or to the first if n is nil.
func (fs *FS) inodeAfter(n *inode) (next *inode) {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	next = fs.table.inodes.Search(func(other *inode) bool { return n == nil || other.id > n.id })
	if next != nil {
		next.refs.Add(1)
	}
	return next
}

// freeCache follows the last reference to n.
func (n *inode) freeCache() {
	n.cache.Free()
	n.fs.unrefFid(n.reader)
	n.fs.unrefFid(n.writer)
}

// cachedPages counts those of every shared folder.
var cachedPages atomic.Int64

// makeRoom lets a program map a file that is larger than the machine's memory. Once a quarter of
// the memory holds mapped pages, a file that has a good part of them gives its own up before it gets more.
func (n *inode) makeRoom() {
	const partOfMemory, partOfThat = 4, 16
	total, _ := mem.Usage()
	budget := int64(total / arch.PageSize / partOfMemory)
	if _, own := n.cache.Size(); cachedPages.Load() < budget || int64(own) < budget/partOfThat {
		return
	}
	n.writeLock.LockUninterruptibly()
	defer n.writeLock.Unlock()
	n.writeBack() // if it fails, the dirty pages stay
	n.cache.Invalidate()
}

// NewPage implements vm.Pager, as do the rest.
func (n *inode) NewPage() (arch.Phys, unix.Errno) {
	n.makeRoom()
	page := mem.TakePages(1, mem.Ordinary)
	if page == 0 {
		return 0, unix.ENOMEM
	}
	cachedPages.Add(1)
	return page, 0
}

func (n *inode) Fill(page arch.Phys, offset int64) unix.Errno {
	reader, data := n.fs.refFid(&n.reader), page.Bytes(arch.PageSize)
	defer n.fs.unrefFid(reader)
	got, err := n.fs.host.Read(reader.number, offset, data)
	if err != 0 {
		return err
	}
	clear(data[got:])
	return 0
}

func (n *inode) FreePage(page arch.Phys) {
	mem.FreePage(page)
	cachedPages.Add(-1)
}

func (n *inode) MappingBegins() { n.refs.Add(1) }

func (n *inode) MappingEnds() {
	n.flushOrSay()
	n.unref()
}

func (n *inode) Sync() unix.Errno {
	if err := n.flush(); err != 0 {
		return err
	}
	reader := n.fs.refFid(&n.reader)
	defer n.fs.unrefFid(reader)
	return n.fs.host.Sync(reader.number)
}
