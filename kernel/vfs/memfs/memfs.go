//go:build linux

// Package memfs is a file system in memory, as Linux's tmpfs is.
//
// One spin lock guards all names and attributes, for a search of a tree at a time. A sleeping lock
// would let a starved program that held it shut every other out of /tmp. A file's bytes are in
// its vm.PageCache, which has a lock of its own.
package memfs

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
)

// An FS has any number of roots, which share its room. It implements vfs.FileSystem.
type FS struct {
	vfs.Defaults
	clock  func() time.Duration // since 1970
	limit  int64
	used   atomic.Int64 // by pages, inodes and entries
	lastID atomic.Uint64

	lock kernel.Lock
}

const (
	inodeSize = int64(unsafe.Sizeof(inode{}))
	entrySize = int64(unsafe.Sizeof(entry{}))
)

var (
	inodes  mem.Cache[inode]
	entries mem.Cache[entry]
)

// Init readies an FS that may take up so many bytes.
func (fs *FS) Init(limit int64, clock func() time.Duration) { fs.limit, fs.clock = limit, clock }

// NewRoot returns an empty directory that is in no other, or 0.
func (fs *FS) NewRoot(permissions vfs.Mode) vfs.Handle {
	n := fs.newInode(unix.S_IFDIR | permissions)
	if n != nil {
		n.stat.Links = 2
	}
	return n.handle()
}

// DateRoot sets the times of one that was made before the clock knew the date. Nothing may have used it yet.
func DateRoot(root vfs.Handle, date time.Duration) {
	s, at := &inodeOf(root).stat, unix.NsecToTimespec(int64(date))
	s.Accessed, s.Modified, s.Changed = at, at, at
}

func (n *inode) handle() vfs.Handle { return vfs.Handle(unsafe.Pointer(n)) }
func inodeOf(h vfs.Handle) *inode   { return (*inode)(arch.At(uintptr(h))) }

func (fs *FS) now() unix.Timespec {
	now := fs.clock()
	return unix.Timespec{Sec: int64(now / time.Second), Nsec: int64(now % time.Second)}
}

// charge takes some of fs's room, and reports whether there was enough.
func (fs *FS) charge(size int64) bool {
	for {
		used := fs.used.Load()
		if used+size > fs.limit {
			return false
		}
		if fs.used.CompareAndSwap(used, used+size) {
			return true
		}
	}
}

func (fs *FS) refund(size int64) { fs.used.Add(-size) }

// allocate returns an object that is charged to fs, or nil.
func allocate[T any](fs *FS, from *mem.Cache[T], size int64) *T {
	if !fs.charge(size) {
		return nil
	}
	object := from.New(mem.Ordinary)
	if object == nil {
		fs.refund(size)
	}
	return object
}

// newInode returns a reference to one without a name, or nil.
func (fs *FS) newInode(mode vfs.Mode) *inode {
	n := allocate(fs, &inodes, inodeSize)
	if n != nil {
		now := fs.now()
		n.fs, n.linkable = fs, true
		n.stat = vfs.Stat{ID: vfs.InodeID(fs.lastID.Add(1)), Mode: mode, Accessed: now, Modified: now, Changed: now}
		n.contents.Init(n, 0, false)
		n.refs.Store(1)
	}
	return n
}

func (fs *FS) freeEntry(e *entry) {
	entries.Delete(e)
	fs.refund(entrySize)
}

// unref allows a nil n. An inode that is freed may be the last user of the directory that it was in, and so on.
func (n *inode) unref() {
	for n != nil && n.refs.Add(-1) == 0 {
		fs, dir := n.fs, n.parent()
		if dir != nil {
			fs.freeEntry(n.names.First())
		}
		if n.target != nil {
			n.FreePage(arch.PhysOf(unsafe.Pointer(n.target)))
		}
		n.contents.Free()
		inodes.Delete(n)
		fs.refund(inodeSize)
		n = dir
	}
}

func (fs *FS) discard(left leftover) {
	if left.entry != nil {
		fs.freeEntry(left.entry)
	}
	left.dir.unref()
	left.inode.unref()
}

// Ref implements vfs.FileSystem, as do the other exported methods.
func (fs *FS) Ref(h vfs.Handle)   { inodeOf(h).refs.Add(1) }
func (fs *FS) Unref(h vfs.Handle) { inodeOf(h).unref() }

func (fs *FS) Lookup(dir vfs.Handle, name string) (vfs.Handle, vfs.Mode, unix.Errno) {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	var n *inode
	if name == ".." {
		n = inodeOf(dir).parent()
	} else if e := inodeOf(dir).find(name); e != nil {
		n = e.inode
	}
	if n == nil {
		return 0, 0, unix.ENOENT
	}
	n.refs.Add(1)
	return n.handle(), n.stat.Mode, 0
}

func (fs *FS) Locate(h vfs.Handle) vfs.Location {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	e := inodeOf(h).names.First()
	if e == nil {
		return vfs.Location{}
	}
	e.dir.refs.Add(1)
	return vfs.Location{Dir: e.dir.handle(), Name: e.name, Removed: e.inode.removed()}
}

