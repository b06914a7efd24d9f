//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A FileSystem is a tree of inodes. This package walks paths, follows links, crosses mounts, and keeps
// offsets, locks, FIFOs and devices. It also refuses every change to a read-only Volume. So a
// FileSystem sees one name at a time, which is valid, and is neither "." nor, but for Lookup, "..".
//
// Everything is passed by value, since a pointer that went through this interface could not point
// at a stack. Strings and slices are valid only until the call returns. Every method may sleep,
// except Ref. A Handle that one returns comes with a reference.
type FileSystem interface {
	Ref(Handle)
	Unref(Handle)

	// Lookup finds a name in a directory, and returns its inode's type. It is never asked for a root's "..".
	Lookup(dir Handle, name string) (Handle, Mode, unix.Errno)
	// Locate says where an inode is, or last was. It is never asked about a root.
	Locate(Handle) Location
	// ReadLink fills p with a symbolic link's target, and returns its length.
	ReadLink(link Handle, p []byte) (int, unix.Errno)
	// Jump returns a reference to what a link leads to, if that is an inode and not a path, as in /proc/self/fd.
	Jump(link Handle) (Inode, bool)
	Stat(Opened) (Stat, unix.Errno)
	Space() (Space, unix.Errno)

	// Open readies a regular file or a directory, with the access mode of open(2). It returns the State.
	Open(h Handle, access int, tier mem.Tier) (OpenState, unix.Errno)
	// Close follows an Open or a Create. The caller then drops its reference.
	Close(Opened)
	// NextEntry returns a directory's first entry from an offset on, which starts at 0. At the end, the
	// entry has no name. It leaves out "." and "..".
	NextEntry(dir Opened, offset int64) (DirEntry, unix.Errno)
	// ReadAt fills b as far as the file goes. Like WriteAt, it returns how far it got, even with an error.
	ReadAt(o Opened, b vm.Buffer, offset int64) (uintptr, unix.Errno)
	// WriteAt also returns the offset at which it began. For AtEnd, that is the file's size.
	WriteAt(o Opened, b vm.Buffer, offset int64) (n uintptr, began int64, err unix.Errno)
	// Backing returns a regular file's contents, to be mapped. They last until Close, and while they are mapped.
	Backing(Opened) (vm.Backing, unix.Errno)
	// NextExtent returns where the first hole is, or the first data, from an offset that is within a file of that size.
	NextExtent(o Opened, offset, size int64, hole bool) int64
	// Allocate is fallocate(2), for a stretch that is not empty.
	Allocate(o Opened, mode int, start, end int64) unix.Errno
	// Sync makes a file last, and SyncAll stores all that has been written through mappings.
	Sync(Opened) unix.Errno
	SyncAll() unix.Errno

	// Create makes a regular file and opens it, or is EEXIST. With no name, it is for O_TMPFILE.
	Create(dir Handle, name string, mode Mode, access int, tier mem.Tier) (Opened, unix.Errno)
	// Make makes an inode of mode's type, or is EEXIST. Only a symbolic link has a target.
	Make(dir Handle, name string, mode Mode, target string) unix.Errno
	// Link gives another name to something that is not a directory.
	Link(h, dir Handle, name string) unix.Errno
	// Remove is rmdir(2) if isDir is set, and otherwise unlink(2).
	Remove(dir Handle, name string, isDir bool) unix.Errno
	// Rename is rename(2). Unless it replaces, a name that is taken is EEXIST.
	Rename(fromDir Handle, from string, toDir Handle, to string, replaces bool) unix.Errno
	// Change sets some of an inode's attributes. Only a regular file is given a size.
	Change(Opened, Change) unix.Errno
}

// A Handle is what a FileSystem calls an inode: a number, or the address of its own struct. It is never 0. While
// an inode has references it has one Handle, whichever name it is found by.
type Handle uintptr

// An Opened is an inode, with what its FileSystem keeps for one open file. For a call by path, State is 0.
type Opened struct {
	Inode Handle
	State OpenState
}

// An OpenState is a number or an address, like a Handle.
type OpenState uintptr

// AtEnd is the offset of a write with O_APPEND.
const AtEnd = -1

// A Mode is an inode's type and permissions, as in Linux's st_mode.
type Mode uint32

// Permissions are the bits of a Mode that chmod sets.
const Permissions Mode = 0o7777

// Type returns m without its permissions.
func (m Mode) Type() Mode { return m & unix.S_IFMT }

// IsDir reports whether m is a directory's.
func (m Mode) IsDir() bool { return m.Type() == unix.S_IFDIR }

