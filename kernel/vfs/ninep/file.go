//go:build linux

package ninep

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/ninep/protocol"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file opens, reads and writes.

// An openFile is a regular file or a directory that is open on the host too. It is a vfs.OpenState.
type openFile struct {
	fid    *fid
	path   *fid // by which it was opened
	access int

	// Guarded by the inode's writeLock.
	appender    *fid // the same file with O_APPEND, or nil
	triedAppend bool

	listing listing // a directory's
}

var openFiles mem.Cache[openFile]

// fileOf returns nil for a call by path.
func fileOf(o vfs.Opened) *openFile {
	if o.State == 0 {
		return nil
	}
	return (*openFile)(arch.At(uintptr(o.State)))
}

func (file *openFile) state() vfs.OpenState { return vfs.OpenState(unsafe.Pointer(file)) }

func (fs *FS) freeFile(file *openFile) {
	fs.unrefFid(file.fid)
	fs.unrefFid(file.path)
	fs.unrefFid(file.appender)
	freeBuffer(file.listing.room)
	openFiles.Delete(file)
}

// open returns a new fid, which has n open. It is ESTALE if the path leads to another file.
func (n *inode) open(path *fid, flags int) (*fid, unix.Errno) {
	f, err := n.fs.clone(path)
	if err != 0 {
		return nil, err
	}
	// The id in Open's answer proves nothing: QEMU looks at the path and then opens it, and a rename can come between.
	if _, err = n.fs.host.Open(f.number, flags); err == 0 {
		_, err = n.describe(f)
	}
	if err != 0 {
		n.fs.unrefFid(f)
		return nil, err
	}
	return f, 0
}

// Open is ESTALE if the file has lost its name since the lookup, so that the path is walked again.
func (fs *FS) Open(h vfs.Handle, access int, tier mem.Tier) (vfs.OpenState, unix.Errno) {
	n, file := inodeOf(h), openFiles.New(tier)
	if file == nil {
		return 0, unix.ENOMEM
	}
	err := n.withPath(func(path *fid) (err unix.Errno) {
		file.path, file.access = path.ref(), access
		file.fid, err = n.open(path, access)
		return err
	})
	err = gone(err, unix.ESTALE)
	if err == 0 && n.isMapped() {
		err = n.refresh(file)
	}
	if err != 0 {
		fs.freeFile(file)
		return 0, err
	}
	return file.state(), 0
}

func (fs *FS) Create(h vfs.Handle, name string, mode vfs.Mode, access int, tier mem.Tier) (vfs.Opened, unix.Errno) {
	if name == "" {
		return vfs.Opened{}, unix.EOPNOTSUPP
	}
	file := openFiles.New(tier)
	if file == nil {
		return vfs.Opened{}, unix.ENOMEM
	}
	file.access = access
	n, err := fs.create(file, inodeOf(h), name, mode)
	if err != 0 {
		fs.freeFile(file)
		return vfs.Opened{}, err
	}
	return vfs.Opened{Inode: n.handle(), State: file.state()}, 0
}

// create fills in a file's fids, and returns a reference to its inode.
func (fs *FS) create(file *openFile, dir *inode, name string, mode vfs.Mode) (*inode, unix.Errno) {
	var qid protocol.QID
	err := dir.withPath(func(dirPath *fid) (err unix.Errno) {
		if file.fid, err = fs.clone(dirPath); err != 0 {
			return err
		}
		if qid, err = fs.host.Create(file.fid.number, name, file.access, uint32(mode&vfs.Permissions)); err != 0 {
			return err
		}
		file.path, err = fs.newFid(func(path protocol.Fid) unix.Errno {
			_, err := fs.host.Walk(dirPath.number, path, name)
			return err
		})
		if err != 0 { // it has been made, and has been taken away already
			file.path = file.fid.ref()
		}
		return 0
	})
	if err != 0 {
		return nil, err
	}
	n, err := fs.adopt(vfs.InodeID(qid.ID), unix.S_IFREG, file.path, dir, name, toUse)
	if err == 0 {
		fs.lock.Lock()
		n.known.Mode, n.known.Links = mode, 1
		fs.lock.Unlock()
	}
	return n, err
}

func (fs *FS) Close(o vfs.Opened) {
	inodeOf(o.Inode).flush() // if it fails, the pages stay dirty, and the end of their mapping says so
	fs.freeFile(fileOf(o))
}