func (fs *FS) NextEntry(o vfs.Opened, offset int64) (vfs.DirEntry, unix.Errno) {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	dir := inodeOf(o.Inode)
	if dir.removed() {
		return vfs.DirEntry{}, unix.ENOENT
	}
	e := dir.entryFrom(offset)
	if e == nil {
		return vfs.DirEntry{}, 0
	}
	return vfs.DirEntry{Name: e.name, ID: e.inode.stat.ID, Mode: e.inode.stat.Mode, Next: e.offset + 1}, 0
}

func (fs *FS) ReadLink(link vfs.Handle, p []byte) (int, unix.Errno) {
	n := inodeOf(link)
	return copy(p, n.target[:n.stat.Size]), 0
}

func (fs *FS) Stat(o vfs.Opened) (vfs.Stat, unix.Errno) {
	n := inodeOf(o.Inode)
	fs.lock.Lock()
	s := n.stat
	fs.lock.Unlock()
	if s.Mode.IsRegular() {
		size, pages := n.contents.Size()
		s.Size, s.Used = size, int64(pages)*arch.PageSize
	}
	return s, 0
}

func (fs *FS) Space() (vfs.Space, unix.Errno) {
	const perFile = uint64(inodeSize + entrySize)
	all, free := uint64(fs.limit), uint64(fs.limit-fs.used.Load())
	return vfs.Space{Magic: unix.TMPFS_MAGIC, Bytes: all, FreeBytes: free, Inodes: all / perFile, FreeInodes: free / perFile}, 0
}

func (fs *FS) Link(h, dir vfs.Handle, name string) unix.Errno {
	e := allocate(fs, &entries, entrySize)
	if e == nil {
		return fs.noRoomFor(dir, name)
	}
	now := fs.now()
	fs.lock.Lock()
	err := inodeOf(dir).link(e, name, inodeOf(h), now)
	fs.lock.Unlock()
	if err != 0 {
		fs.freeEntry(e)
	}
	return err
}

// noRoomFor is ENOSPC, unless the name needs no room because it is taken.
func (fs *FS) noRoomFor(dir vfs.Handle, name string) unix.Errno {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	if inodeOf(dir).find(name) != nil {
		return unix.EEXIST
	}
	return unix.ENOSPC
}

func (fs *FS) Create(dir vfs.Handle, name string, mode vfs.Mode, _ int, _ mem.Tier) (vfs.Opened, unix.Errno) {
	n := fs.newInode(mode)
	if n == nil {
		return vfs.Opened{}, fs.noRoomFor(dir, name)
	}
	if name != "" {
		if err := fs.Link(n.handle(), dir, name); err != 0 {
			n.unref()
			return vfs.Opened{}, err
		}
	}
	return vfs.Opened{Inode: n.handle()}, 0
}

func (fs *FS) Make(dir vfs.Handle, name string, mode vfs.Mode, target string) unix.Errno {
	n := fs.newInode(mode)
	if n == nil {
		return fs.noRoomFor(dir, name)
	}
	defer n.unref()
	if mode.IsLink() {
		page, err := n.NewPage()
		if err != 0 {
			return fs.noRoomFor(dir, name)
		}
		n.target = (*vfs.PathRoom)(page.Pointer())
		n.stat.Size = int64(copy(n.target[:], target))
	}
	return fs.Link(n.handle(), dir, name)
}

func (fs *FS) Remove(dir vfs.Handle, name string, isDir bool) unix.Errno {
	now := fs.now()
	fs.lock.Lock()
	left, err := inodeOf(dir).remove(name, isDir, now)
	fs.lock.Unlock()
	fs.discard(left)
	return err
}

func (fs *FS) Rename(fromDir vfs.Handle, from string, toDir vfs.Handle, to string, replaces bool) unix.Errno {
	now := fs.now()
	fs.lock.Lock()
	left, err := inodeOf(fromDir).rename(from, inodeOf(toDir), to, replaces, now)
	fs.lock.Unlock()
	fs.discard(left[0])
	fs.discard(left[1])
	return err
}

func (fs *FS) Change(o vfs.Opened, c vfs.Change) unix.Errno {
	n, now := inodeOf(o.Inode), fs.now()
	if c.Set&vfs.SetSize != 0 {
		if err := n.writing(func() unix.Errno { n.contents.Resize(c.Size); return 0 }); err != 0 {
			return err
		}
	}
	orNow := func(t unix.Timespec) unix.Timespec {
		if t.Nsec == unix.UTIME_NOW {
			return now
		}
		return t
	}
	fs.lock.Lock()
	defer fs.lock.Unlock()
	s := &n.stat
	s.Changed = now
	if c.Set&vfs.SetMode != 0 {
		s.Mode = s.Mode.Type() | c.Mode&vfs.Permissions
	}
	if c.Set&vfs.SetOwner != 0 {
		s.Owner = c.Owner
	}
	if c.Set&vfs.SetGroup != 0 {
		s.Group = c.Group
	}
	if c.Set&vfs.SetAccessed != 0 {
		s.Accessed = orNow(c.Accessed)
	}
	if c.Set&vfs.SetModified != 0 {
		s.Modified = orNow(c.Modified)
	}
	return 0
}
