//go:build linux

// Package ninep is a folder of the host's, which QEMU serves by 9P over virtio.
//
// It caches nothing but the pages that programs have mapped. Every lookup, read and write goes to
// the host and waits for its answer, so a write that has returned is the host's, whatever becomes
// of the program or the machine, and the guest sees what the host has changed.
//
// The host is only ever asked for one name in one directory, and never for "..". Package vfs
// follows symbolic links, in the guest's own tree. So nothing outside the folder can be reached.
//
// QEMU keeps a path for each fid, and uses that even to describe or truncate a file that is open.
// Once the file has been removed or replaced, the path leads nowhere, or to another file. So each
// answer is checked against the inode's id, and an inode remembers its attributes for when the
// host can no longer be asked.
package ninep

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/ninep/protocol"
)

// An FS is one shared folder. It implements vfs.FileSystem.
type FS struct {
	vfs.Defaults
	channel channel
	host    protocol.Client
	root    *inode

	lock  kernel.Lock // never held while the host is asked
	table table
}

var (
	inodes mem.Cache[inode]
	fids   mem.Cache[fid]
)

// MountTag negotiates with a device, and returns the name that the host has given it, in room.
func MountTag(device *virtio.Device, room []byte) ([]byte, error) {
	const hasTag, tagLength, tagBytes = 1 << 0, 0, 2 // a feature, and two places in the configuration
	if agreed, err := device.Negotiate(hasTag); err != nil || agreed == 0 {
		return nil, err
	}
	length, err := device.Config16(tagLength)
	if err != nil {
		return nil, err
	}
	tag := room[:min(int(length), len(room))]
	return tag, device.ConfigBytes(tagBytes, tag)
}

var (
	errDialect = errors.New("the host does not speak 9P2000.L")
	errAttach  = errors.New("the host refuses to serve it")
)

// Attach connects fs to the host through a device whose MountTag has been read. It returns the folder itself.
func (fs *FS) Attach(device *virtio.Device) (vfs.Handle, error) {
	if err := fs.channel.start(device); err != nil {
		return 0, err
	}
	if fs.host.Start(&fs.channel) != 0 {
		return 0, errDialect
	}
	var qid protocol.QID
	path, err := fs.newFid(func(f protocol.Fid) (err unix.Errno) {
		qid, err = fs.host.Attach(f)
		return err
	})
	root := fs.newInode(qid.ID, unix.S_IFDIR)
	if err != 0 || root == nil {
		return 0, errAttach
	}
	root.path = path
	fs.root = fs.table.intern(root)
	return root.handle(), nil
}

func (n *inode) handle() vfs.Handle { return vfs.Handle(unsafe.Pointer(n)) }
func inodeOf(h vfs.Handle) *inode   { return (*inode)(arch.At(uintptr(h))) }

// newInode returns one that is in no table, or nil.
func (fs *FS) newInode(id uint64, kind vfs.Mode) *inode {
	n := inodes.New(mem.Ordinary)
	if n != nil {
		n.fs, n.id, n.kind = fs, vfs.InodeID(id), kind
		n.cache.Init(n, 0, true)
	}
	return n
}

// Ref implements vfs.FileSystem, as do the FS's exported methods below and in the other files.
func (fs *FS) Ref(h vfs.Handle)   { inodeOf(h).refs.Add(1) }
func (fs *FS) Unref(h vfs.Handle) { inodeOf(h).unref() }

// unref allows a nil n. An inode that is freed may be the last user of its directory, and so on.
func (n *inode) unref() {
	for n != nil && n.fs.dropRef(n) {
		fs, dir := n.fs, n.dir
		n.freeCache()
		fs.unrefFid(n.path)
		inodes.Delete(n)
		n = dir
	}
}

func (fs *FS) dropRef(n *inode) (wasLast bool) {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	wasLast = n.refs.Add(-1) == 0
	if wasLast {
		fs.table.forget(n)
	}
	return wasLast
}

// newFid picks a free number, and has a function make it stand for something on the host.
func (fs *FS) newFid(bind func(protocol.Fid) unix.Errno) (*fid, unix.Errno) {
	f := fids.New(mem.Ordinary)
	if f == nil {
		return nil, unix.ENOMEM
	}
	fs.lock.Lock()
	fs.table.addFid(f)
	fs.lock.Unlock()
	if err := bind(f.number); err != 0 {
		fs.freeFid(f)
		return nil, err
	}
	return f.ref(), 0
}

func (fs *FS) clone(path *fid) (*fid, unix.Errno) {
	return fs.newFid(func(twin protocol.Fid) unix.Errno { return fs.host.Clone(path.number, twin) })
}

// unrefFid allows a nil f. It does not sleep.
func (fs *FS) unrefFid(f *fid) {
	if f != nil && f.refs.Add(-1) == 0 {
		fs.host.Clunk(f.number)
		fs.freeFid(f)
	}
}

func (fs *FS) freeFid(f *fid) {
	fs.lock.Lock()
	fs.table.fids.Remove(&f.node)
	fs.lock.Unlock()
	fids.Delete(f)
}

// refFid returns a reference to one of an inode's fids, which may be nil.
func (fs *FS) refFid(field **fid) *fid {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	return (*field).ref()
}

// withPath calls use with the fid that n was last found by. It is ENOENT if the guest has removed n from there.
func (n *inode) withPath(use func(path *fid) unix.Errno) unix.Errno {
	fs := n.fs
	fs.lock.Lock()
	path, removed := n.path.ref(), n.removed
	fs.lock.Unlock()
	defer fs.unrefFid(path)
	if removed {
		return unix.ENOENT
	}
	return use(path)
}

func (fs *FS) Space() (space vfs.Space, err unix.Errno) {
	err = fs.root.withPath(func(path *fid) unix.Errno {
		s, err := fs.host.StatFS(path.number)
		size := uint64(s.BlockSize)
		space = vfs.Space{Magic: unix.V9FS_MAGIC, Bytes: s.Blocks * size, FreeBytes: s.FreeBlocks * size, Inodes: s.Inodes, FreeInodes: s.FreeInodes}
		return err
	})
	return space, err
}
