//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A FileSystem is a tree of inodes, which it names by number. Everything is passed by
// value, since a pointer that went through this interface could not point at a stack.
type FileSystem interface {
	// Lookup finds a name in a directory, "." and ".." included, or says ENOTDIR or ENOENT.
	// The name is valid only until it returns.
	Lookup(dir InodeID, name string) (InodeID, unix.Errno)
	// Path returns an inode's path from the root, without a leading slash.
	Path(InodeID) string
	Stat(InodeID) Stat
	// NextEntry returns the first entry of a directory from an offset on, which starts at 0.
	NextEntry(dir InodeID, offset int64) (DirEntry, bool)
	// ReadAt and WriteAt are for anything but a directory.
	ReadAt(id InodeID, b vm.Buffer, offset int64) (uintptr, unix.Errno)
	WriteAt(id InodeID, b vm.Buffer, offset int64) (uintptr, unix.Errno)
	// Backing returns the contents of a regular file, to be mapped.
	Backing(InodeID) vm.Backing
}

// An InodeID is an inode's number in its FileSystem.
type InodeID uint64

// A Mode is an inode's type and permissions, as in Linux's st_mode.
type Mode uint32

// IsDir reports whether m is a directory's.
func (m Mode) IsDir() bool { return m&unix.S_IFMT == unix.S_IFDIR }

// IsRegular reports whether m is a regular file's.
func (m Mode) IsRegular() bool { return m&unix.S_IFMT == unix.S_IFREG }

// IsDevice reports whether m is a character device's.
func (m Mode) IsDevice() bool { return m&unix.S_IFMT == unix.S_IFCHR }

// A Stat describes an inode.
type Stat struct {
	ID      InodeID
	Mode    Mode
	Size    int64
	ModTime int64 // in seconds since 1970
}

// A DirEntry is a name in a directory.
type DirEntry struct {
	Name string
	ID   InodeID
	Mode Mode
	Next int64 // the offset of the entry after it
}

// An Inode is a file, directory or device of a mounted FileSystem.
type Inode struct {
	mount *mount
	id    InodeID
}

// Stat describes n.
func (n Inode) Stat() Stat { return n.mount.fs.Stat(n.id) }

// Backing returns the contents of n, which is a regular file.
func (n Inode) Backing() vm.Backing { return n.mount.fs.Backing(n.id) }

// Access says why n may not be used in the ways of access(2)'s mode, or returns 0.
// Only devices can be written.
func (n Inode) Access(how int) unix.Errno {
	mode := n.Stat().Mode
	switch {
	case how&unix.W_OK != 0 && !mode.IsDevice():
		return unix.EROFS
	case how&unix.X_OK != 0 && mode&0o111 == 0:
		return unix.EACCES
	}
	return 0
}

// An inodeFile is an Inode that is open.
type inodeFile struct {
	File
	inode Inode
	mode  Mode

	// Held for the whole of a read, page faults and all, so that each gets bytes of its own.
	// A device has no offset.
	offsetLock kernel.Mutex
	offset     int64
}

var inodeFiles mem.Cache[inodeFile]

// Open opens n, with the flags of open(2).
func (n Inode) Open(flags int, tier mem.Tier) (*File, unix.Errno) {
	mode, writes := n.Stat().Mode, flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0
	switch {
	case flags&unix.O_CREAT != 0 && flags&unix.O_EXCL != 0:
		return nil, unix.EEXIST
	case flags&unix.O_DIRECTORY != 0 && !mode.IsDir():
		return nil, unix.ENOTDIR
	case writes && mode.IsDir():
		return nil, unix.EISDIR
	case writes && !mode.IsDevice():
		return nil, unix.EROFS
	}
	f := inodeFiles.New(tier)
	if f == nil {
		return nil, unix.ENOMEM
	}
	f.init(f, flags)
	f.node, f.inode, f.mode = f, n, mode
	return &f.File, 0
}

func (f *inodeFile) lockOffset() unix.Errno {
	return kernel.Interruptibly(func() kernel.Outcome { return f.offsetLock.Lock() })
}

func (f *inodeFile) Read(b vm.Buffer) (uintptr, unix.Errno) {
	if f.mode.IsDevice() {
		return f.readAt(b, 0)
	}
	if err := f.lockOffset(); err != 0 {
		return 0, err
	}
	defer f.offsetLock.Unlock()
	n, err := f.readAt(b, f.offset)
	f.offset += int64(n)
	return n, err
}

func (f *inodeFile) readAt(b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	if f.mode.IsDir() {
		return 0, unix.EISDIR
	}
	return f.inode.mount.fs.ReadAt(f.inode.id, b, offset)
}

// Write is for a device, since nothing else can be opened for writing.
func (f *inodeFile) Write(b vm.Buffer) (uintptr, unix.Errno) {
	return f.inode.mount.fs.WriteAt(f.inode.id, b, 0)
}

func (f *inodeFile) Poll() kernel.Events { return Readable | Writable }
func (f *inodeFile) Memory() uint64      { return uint64(unsafe.Sizeof(*f)) }
func (f *inodeFile) Release()            { inodeFiles.Delete(f) }

// Stat describes f. One that has no inode passes for a FIFO.
func (f *File) Stat() Stat {
	if f.node == nil {
		return Stat{Mode: unix.S_IFIFO | 0o600}
	}
	return f.node.inode.Stat()
}

// Dir returns the directory that f is, or ENOTDIR.
func (f *File) Dir() (Inode, unix.Errno) {
	if f.node == nil || !f.node.mode.IsDir() {
		return Inode{}, unix.ENOTDIR
	}
	return f.node.inode, 0
}

// Backing returns the contents of the regular file that f is, or ENODEV.
func (f *File) Backing() (vm.Backing, unix.Errno) {
	if f.node == nil || !f.node.mode.IsRegular() {
		return vm.Backing{}, unix.ENODEV
	}
	return f.node.inode.Backing(), 0
}

func (f *File) hasOffset() bool { return f.node != nil && !f.node.mode.IsDevice() }

// ReadAt reads from an offset, and leaves f's own alone.
func (f *File) ReadAt(b vm.Buffer, offset int64) (uintptr, unix.Errno) {
	if !f.hasOffset() {
		return 0, unix.ESPIPE
	}
	return f.node.readAt(b, offset)
}

// SetOffset is lseek(2).
func (f *File) SetOffset(offset int64, whence int) (int64, unix.Errno) {
	if !f.hasOffset() {
		return 0, unix.ESPIPE
	}
	node := f.node
	if err := node.lockOffset(); err != 0 {
		return 0, err
	}
	defer node.offsetLock.Unlock()
	switch whence {
	case unix.SEEK_SET:
	case unix.SEEK_CUR:
		offset += node.offset
	case unix.SEEK_END:
		offset += node.inode.Stat().Size
	default:
		return 0, unix.EINVAL
	}
	if offset < 0 {
		return 0, unix.EINVAL
	}
	node.offset = offset
	return offset, 0
}

// ReadDir passes a directory's entries to take, from f's offset on, until take returns an
// error. The offset moves past those that it accepted.
func (f *File) ReadDir(take func(DirEntry) unix.Errno) unix.Errno {
	dir, err := f.Dir()
	if err == 0 {
		err = f.node.lockOffset()
	}
	if err != 0 {
		return err
	}
	defer f.node.offsetLock.Unlock()
	for {
		entry, found := dir.mount.fs.NextEntry(dir.id, f.node.offset)
		if !found {
			return 0
		}
		if err := take(entry); err != 0 {
			return err
		}
		f.node.offset = entry.Next
	}
}
