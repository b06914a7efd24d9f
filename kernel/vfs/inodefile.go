//go:build linux

package vfs

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// An inodeFile is a regular file or a directory that is open.
type inodeFile struct {
	File
	state OpenState

	// Held for the whole of a read or a write, page faults and all, so that each gets bytes of its own.
	offsetLock kernel.Mutex
	offset     int64
	lastMount  *Mount // that ReadDir has listed
}

var inodeFiles mem.Cache[inodeFile]

// initInode takes over the reference to n.
func (f *inodeFile) initInode(n Inode, flags int) {
	f.init(f, flags)
	f.inode = n
}

// data returns the inodeFile that f is, or nil.
func (f *File) data() *inodeFile {
	d, _ := f.ops.(*inodeFile)
	return d
}

func (f *inodeFile) fs() FileSystem { return f.inode.volume.FS }
func (f *inodeFile) opened() Opened { return Opened{f.inode.handle, f.state} }

func (f *inodeFile) lockOffset() unix.Errno {
	return kernel.Interruptibly(func() kernel.Outcome { return f.offsetLock.Lock() })
}

func (f *inodeFile) Read(b vm.Buffer) (uintptr, unix.Errno) {
	if err := f.lockOffset(); err != 0 {
		return 0, err
	}
	defer f.offsetLock.Unlock()
	n, err := f.readAt(b, f.offset)
	f.offset += int64(n)
	return n, err
}

func (f *inodeFile) readAt(b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	switch {
	case f.inode.kind.IsDir():
		return 0, unix.EISDIR
	case offset >= abi.MaxFileSize:
		return 0, 0
	}
	n, err := f.fs().ReadAt(f.opened(), b, offset)
	if n > 0 {
		return n, 0
	}
	return 0, err
}

func (f *inodeFile) Write(b vm.Buffer) (uintptr, unix.Errno) {
	if err := f.lockOffset(); err != 0 {
		return 0, err
	}
	defer f.offsetLock.Unlock()
	n, began, err := f.writeAt(b, f.offset)
	if n > 0 {
		f.offset = began + int64(n)
	}
	return n, err
}

func (f *inodeFile) writeAt(b vm.Buffer, offset int64) (n uintptr, began int64, err unix.Errno) {
	flags := f.Flags()
	switch {
	case flags&unix.O_APPEND != 0:
		offset = AtEnd
	case offset > abi.MaxFileSize-int64(b.Len):
		return 0, 0, unix.EFBIG
	}
	n, began, err = f.fs().WriteAt(f.opened(), b, offset)
	if n > 0 && flags&unix.O_DSYNC != 0 {
		if err := f.fs().Sync(f.opened()); err != 0 {
			return 0, 0, err
		}
	}
	return n, began, err
}

func (f *inodeFile) Poll() kernel.Events { return Readable | Writable }
func (f *inodeFile) Memory() uint64      { return uint64(unsafe.Sizeof(*f)) }

func (f *inodeFile) Release() {
	f.fs().Close(f.opened())
	inodeFiles.Delete(f)
}

// ReadAt reads from an offset, and leaves f's own alone.
func (f *File) ReadAt(b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	switch err := f.check(b, f.reads()); {
	case !f.seeks():
		return 0, unix.ESPIPE
	case err != 0:
		return 0, err
	case f.data() == nil:
		return f.Read(b)
	}
	return f.data().readAt(b, offset)
}

// WriteAt is the same for a write. As on Linux, O_APPEND overrides the offset.
func (f *File) WriteAt(b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	switch err := f.check(b, f.writes()); {
	case !f.seeks():
		return 0, unix.ESPIPE
	case err != 0 || b.Len == 0:
		return 0, err
	case f.data() == nil:
		return f.Write(b)
	}
	n, _, err := f.data().writeAt(b, offset)
	return n, err
}

// seeks reports whether f takes an offset. A device takes any, and ignores it.
func (f *File) seeks() bool { return f.inode.Exists() && f.inode.kind != unix.S_IFIFO }

// SetOffset is lseek(2).
func (f *File) SetOffset(offset int64, whence int) (int64, unix.Errno) {
	d := f.data()
	switch {
	case !f.seeks():
		return 0, unix.ESPIPE
	case d == nil:
		return 0, 0
	}
	if err := d.lockOffset(); err != 0 {
		return 0, err
	}
	defer d.offsetLock.Unlock()
	offset, err := d.target(offset, whence)
	switch {
	case err != 0:
		return 0, err
	case offset < 0:
		return 0, unix.EINVAL
	case whence != unix.SEEK_CUR:
		d.lastMount = nil
	}
	d.offset = offset
	return offset, 0
}

