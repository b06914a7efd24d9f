//go:build linux

package memfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file has the contents of regular files.

// NewPage implements vm.Pager, as do the next five.
func (n *inode) NewPage() (arch.Phys, unix.Errno) {
	if !n.fs.charge(arch.PageSize) {
		return 0, unix.ENOSPC
	}
	page := mem.TakePages(1, mem.Ordinary)
	if page == 0 {
		n.fs.refund(arch.PageSize)
		return 0, unix.ENOMEM
	}
	return page, 0
}

func (n *inode) Fill(page arch.Phys, _ int64) unix.Errno {
	clear(page.Bytes(arch.PageSize)) // it was a hole
	return 0
}

func (n *inode) FreePage(page arch.Phys) {
	mem.FreePage(page)
	n.fs.refund(arch.PageSize)
}

func (n *inode) MappingBegins()   { n.refs.Add(1) }
func (n *inode) MappingEnds()     { n.unref() }
func (n *inode) Sync() unix.Errno { return 0 }

// writing calls change as n's only writer, and notes the time.
func (n *inode) writing(change func() unix.Errno) unix.Errno {
	if err := kernel.Interruptibly(func() kernel.Outcome { return n.writeLock.Lock() }); err != 0 {
		return err
	}
	now := n.fs.now()
	n.fs.lock.Lock()
	n.stat.Modified, n.stat.Changed = now, now
	n.fs.lock.Unlock()
	err := change()
	n.writeLock.Unlock()
	if err == unix.ENOMEM { // programs have taken the memory that the limit would allow
		return unix.ENOSPC
	}
	return err
}

func (fs *FS) ReadAt(o vfs.Opened, b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	return inodeOf(o.Inode).contents.Read(b, offset)
}

func (fs *FS) WriteAt(o vfs.Opened, b vm.Buffer, offset int64) (written uintptr, began int64, err unix.Errno) {
	n := inodeOf(o.Inode)
	err = n.writing(func() (err unix.Errno) {
		if offset == vfs.AtEnd {
			offset, _ = n.contents.Size()
		}
		if offset > abi.MaxFileSize-int64(b.Len) {
			return unix.EFBIG
		}
		written, err = n.contents.Write(b, offset)
		return err
	})
	return written, offset, err
}

func (fs *FS) Backing(o vfs.Opened) (vm.Backing, unix.Errno) {
	return inodeOf(o.Inode).contents.All(), 0
}

func (fs *FS) NextExtent(o vfs.Opened, offset, _ int64, hole bool) int64 {
	if hole {
		return inodeOf(o.Inode).contents.NextHole(offset)
	}
	return inodeOf(o.Inode).contents.NextData(offset)
}

func (fs *FS) Allocate(o vfs.Opened, mode int, start, end int64) unix.Errno {
	const punch = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE
	n := inodeOf(o.Inode)
	switch {
	case mode != 0 && mode != unix.FALLOC_FL_KEEP_SIZE && mode != punch:
		return unix.EOPNOTSUPP
	case mode != punch && end-start > fs.limit:
		return unix.ENOSPC
	}
	return n.writing(func() unix.Errno {
		if mode == punch {
			n.contents.Punch(start, end)
			return 0
		}
		size, _ := n.contents.Size()
		err := n.contents.Allocate(start, end)
		switch {
		case err != 0:
			n.contents.Resize(size) // which frees what lies past the end
		case mode == 0 && end > size:
			n.contents.Resize(end)
		}
		return err
	})
}
