//go:build linux

package ninep

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/ninep/protocol"
	"github.com/lagom-os/lagom/kernel/vm"
)

// This file reads and changes attributes, also those of a file that has lost its name.

func statOf(a *protocol.Attr) vfs.Stat {
	const blockSize = 512
	return vfs.Stat{
		ID: vfs.InodeID(a.QID.ID), Mode: vfs.Mode(a.Mode), Links: uint32(a.Links), Owner: a.Owner, Group: a.Group,
		Device: vfs.Device(a.Device), Size: a.Size, Used: int64(a.Blocks) * blockSize,
		Accessed: a.Accessed, Modified: a.Modified, Changed: a.Changed,
	}
}

// isGone reports whether an error means that a fid's path no longer leads to its inode.
func isGone(err unix.Errno) bool {
	return err == unix.ENOENT || err == unix.ENOTDIR || err == unix.ELOOP || err == unix.ESTALE
}

// gone returns err, or another error in its place if it isGone.
func gone(err, instead unix.Errno) unix.Errno {
	if isGone(err) {
		return instead
	}
	return err
}

func (fs *FS) countWrites() uint64 {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	return fs.table.writes
}

func (fs *FS) remember(n *inode, s vfs.Stat, writes uint64) {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	fs.table.remember(n, s, writes)
}

// describe asks the host about n through a fid. It is ESTALE if that now leads to another file.
func (n *inode) describe(f *fid) (vfs.Stat, unix.Errno) {
	writes := n.fs.countWrites()
	attr, err := n.fs.host.GetAttr(f.number)
	if err != 0 {
		return vfs.Stat{}, err
	}
	s := statOf(&attr)
	if s.ID != n.id || s.Mode.Type() != n.kind {
		return vfs.Stat{}, unix.ESTALE
	}
	n.fs.remember(n, s, writes)
	return s, 0
}

// stat describes n through an open fid, which may be nil, or else by its path, or else from memory.
func (n *inode) stat(open *fid) (s vfs.Stat, err unix.Errno) {
	if open != nil {
		if s, err = n.describe(open); !isGone(err) {
			return s, err
		}
	}
	err = n.withPath(func(path *fid) (err unix.Errno) {
		s, err = n.describe(path)
		return err
	})
	if !isGone(err) {
		return s, err
	}
	n.fs.lock.Lock()
	defer n.fs.lock.Unlock()
	if !n.removed { // so the host has taken it away
		n.known.Links = 0
	}
	return n.known, 0
}

func (fs *FS) Stat(o vfs.Opened) (vfs.Stat, unix.Errno) {
	if file := fileOf(o); file != nil {
		return inodeOf(o.Inode).stat(file.fid)
	}
	return inodeOf(o.Inode).stat(nil)
}

func (fs *FS) Change(o vfs.Opened, c vfs.Change) unix.Errno {
	n := inodeOf(o.Inode)
	if c.Set&(vfs.SetSize|vfs.SetModified) == 0 {
		return n.change(fileOf(o), &c)
	}
	if err := n.lockForCall(); err != 0 {
		return err
	}
	defer n.writeLock.Unlock()
	if c.Set&vfs.SetModified != 0 {
		if err := n.writeBack(); err != 0 { // which would change the time again
			return err
		}
	}
	if err := n.change(fileOf(o), &c); err != 0 || c.Set&vfs.SetSize == 0 {
		return err
	}
	fs.lock.Lock()
	n.known.Size = c.Size
	fs.lock.Unlock()
	n.cache.Resize(c.Size)
	return 0
}

// change uses a path that has just been seen to lead to n, so as not to change a file that has taken its name.
func (n *inode) change(file *openFile, c *vfs.Change) unix.Errno {
	byPath := func(path *fid) unix.Errno {
		if _, err := n.describe(path); err != 0 {
			return err
		}
		return n.fs.host.SetAttr(path.number, changeOf(c))
	}
	err := n.withPath(byPath)
	if isGone(err) && file != nil {
		err = byPath(file.path) // it may have been opened by another of its names
	}
	if isGone(err) && file != nil && c.Set == vfs.SetSize {
		err = n.extendNameless(file, c.Size)
	}
	return gone(err, unix.ESTALE)
}

// extendNameless is as much of ftruncate(2) as a write can do. It is enough to map a file that has been removed.
func (n *inode) extendNameless(file *openFile, size int64) unix.Errno {
	s, err := n.stat(file.fid)
	if err != 0 || size == s.Size {
		return err
	}
	if size < s.Size || !n.endsAt(file, s.Size) {
		return unix.ESTALE
	}
	_, err = n.fs.host.Write(file.fid.number, size-1, vm.Zeros[:1])
	return err
}

// endsAt reports whether an open file can be seen to have nothing at an offset. The host may have added to it.
func (n *inode) endsAt(file *openFile, offset int64) bool {
	if file.access == unix.O_WRONLY {
		n.fs.lock.Lock()
		defer n.fs.lock.Unlock()
		return n.removed && n.known.Links == 0 // no name is left to open it by
	}
	room := newBuffer(1)
	defer freeBuffer(room)
	if room == nil {
		return false
	}
	got, err := n.fs.host.Read(file.fid.number, offset, room[:1])
	return got == 0 && err == 0
}

func changeOf(c *vfs.Change) protocol.Change {
	to := protocol.Change{Mode: uint32(c.Mode & vfs.Permissions), Owner: c.Owner, Group: c.Group, Size: c.Size, Accessed: c.Accessed, Modified: c.Modified}
	translate := func(ours vfs.Attributes, applies bool, theirs protocol.Attributes) {
		if c.Set&ours != 0 && applies {
			to.Set |= theirs
		}
	}
	translate(vfs.SetMode, true, protocol.SetMode)
	translate(vfs.SetOwner, true, protocol.SetOwner)
	translate(vfs.SetGroup, true, protocol.SetGroup)
	translate(vfs.SetSize, true, protocol.SetSize)
	translate(vfs.SetAccessed, true, protocol.TouchAccessed)
	translate(vfs.SetModified, true, protocol.TouchModified)
	translate(vfs.SetAccessed, c.Accessed.Nsec != unix.UTIME_NOW, protocol.GivenAccessed)
	translate(vfs.SetModified, c.Modified.Nsec != unix.UTIME_NOW, protocol.GivenModified)
	return to
}