// target returns the offset that lseek's arguments stand for. The offset is locked.
func (f *inodeFile) target(offset int64, whence int) (int64, unix.Errno) {
	switch whence {
	case unix.SEEK_SET:
		return offset, 0
	case unix.SEEK_CUR:
		return f.offset + offset, 0
	case unix.SEEK_END, unix.SEEK_DATA, unix.SEEK_HOLE:
	default:
		return 0, unix.EINVAL
	}
	s, err := f.Stat()
	switch {
	case err != 0:
		return 0, err
	case whence == unix.SEEK_END:
		return s.Size + offset, 0
	case !f.inode.kind.IsRegular():
		return 0, unix.EINVAL
	case offset < 0 || offset >= s.Size:
		return 0, unix.ENXIO
	}
	offset = f.fs().NextExtent(f.opened(), offset, s.Size, whence == unix.SEEK_HOLE)
	if whence == unix.SEEK_DATA && offset >= s.Size {
		return 0, unix.ENXIO
	}
	return offset, 0
}

// ReadDir passes a directory's entries to take, from f's offset on, until take returns an
// error. The offset moves past those that it accepted. What is mounted there comes last.
func (f *File) ReadDir(take func(DirEntry) unix.Errno) unix.Errno {
	d := f.data()
	if d == nil || !f.inode.kind.IsDir() {
		return unix.ENOTDIR
	}
	if err := d.lockOffset(); err != 0 {
		return err
	}
	defer d.offsetLock.Unlock()
	for d.lastMount == nil {
		entry, err := d.fs().NextEntry(d.opened(), d.offset)
		name := entry.Name.String()
		if err == 0 && name == "" {
			break
		}
		if err == 0 && f.inode.mountAt(name) == nil {
			err = take(entry)
		}
		if err != 0 {
			return err
		}
		d.offset = entry.Next
	}
	for m := f.inode.mountAfter(d.lastMount); m != nil; m = f.inode.mountAfter(m) {
		// Like Linux, it gives the number of the place, and not that of what is mounted there.
		if err := take(DirEntry{Name: m.name, ID: math.MaxUint64, Mode: m.root.kind, Next: d.offset}); err != 0 {
			return err
		}
		d.lastMount = m
	}
	return 0
}

// List calls visit with each entry of a directory that has nothing mounted in it, and the inode by that name.
func (dir Inode) List(visit func(name Name, n Inode)) {
	fs := dir.volume.FS
	for e, _ := fs.NextEntry(Opened{Inode: dir.handle}, 0); e.Name.len > 0; e, _ = fs.NextEntry(Opened{Inode: dir.handle}, e.Next) {
		listed = e.Name
		if n, err := Files.step(dir, listed.String()); err == 0 {
			visit(e.Name, n)
			n.Unref()
		}
	}
}

// listed keeps List's name off the stack. Only the boot lists.
var listed Name

// Backing returns the contents of the regular file that f is, or ENODEV.
func (f *File) Backing() (vm.Backing, unix.Errno) {
	d := f.data()
	if d == nil || !f.inode.kind.IsRegular() {
		return vm.Backing{}, unix.ENODEV
	}
	return d.fs().Backing(d.opened())
}

// Sync is fsync(2).
func (f *File) Sync() unix.Errno {
	if d := f.data(); d != nil {
		return d.fs().Sync(d.opened())
	}
	return unix.EINVAL
}

// Allocate is fallocate(2).
func (f *File) Allocate(mode int, start, length int64) unix.Errno {
	switch d := f.data(); {
	case start < 0 || length <= 0:
		return unix.EINVAL
	case !f.writes():
		return unix.EBADF
	case !f.seeks():
		return unix.ESPIPE
	case d == nil:
		return unix.ENODEV
	case length > abi.MaxFileSize-start:
		return unix.EFBIG
	default:
		return d.fs().Allocate(d.opened(), mode, start, start+length)
	}
}

func (f *File) openState() OpenState {
	if d := f.data(); d != nil {
		return d.state
	}
	return 0
}

// Stat describes f.
func (f *File) Stat() (Stat, unix.Errno) {
	if f.inode.Exists() {
		return f.inode.stat(f.openState())
	}
	return Stat{ID: f.id, Volume: unnamedID, Mode: f.mode, Links: 1}, 0
}

// Change sets some of the attributes of f's inode.
func (f *File) Change(c Change) unix.Errno {
	switch {
	case c.Set&SetSize != 0 && (!f.inode.kind.IsRegular() || !f.writes()):
		return unix.EINVAL
	case !f.inode.Exists():
		return unix.EPERM
	}
	return f.inode.change(f.openState(), c)
}

// Unread returns how many bytes a read would find, for FIONREAD.
func (f *File) Unread() (int64, unix.Errno) {
	switch ops := f.ops.(type) {
	case *pipeEnd:
		return int64(ops.pipe.unread()), 0
	case *alias:
		return ops.of.Unread()
	case *inodeFile:
		offset, err := f.SetOffset(0, unix.SEEK_CUR)
		if s, _ := f.Stat(); s.Mode.IsRegular() {
			return s.Size - offset, err
		}
	}
	return 0, unix.ENOTTY
}