func (fs *FS) Sync(o vfs.Opened) unix.Errno {
	if err := inodeOf(o.Inode).flush(); err != 0 {
		return err
	}
	return fs.host.Sync(fileOf(o).fid.number)
}

// newBuffer returns whole pages for data on its way to or from the host, or nil. They hold the wanted
// number of bytes if memory allows. A program's own pages would not do, as it could unmap them meanwhile.
func newBuffer(wanted uintptr) []byte {
	pages := 1 << bits.Len(uint((min(wanted, protocol.MaxData)-1)/arch.PageSize))
	for ; pages > 1; pages /= 2 {
		if block := mem.TakePages(pages, mem.Ordinary); block != 0 {
			return block.Bytes(pages * arch.PageSize)
		}
	}
	if page := mem.TakePages(1, mem.Vital); page != 0 { // as a call's own memory is
		return page.Bytes(arch.PageSize)
	}
	return nil
}

func freeBuffer(room []byte) {
	for at := 0; at < len(room); at += arch.PageSize {
		mem.FreePage(arch.PhysOf(unsafe.Pointer(&room[at])))
	}
}

func (fs *FS) ReadAt(o vfs.Opened, b vm.Buffer, offset int64) (total uintptr, err unix.Errno) {
	if err := inodeOf(o.Inode).flush(); err != 0 || b.Len == 0 { // a read sees what has been written through a mapping
		return 0, err
	}
	room := newBuffer(b.Len)
	if room == nil {
		return 0, unix.ENOMEM
	}
	defer freeBuffer(room)
	for b.Len > 0 {
		part := b.Fit(room[:min(len(room), fs.host.MaxData())])
		n, err := fs.host.Read(fileOf(o).fid.number, offset+int64(total), part)
		if err == 0 {
			err = b.Put(part[:n])
		}
		if err != 0 {
			return total, err
		}
		total += uintptr(n)
		if n < len(part) {
			break
		}
	}
	return total, 0
}

// lockForCall takes n's writeLock, unless a signal comes first. The lock is never held over
// a copy to or from a program, so a page fault may take it too.
func (n *inode) lockForCall() unix.Errno {
	return kernel.Interruptibly(func() kernel.Outcome { return n.writeLock.Lock() })
}

func (fs *FS) WriteAt(o vfs.Opened, b vm.Buffer, offset int64) (total uintptr, began int64, err unix.Errno) {
	room := newBuffer(b.Len)
	if room == nil {
		return 0, 0, unix.ENOMEM
	}
	defer freeBuffer(room)
	n, end := inodeOf(o.Inode), offset
	for b.Len > 0 && err == 0 {
		part := b.Fit(room)
		if err = b.Take(part); err != 0 {
			break
		}
		if total > 0 {
			n.writeLock.LockUninterruptibly() // a signal does not cut short a write to a file
		} else if err = n.lockForCall(); err != 0 {
			break
		}
		var written int
		if offset == vfs.AtEnd {
			written, end, err = n.append(fileOf(o), part)
		} else {
			written, err = fs.host.Write(fileOf(o).fid.number, end, part)
			end += int64(written)
		}
		n.wrote(part[:written], end)
		n.writeLock.Unlock()
		total += uintptr(written)
	}
	return total, end - int64(total), err
}

// append writes at the end of a file, and returns where that then is. The writeLock is held.
//
// Only the host's own O_APPEND keeps a write off what a process on the host is adding. If the
// file cannot be opened again for that, its size a moment ago has to do.
func (n *inode) append(file *openFile, p []byte) (written int, end int64, err unix.Errno) {
	if !file.triedAppend {
		file.triedAppend = true
		file.appender, _ = n.open(file.path, unix.O_WRONLY|unix.O_APPEND)
	}
	s, err := n.stat(file.fid)
	if err != 0 {
		return 0, 0, err
	}
	if s.Size > abi.MaxFileSize-int64(len(p)) {
		return 0, s.Size, unix.EFBIG
	}
	through := file.appender
	if through == nil {
		through = file.fid
	}
	written, err = n.fs.host.Write(through.number, s.Size, p)
	return written, s.Size + int64(written), err
}

// wrote follows a write of p that ended at an offset. The writeLock is held.
func (n *inode) wrote(p []byte, end int64) {
	if len(p) == 0 {
		return
	}
	n.fs.lock.Lock()
	n.fs.table.wrote(n, end)
	mapped := n.reader != nil
	n.fs.lock.Unlock()
	if mapped {
		n.cache.Update(p, end-int64(len(p)))
	}
}