// IsRegular reports whether m is a regular file's.
func (m Mode) IsRegular() bool { return m.Type() == unix.S_IFREG }

// IsLink reports whether m is a symbolic link's.
func (m Mode) IsLink() bool { return m.Type() == unix.S_IFLNK }

// A Stat describes an inode.
type Stat struct {
	ID                          InodeID
	Volume                      VolumeID // set by this package
	Mode                        Mode
	Links                       uint32
	Owner, Group                uint32
	Device                      Device // that it stands for, if any
	Size                        int64
	Used                        int64 // the bytes that it takes up
	Accessed, Modified, Changed unix.Timespec
}

// An InodeID is st_ino. No two inodes of a Volume have the same, and none has 0.
type InodeID uint64

// A Change has new values for those of an inode's attributes that Set names. A time may be UTIME_NOW.
type Change struct {
	Set                Attributes
	Mode               Mode
	Owner, Group       uint32
	Size               int64
	Accessed, Modified unix.Timespec
}

// Attributes are a set of a Change's fields.
type Attributes uint8

// The attributes.
const (
	SetMode Attributes = 1 << iota
	SetOwner
	SetGroup
	SetSize
	SetAccessed
	SetModified
)

// A Space is what statfs(2) says of a FileSystem.
type Space struct {
	Magic              uint32 // Linux's number for its kind
	Bytes, FreeBytes   uint64
	Inodes, FreeInodes uint64
}

// A Name is one name of a path, in memory of its own.
type Name struct {
	len   uint8
	bytes [abi.MaxName]byte
}

// NameOf returns s as a Name, cut to fit.
func NameOf(s string) (n Name) {
	n.Set(s)
	return n
}

// Set makes s the name, cut to fit.
func (n *Name) Set(s string) { n.len = uint8(copy(n.bytes[:], s)) }

// String returns the name, in n's own memory.
func (n *Name) String() string { return unsafe.String(&n.bytes[0], n.len) }

// Compare orders n and s as strings.Compare does. Most names differ in their first byte, which takes no call to see.
func (n *Name) Compare(s string) int {
	if n.len > 0 && s != "" && n.bytes[0] != s[0] {
		return int(n.bytes[0]) - int(s[0])
	}
	switch name := n.String(); {
	case name == s:
		return 0
	case name < s:
		return -1
	}
	return +1
}

// A DirEntry is a name in a directory.
type DirEntry struct {
	Name Name
	ID   InodeID
	Mode Mode  // only its type counts
	Next int64 // the offset of the entry after it
}

// A Location is one of an inode's names.
type Location struct {
	Dir     Handle // with a reference, or 0 if the inode has never had a name
	Name    Name
	Removed bool
}

// Defaults is for a FileSystem to embed. It has no references, open state, links or holes, and cannot be changed.
type Defaults struct{}

// These implement FileSystem.

func (Defaults) Ref(Handle)                                             {}
func (Defaults) Unref(Handle)                                           {}
func (Defaults) ReadLink(Handle, []byte) (int, unix.Errno)              { return 0, unix.EINVAL }
func (Defaults) Jump(Handle) (Inode, bool)                              { return Inode{}, false }
func (Defaults) Open(Handle, int, mem.Tier) (OpenState, unix.Errno)     { return 0, 0 }
func (Defaults) Close(Opened)                                           {}
func (Defaults) Backing(Opened) (vm.Backing, unix.Errno)                { return vm.Backing{}, unix.ENODEV }
func (Defaults) Allocate(Opened, int, int64, int64) unix.Errno          { return unix.EOPNOTSUPP }
func (Defaults) Sync(Opened) unix.Errno                                 { return 0 }
func (Defaults) SyncAll() unix.Errno                                    { return 0 }
func (Defaults) Make(Handle, string, Mode, string) unix.Errno           { return unix.EROFS }
func (Defaults) Link(Handle, Handle, string) unix.Errno                 { return unix.EROFS }
func (Defaults) Remove(Handle, string, bool) unix.Errno                 { return unix.EROFS }
func (Defaults) Change(Opened, Change) unix.Errno                       { return unix.EROFS }
func (Defaults) Rename(Handle, string, Handle, string, bool) unix.Errno { return unix.EROFS }

func (Defaults) Create(Handle, string, Mode, int, mem.Tier) (Opened, unix.Errno) {
	return Opened{}, unix.EROFS
}

func (Defaults) WriteAt(Opened, vm.Buffer, int64) (uintptr, int64, unix.Errno) {
	return 0, 0, unix.EROFS
}

func (Defaults) NextExtent(_ Opened, offset, size int64, hole bool) int64 {
	if hole {
		return size
	}
	return offset
}
